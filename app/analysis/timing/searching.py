"""Searches each window once in a process, whoever asks: the task or any number of readers."""

import math
import threading
import time
from collections.abc import Callable, Hashable

from pyroaring import BitMap
from sqlalchemy import select

from app.analysis.timing.windows import Window, find_changes
from app.db.database import Transaction
from app.models import Part, Suite
from app.store.packing import pack


class OutOfTime(Exception):
    pass


# By thread, the window that it waits for. Whoever searches that one then takes no rests.
_awaited: dict[int, Hashable] = {}


def packed_changes(
    db: Transaction,
    suite: Suite,
    window: Window,
    end: float = math.inf,
    give_way: Callable[[], None] = lambda: None,
    wanted: BitMap | None = None,
) -> bytes:
    """A packed `Found`, or `OutOfTime` past the monotonic `end`. With `wanted`, it may lack other tests."""
    cache, key = db.database.caches.timings, _key(db, window)
    if known := cache.get(key):
        return bytes(known)
    if wanted is not None:  # far less work than waiting for all tests
        return pack(find_changes(db, suite, window, lambda: _check(end), wanted))
    lock = cache.lock_for(key)

    def between() -> None:
        _check(end)
        if key not in _awaited.copy().values():
            give_way()

    _take_turn(lock, key, end)
    try:
        return cache.fetch(key, lambda: pack(find_changes(db, suite, window, between)), len)
    finally:
        lock.release()


def _key(db: Transaction, window: Window) -> Hashable:
    """The digest is of ids, which repeat when a database steps back. Their uploads' times do not."""
    last = max(max(one.part_ids) for point in window.lane for one in point)
    return window.digest, db.connection().scalar(select(Part.created_at).where(Part.id == last))


def _take_turn(lock: threading.Lock, key: Hashable, end: float) -> None:
    _awaited[threading.get_ident()] = key
    is_taken = lock.acquire(timeout=min(max(end - time.monotonic(), 0), threading.TIMEOUT_MAX))
    del _awaited[threading.get_ident()]
    if not is_taken:
        raise OutOfTime


def _check(end: float) -> None:
    if time.monotonic() > end:
        raise OutOfTime
