"""All of a suite's changes, as columns."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.keeping import FoundInLane, Sought, current_changes
from app.analysis.timing.metrics import Metric
from app.analysis.timing.noise import worse_by
from app.analysis.timing.rows import Flags, Floats, Ints
from app.analysis.timing.windows import AT_END, AT_START, CHANGE, Found, Move
from app.db.database import Transaction
from app.store.packing import bitmap_of, numbers_of, unpack

_BYTES_A_MOVE = 500

Rows = NDArray[np.void]


class PlacedMove(NamedTuple):
    lane: int
    target_id: int
    model: str | None
    move: Move


class SuiteChanges(NamedTuple):
    rows: Rows  # their `metric` and `move` are places in the lists below
    worse_by: Floats
    masks: Ints  # of their tests' data types
    metrics: list[Metric]
    moves: list[PlacedMove]
    windows: int
    pending: int  # those of them that were needed, and are not worked out yet


class _Joined(NamedTuple):
    """Like a `Found`, for several."""

    rows: Rows
    metrics: list[Metric]
    moves: list[PlacedMove]


def suite_changes(db: Transaction, tests: SuiteTests, sought: Sought) -> SuiteChanges:
    lanes, pending = current_changes(db, tests.suite, sought)
    rows, metrics, moves = _joined(
        db.database.caches.timings.fetch(
            xxhash.xxh3_128_digest(msgspec.msgpack.encode((place, lane))),
            partial(_of_lane, place, lane),
            lambda own: own.rows.nbytes + _BYTES_A_MOVE * (len(own.moves) + len(own.metrics) + 1),
        )
        for place, lane in enumerate(lanes)
    )
    is_higher = np.array([metric.higher_is_better for metric in metrics], bool)[rows["metric"]]
    return SuiteChanges(
        rows,
        worse_by(rows["before"].astype(float), rows["after"].astype(float), is_higher),
        _masks(tests, rows),
        metrics,
        moves,
        windows=sum(len(lane.windows) for lane in lanes),
        pending=pending,
    )


def _of_lane(place: int, lane: FoundInLane) -> _Joined:
    windows = [unpack(packed, Found) if packed else None for packed in lane.windows]
    return _joined(
        _Joined(
            found.changes[~_told_before(earlier, found)],
            found.metrics,
            [PlacedMove(place, lane.target_id, found.model, move) for move in found.moves],
        )
        for earlier, found in zip([None, *windows], windows, strict=False)
        if found and found.packed
    )


def _joined(several: Iterable[_Joined]) -> _Joined:
    pieces, metrics, moves = [np.empty(0, CHANGE)], dict[Metric, int](), list[PlacedMove]()
    for own in several:
        places = [metrics.setdefault(metric, len(metrics)) for metric in own.metrics]
        pieces.append(rows := own.rows.copy())
        rows["metric"] = np.array(places, np.uint32)[rows["metric"]]
        rows["move"] += len(moves)
        moves += own.moves
    return _Joined(np.concatenate(pieces), list(metrics), moves)


def _told_before(earlier: Found | None, found: Found) -> Flags:
    """Both windows see a change near their border."""
    told, at_start = np.zeros(len(found.changes), bool), np.flatnonzero(found.changes["edge"] & AT_START)
    if earlier and len(at_start):
        at_end = set(_series_and_way(earlier, np.flatnonzero(earlier.changes["edge"] & AT_END)))
        told[at_start] = [one in at_end for one in _series_and_way(found, at_start)]
    return told


def _series_and_way(found: Found, places: Ints) -> list[tuple[int, str, bool]]:
    rows = found.changes[places].tolist()
    return [
        (number, found.metrics[metric].name, after > before) for number, metric, _, before, after, *_ in rows
    ]


def _masks(tests: SuiteTests, rows: Rows) -> Ints:
    numbers, places = np.unique(rows["number"], return_inverse=True)
    masks, changed = np.zeros(len(numbers), np.intp), bitmap_of(numbers)
    for type_tag, typed in tests.catalog.type_tags.items():
        masks[numbers.searchsorted(numbers_of(typed & changed))] = type_tag.mask
    return np.where(rows["reported"] < 0, masks[places], rows["reported"])
