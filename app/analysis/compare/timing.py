"""Tests whose duration, or a metric, moved between two runs by more than it usually does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyroaring import BitMap

from app.analysis.compare.like_runs import LikeRuns
from app.analysis.runs.summaries import get_runs
from app.analysis.suite_tests import NamedTest, SuiteTests
from app.analysis.timing.metrics import better_of, unit_in_run
from app.analysis.timing.noise import SECONDS_WITHOUT_NOISE
from app.analysis.timing.rows import Floats, shown
from app.db.database import Transaction
from app.domain.metrics import Better
from app.domain.status import TIMED
from app.models import Run
from app.store.blocks import all_durations
from app.store.catalog import split_test_id
from app.store.metrics import metric_names, metric_values
from app.store.packing import Numbers, bitmap_of, numbers_of
from app.store.reading import load_contributions, load_results
from app.store.result_set import ResultSet

USUAL_SHARE = 0.2
CANDIDATES = 2000


@dataclass
class Shift(NamedTest):
    base: float
    head: float
    ratio: float  # head over usual
    usual: float  # the median of the base and the like runs before it
    spread: float | None
    samples: int


@dataclass
class Shifts:
    metric: str | None  # null: duration in seconds
    metrics: list[str]  # the numeric ones that the head run has
    higher: list[Shift]
    lower: list[Shift]
    unit: str | None
    better: Better


def find_shifts(
    db: Transaction, base_id: int, head_id: int, metric: str | None = None, share: float = USUAL_SHARE
) -> Shifts:
    runs = get_runs(db, [base_id, head_id])
    pair = TimedPair(db, runs[base_id], runs[head_id])
    shifts = sorted(pair.shifts([metric], share)[metric], key=lambda shift: -shift.ratio)
    return Shifts(
        metric,
        pair.metrics,
        higher=[shift for shift in shifts if shift.ratio > 1],
        lower=[shift for shift in shifts[::-1] if shift.ratio < 1],
        unit=pair.unit(metric, shifts),
        better=better_of(runs[head_id].target.suite, metric),
    )


class _Side:
    """A run's values of some tests, which `order` lists."""

    def __init__(self, db: Transaction, run: Run, results: ResultSet, order: Numbers) -> None:
        self._db, self._suite_id, self.order, self._numbers = db, run.suite_id, order, np.sort(order)
        self._contributions = load_contributions(db, {run.id: results}, bitmap_of(self._numbers))[run.id]

    def metrics(self) -> set[str]:
        parts = (part for part, _ in self._contributions)
        return {
            name
            for one in parts
            for name in metric_names(self._db, self._suite_id, one.id, len(one.results.tests))
        }

    def columns(self, metrics: Sequence[str | None]) -> dict[str | None, Floats]:
        """A value or NaN for each test. Null stands for the duration."""
        found = {metric: np.full(len(self._numbers), np.nan) for metric in metrics}
        for part, won in self._contributions:
            in_part, wanted = numbers_of(part.results.tests), numbers_of(won)
            of_part = self._db, self._suite_id, part.id, len(in_part)
            if None in found:
                seconds = all_durations(*of_part)[np.searchsorted(in_part, wanted)]
                found[None][np.searchsorted(self._numbers, wanted)] = seconds
            for name, values in metric_values(*of_part, {*filter(None, metrics)}).items():
                measured = won & BitMap(values)
                places = np.searchsorted(self._numbers, numbers_of(measured))
                found[name][places] = [values[number] for number in measured]
        places = np.searchsorted(self._numbers, self.order)
        return {metric: column[places] for metric, column in found.items()}


class TimedPair:
    """Of the tests that work in both runs, since a failure's time says nothing of speed."""

    def __init__(self, db: Transaction, base: Run, head: Run, only: BitMap | None = None) -> None:
        self._tests, results = SuiteTests(db, head.target.suite), load_results(db, [base.id, head.id])
        timed = results[head.id].having(TIMED)
        in_base, in_head = _in_both(
            SuiteTests(db, base.target.suite),
            results[base.id].having(TIMED),
            self._tests,
            timed if only is None else timed & only,
        )
        self._base, self._head = (
            _Side(db, base, results[base.id], in_base),
            _Side(db, head, results[head.id], in_head),
        )
        self._like_runs = LikeRuns(db, base, head.id)
        self._db, self._head_id = db, head.id
        self.compared = 0  # the pairs of values that `shifts` has seen

    @cached_property
    def metrics(self) -> list[str]:
        return sorted(self._head.metrics())

    def unit(self, metric: str | None, shifts: Sequence[Shift]) -> str | None:
        number = split_test_id(shifts[0].test_id)[1] if shifts else None
        return unit_in_run(self._db, self._tests.suite.id, self._head_id, number, metric)

    def shifts(self, metrics: Sequence[str | None], share: float) -> dict[str | None, list[Shift]]:
        """Those that moved by at least the share, either way."""
        before, after = self._base.columns(metrics), self._head.columns(metrics)
        return {metric: self._shifts(metric, before[metric], after[metric], share) for metric in before}

    def _shifts(self, metric: str | None, before: Floats, after: Floats, share: float) -> list[Shift]:
        with np.errstate(all="ignore"):
            moved, least = np.log(after / before), np.log1p(share)
        among = int(np.isfinite(moved).sum())
        self.compared += among
        rows = np.flatnonzero(np.isfinite(moved) & (moved != 0) & (abs(moved) >= least))
        # Short tests jitter by the largest ratios, and must not crowd out the long ones.
        is_short = (abs(after - before)[rows] < SECONDS_WITHOUT_NOISE) & (metric is None)
        rows = rows[np.lexsort((-abs(moved[rows]), is_short))[:CANDIDATES]]
        if not len(rows):
            return []
        before, after = before[rows], after[rows]
        usual = self._like_runs.usual(metric, self._base.order[rows], before, after, among)
        with np.errstate(all="ignore"):
            ratios = after / usual.level
            listed = (
                usual.is_beyond(after)
                & (np.log(ratios) * np.sign(moved[rows]) >= least)
                & np.isfinite(ratios)
            )
        spreads = usual.noise * abs(usual.level)
        return [
            Shift(
                *self._tests.named(int(self._head.order[rows[at]])),
                base=shown(before[at]) or 0,
                head=shown(after[at]) or 0,
                ratio=float(f"{ratios[at]:.6g}"),
                usual=shown(usual.level[at]) or 0,
                spread=shown(spreads[at]),
                samples=int(usual.samples[at]),
            )
            for at in np.flatnonzero(listed)
        ]


def _in_both(
    base_tests: SuiteTests, base: BitMap, head_tests: SuiteTests, head: BitMap
) -> tuple[Numbers, Numbers]:
    """Their numbers on each side, which differ if the runs are of two suites."""
    if base_tests.suite is head_tests.suite:
        return (numbers_of(base & head),) * 2
    in_base = numbers_of(base)
    in_head = head_tests.catalog.look_up([base_tests.catalog.names[number] for number in in_base.tolist()])
    both = np.isin(in_head, numbers_of(head))
    return in_base[both], in_head[both].astype(np.uint32)
