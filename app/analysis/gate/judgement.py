"""A run set against its base: what is new, and what has got worse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.compare.changes import Change, changes
from app.analysis.compare.drift import aligned, find_drift, renumbered
from app.analysis.gate.excuses import Plea
from app.analysis.gate.matrix_jobs import worked_in_own_job
from app.analysis.gate.severity import grave_failures
from app.analysis.issues.matching import Known
from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.slowdowns import Speed
from app.db.database import Transaction
from app.diagnosis.failures import Category
from app.domain.status import STATUSES, Status
from app.models import Run
from app.selection.base import Base, last_meeting
from app.selection.runs import RunRef
from app.selection.standing import is_same_job, results_of_runs, whole_results
from app.store.merge import best_of
from app.store.packing import union
from app.store.reading import Causes
from app.store.result_set import ResultSet

_NOTHING = ResultSet({status: BitMap() for status in STATUSES})


class Candidate(NamedTuple):
    """A run to be judged."""

    run: Run
    head: RunRef  # its `only` leaves out the tests that a later run stands for
    base: Base


@dataclass
class Judgement:
    candidate: Candidate
    before: ResultSet  # the base's results, under the head's names
    now: ResultSet
    changed: dict[Change, BitMap]
    known: Known
    causes: Causes
    earlier_causes: Causes
    worse: dict[Category, BitMap]  # old failures, by the grave kind that they have become
    other_cause: BitMap  # old failures whose cause has changed in any other way
    xpassed: BitMap
    xfailed: BitMap
    pleas: dict[int, Plea] = field(default_factory=dict)
    speed: Speed = field(default_factory=Speed)  # empty unless it is asked for

    @property
    def new(self) -> BitMap:
        return union([self.changed[Change.REGRESSED], self.changed[Change.NEW_FAILING], *self.worse.values()])

    @property
    def excused_as_flaky(self) -> BitMap:
        return BitMap(number for number, plea in self.pleas.items() if plea.excused)

    @property
    def blocking(self) -> BitMap:
        return self.new - self.known.tests - self.excused_as_flaky

    @property
    def excused(self) -> BitMap:
        return self.new - self.blocking


def compare_with_base(
    db: Transaction,
    tests: SuiteTests,
    candidate: Candidate,
    heads: Sequence[RunRef],
    causes: Mapping[int, Causes],
    known: Known,
    matrices: set[int],
) -> Judgement:
    head, bases = candidate.head, results_of_runs(db, candidate.base.runs)
    whole, now = whole_results(db, [head])[head.id], results_of_runs(db, [head])[head.id]
    merged = best_of(list(bases.values())) if bases else _NOTHING
    drift = find_drift(tests.catalog.names, merged, whole)
    before = aligned(merged, whole, drift)
    if (old := before.failing & now.failing) and (meeting := last_meeting(db, candidate.run, candidate.base)):
        # What failed on that card while it worked on this one is that card's own trouble.
        here, there = whole_results(db, meeting).values()
        before = best_of([before, here.only(old & here.works & there.failing)])
    if old and not matrices.isdisjoint(bases):
        before = best_of([before, *worked_in_own_job(db, head, candidate.base.runs, old)])
    changed = changes(before, now, head.partial)
    if changed[Change.LOST]:
        changed[Change.LOST] -= _executed_by_others(db, head, heads)

    own, earlier = causes.get(head.id, {}), defaultdict[tuple[str, str], BitMap](BitMap)
    was_grave = defaultdict[Category, BitMap](BitMap)
    for run_id, results in bases.items():
        for cause, failing in causes.get(run_id, {}).items():
            earlier[cause] |= renumbered(failing & results.failing, drift)
        for kind, failing in grave_failures(results, causes.get(run_id, {})).items():
            was_grave[kind] |= renumbered(failing, drift)
    old = changed[Change.STILL_FAILING]
    worse = {kind: (failing & old) - was_grave[kind] for kind, failing in grave_failures(now, own).items()}
    other_cause = union((failing & old) - earlier.get(cause, BitMap()) for cause, failing in own.items())
    marked = renumbered(union(one.having((Status.XFAIL, Status.XPASS)) for one in bases.values()), drift)
    xpassed = renumbered(union(one[Status.XPASS] for one in bases.values()), drift)
    return Judgement(
        candidate,
        before,
        now,
        changed,
        known,
        causes=own,
        earlier_causes=earlier,
        worse=worse,
        other_cause=other_cause - union(worse.values()),
        xpassed=now[Status.XPASS] - xpassed,
        xfailed=now[Status.XFAIL] - marked,
    )


def _executed_by_others(db: Transaction, head: RunRef, heads: Sequence[RunRef]) -> BitMap:
    """Jobs add up. Another card that runs the same job makes up for nothing."""
    others = [
        run
        for run in heads
        if (run.target_id, run.point) == (head.target_id, head.point) and run.id != head.id
    ]
    results = whole_results(db, [head, *others])
    return union(
        results[run.id].executed
        for run in others
        if run.conditions == head.conditions or not is_same_job(db, run, head)
    )
