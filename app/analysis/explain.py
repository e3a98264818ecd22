"""Groups a revision's failing tests by where they fail, and names what those places have in common."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from app.analysis.issue_matching import match_issues
from app.analysis.selection import NO_VALUE, RunRef, revision_runs
from app.analysis.separation import Factors, Rule, Separator, blame
from app.analysis.suite_tests import NamedTest, SuiteTests
from app.models import Suite, Target
from app.store.database import Transaction
from app.store.packing import bitmap_of, joined, numbers_of, union
from app.store.reading import load_results, load_shares
from app.store.result_set import ResultSet
from app.store.upload import RunKind

EXAMPLES = 3
_PHRASES = {
    "chipset": "on {}",
    "variant": "in variant {}",
    "driver": "with driver {}",
    "toolchain": "with toolchain {}",
    "device": "on device {}",
    "dtype": "in {}",
    "width": "at width {}",
}


@dataclass
class Explanation:
    id: str  # opens its tests in the matrix
    factors: dict[str, str]
    tests: int
    alternatives: list[dict[str, str]]  # factors that fit the results just as well
    only_there: bool  # false if some of the tests fail elsewhere too, under another explanation
    failed: int  # results of these tests where the factors hold
    passed_elsewhere: int
    others_passing: int  # other tests that the factors fit, and that work
    twins: list[str]  # of a device: those with its chipset, on which all these tests work
    known: int  # how many of the tests a known issue covers
    examples: list[NamedTest]
    run_ids: list[int]
    summary: str = ""

    def sentence(self, quote: Callable[[str], str] = str) -> str:
        """`quote` is applied to every value that a user gave."""

        def phrase(factors: Mapping[str, str]) -> str:
            return " ".join(_PHRASES[name].format(quote(value)) for name, value in factors.items())

        subject = "1 test fails" if self.tests == 1 else f"{self.tests:,} tests fail"
        only = "only" if self.only_there and self.factors.keys() - {"dtype", "width"} else ""
        text = " ".join(filter(None, (subject, only, phrase(self.factors))))
        if not self.factors.keys() - {"dtype", "width"}:
            everywhere = "wherever it ran" if self.tests == 1 else "wherever they ran"
            text += f", {everywhere}" if self.factors else f" {everywhere}"
        if self.twins:
            text += (
                ", while its twin passes"
                if len(self.twins) == 1
                else f", while its {len(self.twins)} twins pass"
            )
        if self.alternatives:
            others = " or ".join(
                phrase({name: value for name, value in other.items() if self.factors.get(name) != value})
                for other in self.alternatives
            )
            text += f" (or {others}: these results cannot tell which)"
        return text


class Finding(NamedTuple):
    explanation: Explanation
    tests: BitMap


class _Place(NamedTuple):
    run: RunRef
    factors: dict[str, str]
    results: ResultSet


@dataclass
class _Group:
    tests: BitMap = field(default_factory=BitMap)
    equals: list[Factors] | None = None


def explain(
    db: Transaction, suite: Suite, revision: str | None = None, kind: RunKind | None = None
) -> list[Finding]:
    """Largest first. By default for the latest revision on main."""
    return db.remember(
        suite,
        ("explain", revision, kind),
        lambda: explain_runs(db, suite, *revision_runs(db, suite, revision, kind)),
    )


def explain_runs(
    db: Transaction,
    suite: Suite,
    targets: Mapping[int, Target],
    runs: Sequence[RunRef],
    within: BitMap | None = None,
) -> list[Finding]:
    results = load_results(db, (run.id for run in runs))
    failing = union(one.failing for one in results.values())
    failing = failing if within is None else failing & within
    if not failing:
        return []
    tests, places = SuiteTests(db, suite), list(_places(db, targets, runs, results))
    known = match_issues(db, tests, targets, runs, results)
    typings = joined(tests.catalog.typings, *(one.reported for one in results.values()))
    members: dict[str, dict[str, BitMap]] = {"dtype": defaultdict(BitMap), "width": defaultdict(BitMap)}
    for typing, typed in typings.items():
        for dtype in typing.dtypes:
            members["dtype"][dtype] |= typed
        if typing.width:
            members["width"][str(typing.width)] |= typed

    findings = []
    for rule, group in _group_by_rule(places, failing).items():
        inside = [place for bit, place in enumerate(places) if rule.places >> bit & 1]
        outside = [place for bit, place in enumerate(places) if not rule.places >> bit & 1]
        unexcused = union(place.results.failing - known[place.run.id].tests for place in inside)
        executed = union(place.results.executed for place in inside)
        others_failing = union(place.results.failing for place in inside) - group.tests
        for typed_as, piece, peers in _split_by_type(group.tests, executed - others_failing, members):
            factors = dict(rule.factors) | {name: values[0] for name, values in typed_as.items()}
            typed_factors = {name: factors[name] for name in typed_as}
            explanation = Explanation(
                id="|".join(f"{name}={value}" for name, value in factors.items()) or "everywhere",
                factors=factors,
                tests=len(piece),
                alternatives=[dict(equal) | typed_factors for equal in group.equals or ()]
                + [factors | {name: value} for name, values in typed_as.items() for value in values[1:]],
                failed=sum(place.results.failing.intersection_cardinality(piece) for place in inside),
                passed_elsewhere=sum(
                    place.results.works.intersection_cardinality(piece) for place in outside
                ),
                others_passing=len(peers - piece),
                twins=_twins(inside, outside, piece) if "device" in factors else [],
                known=len(piece - unexcused),
                examples=tests.sample(piece, EXAMPLES).tests,
                run_ids=list(dict.fromkeys(place.run.id for place in inside)),
                only_there=not any(place.results.failing.intersect(piece) for place in outside),
            )
            explanation.summary = explanation.sentence()
            findings.append(Finding(explanation, piece))
    return sorted(findings, key=lambda found: (-found.explanation.tests, found.explanation.id))


def _places(
    db: Transaction, targets: Mapping[int, Target], runs: Sequence[RunRef], results: Mapping[int, ResultSet]
) -> Iterator[_Place]:
    """A place is a run, or one device's part of a run that was spread over several."""
    for run in runs:
        target, by_device = targets[run.target_id], {run.device: results[run.id]}
        if run.device is None:
            won: dict[str | None, BitMap] = defaultdict(BitMap)
            for part, tests in load_shares(db, {run.id: results[run.id]}, results[run.id].tests)[run.id]:
                won[part.device] |= tests
            by_device = {device: results[run.id].only(tests) for device, tests in won.items()}
        for device, own in by_device.items():
            values = (target.chipset, target.variant, run.driver, run.toolchain, device)
            yield _Place(
                run, {name: value or NO_VALUE for name, value in zip(_PHRASES, values, strict=False)}, own
            )


def _group_by_rule(places: Sequence[_Place], failing: BitMap) -> dict[Rule, _Group]:
    numbers = numbers_of(failing)
    seen = np.zeros((2, len(numbers), len(places)), np.bool_)
    for column, place in enumerate(places):
        for side, tests in enumerate((place.results.failing, place.results.works)):
            seen[side, np.searchsorted(numbers, numbers_of(tests & failing)), column] = True
    fails, works = np.packbits(seen, axis=2, bitorder="little")
    patterns = np.hstack([fails, works])
    distinct, pattern_of = np.unique(patterns.view(f"V{patterns.shape[1]}").ravel(), return_inverse=True)
    alike = np.split(numbers[np.argsort(pattern_of, kind="stable")], np.cumsum(np.bincount(pattern_of))[:-1])

    separator, half = Separator([place.factors for place in places]), fails.shape[1]
    groups: dict[Rule, _Group] = defaultdict(_Group)
    for pattern, tests in zip(map(bytes, distinct), map(bitmap_of, alike), strict=True):
        sides = int.from_bytes(pattern[:half], "little"), int.from_bytes(pattern[half:], "little")
        for rule, equals in separator.cover(*sides):
            group = groups[rule]
            group.tests |= tests
            group.equals = [equal for equal in equals if group.equals is None or equal in group.equals]
    return groups


def _split_by_type(
    failing: BitMap, executed: BitMap, members: Mapping[str, Mapping[str, BitMap]]
) -> list[tuple[dict[str, list[str]], BitMap, BitMap]]:
    """Pieces of the failing tests: the types and widths blamed, the tests, and all tests like them."""
    pieces: list[tuple[dict[str, list[str]], BitMap, BitMap]] = [({}, failing, executed)]
    for name, by_value in members.items():
        pieces = [
            (typed_as | {name: values}, piece, peers & by_value[values[0]])
            if values
            else (typed_as, piece, peers - (tests - piece))
            for typed_as, tests, peers in pieces
            for values, piece in blame(tests, peers, by_value)
        ]
    return pieces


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
