"""Stores the changes in each suite's timings once its uploads pause. It adds nothing to an upload."""

import time
from collections.abc import Callable

from app.analysis.timing.keeping import outdated_suites, store_changes
from app.db.database import Database
from app.service.quiet import QuietSuites
from app.tasks.queue import TaskKind
from app.tasks.runner import Handler

QUIET_SECONDS = 0.5
# A suite that is never quiet would leave ever more to its readers.
LONGEST_WAIT_SECONDS = 60
WORK_SECONDS = 10
# While others are busy it rests so many times as long as it works.
RESTS = 9
LEAST_WORK_SECONDS = 0.002  # between two rests


def timing_keeper(database: Database) -> Handler:
    suites = QuietSuites(outdated_suites, LONGEST_WAIT_SECONDS)
    return Handler(
        TaskKind.FIND_CHANGES,
        lambda _: _store(database, suites.quiet),
        QUIET_SECONDS,
        gives_up=False,
        is_called_for=suites.look,
    )


def _store(database: Database, suite_ids: list[int]) -> None:
    for suite_id in suite_ids:
        store_changes(database, suite_id, giving_way(), WORK_SECONDS / len(suite_ids))


def giving_way() -> Callable[[], None]:
    """Pages and uploads share Python's lock with this thread. Their processor time shows their need."""
    thread, process = time.thread_time(), time.process_time()

    def give_way() -> None:
        nonlocal thread, process
        if (own := time.thread_time() - thread) >= LEAST_WORK_SECONDS:
            others = time.process_time() - process - own
            thread, process = thread + own, process + own + others
            time.sleep(RESTS * max(min(own, others), 0))

    return give_way
