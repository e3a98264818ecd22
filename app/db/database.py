"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import stamina
from sqlalchemy import URL, Engine, Insert, create_engine, event, insert, inspect, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from app.db.caches import Caches
from app.db.outages import refusing_in_outages
from app.errors import BadInput, Unavailable
from app.models import Base, Suite, now

T = TypeVar("T")

SQLITE_WAIT_SECONDS = 3600
# Each that waits holds a thread. The service has more threads than this, so readers always find one.
MOST_WRITERS = 200


# Built once, since building takes longer than running.
_insert_into = cache(insert)


@cache
def _columns_and_keys(model: type[Base]) -> tuple[set[str], list[str]]:
    table = inspect(model).local_table
    return set(table.c.keys()), [key.name for key in table.primary_key]


@cache
def _insert_new(is_sqlite: bool, table: type[Base]) -> Insert:
    return (sqlite.insert(table) if is_sqlite else postgresql.insert(table)).on_conflict_do_nothing()


class Transaction(Session):
    database: "Database"
    # The one project that the caller may see, if limited to one. Only app.access.visibility reads it.
    only_project: str | None = None
    barred_from_main = False

    def insert(self, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
        """One that can be told what to do on a conflict."""
        return sqlite.insert(table) if self.database.is_sqlite else postgresql.insert(table)

    def insert_new(self, table: type[Base]) -> Insert:
        """An INSERT that passes over the rows that are there already."""
        return _insert_new(self.database.is_sqlite, table)

    def add_at_once(self, row: Base) -> None:
        """Inserts a row in a third of the time of `add` and `flush`. Later changes to it are not stored."""
        columns, keys = _columns_and_keys(type(row))
        values = {name: value for name, value in vars(row).items() if name in columns}
        result = self.connection().execute(_insert_into(type(row)), values)
        made = dict(zip(keys, result.inserted_primary_key or (), strict=True))
        for name, value in {**cast(dict[str, Any], result.last_inserted_params()), **made}.items():
            if name not in values:
                setattr(row, name, value)

    def remember(self, suite: Suite, question: Hashable, work_out: Callable[[], T]) -> T:
        """Caches an answer about a suite until anything in it changes. For readers only."""
        # The day counts, since known issues expire.
        key, state = (suite.id, question), (suite.stamp, suite.project.main_branch, now().date())
        answers = self.database.caches.answers
        # An upload outdates an answer for all of its readers at once, and one of them can work for the rest.
        with answers.lock_for((key, state)):
            known_at, answer = answers.get(key) or (None, None)
            if known_at != state:
                answer = work_out()
                answers.put(key, (state, answer))
        return cast(T, answer)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _checked_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        make_engine = _sqlite_engine if self.is_sqlite else _postgresql_engine
        # Writers have connections of their own, so that those who wait for a lock leave the readers theirs.
        self.engine, self._writer = make_engine(self.url, writes=False), make_engine(self.url, writes=True)
        self._places = threading.Semaphore(MOST_WRITERS)
        # SQLite has one writer. Waiting on a lock is fair and prompt; its own waiting is by polling.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        self.caches = Caches()

    def read(self, only_project: str | None = None) -> AbstractContextManager[Transaction]:
        return self._transaction(self.engine, only_project)

    @contextmanager
    def write(self, only_project: str | None = None) -> Iterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        if not self._places.acquire(blocking=False):
            raise Unavailable("Too many writes are waiting for the database. Try again later.")
        try:
            with self._turn, self._transaction(self._writer, only_project) as db:
                yield db
                db.commit()
        finally:
            self._places.release()

    @contextmanager
    def _transaction(self, engine: Engine, only_project: str | None) -> Iterator[Transaction]:
        with (
            refusing_in_outages(),
            Transaction(engine, expire_on_commit=False, close_resets_only=False) as db,
        ):
            db.database, db.only_project = self, only_project
            yield db

    def close(self) -> None:
        self.engine.dispose()
        self._writer.dispose()


def _checked_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise BadInput(
            "The database must be a URL such as sqlite:///FILE or postgresql://HOST/NAME."
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise BadInput(f"The database must be a SQLite file or PostgreSQL, not {url}.")
    return url


def _engine(url: URL, writes: bool, **options: Any) -> Engine:
    return create_engine(
        url,
        pool_size=3 if writes else 7,
        max_overflow=15,
        pool_use_lifo=True,
        hide_parameters=True,  # from errors, which are logged
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        **options,
    )


def _postgresql_engine(url: URL, writes: bool) -> Engine:
    # Without these, a server that vanishes with no goodbye holds its requests for a quarter of an hour.
    patience = {
        "connect_timeout": 10,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    # A reader sees one snapshot, so that a page never mixes the states before and after an upload.
    isolation = "READ COMMITTED" if writes else "REPEATABLE READ"
    return _engine(url, writes, pool_pre_ping=True, connect_args=patience, isolation_level=isolation)


def _sqlite_engine(url: URL, writes: bool) -> Engine:
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = _engine(url, writes, connect_args={"timeout": SQLITE_WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _switch_to_wal(connection)
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA journal_size_limit=67108864"
        )

    # A writer takes the lock at once: SQLite does not wait when a reader turns into a writer.
    begin = "BEGIN IMMEDIATE" if writes else "BEGIN"
    # Not the event of that name: any listener slows every statement.
    engine.dialect.do_begin = lambda dbapi_connection: dbapi_connection.execute(begin)  # type: ignore[method-assign]
    return engine


@stamina.retry(on=lambda error: "locked" in str(error), attempts=None, timeout=30, wait_jitter=0.1)
def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """Nor does it wait when two processes open a new file together."""
    connection.execute("PRAGMA journal_mode=WAL")
