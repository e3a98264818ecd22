"""The state of a suite on each chipset, with what newly fails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from app.analysis.compare.changes import Change
from app.analysis.gate.judgement import Judgement
from app.analysis.gate.judging import judge_newness
from app.analysis.gate.missing import missing_at
from app.analysis.runs.breakdowns import breakdowns_of
from app.analysis.runs.summaries import RunSummary, Tally, get_runs, summary_of, tally_of
from app.analysis.runs.type_grid import CellState, type_states
from app.analysis.suite_tests import SuiteTests
from app.analysis.trends.new_failures import NewFailure, first_new_failures
from app.analysis.triage.explain import explain
from app.analysis.triage.explanation import Explanation
from app.domain.chipsets import is_cpu
from app.domain.dtypes import DType
from app.domain.status import added, pass_rate
from app.models import Target
from app.selection.branches import is_main
from app.selection.filters import Selection
from app.selection.runs import RunRef, by_target
from app.selection.uncounted import uncounted
from app.selection.window import Snapshot, latest, recent_by_target, replay
from app.store.breakdown import Breakdown
from app.store.packing import union

SPARKLINE_REVISIONS = 20
LISTED_FAILURES = 8
LISTED_EXPLANATIONS = 4


@dataclass
class TargetState(Tally):
    """At the latest revision where the target has a full run. With none, the counts are zero."""

    kind: str
    chipset: str | None
    variant: str | None
    is_cpu: bool
    revision: str | None
    revision_time: datetime | None
    run_ids: list[int]
    behind: bool  # other targets have reported a later revision
    silent: bool  # for so long that it no longer counts in a badge or a trend
    change: float | None  # in pass rate, from its revision before
    sparkline: list[float | None]
    dtypes: dict[DType, CellState]
    newly_failing: int
    base_revision: str | None
    base_ids: list[int]  # what each of `run_ids` is compared with; empty at the first revision
    uncounted: RunSummary | None  # a later run that is incomplete; with no full run, the latest of any sort


@dataclass
class SuiteState:
    project: str
    suite: str
    branch: str | None
    revision: str | None  # the one that is explained
    explanation_count: int
    explanations: list[Explanation]
    newly_failing_count: int  # the tests that the latest runs' gates block on
    excused_count: int  # new too, but known or flaky
    lost_count: int  # tests that their bases executed, and the latest runs did not
    missing_count: int  # on a branch, the targets and jobs of its base that have not reported
    newly_failing: list[NewFailure]
    targets: list[TargetState]


def suite_state(selection: Selection) -> SuiteState:
    db, suite, targets = selection.db, selection.suite, selection.targets
    history = recent_by_target(selection, SPARKLINE_REVISIONS)
    now, rates, tests = latest(selection, history), _rates(replay(selection, history)), SuiteTests(db, suite)
    # A target that has fallen silent stays in view, with its last results.
    shown = by_target(now.silent) | by_target(now.runs)
    judgements, left_out = judge_newness(db, tests, now.runs), uncounted(selection, now)
    rows = get_runs(db, [run.id for run in left_out.values()]) if left_out else {}
    breakdowns = breakdowns_of(db, targets, [run for runs in shown.values() for run in runs])

    revision, findings = explain(selection)
    blocking = union(one.blocking for one in judgements)
    return SuiteState(
        project=suite.project.name,
        suite=suite.name,
        branch=selection.where.branch or suite.project.main_branch,
        revision=revision,
        explanation_count=len(findings),
        explanations=[one.explanation for one in findings[:LISTED_EXPLANATIONS]],
        newly_failing_count=len(blocking),
        excused_count=len(union(one.new for one in judgements) - blocking),
        lost_count=len(union(one.changed[Change.LOST] for one in judgements)),
        missing_count=_missing_on_branch(selection, now),
        newly_failing=first_new_failures(tests, judgements, LISTED_FAILURES),
        targets=[
            _target_state(
                target,
                shown.get(key, []),
                now,
                rates.get(key, []),
                [one for one in judgements if one.candidate.head.target_id == key],
                summary_of(rows[left_out[key].id]) if key in left_out else None,
                breakdowns,
            )
            for key, target in targets.items()
            if key in shown or key in left_out
        ],
    )


def _missing_on_branch(selection: Selection, now: Snapshot) -> int:
    if now.revision is None or is_main(selection.suite.project, selection.where.branch):
        return 0
    return len(
        missing_at(
            Selection.of_suite(selection.db, replace(selection.where, revision=now.revision), selection.suite)
        )
    )


def _rates(snapshots: Sequence[Snapshot]) -> dict[int, list[float | None]]:
    """By target, at each revision that it reported."""
    rates: dict[int, list[float | None]] = {}
    for snapshot in snapshots:
        for target_id, runs in by_target(snapshot.runs).items():
            if any(map(snapshot.is_new, runs)):
                rates.setdefault(target_id, []).append(pass_rate(added(run.counts for run in runs)))
    return rates


def _target_state(
    target: Target,
    runs: Sequence[RunRef],
    now: Snapshot,
    rates: list[float | None],
    judgements: Sequence[Judgement],
    left_out: RunSummary | None,
    breakdowns: Mapping[int, Breakdown],
) -> TargetState:
    newest = max(runs, key=lambda run: run.revision_time, default=None)
    bases = [one.candidate.base.runs[0] for one in judgements if one.candidate.base.runs]
    before, after = [None, None, *rates][-2:]
    return TargetState(
        *tally_of(added(run.counts for run in runs)),
        kind=target.kind,
        chipset=target.chipset or None,
        variant=target.variant or None,
        is_cpu=is_cpu(target.chipset),
        revision=newest.revision if newest else None,
        revision_time=newest.revision_time if newest else None,
        run_ids=[run.id for run in runs],
        behind=any(map(now.is_older, runs)),
        silent=bool(runs) and all(run.target_id != target.id for run in now.runs),
        change=None if before is None or after is None else after - before,
        sparkline=rates[-SPARKLINE_REVISIONS:],
        dtypes=type_states(breakdowns[run.id] for run in runs),
        newly_failing=len(union(one.blocking for one in judgements)),
        base_revision=bases[0].revision if bases else None,
        base_ids=[base.id for base in bases] if len(bases) == len(runs) else [],
        uncounted=left_out,
    )
