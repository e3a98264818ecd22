"""Keeps a suite's windows stored. A reader works out for itself any that is not there yet."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import msgspec
from pyroaring import BitMap
from sqlalchemy import Integer, cast, delete, func, select

from app.analysis.timing.windows import METHOD, Found, Window, find_changes, windows_of
from app.db.database import Database, Transaction
from app.models import Part, Project, Run, Suite, TimingIndex, TimingWindow
from app.models.suites import MAIN_BRANCH
from app.selection.lanes import in_series, lanes_of
from app.selection.runs import find_refs
from app.store.packing import pack, unpack

# A reader leaves the rest to the task, and says so.
READING_SECONDS = 20
DELETED_AT_ONCE = 500


class _Listed(msgspec.Struct, array_like=True):
    """A target in the index."""

    summary: bytes  # of its runs: while that is the same, so are its windows
    lanes: list[list[bytes]]  # their digests


class FoundInLane(NamedTuple):
    target_id: int
    windows: list[Found | None]  # oldest first; None for one that is not worked out yet


class _Plan(NamedTuple):
    targets: dict[int, _Listed]
    stored: set[bytes]
    missing: list[Window]  # the newest first


class _OutOfTime(Exception):
    pass


def current_changes(
    db: Transaction, suite: Suite, wanted: BitMap | None, seconds: float
) -> list[FoundInLane]:
    """With `wanted`, other tests' changes may be left out. It searches for at most `seconds`."""
    plan, end = _plan(db, suite), time.monotonic() + min(seconds, READING_SECONDS)
    rows = select(TimingWindow.digest, TimingWindow.changes).where(TimingWindow.suite_id == suite.id)
    found = {digest: unpack(packed, Found) for digest, packed in db.connection().execute(rows)}

    def check_time() -> None:
        if time.monotonic() > end:
            raise _OutOfTime

    with suppress(_OutOfTime):
        for window in plan.missing:
            check_time()
            found[window.digest] = find_changes(db, suite, window, check_time, wanted)
    return [
        FoundInLane(target_id, [found.get(digest) for digest in lane])
        for target_id, listed in sorted(plan.targets.items())
        for lane in listed.lanes
    ]


def _plan(db: Transaction, suite: Suite) -> _Plan:
    index = db.get(TimingIndex, suite.id)
    known = unpack(index.targets, dict[int, _Listed]) if index else {}
    stored = set(
        db.connection().scalars(select(TimingWindow.digest).where(TimingWindow.suite_id == suite.id))
    )
    targets, missing = {}, []
    for target_id, summary in _summaries(db, suite).items():
        listed = known.get(target_id)
        if not (listed and listed.summary == summary and stored.issuperset(chain(*listed.lanes))):
            runs = find_refs(db, Run.target_id == target_id, *in_series(suite))
            lanes = [windows for lane in lanes_of(db, runs) if (windows := list(windows_of(suite, lane)))]
            listed = _Listed(summary, [[window.digest for window in lane] for lane in lanes])
            missing += [window for window in chain(*lanes) if window.digest not in stored]
        targets[target_id] = listed
    missing.sort(key=lambda window: window.lane[-1][0].run.revision_time, reverse=True)
    return _Plan(targets, stored, missing)


def _summaries(db: Transaction, suite: Suite) -> dict[int, bytes]:
    """Parts never change, and their ids only grow. A revision moves only when it is first given a time."""
    figures = (
        func.count(),
        func.sum(Part.id),
        func.max(Part.id),
        func.sum(cast(Run.revision_time_given, Integer)),
    )
    query = select(Run.target_id, *figures).join(Part).where(*in_series(suite)).group_by(Run.target_id)
    settings = (METHOD, suite.project.main_branch, suite.metric_directions)
    return {
        target_id: msgspec.msgpack.encode((settings, list(map(int, own))), order="sorted")
        for target_id, *own in db.connection().execute(query)
    }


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
    between: Callable[[], None] = lambda: None,
    seconds: float = float("inf"),
) -> None:
    """With no lock held. Each window is stored as it is done, so a stop after `seconds` loses nothing."""
    with database.read() as db:
        suite = db.get_one(Suite, suite_id)
        plan, end = _plan(db, suite), time.monotonic() + seconds
        for window in plan.missing:
            row = {"suite_id": suite_id, "digest": window.digest}
            changes = pack(find_changes(db, suite, window, between))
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
