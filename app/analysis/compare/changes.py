"""What changed from a base run to a head run."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.compare.across_suites import JoinedTests
from app.analysis.compare.drift import aligned, find_drift
from app.analysis.issues.matching import IssueLink
from app.analysis.paging import CountedPage, Paging
from app.analysis.query.filters import name_terms, narrowed
from app.analysis.runs.differences import Difference, differences
from app.analysis.runs.summaries import RunSummary, get_runs, summary_of
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import NamedTest, NameFilter, SuiteTests
from app.analysis.wording import plural
from app.db.database import Transaction
from app.domain.status import FAILING, STATUSES, Status
from app.models import Run
from app.selection.runs import RunRef
from app.selection.standing import whole_results
from app.store.packing import union
from app.store.result_set import ResultSet

REMEMBERED_ROWS = 100


class Change(StrEnum):
    """In the order in which they are listed."""

    REGRESSED = "regressed"
    NEW_FAILING = "new_failing"
    LOST = "lost"
    FIXED = "fixed"
    STILL_FAILING = "still_failing"
    CHANGED = "changed"
    GAINED = "gained"


@dataclass
class ChangedTest(NamedTest):
    change: Change
    base: Status | None
    head: Status | None
    message: str | None
    known_issue: IssueLink | None


@dataclass
class Comparison(CountedPage[ChangedTest]):
    counts: dict[Change, int]
    base_run: RunSummary
    head_run: RunSummary
    differences: list[Difference]
    warnings: list[str]  # what was not compared


class Changes(NamedTuple):
    before: ResultSet  # under the head's names
    tests: dict[Change, BitMap]
    base_ids: list[int]


def changes(base: ResultSet, head: ResultSet, head_is_partial: bool) -> dict[Change, BitMap]:
    if head_is_partial:
        base = base.only(head.tests)
    remaining = union(base[status] ^ head[status] for status in STATUSES) | head.failing
    found = {}
    for change, tests in (  # the first that fits
        (Change.REGRESSED, base.works & head.failing),
        (Change.FIXED, (base.failing | base[Status.XFAIL]) & head.works),
        (Change.STILL_FAILING, base.failing & head.failing),
        (Change.NEW_FAILING, head.failing),
        (Change.LOST, base.executed - head.executed),
        (Change.GAINED, head.executed - base.executed),
        (Change.CHANGED, remaining),
    ):
        found[change] = tests & remaining
        remaining = remaining - tests
    return {change: found[change] for change in Change}


def compare_runs(
    db: Transaction, base_id: int, head_id: int, where: NameFilter, only: Change | None, paging: Paging
) -> Comparison:
    runs = get_runs(db, [base_id, head_id])
    base, head = runs[base_id], runs[head_id]

    def work_out() -> Comparison:
        return RunPair(db, base, head, where).compare(only, paging)

    if base.suite_id != head.suite_id or paging.limit > REMEMBERED_ROWS:
        return work_out()
    return db.remember(head.target.suite, ("compare", base_id, head_id, where, only, paging), work_out)


class RunPair:
    def __init__(
        self, db: Transaction, base: Run, head: Run, where: NameFilter, judged: Changes | None = None
    ) -> None:
        """A verdict may have `judged` the head against more than this one base."""
        self._base = whole_results(db, [RunRef.of(base), RunRef.of(head)])[base.id]
        self._base_run, self._head_run, self._head = base, head, RunView(db, head)
        if self._base_run.suite_id != self._head_run.suite_id:
            joined = JoinedTests(
                self._head.tests, [(SuiteTests(db, self._base_run.target.suite), self._base)]
            )
            self._head.tests, [self._base] = joined, joined.others
        if judged:
            self._base, found = judged.before, judged.tests
        else:
            drift = find_drift(self._head.tests.catalog.names, self._base, self._head.results)
            self._base = aligned(self._base, self._head.results, drift)
            found = changes(self._base, self._head.results, self._head_run.partial)
        sides = [(base, self._base), (head, self._head.results)]
        wanted = narrowed(db, self._head.tests, sides, name_terms(where))
        self._changes = {change: tests & wanted for change, tests in found.items()}

    def compare(self, only: Change | None, paging: Paging) -> Comparison:
        groups = [(change, tests) for change, tests in self._changes.items() if only in (None, change)]
        total = sum(len(tests) for _, tests in groups)
        return Comparison(
            items=self._described(paging.pick(self._head.tests.catalog.index, groups)),
            next=paging.next_of(total),
            total=total,
            counts={change: len(tests) for change, tests in self._changes.items()},
            base_run=summary_of(self._base_run),
            head_run=summary_of(self._head_run),
            differences=differences(self._base_run, self._head_run),
            warnings=list(self._warnings()),
        )

    def _warnings(self) -> Iterator[str]:
        base, head = self._base.tests, self._head.results.tests
        for name, run, lacking in (
            ("base", self._base_run, head - base),
            ("head", self._head_run, base - head),
        ):
            if run.partial or not run.complete:
                state = "partial" if run.complete else "incomplete"
                yield f"The {name} run is {state}, and lacks {plural(len(lacking), 'test')} of the other's."

    def _described(self, picked: list[tuple[Change, int]]) -> list[ChangedTest]:
        view, wanted = self._head, BitMap(number for _, number in picked)
        base, head = self._base.statuses_of(wanted), view.results.statuses_of(wanted)
        messages = view.messages(wanted)
        return [
            ChangedTest(
                *view.tests.named(number),
                change,
                base.get(number),
                head.get(number),
                messages.get(number),
                view.known.issue_of(number) if head.get(number) in FAILING else None,
            )
            for change, number in picked
        ]
