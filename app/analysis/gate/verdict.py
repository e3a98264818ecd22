"""Whether one run may land, and what any verdict holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyroaring import BitMap

from app.analysis.compare.changes import Change, Changes
from app.analysis.gate.cascades import Fallout, JudgedCascade, fallout_of
from app.analysis.gate.grounds import (
    LISTED,
    Blocker,
    Excuse,
    GateRules,
    OtherCause,
    advice_of,
    list_blockers,
    list_excuses,
    list_other_causes,
    reasons_of,
    slow_blockers,
    slow_excuses,
    warnings_of,
)
from app.analysis.gate.judgement import Candidate, Judgement
from app.analysis.gate.judging import judge
from app.analysis.gate.speed import SpeedReport, report_on, speed_warnings
from app.analysis.runs.differences import Difference, differences
from app.analysis.runs.summaries import RunSummary, get_run, summary_of
from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.slowdowns import Outcome
from app.analysis.triage.explain import explain_runs
from app.analysis.triage.explanation import Explanation
from app.db.database import Transaction
from app.domain.status import pass_rate
from app.errors import BadInput
from app.models import Run
from app.selection.base import Base, Bases
from app.selection.filters import RunFilter, Selection, at_revision
from app.selection.runs import UNFILTERED, RunRef, find_refs
from app.selection.standing import in_order, standing
from app.store.packing import union

TOLD_CASCADES = 5


@dataclass
class Ruling:
    """The lists of tests hold the first 1,000 of each; the counts are whole."""

    ok: bool
    nothing_ran: bool  # no test was executed, so that `ok` proves nothing
    reasons: list[str]
    warnings: list[str]  # where the verdict rests on a guess
    advice: str | None  # if a rerun would settle something
    cascades: list[JudgedCascade]
    blocking_count: int
    blocking: list[Blocker]  # suspects first, then other failures, victims and slowdowns
    excused_count: int
    excused: list[Excuse]
    other_cause_count: int
    other_cause: list[OtherCause]
    xpassed_count: int
    xpassed: list[str]
    xfailed_count: int
    xfailed: list[str]
    explanation: list[str]
    findings: list[Explanation]
    speed: SpeedReport | None  # with `slower`. What blocks or is excused is in those lists too

    @property
    def unfolded(self) -> list[Blocker]:
        """Those of `blocking` that are no victims."""
        return [test for test in self.blocking if test.victim_of is None]

    @property
    def folded_count(self) -> int:
        return sum(cascade.blocking_victims for cascade in self.cascades)


@dataclass
class Verdict(Ruling):
    run: RunSummary
    base_run_id: int | None  # the closest of `base_run_ids`
    base_run_ids: list[int]
    counts: dict[Change, int]
    differences: list[Difference]


def nothing_ran(judgements: Sequence[Judgement]) -> bool:
    return bool(judgements) and all(pass_rate(one.candidate.run.counts) is None for one in judgements)


def ruling_on(
    db: Transaction,
    tests: SuiteTests,
    judgements: Sequence[Judgement],
    reasons: list[str],
    warnings: list[str],
    fallout: Fallout,
    findings: list[Explanation],
    slower: float | None,
) -> Ruling:
    speed = None if slower is None else report_on([one.speed for one in judgements], slower)
    slowdowns, slow = (speed.slowdowns, speed.counts) if speed else ([], Counter[Outcome]())
    if fallout.cascades:  # "1 test fails wherever it ran" would count the suspect, and deny its victims
        findings = [finding for finding in findings if finding.factors]
    xpassed = tests.sample(union(one.xpassed for one in judgements), LISTED)
    xfailed = tests.sample(union(one.xfailed for one in judgements), LISTED)
    return Ruling(
        ok=not reasons,
        nothing_ran=nothing_ran(judgements),
        reasons=reasons,
        warnings=list(
            dict.fromkeys(
                [
                    *warnings,
                    *(warning for one in judgements for warning in warnings_of(one)),
                    *fallout.warnings,
                    *(speed_warnings(speed) if speed else ()),
                ]
            )
        ),
        advice=advice_of(judgements),
        cascades=fallout.cascades,
        blocking_count=len(union(one.blocking for one in judgements)) + slow[Outcome.BLOCKS],
        blocking=(list_blockers(db, tests, judgements) + slow_blockers(slowdowns))[:LISTED],
        excused_count=len(union(one.excused for one in judgements)) + slow[Outcome.KNOWN],
        excused=(list_excuses(tests, judgements) + slow_excuses(slowdowns))[:LISTED],
        other_cause_count=len(union(one.other_cause for one in judgements)),
        other_cause=list_other_causes(tests, judgements),
        xpassed_count=xpassed.count,
        xpassed=[test.name for test in xpassed.tests],
        xfailed_count=xfailed.count,
        xfailed=[test.name for test in xfailed.tests],
        explanation=[
            *(one.sentence() for one in fallout.cascades[:TOLD_CASCADES]),
            *(finding.summary for finding in findings),
        ],
        findings=findings,
        speed=speed,
    )


def run_verdict(db: Transaction, run_id: int, rules: GateRules, base_id: int | None = None) -> Verdict:
    run = get_run(db, run_id)
    tests, base = (
        SuiteTests(db, run.target.suite),
        _chosen(db, run, base_id) if base_id else Bases(db).of(run),
    )
    [judgement] = judge(db, tests, [Candidate(run, RunRef.of(run), base)], slower=rules.slower)
    fallout = fallout_of(db, tests, [judgement])
    findings = _explain(db, run, judgement.blocking - fallout.all_victims)
    return Verdict(
        **vars(
            ruling_on(
                db, tests, [judgement], reasons_of(judgement, rules), [], fallout, findings, rules.slower
            )
        ),
        run=summary_of(run),
        base_run_id=base.runs[0].id if base.runs else None,
        base_run_ids=[one.id for one in base.runs],
        counts={change: len(found) for change, found in judgement.changed.items()},
        differences=differences(get_run(db, base.runs[0].id), run) if base.runs else [],
    )


def changes_as_judged(db: Transaction, run_id: int, base_id: int) -> Changes | None:
    """What a run's verdict counts, if that is the closest of its bases."""
    run = get_run(db, run_id)
    base = Bases(db).of(run)
    if not base.runs or base.runs[0].id != base_id:
        return None
    [judgement] = judge(db, SuiteTests(db, run.target.suite), [Candidate(run, RunRef.of(run), base)])
    return Changes(judgement.before, judgement.changed, [one.id for one in base.runs])


def _chosen(db: Transaction, run: Run, base_id: int) -> Base:
    base = get_run(db, base_id)
    if base.suite_id != run.suite_id:
        raise BadInput(
            f"The base must be of the run's suite, and run {base.id} is of {base.target.suite.name!r}."
        )
    ref = RunRef.of(base)
    return Base(
        [ref], [] if ref.full else ["The chosen base is not a full run, so tests may be lost unseen."]
    )


def _explain(db: Transaction, run: Run, blocking: BitMap) -> list[Explanation]:
    """Where else the blocking tests fail at this revision, among the findings that concern this run."""
    if not blocking:
        return []
    own, targets, others = RunRef.of(run), {run.target_id: run.target}, list[RunRef]()
    if run.revision:
        selection = Selection.of_suite(db, RunFilter(), run.target.suite)
        targets = {key: target for key, target in selection.targets.items() if target.kind == run.target.kind}
        beside = find_refs(db, Run.target_id.in_(targets), at_revision(run.revision), UNFILTERED)
        others = standing(db, [other for other in beside if other.conditions != own.conditions])
    findings = explain_runs(db, run.target.suite, targets, [own, *in_order(others, targets)], blocking)
    return [one.explanation for one in findings if run.id in one.explanation.run_ids]
