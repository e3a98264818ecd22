"""Plays the search against an imagined history."""

from collections import Counter
from random import Random
from types import SimpleNamespace

from app.domain.tries import Tries
from app.fleet.bisection.search import Devices, plan
from app.fleet.bisection.trials import Trial

ABSENT, UNBUILT, OTHERWISE = None, "unbuilt", 2  # the last fails always, in another way


def breaks_at(culprit, before=0.0, after=1.0):
    """A test is its rate of failure, by the commit, the device and how many builds went before."""
    return lambda commit, device, time: after if commit >= culprit else before


def play(commits, tests, unbuildable=(), devices=lambda time: Devices(["a"]), seed=0, reverts=()):
    chance, histories, probes = Random(seed), [[] for _ in tests], []
    while probe := (planned := plan(commits, histories, devices(len(probes)), dict(reverts))).probe:
        for test in probe.tests:
            rate = tests[test](probe.position, probe.device, len(probes))
            if probe.position in unbuildable or rate == UNBUILT:
                tries = None
            elif rate is ABSENT:
                tries = Tries()
            else:
                tries = Tries(sum(chance.random() < rate for _ in range(probe.repeat)), probe.repeat)
            histories[test].append(Trial(probe.position, probe.device, tries, rate == OTHERWISE))
        probes.append(probe)
    answers = {test: answer for answer, found in planned.answers.items() for test in found}
    return SimpleNamespace(
        answers=[answers[test] for test in range(len(tests))],
        probes=probes,
        builds=len(probes),
        built=Counter(probe.position for probe in probes),
    )
