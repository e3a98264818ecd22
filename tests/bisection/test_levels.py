"""The search for a slowdown, against made-up timings."""

from random import Random

import pytest

from app.fleet.bisection.levels import Levels, Reading, Rise
from app.fleet.bisection.search import Devices, plan
from app.fleet.bisection.trials import Reason

LAST = 32


def search(level, noise=0.005, seed=0, higher_is_better=False, drift=0):
    """`drift` is noise that a probe's tries share."""
    chance, readings = Random(seed), []
    while True:
        levels = Levels(readings, LAST, 0.05, higher_is_better)
        planned = plan(LAST + 1, [levels.trials()], Devices(["a"]), {})
        if not (probe := planned.probe):
            return levels.checked(next(iter(planned.answers))), readings
        shared = chance.lognormvariate(0, drift)
        usual = level(probe.position)
        values = [
            usual * shared * chance.lognormvariate(0, noise) for _ in range(probe.repeat if usual else 0)
        ]
        readings.append(Reading(probe.position, "a", values))


def step(at, after=1.2):
    return lambda position: after if position >= at else 1


def culprit(answer):
    return answer.span.bad if isinstance(answer, Rise) and answer.span.names_culprit else None


@pytest.mark.parametrize("at", [1, 13, LAST])
@pytest.mark.parametrize(("after", "higher_is_better"), [(1.2, False), (10, False), (0.8, True)])
def test_a_clear_step_costs_no_more_than_a_failure(at, after, higher_is_better):
    answer, readings = search(step(at, after), higher_is_better=higher_is_better)
    assert (culprit(answer), answer.before, answer.after) == pytest.approx((at, 1, after), rel=0.01)
    assert len(readings) <= 5 + 4


def test_noise_is_met_with_more_tries_and_never_with_a_wrong_commit():
    found = [search(step(13), noise=0.1, seed=seed, drift=0.01) for seed in range(20)]
    assert {culprit(answer) for answer, _ in found} <= {13, None}
    assert sum(culprit(answer) == 13 for answer, _ in found) >= 17
    assert max(len(reading.values) for reading in found[0][1]) > 5


@pytest.mark.parametrize("noise", [0.005, 0.1])
@pytest.mark.parametrize("after", [1, 1.01, 0.5])
def test_without_a_slowdown_no_commit_is_blamed(noise, after):
    answers = {search(step(13, after), noise, seed)[0] for seed in range(10)}
    assert answers <= {Reason.NOT_REPRODUCED, Reason.FLAKY}


def test_many_small_steps_give_a_range():
    answer, _ = search(lambda position: 1 + position / 100, noise=0.001)
    assert (culprit(answer), answer.is_gradual) == (None, True)
    assert answer.after - answer.before >= 0.16


def test_commits_without_a_value_give_a_range():
    answer, _ = search(lambda position: None if position in (11, 12) else step(13)(position))
    assert (answer.span[:2], answer.is_gradual) == ((10, 13), False)
    answer, _ = search(lambda position: 1.2 if position else None)
    assert (answer.span, answer.before) == ((0, 1, False), None)
