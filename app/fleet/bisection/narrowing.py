"""Closes in on the commit that broke one test, given trials that can be believed."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

from app.domain.tries import Tries
from app.fleet.bisection.odds import changes, dispute, fails_more, tries_to_tell
from app.fleet.bisection.reverts import Reverts
from app.fleet.bisection.trials import Reason, Span, Step, Trial, at, overruled, tally

# Tries cost little beside a build. A probe and its confirmation add up to those of an end.
SEARCHING_TRIES, CONFIRMING_TRIES, MOST_TRIES = 2, 3, 50
# For a test that fails by chance: how sure the search must be of a span to go into it, and to name it.
LIKELY, SURE = 0.9, 0.999
# A test that is not there does not fail, however often it is tried.
ABSENT = Tries(0, 25)
# In one span. Past that, only the edges of the stretch that cannot be tested are looked for.
MOST_UNTESTABLE = 10
# So few are tried a second time, and of more one is, since builds may fail for a passing reason.
FEW_UNTESTABLE = 2


class Standing(NamedTuple):
    """Where the change most likely lies, and what is to be done about it."""

    span: Span
    next: Step | Reason | None  # None once the span is the answer


class _Guess(NamedTuple):
    span: Span
    repeat: int = SEARCHING_TRIES
    probability: float = 1
    # The position whose further tries would say most.
    doubtful: int = 0


def narrow(trials: Sequence[Trial], device: str, reverts: Reverts) -> Standing:
    """`trials` hold a failure at the bad end. `device` is where the next would be made."""
    dropped = overruled(trials)
    trials = _absence_resolved([trial for place, trial in enumerate(trials) if place not in dropped])
    testing = [trial for trial in trials if trial.tries]
    tested = {position: tally(at(position, testing)) for position in {0, *(one.position for one in testing)}}
    is_steady = not any(trial.is_mixed for trial in trials)
    guess = _last_break(tested) if is_steady else _by_chance(tested)
    if guess is None:
        return Standing(Span(0, max(tested)), Reason.FLAKY)
    span, repeat, probability, doubtful = guess
    if probability < LIKELY:
        return Standing(span, Step(doubtful, repeat))

    untestable = Counter(trial.position for trial in trials if trial.position not in tested)
    # If the test works again at some later commit, one after that broke it anew.
    turn = _turn_of_cause(span, testing) if is_steady else None
    for unsearched in filter(None, (turn, span)):
        if (inside := _inside(unsearched, untestable)) is not None:
            return Standing(span, Step(inside, repeat))
    if is_steady and (undone := _undone(span, reverts, tested, untestable)) is not None:
        return Standing(span, Step(undone, repeat))
    ends = [end for end in (span.good, span.bad) if tested[end].total]
    unconfirmed = _unconfirmed(ends, testing, device)
    if unconfirmed is None and probability >= SURE:
        return Standing(span._replace(confirmed=len(ends) == 2), None)
    return Standing(
        span, Step(doubtful if unconfirmed is None else unconfirmed, max(repeat, CONFIRMING_TRIES))
    )


def _turn_of_cause(span: Span, testing: Sequence[Trial]) -> Span | None:
    """Where another failure gives way to the bad end's. If the one was mended first, that lies between."""
    last = max((one.position for one in testing if one.fails_otherwise and one.tries), default=0)
    later = [one.position for one in testing if one.position > last]
    return Span(last, min(later)) if last >= span.bad and later else None


def _undone(span: Span, reverts: Reverts, tested: Container[int], untestable: Counter[int]) -> int | None:
    """The latest untried commit that undoes one of the span's, or the next after it that may build."""
    undoing = {one for commit in range(span.good + 1, span.bad + 1) for one in reverts.get(commit, ())}
    nearest = (next(one for one in count(position) if one not in untestable) for position in undoing)
    return max((position for position in nearest if position not in tested), default=None)


def _absence_resolved(trials: Sequence[Trial]) -> list[Trial]:
    """Before a test first runs, it is not broken. After that, a commit without it says nothing."""
    first = min((trial.position for trial in trials if trial.tries and trial.tries.total), default=0)
    return [
        trial._replace(tries=ABSENT if trial.position < first else None) if trial.tries == Tries() else trial
        for trial in trials
    ]


def _last_break(tested: dict[int, Tries]) -> _Guess | None:
    """Any earlier one was mended."""
    good = max((position for position, tries in tested.items() if not tries.failed), default=None)
    if good is None or good == max(tested):
        return None
    return _Guess(Span(good, min(position for position in tested if position > good)))


def _by_chance(tested: dict[int, Tries]) -> _Guess | None:
    """None if the test most likely fails as often everywhere."""
    possible = changes(tested)
    if sum(change.probability for change in possible) < 1 - LIKELY:
        return None
    best = max(possible, key=lambda change: change.probability)
    testable = (position for position in sorted(tested) if tested[position].total)
    doubtful = max(testable, key=lambda one: (round(dispute(one, possible), 9), -tested[one].total))
    repeat = max(SEARCHING_TRIES, min(tries_to_tell(best.before, best.after) or MOST_TRIES, MOST_TRIES))
    return _Guess(Span(best.good, best.bad), repeat, best.probability, doubtful)


def _inside(span: Span, untestable: Counter[int]) -> int | None:
    """The commit that halves the span best, allowing for the odds that it does not build."""
    broken = sorted(position for position in untestable if span.good < position < span.bad)
    untried = [position for position in range(span.good + 1, span.bad) if position not in untestable]
    if not broken:
        return (span.good + span.bad) // 2 if untried else None
    if len(broken) >= MOST_UNTESTABLE:
        untried = [position for position in untried if not broken[0] < position < broken[-1]]
    if not untried:
        once = [position for position in broken if untestable[position] == 1]
        is_worth_it = once and (len(broken) <= FEW_UNTESTABLE or once == broken)
        return once[len(once) // 2] if is_worth_it else None
    # Commits that do not build come in stretches, and a long one may well be longer.
    reach = 2 + broken[-1] - broken[0]

    def worth(position: int) -> float:
        place = bisect_left(broken, position)
        distance = min(abs(position - other) for other in broken[max(place - 1, 0) : place + 1])
        odds = distance / (distance + reach) / (2 if 0 < place < len(broken) else 1)
        return odds * min(position - span.good, span.bad - position)

    return max(untried, key=worth)


def _unconfirmed(ends: Sequence[int], trials: Sequence[Trial], device: str) -> int | None:
    """Each end must have been built twice, last on one device, and their tries must differ beyond chance."""
    last_tried = {trial.position: place for place, trial in enumerate(trials)}
    ends_by_age = sorted(ends, key=last_tried.__getitem__)
    latest = [trials[last_tried[end]] for end in ends]
    for end in ends_by_age:
        is_apart = latest[0].device != latest[-1].device and trials[last_tried[end]].device != device
        if len(at(end, trials)) < 2 or is_apart:
            return end
    if len(ends) < 2:
        return None
    good, bad = (tally([trial]) for trial in latest)
    still_differ = bad.failed * good.total > good.failed * bad.total
    if still_differ and fails_more(tally(at(ends[1], trials)), tally(at(ends[0], trials))):
        return None
    return ends_by_age[0]
