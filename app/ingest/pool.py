"""Runs large uploads in other processes, where parsing cannot hold up the pages."""

import asyncio
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import TypeVar

from app.db.database import Database
from app.diagnosis.assistant import AssistedDiagnoser, Diagnoser
from app.errors import Unavailable
from app.ingest.processes import collect_rarely, end_with_parent
from app.ingest.spool import Spool
from app.ingest.storing import Delivery, ingest
from app.models import Run

# Below this, the work holds Python's lock for a few milliseconds, and need not wait behind a large file.
SMALL_BYTES = 256 * 1024
CORES = os.cpu_count() or 1
# Half of the cores stay with the pages and the database, but for the time that logs take to diagnose.
PROCESSES = min(4, max(1, CORES // 2))

T = TypeVar("T")


class UploadPool:
    def __init__(self, database: Database, services: int = 1) -> None:
        """`services` is the number of processes on this machine that have such a pool."""
        self._database, self._processes = database, max(1, PROCESSES // services)
        self.spool = Spool()
        self._pool = self._new_pool()
        self._started: Future[int] | None = None

    def _new_pool(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._processes, context, _prepare_process, (self.spool,))

    def warm_up(self) -> Future[int]:
        """Starts a process now, so that the first large upload does not wait for its imports."""
        self._started = self._started or self._pool.submit(int)
        return self._started

    async def store(self, delivery: Delivery, present: Callable[[Run], T]) -> tuple[T, bool]:
        """The run, presented by the process that has it in hand, and whether the upload is new."""
        if sum(file.path.stat().st_size for file in delivery.files) < SMALL_BYTES:
            return await asyncio.to_thread(_ingest, self._database, delivery, present, Diagnoser())
        pool, url = self._pool, self._database.url.render_as_string(hide_password=False)
        try:
            return await asyncio.wrap_future(pool.submit(_ingest_at, url, delivery, present))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise Unavailable("The process that reads uploads ended, perhaps for lack of memory.") from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.spool.remove()


def _prepare_process(spool: Spool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the service drains us
    _diagnoser()
    collect_rarely()
    end_with_parent(spool.remove)


_database_at = cache(Database)
# Other systems lack the assistant's kind of socket.
_diagnoser = cache(AssistedDiagnoser if CORES > 1 and sys.platform == "linux" else Diagnoser)


def _ingest_at(url: str, delivery: Delivery, present: Callable[[Run], T]) -> tuple[T, bool]:
    try:
        return _ingest(_database_at(url), delivery, present, _diagnoser())
    finally:
        _diagnoser().finish_upload()


def _ingest(
    database: Database, delivery: Delivery, present: Callable[[Run], T], diagnoser: Diagnoser
) -> tuple[T, bool]:
    run, is_new = ingest(database, delivery, diagnoser)
    return present(run), is_new
