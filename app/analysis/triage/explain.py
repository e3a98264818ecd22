"""Groups a revision's failing tests by where they fail, and names what those places have in common."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from app.analysis.issues.matching import Known, match_issues
from app.analysis.runs.cascades.of_run import victims_in
from app.analysis.runs.parents import cases_by_parent
from app.analysis.suite_tests import SuiteTests
from app.analysis.triage.by_type import Piece, TypeSplitter
from app.analysis.triage.explanation import Explanation
from app.analysis.triage.separation import Factors, Rule, Separator
from app.db.database import Transaction
from app.domain.dtypes import DTYPES
from app.models import Suite, Target
from app.selection.expected import failing_statuses
from app.selection.filters import NO_VALUE, Selection
from app.selection.runs import RunRef
from app.selection.standing import Portion, portions, results_of_runs
from app.selection.window import latest_to_triage
from app.store.packing import bitmap_of, joined, numbers_of, union
from app.store.result_set import ResultSet

EXAMPLES = 3


class Finding(NamedTuple):
    explanation: Explanation
    tests: BitMap
    places: frozenset[tuple[object, ...]]  # where its factors hold

    def holds_in(self, portion: Portion) -> bool:
        return _place_of(portion.run) in self.places


class Explained(NamedTuple):
    revision: str | None
    findings: list[Finding]  # largest first


class _Place(NamedTuple):
    """A run, or a portion of one whose shards ran under different conditions."""

    run: RunRef
    factors: dict[str, str]
    results: ResultSet
    failing: BitMap  # the failures to explain
    is_older: bool


@dataclass
class _Group:
    tests: BitMap = field(default_factory=BitMap)
    equals: list[Factors] | None = None


def explain(selection: Selection, expected: bool = False) -> Explained:
    """From each target's latest results at the filter's revision, by default main's latest."""

    def work_out() -> Explained:
        own = selection.of_one_kind()
        now = latest_to_triage(own)
        found = explain_runs(
            own.db, own.suite, own.targets, now.runs, revision=now.revision, expected=expected
        )
        return Explained(now.revision, found)

    return selection.db.remember(selection.suite, ("explain", selection.where, expected), work_out)


def explain_runs(
    db: Transaction,
    suite: Suite,
    targets: Mapping[int, Target],
    runs: Sequence[RunRef],
    within: BitMap | None = None,
    revision: str | None = None,
    expected: bool = False,
) -> list[Finding]:
    """Runs that are not of the `revision` are said to be older. With `expected`, expected failures count."""
    results, statuses = results_of_runs(db, runs), failing_statuses(expected)
    all_failing = union(one.having(statuses) for one in results.values())
    failing = all_failing if within is None else all_failing & within
    if not failing:
        return []
    tests = SuiteTests(db, suite)
    reported = joined(*(one.reported for one in results.values()))
    cases = cases_by_parent(tests.catalog.names, failing, likely=union(reported.values()))
    places = [
        _Place(
            run,
            _factors(run, targets[run.target_id]),
            own,
            _without_parents(own.having(statuses) & failing, cases),
            revision not in (None, run.revision),
        )
        for run, own in portions(db, runs)
    ]
    known = match_issues(db, tests, targets, runs)
    type_tags = joined(tests.catalog.type_tags, reported)
    victims = cache(lambda: union(victims_in(db, tests, runs).values()))
    split = partial(TypeSplitter(tests.catalog, type_tags, all_failing).split, victims=victims)
    largest_first = sorted(_group_by_rule(places).items(), key=lambda item: -len(item[1].tests))
    findings = [
        finding
        for rule, group in largest_first
        for finding in _findings(rule, group, places, split, tests, known)
    ]
    return sorted(findings, key=lambda found: (-found.explanation.tests, found.explanation.id))


def _findings(
    rule: Rule,
    group: _Group,
    places: Sequence[_Place],
    split: Callable[[BitMap, BitMap], list[Piece]],
    tests: SuiteTests,
    known: Mapping[int, Known],
) -> Iterator[Finding]:
    """One for each type and width that a rule's failures gather in, and one for the rest."""
    inside = [place for bit, place in enumerate(places) if rule.places >> bit & 1]
    outside = [place for bit, place in enumerate(places) if not rule.places >> bit & 1]
    unexcused = union(place.failing - known[place.run.id].tests for place in inside)
    # A test that fails in all these places for another reason says nothing about this one.
    working = union(place.results.works for place in inside)
    for typed_as, piece, contrast in split(group.tests, group.tests | working):
        typed_factors = {name: values[0] for name, values in typed_as.items()}
        factors = dict(rule.factors) | typed_factors
        explanation = Explanation(
            id="|".join(f"{name}={value}" for name, value in factors.items()) or "everywhere",
            factors=factors,
            tests=len(piece),
            alternatives=[dict(equal) | typed_factors for equal in group.equals or ()]
            + [factors | {name: value} for name, values in typed_as.items() for value in values[1:]],
            failed=sum(place.failing.intersection_cardinality(piece) for place in inside),
            passed_elsewhere=sum(place.results.works.intersection_cardinality(piece) for place in outside),
            others_passing=len(_of_type(working, typed_factors, inside, tests)),
            twins=_twins(inside, outside, piece) if "device" in factors else [],
            known=len(piece - unexcused),
            examples=tests.sample(piece, EXAMPLES).tests,
            run_ids=list(dict.fromkeys(place.run.id for place in inside)),
            older=_older(inside + outside, piece),
            only_there=not any(place.failing.intersect(piece) for place in outside),
            contrast=contrast,
        )
        yield Finding(explanation, piece, frozenset(_place_of(place.run) for place in inside))


def _place_of(run: RunRef) -> tuple[object, ...]:
    return run.id, run.device, run.driver, run.toolchain


def _of_type(
    among: BitMap, factors: Mapping[str, str], places: Sequence[_Place], tests: SuiteTests
) -> BitMap:
    """As the filters by type and width pick them."""
    if not factors:
        return among
    dtypes = [dtype for dtype in DTYPES if dtype == factors.get("dtype")]
    width = int(factors["width"]) if "width" in factors else None
    return among & tests.typed_in_any((place.results for place in places), dtypes, width)


def _factors(run: RunRef, target: Target) -> dict[str, str]:
    preferred_first = {
        "chipset": target.chipset,
        "variant": target.variant,
        "driver": run.driver,
        "toolchain": run.toolchain,
        "device": run.device,
    }
    return {name: value or NO_VALUE for name, value in preferred_first.items()}


def _without_parents(failing: BitMap, cases: Mapping[int, BitMap]) -> BitMap:
    """A test that fails because a case of it does is no second failure."""
    return failing - BitMap(parent for parent, own in cases.items() if own.intersect(failing))


def _older(places: Sequence[_Place], tests: BitMap) -> list[str]:
    telling = (place for place in places if place.is_older and place.results.executed.intersect(tests))
    return sorted({place.factors["chipset"] for place in telling})


def _group_by_rule(places: Sequence[_Place]) -> dict[Rule, _Group]:
    separator = Separator([place.factors for place in places])
    groups: dict[Rule, _Group] = defaultdict(_Group)
    # Tests with one cause come first, so that those with two are put down to causes seen already.
    for fails, works, tests in sorted(_patterns(places), key=lambda pattern: pattern[0].bit_count()):
        for rule, equals in separator.cover(fails, works):
            group = groups[rule]
            group.tests |= tests
            group.equals = [equal for equal in equals if group.equals is None or equal in group.equals]
    return groups


def _patterns(places: Sequence[_Place]) -> Iterator[tuple[int, int, BitMap]]:
    """A bit for each place where some tests fail, one for each where they work, and those tests."""
    failing = union(place.failing for place in places)
    numbers = numbers_of(failing)
    seen = np.zeros((2, len(numbers), len(places)), np.bool_)
    for column, place in enumerate(places):
        for side, tests in enumerate((place.failing, place.results.works)):
            seen[side, np.searchsorted(numbers, numbers_of(tests & failing)), column] = True
    fails, works = np.packbits(seen, axis=2, bitorder="little")
    patterns = np.hstack([fails, works])
    distinct, pattern_of = np.unique(patterns.view(f"V{patterns.shape[1]}").ravel(), return_inverse=True)
    alike = np.split(numbers[np.argsort(pattern_of, kind="stable")], np.cumsum(np.bincount(pattern_of))[:-1])
    half = fails.shape[1]
    for pattern, tests in zip(map(bytes, distinct), map(bitmap_of, alike), strict=True):
        yield int.from_bytes(pattern[:half], "little"), int.from_bytes(pattern[half:], "little"), tests


def _twins(inside: Sequence[_Place], outside: Sequence[_Place], tests: BitMap) -> list[str]:
    own = inside[0].factors
    return sorted(
        {
            place.factors["device"]
            for place in outside
            if place.factors["chipset"] == own["chipset"] != NO_VALUE
            and place.factors["device"] != own["device"]
            and tests <= place.results.works
        }
    )
