"""What a badge says: the latest results of every target, added up."""

from dataclasses import dataclass

from app.analysis.runs.summaries import Tally, tally_of
from app.analysis.trends.series import selection_for
from app.db.database import Transaction
from app.domain.status import added
from app.models import Run
from app.selection.filters import RunFilter, Selection
from app.selection.runs import find_refs
from app.selection.uncounted import uncounted
from app.selection.window import Snapshot, latest


@dataclass
class LatestTally(Tally):
    behind: int  # targets that count with an older revision
    silent: int  # targets that have dropped out
    incomplete: int  # targets whose latest run broke off or lacks shards, and so is not counted


def latest_tally(db: Transaction, where: RunFilter) -> LatestTally:
    suites = selection_for(db, where).by_suite()
    snapshots = [latest(one) for one in suites]
    heard = {run.target_id for one in snapshots for run in one.runs}
    silent = {run.target_id for one in snapshots for run in one.silent} - heard
    unfinished = {key for pair in zip(suites, snapshots, strict=True) for key in _unfinished(*pair)}
    return LatestTally(
        *tally_of(added(run.counts for one in snapshots for run in one.runs)),
        behind=len({run.target_id for one in snapshots for run in one.runs if one.is_older(run)}),
        silent=len(silent),
        incomplete=len(unfinished - silent),
    )


def _unfinished(selection: Selection, now: Snapshot) -> list[int]:
    """The targets' ids. A target that only another branch has tried is no part of this one's badge."""
    ids = [run.id for run in uncounted(selection, now).values() if not (run.complete or run.partial)]
    return [run.target_id for run in find_refs(selection.db, Run.id.in_(ids), selection.line)] if ids else []
