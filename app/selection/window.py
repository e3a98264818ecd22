"""The results that count at each revision: every target's latest at or before it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import false, func, or_, select

from app.models import Run, Target, now
from app.selection.branches import on_branch
from app.selection.filters import ENVIRONMENT, Selection
from app.selection.following import Follower, reporter_of
from app.selection.runs import (
    FULL,
    UNFILTERED,
    Condition,
    RunRef,
    by_point,
    find_refs,
    may_have_earlier,
    recent_refs,
)
from app.selection.silence import REPORTS
from app.selection.standing import (
    in_order,
    narrowed,
    overlaid,
    standing,
    tests_under,
    whole_results,
)

RUNS_WITHOUT_REVISION = 2000


class Snapshot(NamedTuple):
    """A suite's state at one revision, or after one run that has none."""

    revision: str | None
    time: datetime
    runs: list[RunRef]
    silent: list[RunRef]  # the last runs of what has dropped out

    def is_new(self, run: RunRef) -> bool:
        return run.revision == self.revision if self.revision else run.revision_time == self.time

    def is_older(self, run: RunRef) -> bool:
        return self.revision is not None and run.revision != self.revision

    @property
    def last_seen(self) -> list[RunRef]:
        """For a view that shows targets side by side, and adds nothing up."""
        return self.runs + self.silent


def window(selection: Selection, revisions: int, since: datetime | None = None) -> list[Snapshot]:
    """At the last so many revisions that have a full run, oldest first."""
    bound = [Run.revision_time >= since] if since else []
    runs = recent_refs(selection.db, revisions, *selection.followed, *FULL, *bound)
    if not runs:
        return []
    earlier = []
    if since or may_have_earlier(runs, revisions):
        earlier = recent_by_target(selection, REPORTS, Run.revision_time < runs[0].revision_time)
    return replay(selection, runs, earlier)[-revisions:]


def replay(selection: Selection, runs: Sequence[RunRef], earlier: Sequence[RunRef] = ()) -> list[Snapshot]:
    """At each revision of some full runs, oldest first."""
    follower, snapshots = Follower(selection, [*earlier, *runs]), []
    for point in by_point(counted(selection, earlier)):
        follower.take(point)
    for point in by_point(counted(selection, runs)):
        follower.take(point)
        time = point[0].revision_time
        snapshots.append(Snapshot(point[0].revision, time, *follower.at(time)))
    return snapshots


def counted(selection: Selection, runs: Sequence[RunRef]) -> list[RunRef]:
    """Those that stand. Of a run whose shards differ, only the shards that fit the filter count."""
    db, kept = selection.db, standing(selection.db, runs)
    asked = {name: value for name in ENVIRONMENT if (value := getattr(selection.where, name))}
    if not (
        mixed := [run for run in kept if any(getattr(run, name) is None for name in asked)] if asked else []
    ):
        return kept
    fitting, whole = tests_under(db, mixed, asked), whole_results(db, mixed)
    return [narrowed(run, whole[run.id], fitting[run.id]) if run.id in fitting else run for run in kept]


def latest(selection: Selection, history: Sequence[RunRef] | None = None) -> Snapshot:
    """At the suite's latest revision, or the filter's. Runs that broke off move it on, and do not count.

    A caller that has read `recent_by_target` gives that as `history`.
    """
    db = selection.db
    newest = find_refs(db, selection.in_suites, selection.line, UNFILTERED, newest=1)
    if not newest:
        return Snapshot(None, now(), [], [])
    history = recent_by_target(selection, REPORTS) if history is None else history
    follower = Follower(selection, history)
    for point in by_point(counted(selection, history)):
        follower.take(point)
    revision, time = newest[0].revision, newest[0].revision_time
    runs, silent = follower.at(time)
    return Snapshot(revision, time, in_order(runs, selection.targets), in_order(silent, selection.targets))


def latest_to_triage(selection: Selection) -> Snapshot:
    """For a view of failures: at the newest selected run's revision, with the runs that broke off there."""
    db, snapshot = selection.db, latest(selection)
    whole = snapshot.runs or snapshot.silent
    later = [Run.revision_time >= max(run.revision_time for run in whole)] if whole else []
    unfinished = recent_refs(db, 1, *selection.followed, UNFILTERED, ~Run.complete, *later)
    if not (runs := whole + unfinished):
        return snapshot
    if unfinished:
        # They stay in view even with no results, unless a whole run has taken their place.
        newest = standing(db, [run for run in runs if run.revision_time == unfinished[0].revision_time])
        runs = newest + [
            left
            for run in whole
            if run.revision_time < unfinished[0].revision_time
            for left in overlaid(db, [run, *(new for new in newest if reporter_of(new) == reporter_of(run))])
            if left.id == run.id
        ]
    last = max(runs, key=lambda run: run.revision_time)
    return Snapshot(
        selection.revision or last.revision, last.revision_time, in_order(runs, selection.targets), []
    )


def latest_of_branches(selection: Selection, most: int) -> list[RunRef]:
    """Among the last so many runs off main, each branch's at its latest revision on each target."""
    runs = find_refs(selection.db, *selection.fitting, ~on_branch(selection.suites), UNFILTERED, newest=most)
    points = {(run.branch, run.target_id): run.point for run in runs}
    return standing(selection.db, [run for run in runs if points[run.branch, run.target_id] == run.point])


def recent_by_target(selection: Selection, revisions: int, *conditions: Condition) -> list[RunRef]:
    """Each target's full runs at its own last so many revisions, however old those are. Oldest first."""
    db, full = selection.db, (*selection.followed, *FULL, *conditions)
    times = select(Run.revision_time).where(Run.target_id == Target.id, *full).distinct()
    start = times.order_by(Run.revision_time.desc()).offset(revisions - 1).limit(1).scalar_subquery()
    starting: dict[datetime | None, list[int]] = defaultdict(list)
    for target_id, time in db.execute(select(Target.id, start).where(Target.id.in_(selection.targets))):
        starting[time].append(target_id)
    recent = (
        Run.target_id.in_(ids) & (Run.revision_time >= time) if time else Run.target_id.in_(ids)
        for time, ids in starting.items()
    )
    runs = find_refs(db, or_(false(), *recent), *full)
    if all(run.revision for run in runs):
        return runs
    # Without revisions, a device that runs often must not push the others out of view.
    place = (
        func.row_number()
        .over(partition_by=(Run.target_id, Run.device), order_by=Run.revision_time.desc())
        .label("place")
    )
    ranked = select(Run.id, place).where(Run.revision.is_(None), *full).subquery()
    of_each_device = Run.id.in_(select(ranked.c.id).where(ranked.c.place <= revisions))
    by_id = {run.id: run for run in runs + find_refs(db, of_each_device, newest=RUNS_WITHOUT_REVISION)}
    return sorted(by_id.values(), key=lambda run: (run.revision_time, run.id))
