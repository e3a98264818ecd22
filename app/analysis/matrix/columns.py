"""Which runs a matrix shows, and how they are laid out in columns."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple

from pydantic import Field
from pyroaring import BitMap

from app.analysis.runs.differences import labels_of
from app.analysis.runs.summaries import Tally, get_runs, tally_of
from app.analysis.suite_tests import NameFilter
from app.db.database import Transaction
from app.domain.chipsets import is_cpu
from app.domain.status import Counts, added
from app.errors import BadInput, NotFound
from app.models import Run, Suite, Target
from app.selection.filters import NO_VALUE, RunFilter, Selection, run_ids_of
from app.selection.runs import RunRef, by_conditions, find_refs
from app.selection.standing import Portion, narrowed, portions, whole_results
from app.selection.window import counted, latest_to_triage


@dataclass(frozen=True)
class MatrixQuery(NameFilter):
    """Without `runs`, the run filters choose: a `suite`, at a revision or at main's latest."""

    runs: str | None = None  # ids, with commas between
    counted: bool = False  # of those runs, just the results that add up to a rate under the filters
    query: Annotated[str | None, Field(description="In the language of `GET /query`.")] = None
    group: Literal["chipset"] | None = None
    differing: bool = False
    status: str | None = None  # in any column
    explanation: str | None = None  # the id of one of the revision's
    expected: bool = False  # whether that is among the explanations that count expected failures
    # Just the results where its factors hold, or do not. `similar` is every test there, not only its own.
    side: Literal["there", "elsewhere", "similar"] | None = None
    issue: int | None = None  # the id of a known issue, for the failures that it covers
    new: bool = False  # the failures that the runs' gates block on
    bases: str | None = None  # a run for each of `runs`, for the failures that those do not have


@dataclass
class Column(Tally):
    chipset: str
    is_cpu: bool
    label: list[str] = field(default_factory=list)  # what tells it from the others, beyond its chipset
    variant: str | None = None
    device: str | None = None
    driver: str | None = None
    toolchain: str | None = None
    revision: str | None = None
    run_ids: list[int] = field(default_factory=list)
    missing: bool = True  # it has not reported at this revision; any runs are older
    complete: bool = False


class Layout(NamedTuple):
    suite: Suite  # the first run's, where they are of several
    targets: Mapping[int, Target]
    groups: list[list[RunRef]]  # a column each
    revision: str | None
    absent: list[str]  # chipsets with nothing to show
    apart: list[list[RunRef]]  # the columns as they are when they are not grouped by chipset
    late: list[RunRef]  # left out, since they are older than the revision that is named

    @property
    def runs(self) -> list[RunRef]:
        return [run for group in self.groups for run in group]


def within(db: Transaction, layout: Layout, holds: Callable[[Portion], bool]) -> Layout:
    """With just those portions of its runs."""
    tests = defaultdict[int, BitMap](BitMap)
    for portion in filter(holds, portions(db, layout.runs)):
        tests[portion.run.id] |= portion.results.tests
    whole = whole_results(db, layout.runs)

    def kept(groups: list[list[RunRef]]) -> list[list[RunRef]]:
        left = (
            [narrowed(run, whole[run.id], tests[run.id]) for run in own if run.id in tests] for own in groups
        )
        return list(filter(None, left))

    return layout._replace(groups=kept(layout.groups), apart=kept(layout.apart), absent=[])


def picked_ids(where: RunFilter, query: MatrixQuery) -> str | None:
    return query.runs or (where.ids if where.suite is None else None)


def lay_out(db: Transaction, where: RunFilter, query: MatrixQuery) -> Layout:
    if picked := picked_ids(where, query):
        return _of_picked(db, where, run_ids_of(picked), query)
    if where.suite is None:
        raise BadInput("Give `runs`, or a `suite`.")
    selection = Selection.of_suite(db, where).of_one_kind()
    now = latest_to_triage(selection)
    # Whatever led here from an explanation or an overview counted the targets that are behind.
    with_older = selection.revision is None or query.explanation or query.issue or query.new
    runs = sorted((run for run in now.runs if with_older or not now.is_older(run)), key=now.is_older)
    if not runs:
        place = (
            f"revision {where.revision!r}" if where.revision else f"any revision on {where.branch or 'main'}"
        )
        narrowed = (
            " that fits these filters"
            if where.given.keys() - {"project", "suite", "revision", "branch"}
            else ""
        )
        raise NotFound(f"Suite {selection.suite.name!r} has no unfiltered run at {place}{narrowed}.")
    shown = {selection.targets[run.target_id].chipset for run in runs}
    absent = [chipset for chipset in selection.expected_chipsets(runs) if chipset not in shown]
    apart, late = by_conditions(runs), [run for run in now.runs if not with_older and now.is_older(run)]
    groups = _by_chipset(runs, selection.targets) if query.group else apart
    return Layout(selection.suite, selection.targets, groups, now.revision, absent, apart, late)


def _of_picked(db: Transaction, where: RunFilter, ids: list[int], query: MatrixQuery) -> Layout:
    rows = get_runs(db, ids)
    # A form carries the first run's suite along, which must not hide the runs of another.
    if (where := replace(where, project=None, suite=None)).given:
        fitting = {run.id for run in find_refs(db, Run.id.in_(ids), *Selection(db, where).listed)}
        if not (ids := [run_id for run_id in ids if run_id in fitting]):
            raise NotFound("None of these runs fits the filters.")
    runs = [RunRef.of(rows[run_id]) for run_id in ids]
    if query.counted:
        runs = counted(Selection(db, where), runs)
    targets, apart = {run.target_id: run.target for run in rows.values()}, [[run] for run in runs]
    groups = _by_chipset(runs, targets) if query.group else apart
    return Layout(rows[ids[0]].target.suite, targets, groups, None, [], apart, [])


def _by_chipset(runs: Sequence[RunRef], targets: Mapping[int, Target]) -> list[list[RunRef]]:
    groups = defaultdict(list)
    for run in runs:
        groups[targets[run.target_id].chipset].append(run)
    return list(groups.values())


def describe_columns(db: Transaction, layout: Layout, counts: Sequence[Counts]) -> list[Column]:
    rows, targets = get_runs(db, {run.id for run in layout.runs}), layout.targets
    labels = labels_of([[rows[run.id] for run in group] for group in layout.groups])
    columns = [
        Column(
            *tally_of(own),
            chipset=targets[group[0].target_id].chipset or NO_VALUE,
            is_cpu=is_cpu(targets[group[0].target_id].chipset),
            label=label,
            variant=_shared([targets[run.target_id].variant or None for run in group]),
            device=_shared([run.device for run in group]),
            driver=_shared([run.driver for run in group]),
            toolchain=_shared([run.toolchain for run in group]),
            revision=_shared([run.revision for run in group]),
            run_ids=[run.id for run in group],
            missing=layout.revision is not None and all(run.revision != layout.revision for run in group),
            complete=all(run.complete for run in group),
        )
        for group, own, label in zip(layout.groups, counts, labels, strict=True)
    ]
    return columns + [
        Column(*tally_of(added([])), chipset or NO_VALUE, is_cpu(chipset)) for chipset in layout.absent
    ]


def _shared(values: list[str | None]) -> str | None:
    return values[0] if len(set(values)) == 1 else None
