"""The durations and metrics of many parts, as columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from pyroaring import BitMap

from app.db.database import Transaction
from app.domain import metrics
from app.store.blocks import BLOCK_TESTS, Kind, Place, contents_at
from app.store.packing import Numbers, from_planes, numbers_of, unpack
from app.store.reading import Contribution
from app.zstd import zstd

PARTS_AT_ONCE = 32
_BYTES_A_COLUMN = 400  # beside its values

Values = NDArray[np.float32]


class Column(NamedTuple):
    """Some tests' values in one part."""

    metric: str | None  # null for durations
    unit: str
    numbers: Numbers
    values: Values


def read_columns(
    db: Transaction, suite_id: int, contributions: Sequence[Contribution], span: range
) -> Iterator[tuple[int, Column]]:
    """Of the tests whose numbers are in the span. Each comes with its contribution's place."""
    within, inside = BitMap(span), np.pad(np.ones(len(span), bool), 1)
    for start in range(0, len(contributions), PARTS_AT_ONCE):
        blocks: dict[Place, tuple[int, Numbers, NDArray[np.bool_]]] = {}
        for place, (part, tests) in enumerate(contributions[start : start + PARTS_AT_ONCE], start):
            if not (wanted := tests & within):
                continue
            # Mostly few are left out, and only the part's own tests are looked up.
            is_wanted, own = inside.copy(), part.results.tests
            is_wanted[numbers_of((own & within) - wanted).astype(np.intp) - (span.start - 1)] = False
            first, last = ((own.rank(number) - 1) // BLOCK_TESTS for number in (wanted.min(), wanted.max()))
            low, high = own[first * BLOCK_TESTS], own[min((last + 1) * BLOCK_TESTS, len(own)) - 1]
            numbers = numbers_of(own & BitMap(range(low, high + 1)))  # a slice would go test by test
            for position in range(first, last + 1):
                in_block = numbers[(position - first) * BLOCK_TESTS :][:BLOCK_TESTS]
                blocks[part.id, position] = place, in_block, is_wanted
        for kind in (Kind.DURATIONS, Kind.METRICS):
            for key, content in contents_at(db, suite_id, kind, blocks):
                place, in_block, is_wanted = blocks[key]
                for metric, unit, numbers, values in _columns(db, kind, content, in_block):
                    kept = is_wanted.take(numbers.astype(np.intp) - (span.start - 1), mode="clip")
                    yield place, Column(metric, unit, numbers[kept], values[kept])


def _columns(db: Transaction, kind: Kind, content: bytes, numbers: Numbers) -> list[Column]:
    if kind is Kind.DURATIONS:
        return [Column(None, metrics.DURATION.unit, numbers, from_planes(zstd.decompress(content), "<f4"))]
    # They are packed by test, and each upload has the same blocks before it read again.
    return db.database.caches.metrics.fetch(
        xxhash.xxh3_128_digest(content),
        lambda: _metric_columns(content),
        lambda columns: sum(_BYTES_A_COLUMN + 2 * column.values.nbytes for column in columns),
    )


def _metric_columns(content: bytes) -> list[Column]:
    by_test: dict[int, dict[str, Any]] = unpack(content, dict[int, dict[str, Any]])
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for number, own in by_test.items():
        for name, value in metrics.numbers_of(own).items():
            found[name][number] = value
    columns = []
    for name, by_number in found.items():
        if not metrics.repeats_duration(name, first := by_test[next(iter(by_number))]):
            with np.errstate(over="ignore"):
                values = np.fromiter(by_number.values(), np.float32)
            values[np.isinf(values)] = np.nan
            columns.append(
                Column(name, metrics.unit_of(name, first), np.fromiter(by_number, np.uint32), values)
            )
    return columns
