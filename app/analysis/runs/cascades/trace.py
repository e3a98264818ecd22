"""The tests of one result file, in the order in which they ran. A test is known by its position."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from pyroaring import BitMap

from app.analysis.runs.cascades.harms import Symptom
from app.analysis.suite_tests import SuiteTests
from app.db.database import Transaction
from app.domain.status import Status
from app.store.blocks import BlockReader
from app.store.order import NOT_KEPT, Order, had_own_processes
from app.store.packing import bitmap_of, numbers_of
from app.store.reading import Contribution, StoredPart, block_reader

T = TypeVar("T")


class Trace:
    def __init__(
        self,
        db: Transaction,
        tests: SuiteTests,
        part: StoredPart,
        order: Order,
        symptoms: Mapping[int, Symptom],
    ) -> None:
        self._db, self._tests, self._part = db, tests, part
        self._numbers = order[~np.isin(order, numbers_of(part.results[Status.SKIP]))]
        failed = np.flatnonzero(np.isin(self._numbers, numbers_of(part.results.failing)))
        self.symptoms: dict[int, Symptom] = {
            position: symptoms[number]
            for position, number in zip(failed.tolist(), self._numbers[failed].tolist(), strict=True)
            if number in symptoms
        }
        # An expected failure shows no more than any other failure that the device still works.
        proves_nothing = np.isin(self._numbers, numbers_of(part.results.failing | part.results[Status.XFAIL]))
        self.passes = bitmap_of(np.flatnonzero(~proves_nothing).astype(np.uint32))

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, position: int) -> int:
        return int(self._numbers[position])

    def passes_between(self, first: int, last: int) -> int:
        return self.passes.range_cardinality(first + 1, last) if last > first else 0

    @cached_property
    def has_own_processes(self) -> bool:
        """As under lit and CTest, so that nothing but the device itself carries a fault over."""
        is_of_lit = " :: " in self.name(next(iter(self.symptoms)))
        return is_of_lit or had_own_processes(self._db, self._tests.suite.id, self._part.id)

    def name(self, position: int) -> str:
        return self._tests.catalog.names[self.number(position)]

    def names(self, positions: Iterable[int]) -> list[str]:
        """Of those that were kept, in no order."""
        return [self._tests.catalog.names[number] for number in self._known(positions)]

    def durations(self, positions: Sequence[int]) -> dict[int, float]:
        return self._by_position(positions, self._reader(positions).durations())

    def logs(self, positions: Sequence[int]) -> dict[int, str]:
        return self._by_position(positions, self._reader(positions).logs())

    def message(self, position: int) -> str:
        return "".join(note.message or "" for note in self._reader([position]).notes().values())

    def _known(self, positions: Iterable[int]) -> BitMap:
        return BitMap(number for number in map(self.number, positions) if number != NOT_KEPT)

    def _reader(self, positions: Sequence[int]) -> BlockReader:
        return block_reader(
            self._db, self._tests.suite.id, [Contribution(self._part, self._known(positions))]
        )

    def _by_position(self, positions: Sequence[int], found: Mapping[tuple[int, int], T]) -> dict[int, T]:
        keys = ((position, (self._part.id, self.number(position))) for position in positions)
        return {position: found[key] for position, key in keys if key in found}
