"""From a run to the bisection of a slowdown: which tests, and by which of their metrics."""

from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.gate.judgement import Judgement
from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.metrics import DURATION, better_of, reported_as
from app.analysis.timing.slowdowns import Outcome, SpeedJudge
from app.analysis.wording import clip
from app.db.database import Transaction
from app.domain.metrics import Better
from app.errors import BadInput
from app.fleet.requests import BisectionRequest
from app.models import Run
from app.selection.runs import RunRef
from app.store.catalog import split_test_id
from app.store.metrics import read_values
from app.store.reading import load_contributions, results_of

DEFAULT_SLOWER = 0.05


class Slowed(NamedTuple):
    tests: BitMap
    metric: str
    slower: float
    higher_is_better: bool
    # Those that got slower only by another metric.
    left_out: int = 0


def slowed_in(db: Transaction, run: Run, request: BisectionRequest, judgement: Judgement | None) -> Slowed:
    """The named tests, else those by which the gate would block the run."""
    suite, slower = run.target.suite, DEFAULT_SLOWER if request.slower is None else request.slower
    metric, left_out = request.metric or DURATION, 0
    if not request.tests:
        judge, bases = (
            SpeedJudge(db, SuiteTests(db, suite), slower, ()),
            judgement and judgement.candidate.base,
        )
        found = judge.judge(RunRef.of(run), run.target, bases.runs if bases else []).slowdowns
        blocking = [
            one for one in found if one.outcome is Outcome.BLOCKS and request.metric in (None, one.metric)
        ]
        if not blocking:
            raise BadInput(
                f"Nothing in run {run.id} is {slower * 100:g}% slower than usual, and beyond its noise. "
                "To bisect a test all the same, name it in `tests`."
            )
        metric = blocking[0].metric
        tests = BitMap(split_test_id(one.test_id)[1] for one in blocking if one.metric == metric)
        left_out = len({one.test_id for one in blocking}) - len(tests)
    else:
        tests = _named(db, run, request.tests, metric)
    if (better := better_of(suite, reported_as(metric))) is Better.NEITHER:
        raise BadInput(
            f"It is not known whether more of {clip(metric)!r} is better. Set its direction first."
        )
    return Slowed(tests, metric, slower, better is Better.HIGHER, left_out)


def _named(db: Transaction, run: Run, names: list[str], metric: str) -> BitMap:
    numbers, results = SuiteTests(db, run.target.suite).catalog.look_up(names), results_of(db, run.id)
    tests = BitMap(numbers[numbers >= 0].tolist()) & results.works
    contributions = load_contributions(db, {run.id: results}, tests)[run.id]
    measured = {number for _, number in read_values(db, run.suite_id, contributions, reported_as(metric))}
    for name, number in zip(names, numbers.tolist(), strict=True):
        if number not in measured:
            raise BadInput(f"No test named {clip(name)!r} works and has a {clip(metric)!r} in run {run.id}.")
    return tests
