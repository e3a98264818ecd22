"""One test on every device: its results, and where it broke."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyroaring import BitMap

from app.analysis.issues.matching import IssueLink, match_issues
from app.analysis.paging import Page, Paging
from app.analysis.runs.differences import Difference, commit_range, differences
from app.analysis.runs.summaries import RunSummary, get_run, get_runs, summary_of
from app.analysis.suite_tests import NamedTest, SuiteTests, find_test
from app.db.database import Transaction
from app.domain.chipsets import is_cpu
from app.domain.dtypes import UNTYPED, DType
from app.domain.status import Status
from app.models import Run, Target
from app.selection.filters import ENVIRONMENT, RunFilter, Selection
from app.selection.runs import Condition, RunRef, by_target, find_refs, may_have_earlier, recent_refs
from app.selection.standing import whole_results
from app.selection.streaks import failing_streak
from app.selection.window import latest
from app.store.reading import block_reader, load_contributions

# A history reads a bitmap per run, and one per shard to find a duration, so both are bounded.
ROUNDS_PER_PAGE = 10
PARTS_PER_PAGE = 500


@dataclass
class HistoryEntry:
    run_id: int
    revision: str | None
    revision_time: datetime
    branch: str | None
    device: str | None
    chipset: str | None
    is_cpu: bool
    variant: str | None
    kind: str
    driver: str | None
    toolchain: str | None
    partial: bool
    complete: bool
    status: Status
    duration: float | None
    metrics: dict[str, Any]
    known_issue: IssueLink | None


@dataclass
class Break:
    """A target on which the test is failing now."""

    latest: RunSummary
    first_bad: RunSummary
    last_good: RunSummary | None  # null if it has never worked here
    commit_range: str | None
    differences: list[Difference]
    known_issue: IssueLink | None  # of the latest failure


@dataclass
class Timeline(NamedTest):
    project: str
    suite: str
    dtypes: list[DType]
    width: int | None
    entries: list[HistoryEntry]  # oldest first
    breaks: list[Break]
    has_earlier: bool


class OneTest:
    def __init__(self, db: Transaction, test_id: int, where: RunFilter) -> None:
        suite, self._number = find_test(db, test_id)
        self._db, self._suite, self._tests = db, suite, SuiteTests(db, suite)
        self._selection = Selection.of_suite(db, where, suite)
        self._targets = self._selection.targets
        self._type_tag = UNTYPED

    def history(self, paging: Paging) -> Page[HistoryEntry]:
        """On every branch, newest first. A page may be short and still have a next one."""
        entries: list[HistoryEntry] = []
        last = RunRef.of(get_run(self._db, paging.position)) if paging.position else None
        for _ in range(ROUNDS_PER_PAGE):  # some runs lack the test
            room = paging.limit - len(entries)
            runs = find_refs(self._db, *self._selection.listed, *_before(last), newest=room + 1)[::-1]
            read = list(self._entries(runs[:room], whole=True))
            entries += [entry for _, entry in read if entry]
            if len(read) == len(runs):
                return Page(entries, None)
            last = read[-1][0]
            if len(entries) == paging.limit or len(read) < room:
                break
        return Page(entries, str(last.id) if last else None)

    def timeline(self, revisions: int, with_breaks: bool = True, expected: bool = False) -> Timeline:
        """On the main branch, unless the filter names another."""
        conditions = self._selection.followed
        runs = recent_refs(self._db, revisions, *conditions)
        found = [(run, entry) for run, entry in self._entries(runs[::-1], whole=False) if entry][::-1]
        return Timeline(
            *self._tests.named(self._number),
            project=self._suite.project.name,
            suite=self._suite.name,
            dtypes=self._type_tag.dtypes,
            width=self._type_tag.width or None,
            entries=[entry for _, entry in found],
            breaks=self._breaks(expected) if with_breaks else [],
            has_earlier=may_have_earlier(runs, revisions)
            and bool(find_refs(self._db, *conditions, *_before(runs[0]), newest=1)),
        )

    def _entries(self, runs: Sequence[RunRef], whole: bool) -> Iterator[tuple[RunRef, HistoryEntry | None]]:
        """Past the bound on parts it stops if entries must be whole, and else leaves their durations out."""
        db, number, wanted = self._db, self._number, BitMap([self._number])
        loaded = whole_results(db, runs)
        statuses = {run.id: status for run in runs if (status := loaded[run.id].status_of(number))}
        contributions = load_contributions(
            db, {run_id: loaded[run_id] for run_id in statuses}, wanted, PARTS_PER_PAGE
        )
        reader = block_reader(
            db, self._suite.id, (contribution for found in contributions.values() for contribution in found)
        )
        durations, metrics = reader.durations(), reader.metrics()
        known = match_issues(db, self._tests, self._targets, runs, wanted)
        if statuses and (label := self._tests.labels(loaded[next(iter(statuses))], wanted).get(number)):
            self._type_tag = label[0]
        for run in runs:
            if (status := statuses.get(run.id)) is None:
                yield run, None
                continue
            if whole and run.id not in contributions:
                return
            entry = _entry(run, self._targets[run.target_id], status, known[run.id].issue_of(number))
            for part, _ in contributions.get(run.id, ()):
                entry.device, entry.duration = part.device, durations.get((part.id, number))
                entry.driver, entry.toolchain = part.driver or run.driver, part.toolchain or run.toolchain
                entry.metrics = metrics.get((part.id, number), {})
            # A run in shards is found by any of its devices, but the test ran on one.
            asked = ((getattr(self._selection.where, name), getattr(entry, name)) for name in ENVIRONMENT)
            yield run, entry if all(None in pair or pair[0] == pair[1] for pair in asked) else None

    def _breaks(self, expected: bool) -> list[Break]:
        db, selection = self._db, self._selection
        now = by_target(latest(selection).last_seen)
        streaks = [
            streak
            for key in self._targets
            if key in now
            and (
                streak := failing_streak(
                    db, self._number, [Run.target_id == key, *selection.followed], now[key], expected
                )
            )
        ]
        loaded = get_runs(db, {run.id for streak in streaks for run in streak if run})
        known = match_issues(
            db, self._tests, self._targets, [one.latest for one in streaks], BitMap([self._number])
        )
        found = []
        for newest, first_bad, last_good in streaks:
            bad, good = loaded[first_bad.id], last_good and loaded[last_good.id]
            found.append(
                Break(
                    summary_of(loaded[newest.id]),
                    summary_of(bad),
                    summary_of(good) if good else None,
                    commit_range(good, bad) if good else None,
                    differences(good, bad) if good else [],
                    known[newest.id].issue_of(self._number),
                )
            )
        return found


def _entry(run: RunRef, target: Target, status: Status, issue: IssueLink | None) -> HistoryEntry:
    """As far as it can be told without the upload that the result came in."""
    return HistoryEntry(
        run_id=run.id,
        revision=run.revision,
        revision_time=run.revision_time,
        branch=run.branch,
        device=run.device,
        chipset=target.chipset or None,
        is_cpu=is_cpu(target.chipset),
        variant=target.variant or None,
        kind=target.kind,
        driver=run.driver,
        toolchain=run.toolchain,
        partial=run.partial,
        complete=run.complete,
        status=status,
        duration=None,
        metrics={},
        known_issue=issue,
    )


def _before(run: RunRef | None) -> list[Condition]:
    if run is None:
        return []
    return [
        Run.revision_time <= run.revision_time,
        (Run.revision_time < run.revision_time) | (Run.id < run.id),
    ]
