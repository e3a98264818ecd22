"""Compares two revisions, drivers or toolchains over the whole fleet, each device against itself."""

from dataclasses import dataclass

from pyroaring import BitMap

from app.analysis.compare.changes import Change, changes
from app.analysis.compare.drift import aligned, find_drift
from app.analysis.issues.matching import IssueLink, match_issues
from app.analysis.paging import CountedPage, Paging
from app.analysis.runs.differences import Difference, commit_range, differences, labels_of
from app.analysis.runs.summaries import RunSummary, get_runs, summary_of
from app.analysis.suite_tests import NamedTest, SuiteTests
from app.db.database import Transaction
from app.selection.filters import Selection
from app.selection.sides import Axis, Pair, pair_sides
from app.selection.standing import results_of_runs, whole_results
from app.store.merge import best_of
from app.store.packing import union

FAILS_IN_HEAD = (Change.REGRESSED, Change.NEW_FAILING, Change.STILL_FAILING)


@dataclass
class Pairing:
    base: RunSummary  # the closest, where several count
    head: RunSummary
    is_plain: bool  # both runs count whole, and no other base does
    label: list[str]  # what tells it from the other pairs, beyond its chipset
    counts: dict[Change, int]
    differences: list[Difference]  # anything here besides what is compared may be the cause instead


@dataclass
class FleetChange(NamedTest):
    changes: list[Change | None]  # in the order of the pairs
    known_issues: list[IssueLink | None]  # likewise
    known_issue: IssueLink | None  # if its failures in all pairs are covered


@dataclass
class FleetComparison(CountedPage[FleetChange]):
    counts: dict[Change, int]  # distinct tests
    pairs: list[Pairing]
    unpaired: list[RunSummary]  # the latest run of each device that has only one side
    incomplete: list[RunSummary]  # the head's runs that broke off or lack shards, which are not compared
    commit_range: str | None


def compare_fleet(
    selection: Selection,
    by: Axis,
    base: str,
    head: str,
    only: Change | None,
    paging: Paging,
    head_id: int | None = None,
) -> FleetComparison:
    """`head_id` picks one pair."""
    db, tests = selection.db, SuiteTests(selection.db, selection.suite)
    pairs, only_base, only_head, unfinished = pair_sides(selection, by, base, head)
    pairs = [pair for pair in pairs if head_id in (None, pair.head.id)]
    heads, bases = [pair.head for pair in pairs], [pair.bases[0] for pair in pairs]
    rows = get_runs(db, {run.id for run in (*heads, *bases, *only_base, *only_head, *unfinished)})
    changed = [_changes(db, tests, pair) for pair in pairs]
    anywhere = {change: union(found[change] for found in changed) for change in Change}
    groups, listed = [], BitMap()
    for change in [only] if only else Change:
        groups.append((change, anywhere[change] - listed))
        listed |= anywhere[change]

    numbers = [number for _, number in paging.pick(tests.catalog.index, groups)]
    known = match_issues(db, tests, selection.targets, heads, BitMap(numbers))
    items = []
    for number in numbers:
        own = [
            next((change for change, members in found.items() if number in members), None)
            for found in changed
        ]
        issues = [known[run.id].issue_of(number) for run in heads]
        needed = [issue for issue, change in zip(issues, own, strict=True) if change in FAILS_IN_HEAD]
        items.append(
            FleetChange(*tests.named(number), own, issues, needed[0] if needed and all(needed) else None)
        )
    labels = labels_of([[rows[run.id]] for run in heads])
    return FleetComparison(
        items=items,
        next=paging.next_of(len(listed)),
        total=len(listed),
        counts={change: len(members) for change, members in anywhere.items()},
        pairs=[
            Pairing(
                summary_of(rows[before.id]),
                summary_of(rows[after.id]),
                not others and before.only is None and after.only is None,
                label,
                {change: len(members) for change, members in found.items()},
                differences(rows[before.id], rows[after.id]),
            )
            for (after, (before, *others), _), label, found in zip(pairs, labels, changed, strict=True)
        ],
        unpaired=[summary_of(rows[run.id]) for run in only_base + only_head],
        incomplete=[summary_of(rows[run.id]) for run in unfinished],
        commit_range=commit_range(rows[bases[0].id], rows[heads[0].id]) if pairs else None,
    )


def _changes(db: Transaction, tests: SuiteTests, pair: Pair) -> dict[Change, BitMap]:
    head = whole_results(db, [pair.head])[pair.head.id]
    base = best_of(list(results_of_runs(db, pair.bases).values()))
    found = changes(
        aligned(base, head, find_drift(tests.catalog.names, base, head)), head, head_is_partial=False
    )
    # A later run under the same conditions is a pair of its own, and speaks for the tests that it holds.
    replaced = BitMap() if pair.head.only is None else head.tests - pair.head.only
    return {change: members - replaced for change, members in found.items()}
