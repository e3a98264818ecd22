"""Which of a run's failures block. Every verdict, and whatever is called "newly failing", comes from here."""

from collections.abc import Sequence

from app.analysis.gate.hearing import hear_pleas
from app.analysis.gate.judgement import Candidate, Judgement, compare_with_base
from app.analysis.issues.matching import match_issues
from app.analysis.runs.summaries import get_runs
from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.slowdowns import SpeedJudge
from app.db.database import Transaction
from app.selection.base import Bases
from app.selection.branches import is_main
from app.selection.runs import Condition, RunRef
from app.selection.standing import whole_results
from app.store.packing import union
from app.store.reading import load_causes, load_contributions, matrices_among


def judge(
    db: Transaction,
    tests: SuiteTests,
    candidates: Sequence[Candidate],
    evidence: Sequence[Condition] = (),
    slower: float | None = None,
) -> list[Judgement]:
    """For runs of one suite, together, since they share most of what is read. `evidence` narrows main."""
    heads = [candidate.head for candidate in candidates]
    whole = whole_results(db, [*heads, *(run for candidate in candidates for run in candidate.base.runs)])
    failed = {run_id: results for run_id, results in whole.items() if results.failing}
    causes = load_causes(db, load_contributions(db, failed, union(one.failing for one in failed.values())))
    targets = {candidate.run.target_id: candidate.run.target for candidate in candidates}
    known = match_issues(db, tests, targets, heads)
    matrices = matrices_among(db, failed)
    judgements = [
        compare_with_base(db, tests, candidate, heads, causes, known[candidate.head.id], matrices)
        for candidate in candidates
    ]
    hear_pleas(db, tests, judgements, evidence)
    if slower is not None:
        timer = SpeedJudge(db, tests, slower, evidence)
        for one in judgements:
            one.speed = timer.judge(one.candidate.head, one.candidate.run.target, one.candidate.base.runs)
    return judgements


def judge_newness(db: Transaction, tests: SuiteTests, runs: Sequence[RunRef]) -> list[Judgement]:
    """For a view of what newly fails. A target's first results on main are old news, not new failures."""
    rows, bases = get_runs(db, {run.id for run in runs}), Bases(db)
    candidates = [Candidate(rows[run.id], run, bases.of(rows[run.id])) for run in runs]
    return judge(
        db,
        tests,
        [
            candidate
            for candidate in candidates
            if candidate.base.runs or not is_main(tests.suite.project, candidate.head.branch)
        ],
    )
