"""From a run to a bisection: which tests, and since which revision."""

from datetime import datetime
from typing import NamedTuple

from pyroaring import BitMap
from sqlalchemy import select, update

from app.analysis.gate.judgement import Judgement
from app.analysis.gate.judging import judge_newness
from app.analysis.runs.summaries import get_run
from app.analysis.suite_tests import SuiteTests
from app.analysis.wording import clip
from app.db.database import Transaction
from app.domain.status import Status
from app.errors import BadInput
from app.fleet.barring import refuse_if_barred
from app.fleet.bisection.jobs import able_devices, lock_bisection, request_step
from app.fleet.bisection.slowdowns import Slowed, slowed_in
from app.fleet.requests import MAX_TESTS, BisectionRequest
from app.models import UNDER_WAY, Bisection, Job, JobState, Run
from app.selection.branches import is_main, on_branch
from app.selection.lanes import model_of
from app.selection.revisions import DIRTY, full_hash, is_same_commit
from app.selection.runs import Condition, RunRef, find_refs
from app.selection.streaks import failing_streak
from app.store.packing import union
from app.store.reading import results_of
from app.store.suites import lock_suite

# Each costs a search through main's history.
OLD_FAILURES_FOLLOWED = 50


class GoodEnd(NamedTuple):
    revision: str | None
    time: datetime | None = None


class Regression(NamedTuple):
    """Tests that fail or are slow in a run, and were not at an earlier revision."""

    tests: BitMap
    good: GoodEnd


def judge_run(db: Transaction, run: Run) -> Judgement | None:
    return next(iter(judge_newness(db, SuiteTests(db, run.target.suite), [RunRef.of(run)])), None)


def newly_failing(judgement: Judgement) -> BitMap:
    """Not old failures that got worse, since a probe tells only whether a test fails."""
    return judgement.new - union(judgement.worse.values())


def base_of(run: Run, judgement: Judgement | None) -> GoodEnd:
    """A change answers for its own commits, so its range starts at its merge base even if that never ran."""
    if run.base_revision and not is_main(run.target.suite.project, run.branch):
        return GoodEnd(run.base_revision, run.base_revision_time)
    bases = judgement.candidate.base.runs if judgement else []
    return GoodEnd(bases[0].revision, bases[0].revision_time) if bases else GoodEnd(None)


def draft(db: Transaction, request: BisectionRequest, author: str) -> Bisection:
    """What would be started. It only reads, and refuses what cannot be bisected."""
    run = get_run(db, request.run)
    check_bisectable(db, run)
    judgement = judge_run(db, run)
    new, good = newly_failing(judgement) if judgement else BitMap(), base_of(run, judgement)
    if request.is_of_slowdown:
        good = GoodEnd(full_hash(db, run.target.suite, request.good)) if request.good else good
        return _of_slowdown(db, run, slowed_in(db, run, request, judgement), good, author)
    good = good if judgement else _run_before(db, run)
    if request.tests:
        tests = _named(db, run, request.tests)
    elif (request.good or good.revision) and not judgement:
        tests = results_of(db, run.id).failing
    else:
        tests = (new - judgement.excused_as_flaky or new) if judgement else new
    if not tests:
        lost = "" if run.complete else " It is incomplete, but a test that has no result cannot be bisected."
        raise BadInput(f"Run {run.id} has no new failures.{lost} To bisect older ones, name them in `tests`.")
    if request.good:
        good = GoodEnd(full_hash(db, run.target.suite, request.good))
    elif judgement and tests - new and is_main(run.target.suite.project, run.branch):
        good = _last_good(db, run, tests - new)
    return bisection_of(run, Regression(tests, good), author)


def _of_slowdown(db: Transaction, run: Run, slowed: Slowed, good: GoodEnd, author: str) -> Bisection:
    bisection = bisection_of(run, Regression(slowed.tests, good), author)
    _, bisection.metric, bisection.slower, bisection.higher_is_better, left_out = slowed
    bisection.left_out += left_out
    if not able_devices(db, bisection):
        raise BadInput(
            f"No worker that can bisect this suite has a device of the model {model_of(run.device)!r}. "
            "Another model's times would say nothing of this slowdown."
        )
    return bisection


def check_bisectable(db: Transaction, run: Run) -> None:
    if not run.revision:
        raise BadInput(f"Run {run.id} names no revision, so there are no commits to search.")
    if run.revision.endswith(DIRTY):
        raise BadInput(f"Run {run.id} tested changes that were not committed, so no worker can get its code.")
    if not able_devices(db, _like(run)):
        target = run.target
        where = f" on {target.chipset}" if target.chipset and target.kind == "device" else ""
        raise BadInput(
            f"No worker can bisect {target.suite.name!r}{where}. That takes a worker of this release, "
            "and `prepare` and `revision_pattern` for the suite on its host."
        )


def _like(run: Run) -> Bisection:
    target = run.target
    return Bisection(
        suite=target.suite,
        suite_id=run.suite_id,
        run_id=run.id,
        kind=target.kind,
        chipset=target.chipset or None,
        variant=target.variant or None,
        **{name: getattr(run, name) for name in ("branch", "host", "device", "driver")},
        bad=run.revision,
        bad_time=run.revision_time,
    )


def _named(db: Transaction, run: Run, names: list[str]) -> BitMap:
    numbers = SuiteTests(db, run.target.suite).catalog.look_up(names)
    results = results_of(db, run.id)
    failed = results.failing | results[Status.FLAKY]
    for name, number in zip(names, numbers.tolist(), strict=True):
        if number < 0 or number not in failed:
            raise BadInput(f"No test named {clip(name)!r} fails in run {run.id}.")
    return BitMap(numbers.tolist())


def _on_main_until(run: Run) -> list[Condition]:
    return [
        Run.target_id == run.target_id,
        on_branch([run.target.suite]),
        Run.revision_time <= run.revision_time,
    ]


def _run_before(db: Transaction, run: Run) -> GoodEnd:
    """For a run that has no base, since it shares no test with any: its runner stopped at an import, say."""
    before = find_refs(db, *_on_main_until(run), Run.revision != run.revision, newest=1)
    return GoodEnd(before[0].revision, before[0].revision_time) if before else GoodEnd(None)


def _last_good(db: Transaction, run: Run, tests: BitMap) -> GoodEnd:
    """The earliest of theirs."""
    earlier = _on_main_until(run)
    streaks = (
        failing_streak(db, number, earlier, [RunRef.of(run)]) for number in tests[:OLD_FAILURES_FOLLOWED]
    )
    goods = [streak.last_good for streak in streaks if streak and streak.last_good]
    good = min(goods, key=lambda one: one.revision_time, default=None)
    return GoodEnd(good.revision, good.revision_time) if good else GoodEnd(None)


def bisection_of(run: Run, regression: Regression, author: str, automatic: bool = False) -> Bisection:
    tests, (good, good_time) = regression
    if not good:
        raise BadInput(
            f"No revision before run {run.id}'s is known at which these tests work. Give one as `good`."
        )
    if good == run.revision or is_same_commit(good, run.revision):
        raise BadInput(
            f"These tests have worked at run {run.id}'s own revision, so no commit did it. "
            "Compare the runs' devices, drivers and toolchains."
        )
    bisection = _like(run)
    bisection.good, bisection.good_time = good.removesuffix(DIRTY), good_time
    # Evenly spread, so that every large family is among them.
    taken = min(len(tests), MAX_TESTS)
    bisection.tests = [tests[place * len(tests) // taken] for place in range(taken)]
    bisection.left_out, bisection.automatic, bisection.created_by = len(tests) - taken, automatic, author
    return bisection


def start(db: Transaction, wanted: Bisection) -> Bisection:
    """Where the same one is under way, that one stands for it, and no longer in the background."""
    suite = lock_suite(db, wanted.suite_id)
    refuse_if_barred(db, suite.project.name, wanted.branch)
    get_run(db, wanted.run_id or 0)  # it may have been deleted since
    same = select(Bisection).filter_by(run_id=wanted.run_id, good=wanted.good, metric=wanted.metric)
    for other in db.scalars(same.where(Bisection.state.in_(UNDER_WAY))).all():
        if other.tests == wanted.tests and lock_bisection(db, other.id):
            other.automatic &= wanted.automatic
            waiting = update(Job).filter_by(bisection_id=other.id, state=JobState.QUEUED)
            db.execute(waiting.values(background=other.automatic))
            return other
    wanted.suite = suite
    db.add(wanted)
    db.flush()
    request_step(db, wanted.id)
    return wanted
