"""Keeps a suite's windows stored. A reader works out for itself any that is not there yet."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import msgspec
from pyroaring import BitMap
from sqlalchemy import delete, select

from app.analysis.timing.searching import OutOfTime, packed_changes
from app.analysis.timing.sources import lanes_on, summaries
from app.analysis.timing.windows import METHOD, Window, windows_of
from app.db.database import Database, Transaction
from app.models import Project, Suite, TimingIndex, TimingWindow
from app.models.suites import MAIN_BRANCH
from app.store.packing import pack, unpack

# A reader leaves the rest to the task, and says so.
READING_SECONDS = 20
DELETED_AT_ONCE = 500


class _Listed(msgspec.Struct, array_like=True):
    """A target in the index."""

    summary: bytes  # of its runs: while that is the same, so are its windows
    lanes: list[list[bytes]]  # their digests


class Sought(NamedTuple):
    """What a reader needs. Other changes may be left out."""

    tests: BitMap | None
    since: datetime | None
    until: datetime | None
    seconds: float  # for searching


class FoundInLane(NamedTuple):
    target_id: int
    windows: list[bytes | None]  # each a packed `Found`, oldest first, or None if it is not worked out yet


class _Plan(NamedTuple):
    targets: dict[int, _Listed]
    stored: set[bytes]
    missing: list[Window]  # the newest first


def current_changes(db: Transaction, suite: Suite, sought: Sought) -> tuple[list[FoundInLane], int]:
    """And how many windows that were needed are left to the task."""
    plan, end = _plan(db, suite), time.monotonic() + min(sought.seconds, READING_SECONDS)
    rows = select(TimingWindow.digest, TimingWindow.changes).where(TimingWindow.suite_id == suite.id)
    packed = dict(db.connection().execute(rows).all())
    needed = [window for window in plan.missing if window.touches(sought.since, sought.until)]
    for window in needed:
        with suppress(OutOfTime):
            packed[window.digest] = packed_changes(db, suite, window, end, wanted=sought.tests)
    lanes = [
        FoundInLane(target_id, [packed.get(digest) for digest in lane])
        for target_id, listed in sorted(plan.targets.items())
        for lane in listed.lanes
    ]
    return lanes, sum(window.digest not in packed for window in needed)


def _plan(db: Transaction, suite: Suite) -> _Plan:
    index = db.get(TimingIndex, suite.id)
    known = unpack(index.targets, dict[int, _Listed]) if index else {}
    stored = set(
        db.connection().scalars(select(TimingWindow.digest).where(TimingWindow.suite_id == suite.id))
    )
    targets, missing = {}, []
    for target_id, summary in summaries(db, suite).items():
        listed = known.get(target_id)
        if not (listed and listed.summary == summary and stored.issuperset(chain(*listed.lanes))):
            cut = (list(windows_of(suite, lane)) for lane in lanes_on(db, suite, target_id))
            lanes = list(filter(None, cut))
            listed = _Listed(summary, [[window.digest for window in lane] for lane in lanes])
            missing += [window for window in chain(*lanes) if window.digest not in stored]
        targets[target_id] = listed
    missing.sort(key=lambda window: window.lane[-1][0].run.revision_time, reverse=True)
    return _Plan(targets, stored, missing)


def outdated_suites(db: Transaction) -> dict[int, int]:
    """Their stamps, by id."""
    holds = (
        (TimingIndex.suite_id == Suite.id)
        & (TimingIndex.stamp == Suite.stamp)
        & (TimingIndex.method == METHOD)
        & TimingIndex.main_branch.is_not_distinct_from(MAIN_BRANCH)
    )
    query = select(Suite.id, Suite.stamp).join(Project).outerjoin(TimingIndex, holds)
    return dict(db.connection().execute(query.where(TimingIndex.suite_id.is_(None))).all())


def store_changes(
    database: Database,
    suite_id: int,
    give_way: Callable[[], None] = lambda: None,
    seconds: float = math.inf,
) -> None:
    """With no lock held. Each window is stored as it is done, so a stop after `seconds` loses nothing."""
    with database.read() as db:
        suite = db.get_one(Suite, suite_id)
        plan, end = _plan(db, suite), time.monotonic() + seconds
        for window in plan.missing:
            row = {"suite_id": suite_id, "digest": window.digest}
            changes = packed_changes(db, suite, window, give_way=give_way)
            db.info.pop("results", None)
            with database.write() as writing:
                writing.execute(writing.insert_new(TimingWindow).values(**row, changes=changes))
            if time.monotonic() > end:
                return
    with database.write() as db:
        _store_index(db, suite, plan)


def _store_index(db: Transaction, suite: Suite, plan: _Plan) -> None:
    new = db.insert(TimingIndex).values(
        suite_id=suite.id,
        stamp=suite.stamp,
        main_branch=suite.project.main_branch,
        method=METHOD,
        targets=pack(plan.targets),
    )
    db.execute(new.on_conflict_do_update(index_elements=["suite_id"], set_=dict(new.excluded)))
    unused = list(plan.stored.difference(*(lane for one in plan.targets.values() for lane in one.lanes)))
    for start in range(0, len(unused), DELETED_AT_ONCE):
        some = TimingWindow.digest.in_(unused[start : start + DELETED_AT_ONCE])
        db.connection().execute(delete(TimingWindow).where(TimingWindow.suite_id == suite.id, some))
