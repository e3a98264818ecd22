"""The results of a run: listed, one at a time, and counted by directory and type."""

import shlex
from dataclasses import dataclass
from typing import Any, Literal

from pyroaring import BitMap

from app.analysis.issues.matching import IssueLink
from app.analysis.paging import CountedPage, Paging
from app.analysis.query import tree
from app.analysis.query.filters import name_terms, status_terms
from app.analysis.runs.ordering import pick_as_started, pick_worst_first
from app.analysis.runs.summaries import Tally, tally_of
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import NamedTest, NameFilter, TypeSource
from app.diagnosis.log_lines import run_lines, tracker_of
from app.diagnosis.log_values import elements_of
from app.domain.dtypes import UNTYPED, DType
from app.domain.status import FAILING, Status, count_of
from app.errors import NotFound
from app.selection.filters import ENVIRONMENT
from app.selection.runs import RunRef
from app.selection.standing import tests_under
from app.store.blocks import Note
from app.store.reading import Contribution, block_reader, load_parts


@dataclass(frozen=True)
class ResultFilter(NameFilter):
    status: str | None = None  # statuses or groups, with commas between
    signature: str | None = None
    victims_of: int | None = None  # the test id of a cascade's suspect
    order: Literal["execution"] | None = None
    # For a run whose shards differ in these.
    device: str | None = None
    driver: str | None = None
    toolchain: str | None = None


@dataclass
class Elements:
    matched: int
    total: int


@dataclass
class Result(NamedTest):
    status: Status
    device: str | None
    duration: float | None
    dtypes: list[DType]
    width: int | None
    dtype_source: TypeSource | None
    message: str | None
    elements: Elements | None
    known_issue: IssueLink | None


@dataclass
class OtherTry:
    attempt: int
    status: Status
    device: str | None
    log: str


@dataclass
class ResultDetail(Result):
    log: str
    metrics: dict[str, Any]
    signature: str | None
    category: str | None
    failing_command: str | None
    earlier_commands: list[str]  # those before it, which may have built what it runs
    reproduce: str | None
    tracker: str | None
    other_tries: list[OtherTry]


@dataclass
class Directory(Tally):
    path: str
    matching: int  # its results that fit the status and signature too; the counts ignore those two


def _place_terms(view: RunView, where: ResultFilter) -> list[tree.Node]:
    if not (asked := {name: value for name in ENVIRONMENT if (value := getattr(where, name))}):
        return []
    return [tree.Among(tests_under(view.db, [RunRef.of(view.run)], asked)[view.run.id])]


def matching(view: RunView, where: ResultFilter) -> BitMap:
    terms = [*status_terms(where.status), *name_terms(where), *_place_terms(view, where)]
    if where.signature:
        terms.append(tree.Signature(where.signature))
    if where.victims_of is not None:
        terms.append(tree.Among(view.chain_of(where.victims_of).victims))
    return view.narrowed(terms)


def list_results(
    view: RunView, where: ResultFilter, paging: Paging, without: BitMap | None = None
) -> CountedPage[Result]:
    """Worst first and then by name, unless another order is asked for."""
    tests = matching(view, where) - without if without else matching(view, where)
    picked = pick_as_started(view, tests, paging) if where.order else pick_worst_first(view, tests, paging)
    contributions = view.contributions(BitMap(number for _, number in picked))
    return CountedPage(_results(view, picked, contributions), paging.next_of(len(tests)), len(tests))


def _results(
    view: RunView, picked: list[tuple[Status, int]], contributions: list[Contribution]
) -> list[Result]:
    reader = block_reader(view.db, view.tests.suite.id, contributions)
    durations, notes = reader.durations(), reader.notes()
    part_of = {number: part for part, tests in contributions for number in tests}
    labels = view.tests.labels(view.results, BitMap(part_of))
    results = []
    for status, number in picked:
        part = part_of[number]
        type_tag, source = labels.get(number, (UNTYPED, None))
        note = notes.get((part.id, number)) or Note()
        results.append(
            Result(
                *view.tests.named(number),
                status=status,
                device=part.device,
                duration=durations.get((part.id, number)),
                dtypes=type_tag.dtypes,
                width=type_tag.width or None,
                dtype_source=source,
                message=note.message,
                elements=note.elements and Elements(*note.elements),
                known_issue=view.known.issue_of(number) if status in FAILING else None,
            )
        )
    return results


def result_detail(view: RunView, test_id: int) -> ResultDetail:
    run = view.run
    suite_id, number = run.suite_id, view.tests.number_of(view.db, test_id)
    if number is None or (status := view.results.status_of(number)) is None:
        raise NotFound(f"Run {run.id} has no result for test {test_id}.")
    wanted = BitMap([number])
    [contribution] = view.contributions(wanted)
    [result] = _results(view, [(status, number)], [contribution])
    tries = {
        part.id: (part, found)
        for part in load_parts(view.db, [run.id])[run.id]
        if (found := part.results.status_of(number))
    }
    reader = block_reader(view.db, suite_id, [Contribution(part, wanted) for part, _ in tries.values()])
    logs = {part_id: log for (part_id, _), log in reader.logs().items()}
    log = logs.get(contribution.part.id, "")
    signature, category = next(
        (cause for cause, tests in view.causes.items() if number in tests), (None, None)
    )
    if result.elements is None and (elements := elements_of(log)):  # a test may pass within a tolerance
        result.elements = Elements(*elements)
    commands = run_lines(log) if status in (*FAILING, Status.XFAIL) else []
    template = run.labels.get("reproduce")
    return ResultDetail(
        **vars(result),
        log=log,
        metrics=reader.metrics().get((contribution.part.id, number), {}),
        signature=signature,
        category=category,
        failing_command=commands[-1] if commands else None,
        earlier_commands=commands[:-1],
        reproduce=template and template.replace("{test}", shlex.quote(result.name)),
        tracker=tracker_of(log),
        other_tries=[
            OtherTry(part.attempt, found, part.device, logs.get(part.id, ""))
            for part, found in sorted(tries.values(), key=lambda one: -one[0].attempt)
            if part.id != contribution.part.id
        ],
    )


def list_directories(view: RunView, where: ResultFilter) -> list[Directory]:
    """The directories inside the filter's, those with the most failures first."""
    tests = matching(view, where)
    # Among failures alone, every directory's pass rate would be nothing.
    named = view.narrowed([*name_terms(where), *_place_terms(view, where)])
    results = view.results if len(named) == len(view.results.tests) else view.results.only(named)
    found = [
        Directory(*tally_of(results.counts(members)), path, members.intersection_cardinality(tests))
        for path, members in view.tests.directories(where.directory, tests).items()
    ]
    return sorted(found, key=lambda directory: -count_of(directory.counts, FAILING))
