"""What a verdict on several runs holds, be they a revision's or an update's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyroaring import BitMap

from app.analysis.gate.cascades import fallout_of
from app.analysis.gate.grounds import GateRules, reasons_of
from app.analysis.gate.judgement import Candidate, Judgement
from app.analysis.gate.judging import judge
from app.analysis.gate.missing import Missing
from app.analysis.gate.speed import speed_reasons
from app.analysis.gate.verdict import Ruling, nothing_ran, ruling_on
from app.analysis.runs.differences import labels_of
from app.analysis.runs.summaries import RunSummary, summary_of
from app.analysis.suite_tests import SuiteTests
from app.analysis.triage.explain import explain_runs
from app.analysis.triage.explanation import Explanation
from app.analysis.wording import plural
from app.models import Run
from app.selection.filters import Selection
from app.selection.sides import Axis
from app.store.packing import union


@dataclass
class JudgedRun:
    run: RunSummary
    label: list[str]  # what tells it from the others, beyond its chipset
    ok: bool
    reasons: list[str]
    base_run_id: int | None
    blocking_count: int
    excused_count: int


@dataclass
class JointVerdict(Ruling):
    project: str
    suite: str
    by: Axis
    head: str
    base: str | None  # null for a revision, whose runs each have their own
    waiting: bool  # for a target, a job or a shard
    missing: list[Missing]
    runs: list[JudgedRun]
    not_compared: list[RunSummary]  # the latest run of each device that has only one side


def verdict_on(
    selection: Selection,
    candidates: Sequence[Candidate],
    missing: list[Missing],
    not_compared: Sequence[Run],
    rules: GateRules,
    subject: tuple[Axis, str, str | None],
) -> JointVerdict:
    db, suite = selection.db, selection.suite
    tests = SuiteTests(db, suite)
    # An update's own flakes are no excuse for it.
    evidence = [] if subject[0] == "revision" else [getattr(Run, subject[0]).is_distinct_from(subject[1])]
    judgements = judge(db, tests, candidates, evidence, rules.slower)
    runs = [
        JudgedRun(
            run=summary_of(one.candidate.run),
            label=label,
            ok=not reasons,
            reasons=reasons,
            base_run_id=one.candidate.base.runs[0].id if one.candidate.base.runs else None,
            blocking_count=len(one.blocking),
            excused_count=len(one.excused),
        )
        for one, label in zip(
            judgements, labels_of([[candidate.run] for candidate in candidates]), strict=True
        )
        for reasons in [reasons_of(one, rules)]
    ]
    warnings = (
        [f"{plural(len(not_compared), 'run')} with no other side could not be compared."]
        if not_compared
        else []
    )
    if nothing_ran(judgements):
        warnings.append("No test was executed.")
    fallout = fallout_of(db, tests, judgements)
    findings = explain_blocking(selection, judgements, fallout.all_victims)
    ruling = ruling_on(
        db,
        tests,
        judgements,
        _reasons(judgements, runs, missing, subject[0], rules),
        warnings,
        fallout,
        findings,
        rules.slower,
    )
    return JointVerdict(
        **vars(ruling),
        project=suite.project.name,
        suite=suite.name,
        by=subject[0],
        head=subject[1],
        base=subject[2],
        waiting=bool(
            missing or not candidates or any(candidate.run.missing_shards for candidate in candidates)
        ),
        missing=missing,
        runs=runs,
        not_compared=[summary_of(run) for run in not_compared],
    )


def _reasons(
    judgements: Sequence[Judgement],
    runs: Sequence[JudgedRun],
    missing: Sequence[Missing],
    by: Axis,
    rules: GateRules,
) -> list[str]:
    """They hold no text of users'. Each run has its own, in detail."""
    reasons = [] if runs else [f"There is no run to judge with this {by}."]
    if blocking := union(one.blocking for one in judgements):
        where = plural(sum(bool(one.blocking_count) for one in runs), "run")
        reasons.append(f"{plural(len(blocking), 'test')} newly failed, in {where} of {len(runs):,}.")
    if unfinished := sum(not one.run.complete for one in runs):
        reasons.append(f"{plural(unfinished, 'run')} did not finish.")
    reasons += dict.fromkeys(
        reason
        for one in judgements
        if one.candidate.run.complete and not one.blocking
        for reason in reasons_of(one, replace(rules, slower=None))
    )
    reasons += speed_reasons([one.speed for one in judgements], rules.slower)
    if missing:
        reasons.append(f"No report has come from {len(missing):,} of the expected targets and jobs.")
    return reasons


def explain_blocking(
    selection: Selection, judgements: Sequence[Judgement], victims: BitMap | None = None
) -> list[Explanation]:
    """What victims have in common is only when they ran."""
    findings = []
    for kind in ("device", "compile"):
        own = [
            one
            for one in judgements
            if one.candidate.run.target.kind == kind and not one.candidate.head.partial
        ]
        if blocking := union(one.blocking for one in own) - (victims or BitMap()):
            heads = [one.candidate.head for one in own]
            findings += explain_runs(selection.db, selection.suite, selection.targets, heads, blocking)
    return [one.explanation for one in findings]
