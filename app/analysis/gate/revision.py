"""One verdict for all the runs of a revision."""

from collections.abc import Collection, Sequence

from sqlalchemy import func, select

from app.analysis.gate.grounds import GateRules
from app.analysis.gate.joint import JointVerdict, verdict_on
from app.analysis.gate.judgement import Candidate
from app.analysis.gate.missing import missing_among
from app.analysis.runs.summaries import get_runs
from app.db.database import Transaction
from app.models import Part, Run
from app.selection.base import Bases
from app.selection.filters import Selection, at_revision
from app.selection.runs import RunRef, find_refs
from app.selection.standing import in_order, is_made_good, is_run_again, standing


def revision_verdict(selection: Selection, chipsets: Collection[str], rules: GateRules) -> JointVerdict:
    db, revision, bases = selection.db, selection.revision or "", Bases(selection.db)
    found = find_refs(db, *selection.fitting, at_revision(revision))
    rows = get_runs(db, [run.id for run in found])
    heads = in_order(_to_judge(db, found, rows), selection.targets)
    candidates = [Candidate(rows[head.id], head, bases.of(rows[head.id])) for head in heads]
    missing = missing_among(selection, bases, list(rows.values()), chipsets)
    return verdict_on(selection, candidates, missing, [], rules, ("revision", revision, None))


def _to_judge(db: Transaction, runs: Sequence[RunRef], rows: dict[int, Run]) -> list[RunRef]:
    """A run that is not full counts too, unless its job has since been run in full."""
    attempts = _attempts(db, rows)
    left = [run for run in runs if not is_run_again(db, run, _tried_again(run, runs, rows, attempts))]
    full = [run for run in left if run.full]
    others = [run for run in left if not run.full and not is_made_good(db, run, full)]
    return [
        *standing(db, full),
        *standing(db, [run for run in others if run.complete]),
        *(run for run in others if not run.complete),
    ]


def _attempts(db: Transaction, rows: dict[int, Run]) -> dict[int, range]:
    """By run id, from its first attempt to its last. A job that is run again on its runner has several."""
    retried = [run.id for run in rows.values() if run.attempt > 1]
    query = select(Part.run_id, func.min(Part.attempt)).where(Part.run_id.in_(retried)).group_by(Part.run_id)
    first = dict(db.execute(query).all()) if retried else {}
    return {run.id: range(first.get(run.id, 1), run.attempt + 1) for run in rows.values()}


def _tried_again(
    run: RunRef, runs: Sequence[RunRef], rows: dict[int, Run], attempts: dict[int, range]
) -> list[RunRef]:
    """A CI job's later attempts on other runners, as if they had been on the run's.

    The jobs of a matrix share a key, and then it cannot be told which of them was run again.
    """
    key, own = rows[run.id].key, attempts[run.id]
    same_key = [one for one in runs if key and (one.target_id, rows[one.id].key) == (run.target_id, key)]
    if sum(attempts[one.id].start < own.stop and own.start < attempts[one.id].stop for one in same_key) > 1:
        return []
    return [
        one._replace(device=run.device) for one in same_key if one.full and attempts[one.id].start >= own.stop
    ]
