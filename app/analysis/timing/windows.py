"""Cuts a lane into windows that overlap, and finds the changes in one.

A window's changes depend only on the uploads in it. So an upload outdates few, and their order never matters.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray
from pyroaring import BitMap

from app.analysis.timing.metrics import Metric
from app.analysis.timing.steps import LEAST_AFTER, LEAST_BEFORE, find_steps
from app.analysis.timing.tables import LaneReader
from app.db.database import Transaction
from app.models import Suite
from app.selection.filters import ENVIRONMENT
from app.selection.lanes import Lane, Timed
from app.selection.standing import whole_results
from app.store.packing import numbers_of

# Raise it with any change to what a window holds, and all are worked out again.
METHOD = 1
OWN, BEFORE, AFTER = 32, 36, 24  # revisions
# Two windows may place a change a little differently, so each also reports those just outside its own.
MARGIN = 4
AT_START, AT_END = 1, 2

CHANGE = np.dtype(
    [
        ("number", "<u4"),
        ("metric", "<u4"),  # a place in the window's metrics
        ("move", "<u4"),  # and in its moves
        ("before", "<f4"),
        ("after", "<f4"),
        ("noise", "<f4"),
        ("reported", "<i8"),  # the mask of the types that the test gave itself, or -1
        ("edge", "u1"),
    ]
)


class Update(msgspec.Struct, array_like=True, frozen=True):
    name: str
    before: str | None
    after: str | None


class Move(msgspec.Struct, array_like=True):
    """From the last run at an old level to the first at the new."""

    last_run_id: int
    last_revision: str | None
    run_id: int
    revision: str | None
    time: datetime
    driver: str | None
    updates: list[Update]


class Found(msgspec.Struct, array_like=True):
    model: str | None
    metrics: list[Metric]
    moves: list[Move]
    packed: bytes

    @property
    def changes(self) -> NDArray[np.void]:
        return np.frombuffer(self.packed, CHANGE)


class Window(NamedTuple):
    digest: bytes
    lane: Lane  # the part of it that is read
    own: range  # places in that

    def touches(self, since: datetime | None, until: datetime | None) -> bool:
        """Whether a change that it reports may lie between them, to the second."""
        told = self.lane[max(self.own.start - MARGIN, 0) : self.own.stop + MARGIN]
        first, last = told[0][0].run.revision_time, told[-1][-1].run.revision_time
        return (since is None or last >= since) and (until is None or first.replace(microsecond=0) <= until)


def windows_of(suite: Suite, lane: Lane) -> Iterator[Window]:
    """The last takes all that is left, until the next would have enough after its start."""
    if len(lane) < LEAST_BEFORE + LEAST_AFTER:
        return
    facts = [
        msgspec.msgpack.encode([(one.run.id, one.run.revision_time, one.part_ids) for one in point])
        for point in lane
    ]
    starts = range(0, max(len(lane) - AFTER, 1), OWN)
    for start in starts:
        stop = len(lane) if start == starts[-1] else start + OWN
        read = slice(max(start - BEFORE, 0), stop + AFTER)
        own = range(start - read.start, stop - read.start)
        whole = (METHOD, suite.metric_directions, own.start, own.stop, facts[read])
        yield Window(xxhash.xxh3_128_digest(msgspec.msgpack.encode(whole, order="sorted")), lane[read], own)


def find_changes(
    db: Transaction, suite: Suite, window: Window, between: Callable[[], None], wanted: BitMap | None = None
) -> Found:
    """`between` is called at the start and then every few milliseconds, to give way or to give up."""
    between()
    reader, own = LaneReader(db, suite, window.lane, wanted), window.own
    found, width = [np.empty(0, CHANGE)], len(reader.timed)
    for table in reader.tables(between):
        values = reader.by_revision(table)
        steps = find_steps(values, reader.is_duration(table), between)
        steps = steps.only((steps.first >= own.start - MARGIN) & (steps.first < own.stop + MARGIN))
        last, first = (
            reader.sources(table, values, steps.row, places) for places in (steps.last, steps.first)
        )
        changes = np.empty(len(steps.row), CHANGE)
        changes["number"], changes["metric"] = table.numbers[steps.row], table.metrics[steps.row]
        changes["before"], changes["after"], changes["noise"] = steps.before, steps.after, steps.noise
        changes["move"] = last * width + first
        changes["edge"] = AT_START * (steps.first < own.start + MARGIN) | AT_END * (
            steps.first >= own.stop - MARGIN
        )
        found.append(changes)
    changes = np.concatenate(found)
    pairs, changes["move"] = np.unique(changes["move"], return_inverse=True)
    moves = [_move(reader.timed[pair // width], reader.timed[pair % width]) for pair in pairs.tolist()]
    _note_reported_types(db, reader, changes)
    return Found(reader.timed[0].model, reader.metrics, moves, changes.tobytes())


def _move(last: Timed, first: Timed) -> Move:
    old, new = last.run, first.run
    updates = [Update(name, getattr(old, name), getattr(new, name)) for name in ENVIRONMENT]
    changed = [one for one in updates if one.before != one.after]
    return Move(old.id, old.revision, new.id, new.revision, new.revision_time, new.driver, changed)


def _note_reported_types(db: Transaction, reader: LaneReader, changes: NDArray[np.void]) -> None:
    """Those from names are looked up when they are shown, since their rules may change."""
    changes["reported"] = -1
    for results in whole_results(db, [one.run for one in reader.timed]).values() if len(changes) else ():
        for type_tag, tests in results.reported.items():
            changes["reported"][np.isin(changes["number"], numbers_of(tests))] = type_tag.mask
