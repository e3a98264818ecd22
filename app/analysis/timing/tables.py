"""Reads the series of some runs into tables, a bounded number of tests at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from app.analysis.timing.metrics import DURATION, Metric, better_of, name_of
from app.analysis.timing.rows import Flags, Floats, Ints, counts_of
from app.db.database import Transaction
from app.domain.metrics import Better
from app.domain.status import TIMED
from app.models import Suite
from app.selection.lanes import Lane, Timed
from app.selection.standing import standing, whole_results
from app.store.blocks import BLOCK_TESTS
from app.store.packing import Numbers, union
from app.store.reading import Contribution, load_contributions
from app.store.series import Column, read_columns

CELLS = 1 << 20


class Table(NamedTuple):
    """A row for each test and metric, and a column for each of the reader's `timed`."""

    numbers: Numbers
    metrics: Ints  # places in the reader's `metrics`
    values: Floats

    def only(self, rows: Ints) -> "Table":
        return Table(self.numbers[rows], self.metrics[rows], self.values[rows])


class LaneReader:
    """It reads the metrics that can get better or worse, and with `every_metric` the rest too."""

    def __init__(
        self,
        db: Transaction,
        suite: Suite,
        lane: Lane,
        wanted: BitMap | None = None,
        every_metric: bool = False,
    ) -> None:
        self._db, self._suite, self._every_metric = db, suite, every_metric
        self.timed = [one for point in lane for one in point]
        self.metrics: list[Metric] = []  # as they are met
        self._bounds = list(pairwise(accumulate(map(len, lane), initial=0)))
        self._columns, self._contributions = _counted(db, self.timed, wanted)
        self._places: dict[str | None, int | None] = {}

    def tables(self, between: Callable[[], None] = lambda: None) -> Iterator[Table]:
        left, rows = union(tests for _, tests in self._contributions), CELLS // len(self.timed)
        while left:
            # How many metrics a test has is not known before the first block.
            length = max(rows // len(self.metrics) if self.metrics else 0, BLOCK_TESTS)
            span = range(left.min(), min(left.min() + length, left.max() + 1))
            left.remove_range(span.start, span.stop)
            by_metric = defaultdict(list)
            for source, column in read_columns(self._db, self._suite.id, self._contributions, span):
                if (place := self._place_of(column)) is not None:
                    by_metric[place].append((self._columns[source], column))
                between()
            several, height = list[Table](), 0
            while by_metric:
                several.append(self._table(span, *by_metric.popitem()))
                if (height := height + len(several[-1].numbers)) >= rows or not by_metric:
                    yield (
                        Table(*map(np.concatenate, zip(*several, strict=True))) if several[1:] else several[0]
                    )
                    several, height = [], 0

    def _place_of(self, column: Column) -> int | None:
        if column.metric not in self._places:
            metric = Metric(
                name_of(column.metric), column.unit or None, better_of(self._suite, column.metric)
            )
            is_read = self._every_metric or metric.better is not Better.NEITHER
            self._places[column.metric] = len(self.metrics) if is_read else None
            self.metrics += [metric] if is_read else []
        return self._places[column.metric]

    def _table(self, span: range, metric: int, columns: Sequence[tuple[int, Column]]) -> Table:
        def offsets(column: Column) -> Ints:
            """Worked out twice, which is quicker than finding the memory to keep them."""
            return np.subtract(column.numbers, span.start, dtype=np.intp)

        is_held = np.zeros(len(span), bool)
        for _, column in columns:
            if is_held.all():
                break
            is_held[offsets(column)] = True
        numbers, rows = np.flatnonzero(is_held) + span.start, np.cumsum(is_held) - 1
        values = np.full((len(self.timed), len(numbers)), np.nan, np.float32)
        for place, column in columns:
            own = offsets(column)
            values[place][own if len(numbers) == len(span) else rows[own]] = column.values
        return Table(numbers.astype(np.uint32), np.full(len(numbers), metric), values.T)

    def is_higher_better(self, table: Table) -> Flags:
        return np.array([metric.higher_is_better for metric in self.metrics], bool)[table.metrics]

    def is_duration(self, table: Table) -> Flags:
        return np.array([metric.name == DURATION for metric in self.metrics], bool)[table.metrics]

    def by_revision(self, table: Table) -> Floats:
        """The median of the cards. Of two it is the better, since a sick card is not the code's doing."""
        if len(self._bounds) == len(self.timed):
            return table.values
        values = table.values[:, [start for start, _ in self._bounds]]
        is_higher = self.is_higher_better(table)
        for place, (start, stop) in enumerate(self._bounds):
            if stop - start > 1:
                cards = np.sort(table.values[:, start:stop], axis=1)
                values[:, place] = cards[np.arange(len(cards)), (counts_of(cards) - 1 + is_higher) // 2]
        return values

    def sources(self, table: Table, values: Floats, rows: Ints, places: Ints) -> Ints:
        """The columns that some of the values `by_revision` came from."""
        starts = np.array([start for start, _ in self._bounds])[places]
        widest = max(stop - start for start, stop in self._bounds)
        columns = np.minimum(starts[:, None] + np.arange(widest), len(self.timed) - 1)
        same = table.values[rows[:, None], columns] == values[rows, places][:, None]
        found: Ints = starts + same.argmax(axis=1)
        return found


def _counted(
    db: Transaction, timed: Sequence[Timed], wanted: BitMap | None
) -> tuple[list[int], list[Contribution]]:
    """The parts and tests whose values stand, each with its column."""
    runs = standing(db, [one.run for one in timed])
    only = {(run.id, run.conditions): run.only for run in runs}
    results = whole_results(db, runs)
    wanted = union(one.tests for one in results.values()) if wanted is None else wanted
    by_run, columns, found = load_contributions(db, results, wanted), [], []
    for column, (run, _, part_ids) in enumerate(timed):
        if (run.id, run.conditions) not in only:
            continue
        for part, tests in by_run[run.id]:
            tests = tests & part.results.having(TIMED)
            if (stands := only[run.id, run.conditions]) is not None:
                tests = tests & stands
            if tests and part.id in part_ids:
                columns.append(column)
                found.append(Contribution(part, tests))
    return columns, found
