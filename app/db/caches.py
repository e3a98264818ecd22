"""What a process keeps of the database. A key names its content, so no entry can come to be wrong."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from cachetools import Cache, LRUCache, RRCache

T = TypeVar("T")

MIB = 2**20
ANSWERS = 4096
CATALOG_BYTES = 64 * MIB
NAME_BYTES = 256 * MIB
HASH_BYTES = 128 * MIB
METRIC_BYTES = 64 * MIB
TIMING_BYTES = 64 * MIB


class SharedCache:
    """For several threads. Two that miss together both do the work, unless they hold `lock_for` it."""

    def __init__(self, kind: type[Cache[Hashable, Any]], room: int) -> None:
        self._entries = kind(room, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()
        self._work_locks = WeakValueDictionary[Hashable, threading.Lock]()

    def lock_for(self, work: Hashable) -> threading.Lock:
        with self._lock:
            return self._work_locks.setdefault(work, threading.Lock())

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None,))[0]

    def put(self, key: Hashable, value: object, size: int = 1) -> None:
        with self._lock, suppress(ValueError):  # larger than the whole cache
            self._entries[key] = value, size

    def fetch(self, key: Hashable, work_out: Callable[[], T], size_of: Callable[[T], int]) -> T:
        if (value := self.get(key)) is None:
            value = work_out()
            self.put(key, value, size_of(value))
        return cast(T, value)


class Caches:
    def __init__(self) -> None:
        self.answers = SharedCache(LRUCache, ANSWERS)
        self.catalogs = SharedCache(LRUCache, CATALOG_BYTES)
        self.names = SharedCache(LRUCache, NAME_BYTES)
        self.timings = SharedCache(LRUCache, TIMING_BYTES)
        # These are read from first to last, and an LRU that is a little too small would miss every one.
        self.hashes = SharedCache(RRCache, HASH_BYTES)
        self.metrics = SharedCache(RRCache, METRIC_BYTES)
