"""Failures that lie close together in a trace, and the signs that the first of them caused the others."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from math import log
from statistics import median
from typing import TypeVar

from app.analysis.runs.cascades.harms import Harm, Symptom, place_of, was_preparing
from app.analysis.runs.cascades.trace import Trace

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

FEWEST_FAILURES = 3
COMPARED_LOGS = 20
COMPARED_NAMES = 200
TIMED_MEMBERS = 2000
NEIGHBOURS = 50
USUAL_SHARE = 0.8
DENSE_SHARE = 0.8
SLOWER = 3
CLOCK_TICK = 0.001  # what most formats round to
FAULT_SECONDS = 0.01  # a CUDA call that is the first to meet a kernel's fault takes several times as long
# By how much the logarithm of the likelihood must gain if failures have a rate of their own in the burst.
GATHERED = 8

_WORD = re.compile(r"[^\W_]+")
_PARAMETERS = re.compile(r"[\[(].*|/\d+$|^dEQP.*(\.[^.]*)$", re.DOTALL)


def function_of(name: str) -> str:
    """What tests share that run the same code on other parameters."""
    found = _PARAMETERS.search(name)
    return name[: found.start(found.lastindex or 0)] if found else name


def shared_words(names: Iterable[str]) -> int:
    """How many words they all begin with."""
    columns = zip(*map(_WORD.findall, names), strict=False)
    return len(list(takewhile(lambda words: len(set(words)) == 1, columns)))


def usual(values: Iterable[H]) -> H | None:
    counts = Counter(values)
    return next((value for value, count in counts.items() if count >= USUAL_SHARE * counts.total()), None)


def _spread(values: Sequence[T], most: int) -> Sequence[T]:
    return values[:: len(values) // most + 1]


def _likelihood(hits: int, misses: int) -> float:
    return sum(count * log(count / (hits + misses)) for count in (hits, misses) if count)


class Burst:
    """Each sign is worked out when first asked for, since some need logs."""

    def __init__(self, trace: Trace, members: Sequence[int]) -> None:
        self.trace, self.members = trace, members
        self.first, self.later, self.last = members[0], members[1:], members[-1]
        self.symptom = trace.symptoms[self.first]
        self.passes_before = trace.passes_between(-1, self.first)
        self.passes_inside = trace.passes_between(self.first, self.last)

    @cached_property
    def symptoms(self) -> set[Symptom]:
        return {self.trace.symptoms[one] for one in self.members}

    @property
    def is_dense(self) -> bool:
        """As from one process. Beside others, or among tests that need no GPU, many passes lie between."""
        return len(self.members) >= DENSE_SHARE * (len(self.members) + self.passes_inside)

    @property
    def lasts(self) -> bool:
        """Nothing shows that the device or the process recovered."""
        after = self.trace.passes_between(self.last, len(self.trace))
        return self.is_dense and after <= self.passes_inside

    def is_gathered(self, alike: int) -> bool:
        """Chance would scatter the trace's `alike` failures more. This is Kulldorff's scan statistic."""
        passes, inside = len(self.trace.passes), len(self.members)
        apart = _likelihood(inside, self.passes_inside) + _likelihood(
            alike - inside, passes - self.passes_inside
        )
        return inside * passes > alike * self.passes_inside and apart - _likelihood(alike, passes) >= GATHERED

    @cached_property
    def names(self) -> list[str]:
        return self.trace.names({*_spread(self.members, COMPARED_NAMES), self.last})

    @property
    def spreads(self) -> bool:
        """Beyond the parameters of one test."""
        return len(set(map(function_of, self.names))) > 1

    @cached_property
    def _passes_around(self) -> list[int]:
        start, stop = self.passes_before, self.passes_before + self.passes_inside
        before, after = (
            range(max(0, start - NEIGHBOURS), start),
            range(stop, len(self.trace.passes))[:NEIGHBOURS],
        )
        return [
            self.trace.passes[rank]
            for rank in (*before, *_spread(range(start, stop), COMPARED_NAMES), *after)
        ]

    @property
    def is_explained_by_names(self) -> bool:
        """They all have words, such as a type or a directory, that no test has which passed around them."""
        shared = set.intersection(*(set(_WORD.findall(name)) for name in self.names))
        passes = [one for one in self._passes_around if self.is_dense or self.first < one < self.last]
        return not any(shared.issubset(_WORD.findall(name)) for name in self.trace.names(passes))

    @property
    def is_whole_tests(self) -> bool:
        """It begins with one test's first case and ends with another's last, and tests pass on both sides."""
        if not (self.is_dense and self.first and self.last + 1 < len(self.trace)):
            return False

        def kinship(*positions: int) -> int:
            return shared_words(names) if len(names := self.trace.names(positions)) > 1 else 0

        edges = (self.first, self.later[0], self.first - 1), (self.last, self.members[-2], self.last + 1)
        return all(kinship(end, inner) > kinship(end, outer) for end, inner, outer in edges)

    @property
    def previous_in_its_process(self) -> int | None:
        """The test before the first. Among several processes, each is handed tests with like names."""
        if self.lasts:
            return self.first - 1 if self.first else None
        own = self.trace.name(self.first)
        kinship, position = max(
            (
                (shared_words([own, name]), one)
                for one in range(max(0, self.first - NEIGHBOURS), self.first)
                for name in self.trace.names([one])
            ),
            default=(0, None),
        )
        return position if kinship > shared_words(self.names) else None

    @cached_property
    def _durations(self) -> dict[int, float]:
        return self.trace.durations([*self.members[:TIMED_MEMBERS], *self._passes_around])

    @cached_property
    def _later_seconds(self) -> list[float]:
        return sorted(self._durations[one] for one in self.later[:TIMED_MEMBERS] if one in self._durations)

    def is_slow(self, position: int) -> bool:
        """A victim fails at its first call."""
        seconds = self._later_seconds
        most = max(seconds[(len(seconds) - 1) * 3 // 4], CLOCK_TICK) if seconds else None
        return most is not None and self._durations.get(position, 0) >= SLOWER * most

    @cached_property
    def _medians(self) -> tuple[float, float] | None:
        """The seconds of the later failures, and of the passes."""
        passing = [self._durations[one] for one in self._passes_around if one in self._durations]
        return (median(self._later_seconds), median(passing)) if passing and self._later_seconds else None

    @property
    def later_fail_at_once(self) -> bool:
        return self._medians is not None and 2 * self._medians[0] <= self._medians[1]

    @property
    def _only_first_met_a_fault(self) -> bool:
        """The others fail sooner than a fault of their own would have been reported."""
        if self.symptom.harm is not Harm.FAULT or self._medians is None:
            return False
        return self._medians[0] < FAULT_SECONDS <= self._durations.get(self.first, 0)

    @property
    def later_do_their_work(self) -> bool:
        return self._medians is not None and not self.later_fail_at_once

    @property
    def later_take_long(self) -> bool:
        return self._medians is not None and self._medians[0] >= SLOWER * max(self._medians[1], CLOCK_TICK)

    @cached_property
    def _logs(self) -> dict[int, str]:
        return self.trace.logs([*self.members[:3], *_spread(self.later, COMPARED_LOGS)])

    @cached_property
    def _places(self) -> dict[int, str | None]:
        return {one: place_of(text) for one, text in self._logs.items()}

    @cached_property
    def usual_place(self) -> str | None:
        return usual(place for one, place in self._places.items() if one != self.first)

    @cached_property
    def later_places(self) -> set[str]:
        return {place for one, place in self._places.items() if place and one != self.first}

    @property
    def first_place(self) -> str | None:
        return self._places.get(self.first)

    @property
    def first_got_further(self) -> bool:
        """The others, or the next cases of its own test, all fail at one call, which the first got past."""
        place = self.usual_place
        if place is None and len(set(map(function_of, self.trace.names(self.members[:3])))) == 1:
            place = usual(map(self._places.get, self.later[:2]))
        return self.first_place is not None and place not in (None, self.first_place)

    @property
    def first_is_outlasted(self) -> bool:
        """It is quick, or not the slowest. False if there are no times."""
        seconds, later = self._durations.get(self.first), self._later_seconds
        return seconds is not None and bool(later) and (seconds < later[-1] or not self.is_slow(self.first))

    @property
    def first_has_own_cause(self) -> bool:
        return usual(self.trace.symptoms[one] for one in self.later) not in (None, self.symptom)

    @cached_property
    def first_differs(self) -> bool:
        return self.first_has_own_cause or self.is_slow(self.first) or self.first_got_further

    @cached_property
    def first_stands_out(self) -> bool:
        """So clearly that neither the passes between nor the names speak against a cascade."""
        if self.is_slow(self.first) and (self.later_fail_at_once or self._only_first_met_a_fault):
            return True
        # Where two broken tests are neighbours, the last case of the one differs from all of the other's too.
        later_spread = len(set(map(function_of, self.trace.names(_spread(self.later, COMPARED_NAMES))))) > 1
        is_akin = function_of(self.trace.name(self.first)) == function_of(self.trace.name(self.later[0]))
        return (later_spread or is_akin) and (self.first_has_own_cause or self.first_got_further)

    @property
    def first_fails_like_a_victim(self) -> bool:
        return not self.first_differs and self.first_place in self.later_places

    @property
    def first_had_not_launched(self) -> bool:
        """It failed in setting up, where others fail too, or past the call at which the next one does."""
        if self.first_fails_like_a_victim:
            return self._was_preparing(self.first)
        next_place = self._places.get(self.later[0])
        is_past = self.symptom.harm is Harm.FAULT and self.first_place not in (None, next_place)
        return is_past and all(map(self._was_preparing, self.members[:2]))

    def _was_preparing(self, position: int) -> bool:
        return was_preparing(self.trace.message(position), self._logs.get(position, ""))

    def took_the_faults_time(self, position: int) -> bool:
        """The first failed too quickly to have met a new fault, and this test stands out from the passes."""
        if not (self.symptom.kernel_fault and self._medians and self.first in self._durations):
            return False
        least = max(FAULT_SECONDS, SLOWER * self._medians[1])
        seconds = self.trace.durations([position]).get(position, 0)
        return self._durations[self.first] < FAULT_SECONDS and seconds >= least
