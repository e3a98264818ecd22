"""Since when a test has been failing on a target, however long ago that began."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select

from app.db.database import Transaction
from app.domain.status import WORKS, Status
from app.models import Run
from app.selection.base import distance
from app.selection.expected import failing_statuses
from app.selection.runs import COMPLETE, Condition, RunRef, by_point, in_time, may_have_earlier, recent_refs
from app.store.reading import load_statuses, scan_statuses

# A test that a target has not executed for so many revisions is not failing there now.
STALE_AFTER = 50
STRETCH = 16  # revisions read at a time

Seen = list[tuple[RunRef, Status]]  # the results that count at one revision


class Streak(NamedTuple):
    latest: RunRef
    first_bad: RunRef
    last_good: RunRef | None


def failing_streak(
    db: Transaction,
    number: int,
    conditions: Sequence[Condition],
    now: Sequence[RunRef],
    expected: bool = False,
) -> Streak | None:
    """`conditions` choose one target's history, and `now` is its latest runs.

    An expected failure neither begins nor ends a streak, unless `expected` makes it a failure.
    """
    bad = failing_statuses(expected)
    current = _counting(now, load_statuses(db, [run.id for run in now], number))
    if not current:
        earlier = islice(_back(db, number, [*conditions, ~Run.partial], skipped=()), STALE_AFTER)
        current = next(filter(None, earlier), [])
    if not (failing := _having(bad, current)):
        return None
    latest = by_point(in_time(failing))[-1][0]
    conditions = [*conditions, Run.revision_time <= latest.revision_time]
    streak, devices = _follow(latest, _back(db, number, conditions, bad), bad)
    # One sick card among nodes that take turns: the others' passes end nothing.
    if len(devices) == 1 and latest.device and streak.last_good and streak.last_good.device != latest.device:
        own, _ = _follow(latest, _back(db, number, [*conditions, Run.device == latest.device], bad), bad)
        if own.first_bad.revision_time < streak.first_bad.revision_time:
            return own
    return streak


def _follow(
    latest: RunRef, points: Iterator[Seen], statuses: Sequence[Status]
) -> tuple[Streak, set[str | None]]:
    bad, first, devices = latest, Seen(), {latest.device}
    for point in filter(None, points):
        if failing := _having(statuses, point):
            bad, first = min(failing, key=lambda run: (distance(run, latest), run.order)), point
            devices.update(run.device for run in failing)
        elif working := _having(WORKS, point):
            return Streak(latest, bad, _last_good(bad, first, working)), devices
    return Streak(latest, bad, _last_good(bad, first, [])), devices


def _last_good(bad: RunRef, first: Seen, before: list[RunRef]) -> RunRef | None:
    """The same device may have passed at the same revision, before its driver or toolchain changed."""
    beside = [run for run, status in first if status in WORKS and run.device == bad.device]
    return min(beside or before, key=lambda run: (distance(run, bad), run.order), default=None)


def _having(statuses: Sequence[Status], point: Seen) -> list[RunRef]:
    return [run for run, status in point if status in statuses]


def _back(
    db: Transaction, number: int, conditions: Sequence[Condition], skipped: Sequence[Status]
) -> Iterator[Seen]:
    """Newest first. Partial runs count, since they narrow the range.

    Of a long stretch of failures with the `skipped` statuses, the middle is left out.
    """
    before = list[Condition]()
    while runs := recent_refs(db, STRETCH, *conditions, COMPLETE, *before):
        statuses = load_statuses(db, [run.id for run in runs], number)
        for point in reversed(by_point(runs)):
            yield _counting(point, statuses)
        if not may_have_earlier(runs, STRETCH):
            return
        before = [Run.revision_time < runs[0].revision_time]
        if skipped and not any(status in WORKS for status in statuses.values()):
            before = _past_the_failures(db, number, [*conditions, COMPLETE, *before], skipped) or before


def _past_the_failures(
    db: Transaction, number: int, conditions: Sequence[Condition], failures: Sequence[Status]
) -> list[Condition] | None:
    """Where a test never works, only its first failure can matter, and a year of runs may lie in between."""
    newest_first = select(Run.id).where(*conditions).order_by(Run.revision_time.desc())
    skipped_to = None
    for run_id, status in scan_statuses(db, newest_first, number):
        if status in WORKS:
            break
        skipped_to = run_id if status in failures else skipped_to
    if skipped_to is None:
        return None
    return [Run.revision_time <= db.scalar(select(Run.revision_time).where(Run.id == skipped_to))]


def _counting(runs: Sequence[RunRef], statuses: dict[int, Status]) -> Seen:
    """For one test: under each set of conditions, the latest run that executed it. A full one comes first."""
    executed = [run for run in runs if statuses.get(run.id, Status.SKIP) is not Status.SKIP]
    if len(executed) > 1:
        ranked = sorted(executed, key=lambda run: (not run.partial, run.id))
        executed = list({run.conditions: run for run in ranked}.values())
    return [(run, statuses[run.id]) for run in executed]
