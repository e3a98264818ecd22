"""What got slower and faster between two revisions, drivers or toolchains, each device against itself."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median_low

from app.analysis.compare.timing import USUAL_SHARE, Shift, TimedPair
from app.analysis.paging import CountedPage, Paging
from app.analysis.runs.differences import labels_of
from app.analysis.runs.summaries import RunSummary, get_runs, summary_of
from app.analysis.suite_tests import NamedTest
from app.analysis.timing.metrics import better_of, name_of
from app.domain.metrics import Better
from app.selection.filters import Selection
from app.selection.lanes import model_of
from app.selection.sides import Axis, pair_sides


@dataclass
class TimedPairing:
    base: RunSummary
    head: RunSummary
    label: list[str]
    compared: int  # durations and metrics that both runs have


@dataclass
class FleetShift(NamedTest):
    metric: str  # `duration`, or one that the test reports
    unit: str | None
    better: bool
    ratio: float  # head over usual: the median of the pairs in which it moved this way
    shifts: list[Shift | None]  # in the order of the pairs; null where it did not

    @property
    def times(self) -> float:
        return max(self.ratio, 1 / self.ratio)


@dataclass
class FleetShifts(CountedPage[FleetShift]):
    slower: int
    faster: int
    pairs: list[TimedPairing]
    other_model: list[RunSummary]  # the head's runs whose base ran on another model, which are not compared


def find_fleet_shifts(
    selection: Selection,
    by: Axis,
    sides: tuple[str, str],
    paging: Paging,
    better: bool | None = None,
    share: float = USUAL_SHARE,
) -> FleetShifts:
    """By duration, and by every metric that has a direction. The slower come first, and the largest."""
    db, suite, paired = selection.db, selection.suite, pair_sides(selection, by, *sides).pairs
    runs = get_runs(db, {run.id for pair in paired for run in (pair.head, pair.bases[0])})
    alike = [pair for pair in paired if model_of(pair.head.device) == model_of(pair.bases[0].device)]
    labels, pairs = labels_of([[runs[pair.head.id]] for pair in alike]), []
    moved = defaultdict[tuple[int, str | None, bool], dict[int, Shift]](dict)
    units: dict[str | None, str | None] = {}
    for place, (pair, label) in enumerate(zip(alike, labels, strict=True)):
        base, head = runs[pair.bases[0].id], runs[pair.head.id]
        timed = TimedPair(db, base, head, pair.head.only)
        directed = [one for one in (None, *timed.metrics) if better_of(suite, one) is not Better.NEITHER]
        for metric, shifts in timed.shifts(directed, share).items():
            if shifts and metric not in units:
                units[metric] = timed.unit(metric, shifts)
            for shift in shifts:
                is_better = (shift.ratio > 1) == (better_of(suite, metric) is Better.HIGHER)
                moved[shift.test_id, metric, is_better][place] = shift
        pairs.append(TimedPairing(summary_of(base), summary_of(head), label, timed.compared))

    items = [
        FleetShift(
            test_id,
            next(iter(own.values())).name,
            name_of(metric),
            units[metric],
            is_better,
            median_low(shift.ratio for shift in own.values()),
            [own.get(place) for place in range(len(pairs))],
        )
        for (test_id, metric, is_better), own in moved.items()
    ]
    items.sort(key=lambda item: (item.better, -item.times, item.name, item.metric))
    faster = sum(item.better for item in items)
    return FleetShifts(
        **vars(paging.cut([item for item in items if better in (None, item.better)])),
        slower=len(items) - faster,
        faster=faster,
        pairs=pairs,
        other_model=[summary_of(runs[pair.head.id]) for pair in paired if pair not in alike],
    )
