"""Runs the tasks that are due, each at least once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import structlog
from sqlalchemy import Text, bindparam, select
from sqlalchemy.orm import aliased

from app.db.database import Database, Transaction
from app.errors import Unavailable
from app.models import Task, now
from app.models.base import UtcTime
from app.tasks.queue import TaskKind, request_task

# After each try that fails. The pause is set when a try starts, so a service that dies in one loses nothing.
PAUSES = tuple(timedelta(seconds=seconds) for seconds in (15, 60, 300, 900, 3600, 4 * 3600))
FINISHING_SECONDS = 1

log = structlog.get_logger()

# Built once, since every kind asks all the time, and building takes longer than running.
_OTHER, _KIND, _NOW = aliased(Task), bindparam("kind", type_=Text), bindparam("now", type_=UtcTime)
_HELD = select(_OTHER.key).where(_OTHER.kind == _KIND, _OTHER.holds_others, _OTHER.due_at > _NOW).exists()
_DUE = select(Task).where(Task.kind == _KIND, Task.due_at <= _NOW, ~_HELD).order_by(Task.due_at).limit(1)
_DUE_LOCKED = _DUE.with_for_update(skip_locked=True, of=Task)


class Turn(NamedTuple):
    """A task, as its work sees it."""

    payload: dict[str, Any]
    age: timedelta
    overdue: timedelta
    failed_before: bool


class TryLater(Exception):
    """A failure that was to be expected, and is logged already. With `after`, all tasks of the kind wait."""

    def __init__(self, after: timedelta | None = None) -> None:
        self.after = after


@dataclass(frozen=True)
class Handler:
    kind: TaskKind
    # Gives the time until it is to run again, or None when it is done.
    work: Callable[[Turn], timedelta | None]
    poll_seconds: float = 1
    pauses: Sequence[timedelta] = PAUSES
    gives_up: bool = True  # once the pauses are used up
    # For work that the state of the database calls for, whatever led to it. It has one task, with no key.
    is_called_for: Callable[[Transaction], bool] | None = None


@contextmanager
def running_tasks(database: Database, handlers: Sequence[Handler]) -> Iterator[None]:
    stop = threading.Event()

    def keep_running(handler: Handler) -> None:
        while not stop.wait(handler.poll_seconds):
            try:
                request_if_called_for(database, handler)
                while not stop.is_set() and run_next(database, handler):
                    pass
            except Exception as error:  # the database may be away; the task is still there when it is back
                log.warning(
                    "task failed",
                    kind=handler.kind.value,
                    error=type(error).__name__,
                    exc_info=not isinstance(error, Unavailable),
                )

    # A thread for each kind, so that a slow webhook delays no lease.
    threads = [
        threading.Thread(target=keep_running, args=(handler,), name=f"task: {handler.kind}", daemon=True)
        for handler in handlers
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:  # a longer task is taken up again by the next process
            thread.join(FINISHING_SECONDS)


def request_if_called_for(database: Database, handler: Handler) -> None:
    if handler.is_called_for is None:
        return
    with database.read() as db:
        is_new = handler.is_called_for(db) and db.get(Task, (handler.kind.value, "")) is None
    if is_new:
        with database.write() as db:
            request_task(db, handler.kind, "", {})


def run_next(database: Database, handler: Handler) -> bool:
    """False when nothing is due."""
    with database.read() as db:
        if db.connection().scalar(_DUE, _of_now(handler.kind)) is None:
            return False
    with database.write() as db:
        if (task := db.scalar(_DUE_LOCKED, _of_now(handler.kind))) is None:
            return False
        if handler.gives_up and task.tries > len(handler.pauses):
            log.error("task given up", kind=task.kind, key=task.key)
            db.delete(task)
            return True
        turn = Turn(task.payload, now() - task.created_at, now() - task.due_at, task.tries > 0)
        task.due_at = now() + handler.pauses[min(task.tries, len(handler.pauses) - 1)]
        task.tries, task.holds_others = task.tries + 1, False
    try:
        again = handler.work(turn)
    except TryLater as later:
        if later.after is not None:
            _hold(database, task, later.after)
    else:
        _settle(database, task, again)
    return True


def _of_now(kind: TaskKind) -> dict[str, object]:
    return {"kind": kind.value, "now": now()}


def _hold(database: Database, taken: Task, after: timedelta) -> None:
    with database.write() as db:
        if task := db.get(Task, (taken.kind, taken.key), with_for_update=True):
            task.due_at, task.holds_others = now() + after, True


def _settle(database: Database, taken: Task, again: timedelta | None) -> None:
    with database.write() as db:
        if (task := db.get(Task, (taken.kind, taken.key), with_for_update=True)) is None:
            return
        task.tries = 0
        if task.requests != taken.requests:  # asked for again meanwhile, which set its time
            task.due_at = min(task.due_at, now() + again) if again is not None else task.due_at
        elif again is None:
            db.delete(task)
        else:
            task.due_at = now() + again
