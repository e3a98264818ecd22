"""Which failures the known issues cover."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import xxhash
from pyroaring import BitMap
from sqlalchemy import bindparam, select

from app.analysis.suite_tests import SuiteTests
from app.db.database import Transaction
from app.diagnosis.failures import says_nothing
from app.domain.dtypes import DType
from app.domain.patterns import compile_patterns
from app.models import KnownIssue, Target, now
from app.selection.runs import RunRef
from app.selection.standing import Portion, portions, results_of_runs, whole_results
from app.store.heirs import heirs_of
from app.store.packing import numbers_of, union
from app.store.reading import load_causes, load_contributions


@dataclass(frozen=True)
class IssueLink:
    id: int
    title: str
    url: str | None


class Known(dict[IssueLink, BitMap]):
    """One run's failing tests, by the issues that cover them, oldest first. Treat as frozen."""

    @cached_property
    def tests(self) -> BitMap:
        return union(self.values())

    @cached_property
    def _first_issues(self) -> list[IssueLink]:
        """For each of `tests`, since a list asks for thousands of tests, of thousands of issues."""
        issues, numbers = list(self), numbers_of(self.tests)
        first = np.empty(len(numbers), np.intp)
        for place, tests in reversed(list(enumerate(self.values()))):
            first[numbers.searchsorted(numbers_of(tests))] = place
        return list(map(issues.__getitem__, first.tolist()))

    def issue_of(self, number: int) -> IssueLink | None:
        return self._first_issues[self.tests.rank(number) - 1] if number in self.tests else None

    def covering(self, failures: BitMap) -> IssueLink | None:
        if not failures or not failures <= self.tests:
            return None
        return next((issue for issue, tests in self.items() if failures <= tests), None)


class _Issue(NamedTuple):
    """The columns that matching needs. Thousands of whole rows take longer to load than to match."""

    id: int
    title: str
    url: str | None
    pattern: str | None
    signature: str | None
    chipsets: list[str]
    dtypes: list[DType]
    drivers: list[str]
    expires: date | None


_ISSUES = (
    select(*(getattr(KnownIssue, name) for name in _Issue._fields))
    .where(KnownIssue.slower.is_(None))
    .order_by(KnownIssue.id)
)
_OF_SUITE = _ISSUES.where(KnownIssue.suite_id == bindparam("id"))
_OF_ID = _ISSUES.where(KnownIssue.id == bindparam("id"))


def is_expired(issue: KnownIssue | _Issue) -> bool:
    return issue.expires is not None and issue.expires < now().date()


def is_too_vague(pattern: str | None, signature: str | None) -> bool:
    """Failures that say nothing have nothing in common."""
    return pattern is None and (signature is None or says_nothing(signature))


def match_issues(
    db: Transaction,
    tests: SuiteTests,
    targets: Mapping[int, Target],
    runs: Sequence[RunRef],
    within: BitMap | None = None,
    with_expired: bool = False,
    only_issue: int | None = None,
) -> dict[int, Known]:
    """By run id."""
    known = {run.id: Known() for run in runs}
    query, of_id = (_OF_SUITE, tests.suite.id) if only_issue is None else (_OF_ID, only_issue)
    issues = [
        issue
        for issue in map(_Issue._make, db.connection().execute(query, {"id": of_id}).all())
        if (with_expired or not is_expired(issue)) and not is_too_vague(issue.pattern, issue.signature)
    ]
    if not issues:
        return known
    results = results_of_runs(db, runs)
    wanted = union(one.failing for one in results.values())
    wanted = wanted if within is None else wanted & within
    failed = [run for run in runs if results[run.id].failing.intersect(wanted)]
    named = _named(db, tests, frozenset(issue.pattern for issue in issues if issue.pattern), wanted)
    issues = [issue for issue in issues if issue.pattern is None or issue.pattern in named]
    signed = _signed(db, failed, wanted) if any(issue.signature for issue in issues) else {}
    heirs = heirs_of(db, tests.suite.id) if signed else {}
    by_driver = any(issue.drivers for issue in issues)
    places = portions(db, failed) if by_driver else [Portion(run, results[run.id]) for run in failed]
    for issue in issues:
        link = IssueLink(issue.id, issue.title, issue.url)
        for run, own in places:
            if not applies(issue, targets[run.target_id], run.driver):
                continue
            covered = wanted if issue.pattern is None else named[issue.pattern] & wanted
            if issue.signature:
                having = signed.get((run.id, issue.signature), BitMap())
                for heir in heirs.get(issue.id, ()):
                    having = having | heir.among(signed.get((run.id, heir.signature), BitMap()))
                covered = covered & having
            if (covered := covered & own.failing) and issue.dtypes:
                covered &= tests.typed(own, issue.dtypes)
            if covered:
                known[run.id].setdefault(link, BitMap()).update(covered)
    return known


def applies(issue: KnownIssue | _Issue, target: Target, driver: str | None) -> bool:
    return (not issue.chipsets or target.chipset in issue.chipsets) and (
        not issue.drivers or driver in issue.drivers
    )


class _Searches:
    """What some patterns find in a suite's names. Each name is searched once, however many pages ask."""

    def __init__(self) -> None:
        self._done: tuple[BitMap, dict[str, BitMap]] = BitMap(), {}  # replaced whole, as threads share it

    def found(self, tests: SuiteTests, patterns: frozenset[str], wanted: BitMap) -> dict[str, BitMap]:
        """By pattern, for those that find any. It may hold more tests than are wanted."""
        searched, found = self._done
        if new := wanted - searched:
            matching, names = compile_patterns(patterns).matching, tests.catalog.names
            more: dict[str, BitMap] = defaultdict(BitMap)
            for number in new:
                for pattern in matching(names[number]):
                    more[pattern].add(number)
            found = found | {key: own | found[key] if key in found else own for key, own in more.items()}
            self._done = searched | new, found
        return found


def _named(db: Transaction, tests: SuiteTests, patterns: frozenset[str], wanted: BitMap) -> dict[str, BitMap]:
    digest = xxhash.xxh3_128_digest(msgspec.msgpack.encode(sorted(patterns)))
    return (
        db.remember(tests.suite, ("patterns", digest), _Searches).found(tests, patterns, wanted)
        if patterns
        else {}
    )


def _signed(db: Transaction, runs: Sequence[RunRef], wanted: BitMap) -> dict[tuple[int, str], BitMap]:
    """The wanted failures, by run id and signature."""
    found: dict[tuple[int, str], BitMap] = defaultdict(BitMap)
    for run_id, causes in load_causes(db, load_contributions(db, whole_results(db, runs), wanted)).items():
        for (signature, _), tests in causes.items():
            found[run_id, signature] |= tests
    return found
