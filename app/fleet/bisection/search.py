"""The search: from the trials so far, each test's answer or the next probe. It depends on nothing else."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from app.fleet.bisection.ends import check_ends
from app.fleet.bisection.narrowing import narrow
from app.fleet.bisection.reverts import Reverts
from app.fleet.bisection.trials import Reason, Span, Step, Trial

# Of one test. Its results then contradict each other, and more would not help.
MOST_TRIALS = 80
# A test that fails at both ends is tried on so many devices, since the first may be sick.
OPINIONS = 2


class Devices(NamedTuple):
    """Those that could make a probe, by name, the best first."""

    ready: Sequence[str]
    down: Sequence[str] = ()


class NextProbe(NamedTuple):
    position: int
    device: str
    repeat: int
    tests: list[int]


class Plan(NamedTuple):
    """Tests are given by their places in the list of histories."""

    answers: dict[Span | Reason, list[int]]
    # Where each of the other tests most likely broke.
    open: dict[Span, list[int]]
    probe: NextProbe | None


class _Open(NamedTuple):
    span: Span
    device: str
    step: Step


def plan(commits: int, histories: Sequence[Sequence[Trial]], devices: Devices, reverts: Reverts) -> Plan:
    """`histories` has each test's trials, oldest first. There must be a device, ready or not."""
    alike = defaultdict(list)
    for test, trials in enumerate(histories):
        alike[tuple(trials)].append(test)
    answers, spans = defaultdict[Span | Reason, list[int]](list), defaultdict[Span, list[int]](list)
    wanted = []
    for trials, tests in alike.items():
        found = _decide(commits - 1, trials, devices, reverts)
        if isinstance(found, _Open):
            spans[found.span] += tests
            wanted.append((found, tests))
        else:
            answers[found] += tests
    return Plan(dict(answers), dict(spans), _shared_probe(commits - 1, wanted, devices) if wanted else None)


def _decide(last: int, trials: Sequence[Trial], devices: Devices, reverts: Reverts) -> Span | Reason | _Open:
    # The device of the latest trial comes first, so that a search stays where it is.
    used = list(dict.fromkeys(trial.device for trial in reversed(trials)))
    checked = {name: check_ends(last, [one for one in trials if one.device == name]) for name in used}
    reasons = [found for found in checked.values() if isinstance(found, Reason)]
    device = _choose(checked, devices)
    span, step = Span(0, last), checked[device] if device in checked else check_ends(last, [])
    if believed := [trial for trial in trials if checked[trial.device] is None]:
        span, further = narrow(believed, device or "", reverts)
        if not isinstance(further, Step):
            return further or span
        step = step or further
    if device and isinstance(step, Step) and len(trials) < MOST_TRIALS:
        return _Open(span, device, step)
    return Reason.UNSETTLED if believed or device or not reasons else _summed_up(reasons)


def _choose(checked: dict[str, Step | Reason | None], devices: Devices) -> str | None:
    """None when there is no use in going on."""
    begun = [name for name, found in checked.items() if not isinstance(found, Reason)]
    reasons = [found for found in checked.values() if isinstance(found, Reason)]
    unused = [name for name in devices.ready if name not in checked]
    if None not in checked.values() and (Reason.NOT_REPRODUCED in reasons or len(reasons) >= OPINIONS):
        return None
    ready = [name for name in begun if name in devices.ready] + unused
    awaited = [name for name in begun if name in devices.down]
    # A second opinion is not waited for.
    first = [] if reasons else devices.down
    return next(iter([*ready, *awaited, *first]), None)


def _summed_up(reasons: Sequence[Reason]) -> Reason:
    if Reason.NOT_REPRODUCED in reasons and {Reason.FAILS_AT_GOOD, Reason.FLAKY} & set(reasons):
        return Reason.DEVICE
    return next(
        (reason for reason in reversed(reasons) if reason is not Reason.UNTESTABLE), Reason.UNTESTABLE
    )


def _shared_probe(last: int, wanted: Sequence[tuple[_Open, list[int]]], devices: Devices) -> NextProbe:
    """Every open test runs in it, since one build may tell of several culprits."""
    votes = Counter[tuple[str, int]]()
    for found, tests in wanted:
        votes[found.device, found.step.position] += len(tests)
    device, position = max(votes, key=lambda key: (key[0] in devices.ready, key[1] in (0, last), votes[key]))
    there = [(found, tests) for found, tests in wanted if found.device == device]
    repeat = max(found.step.repeat for found, _ in there)
    return NextProbe(position, device, repeat, sorted(test for _, tests in there for test in tests))
