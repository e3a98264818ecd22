"""The order in which a part's tests were started."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.db.database import Transaction
from app.domain.status import CODE, FAILING, Status
from app.store.blocks import Blocks, Kind, contents_at
from app.store.packing import Numbers, from_planes, pack, to_planes, unpack

# A test that did not fail, in a run whose whole order would cost too much.
NOT_KEPT = -1
# An order that follows the names packs to nearly nothing, and a shuffled one to two bytes a test.
MOST_BYTES = 32 * 1024
# The position of a block that is there only if each test had a process of its own.
_OWN_PROCESSES = 1

Order = NDArray[np.int32]


def order_block(
    sequences: Sequence[range], numbers: Numbers, codes: NDArray[np.uint8], has_own_processes: bool
) -> Blocks:
    """`sequences` are stretches of the rows of `numbers` and `codes`."""
    if not (stretches := [slice(rows.start, rows.stop) for rows in sequences if rows]):
        return {}
    packed = _packed([numbers[rows].astype(np.int32) for rows in stretches])
    if len(packed) > MOST_BYTES:
        packed = _packed([_around_failures(numbers[rows], codes[rows]) for rows in stretches])
    return {(Kind.ORDER, 0): packed} | (
        {(Kind.ORDER, _OWN_PROCESSES): pack(True)} if has_own_processes else {}
    )


def _packed(orders: list[Order]) -> bytes:
    return pack([to_planes(np.diff(order, prepend=np.int32(0))) for order in orders])


def _around_failures(numbers: Numbers, codes: NDArray[np.uint8]) -> Order:
    """A fault that is reported late shows in the next test, so the one before each failure stays too."""
    executed = codes != CODE[Status.SKIP]
    kept = np.isin(codes[executed], [CODE[status] for status in FAILING])
    kept[:-1] |= kept[1:]
    return np.where(kept, numbers[executed].astype(np.int32), np.int32(NOT_KEPT))


def execution_order(db: Transaction, suite_id: int, part_id: int) -> list[Order]:
    """Test numbers, in an array for each of the part's files that gives an order."""
    return [
        np.cumsum(from_planes(steps, "<i4"), dtype=np.int32)
        for _, packed in contents_at(db, suite_id, Kind.ORDER, {(part_id, 0)})
        for steps in unpack(packed, list[bytes])
    ]


def had_own_processes(db: Transaction, suite_id: int, part_id: int) -> bool:
    return any(contents_at(db, suite_id, Kind.ORDER, {(part_id, _OWN_PROCESSES)}))
