"""Counts by data type and width: for one run, and as a heat map over chipsets."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from app.analysis.issues.matching import Known, match_issues
from app.analysis.runs.breakdowns import breakdowns_of
from app.analysis.runs.summaries import Tally, tally_of
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import SuiteTests
from app.domain.chipsets import is_cpu
from app.domain.dtypes import BIT, DTYPES, DType, TypeTag
from app.domain.status import FAILING, WORKS, Counts, Status, added, count_of
from app.selection.filters import NO_VALUE, Selection
from app.selection.standing import results_of_runs
from app.selection.window import latest
from app.store.breakdown import Breakdown, decoded
from app.store.packing import TypeTags, union
from app.store.reading import load_breakdowns
from app.store.result_set import ResultSet

Key = tuple[DType, int | None]


class CellState(StrEnum):
    FAILED = "failed"
    EXPECTED_FAILURE = "expected failure"
    PASSED = "passed"
    UNSUPPORTED = "unsupported"
    NOT_EXERCISED = "not exercised"


@dataclass
class Cell(Tally):
    state: CellState
    known: int = 0  # of its failures, those that a known issue covers
    from_logs: int = 0  # and those whose type only their log names


@dataclass
class GridRow:
    dtype: DType
    width: int | None
    cells: list[Cell]


@dataclass
class TypeGrid:
    widths: list[int | None]  # null: results with no width
    rows: list[GridRow]
    untyped_failures: int  # which are in no cell


@dataclass
class ChipsetColumn:
    chipset: str
    is_cpu: bool
    revisions: list[str]
    run_ids: list[int]  # empty if the chipset has not reported
    behind: bool  # some of its runs are of an older revision
    silent: bool


@dataclass
class HeatMap:
    project: str
    suite: str
    columns: list[ChipsetColumn]
    rows: list[GridRow]


def _cell(counts: Counts | None, known: int = 0, logged: Counts | None = None) -> Cell:
    typed, logged = counts or added([]), logged or added([])
    counts = added([typed, logged])
    tests = (
        (CellState.FAILED, count_of(counts, FAILING)),
        (CellState.EXPECTED_FAILURE, counts[Status.XFAIL]),
        (CellState.PASSED, count_of(counts, WORKS)),
        (CellState.UNSUPPORTED, counts[Status.SKIP]),
    )
    state = next((state for state, count in tests if count), CellState.NOT_EXERCISED)
    cell = Cell(*tally_of(counts), state, known, sum(logged.values()))
    # Only failures have a type from their log, so alone they make no rate.
    return cell if any(typed.values()) else replace(cell, pass_rate=None)


def _counted(breakdowns: Iterable[Breakdown], by_width: bool) -> dict[Key, Counts]:
    found = defaultdict(list)
    for breakdown in breakdowns:
        for table in breakdown.values():
            for mask, width, *counts in table.tolist():
                for dtype in TypeTag(mask).dtypes:
                    found[dtype, (width or None) if by_width else None].append(decoded(counts))
    return {key: added(several) for key, several in found.items()}


def _in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(set(keys), key=lambda key: (DTYPES.index(key[0]), key[1] or 0))


def type_states(breakdowns: Iterable[Breakdown]) -> dict[DType, CellState]:
    counted = _counted(breakdowns, by_width=False)
    return {key[0]: _cell(counted[key]).state for key in _in_order(counted)}


def type_grid(view: RunView) -> TypeGrid:
    counted = _counted(load_breakdowns(view.db, [view.run.id]).values(), by_width=True)
    typed = view.results.counted_type_tags(view.tests.catalog.type_tags)
    known = _known(view.tests, [(view.results, view.known)], by_width=True)
    logged = _logged(view.results, typed)
    keys = _in_order([*counted, *logged])
    widths = sorted({width for _, width in keys}, key=lambda width: width or 0)
    rows = [
        GridRow(
            dtype,
            None,
            [
                _cell(counted.get(key), known[key], logged.get(key))
                for key in ((dtype, width) for width in widths)
            ],
        )
        for dtype in dict.fromkeys(dtype for dtype, _ in keys)
    ]
    return TypeGrid(widths, rows, _untyped_failures(view.results, typed))


def _untyped_failures(results: ResultSet, typed: TypeTags) -> int:
    failing, groups = results.failing, [*typed.items(), *results.logged.items()]
    return len(failing - union(tests & failing for type_tag, tests in groups if type_tag.mask))


def _logged(results: ResultSet, typed: TypeTags) -> dict[Key, Counts]:
    """The failures that the filter by type finds by their logs, and that count under no such type."""
    found = defaultdict(list)
    for type_tag, tests in results.logged.items():
        for dtype in type_tag.dtypes:
            if more := tests - union(own & tests for other, own in typed.items() if other.mask & BIT[dtype]):
                found[dtype, type_tag.width or None].append(results.counts(more))
    return {key: added(several) for key, several in found.items()}


def _known(tests: SuiteTests, runs: Iterable[tuple[ResultSet, Known]], by_width: bool) -> Counter[Key]:
    found = Counter[Key]()
    for results, known in runs:
        covered = known.tests
        for type_tag, typed in results.counted_type_tags(tests.catalog.type_tags).items() if covered else ():
            for dtype in type_tag.dtypes:
                found[dtype, (type_tag.width or None) if by_width else None] += len(typed & covered)
    return found


def heat_map(selection: Selection, by_width: bool = False) -> HeatMap:
    """At a revision, or by default at each chipset's latest on main."""
    selection = selection.of_one_kind()
    db, targets, suite, now = selection.db, selection.targets, selection.suite, latest(selection)
    runs = [run for run in now.last_seen if selection.revision in (None, run.revision)]
    breakdowns, results, tests = (
        breakdowns_of(db, targets, runs),
        results_of_runs(db, runs),
        SuiteTests(db, suite),
    )
    known, silent = match_issues(db, tests, targets, runs), {run.id for run in now.silent}
    columns, counted = [], []
    for chipset in selection.expected_chipsets(runs):
        own = [run for run in runs if targets[run.target_id].chipset == chipset]
        heard = [run for run in own if run.id not in silent]
        own = heard or own
        revisions = list(dict.fromkeys(run.revision for run in own if run.revision))
        columns.append(
            ChipsetColumn(
                chipset or NO_VALUE,
                is_cpu(chipset),
                revisions,
                [run.id for run in own],
                behind=any(map(now.is_older, own)),
                silent=bool(own) and not heard,
            )
        )
        covered = _known(tests, ((results[run.id], known[run.id]) for run in own), by_width)
        counted.append((_counted((breakdowns[run.id] for run in own), by_width), covered))
    keys = _in_order(key for column, _ in counted for key in column)
    rows = [
        GridRow(*key, [_cell(column.get(key), covered[key]) for column, covered in counted]) for key in keys
    ]
    return HeatMap(suite.project.name, suite.name, columns, rows)
