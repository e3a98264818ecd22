"""A run's counts by device, data type and width: all that a trend reads of its results."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from app.hardware.dtypes import UNTYPED
from app.status import STATUSES
from app.store.packing import Typings
from app.store.result_set import ResultSet

# A table has a row per typing: the types' mask, the width, and a count per status.
Table = NDArray[np.int32]
MASK, WIDTH, COUNTS = 0, 1, slice(2, None)
COLUMNS = 2 + len(STATUSES)

Breakdown = dict[str, Table]  # by device; "" if it has no name
_decoder = msgspec.msgpack.Decoder(dict[str, bytes])


def count_by_typing(results: ResultSet, named: Typings) -> Table:
    rows = [
        [*typing, *results.counts(tests).values()]
        for typing, tests in results.counted_typings(named).items()
        if tests.intersect(results.tests)
    ]
    table = np.array([*rows, [*UNTYPED, *results.counts().values()]], np.int32)
    table[-1, COUNTS] -= table[:-1, COUNTS].sum(axis=0, dtype=np.int32)
    return table


def add_to(breakdown: Breakdown, device: str | None, table: Table) -> None:
    if (earlier := breakdown.get(device or "")) is not None:
        table = np.concatenate([earlier, table])
    typings, places = np.unique(table[:, : COUNTS.start], axis=0, return_inverse=True)
    counts = np.zeros((len(typings), len(STATUSES)), np.int32)
    np.add.at(counts, places, table[:, COUNTS])
    if counts.any():
        breakdown[device or ""] = np.hstack([typings, counts])[counts.any(axis=1)]


def pack_breakdown(breakdown: Breakdown) -> bytes:
    return msgspec.msgpack.encode(
        {device: table.astype("<i4").tobytes() for device, table in sorted(breakdown.items())}
    )


def unpack_breakdown(packed: bytes) -> Breakdown:
    return {
        device: np.frombuffer(table, "<i4").reshape(-1, COLUMNS)
        for device, table in _decoder.decode(packed).items()
    }
