"""Which test began a cascade."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from app.analysis.runs.cascades.burst import (
    COMPARED_LOGS,
    FEWEST_FAILURES,
    TIMED_MEMBERS,
    Burst,
    function_of,
    shared_words,
)
from app.analysis.runs.cascades.harms import Harm, place_of
from app.analysis.runs.cascades.trace import Trace


@dataclass
class Found:
    """Positions in the trace."""

    suspect: int
    victims: list[int]


def failed_before(burst: Burst) -> int | None:
    """The test before, if it failed as none had until then, and the burst's first is like the rest."""
    trace, before = burst.trace, burst.first - 1
    if (symptom := trace.symptoms.get(before)) is None or symptom.is_its_own or not burst.is_dense:
        return None
    is_new = next(one for one, other in trace.symptoms.items() if other == symptom) == before
    return before if is_new and not burst.first_differs else None


def _launched_before(burst: Burst) -> int | None:
    """The test before, which did not fail: it kept its memory, never waited for its kernel or expected it."""
    before = None if burst.trace.has_own_processes else burst.previous_in_its_process
    if before is None or before in burst.trace.symptoms:
        return None
    if burst.symptom.harm is Harm.NO_MEMORY:
        is_shown = burst.first_fails_like_a_victim and burst.is_slow(before)
    else:
        is_shown = burst.first_had_not_launched or burst.took_the_faults_time(before)
    return before if is_shown else None


def blame(burst: Burst, members: list[int]) -> Found:
    for earlier in (failed_before, _launched_before):
        if (suspect := earlier(burst)) is not None:
            return Found(suspect, members)
    return Found(members[0], members[1:])


def by_process(burst: Burst, members: list[int]) -> Iterator[Found]:
    """Processes that run side by side may each have met a fault of their own."""
    trace = burst.trace
    faults = {one: trace.symptoms[one].kernel_fault for one in members}
    counts = Counter(filter(None, faults.values()))
    later_faults = [fault for fault, count in counts.items() if count >= FEWEST_FAILURES][1:]
    groups = [[one for one in members if faults[one] not in later_faults]]
    groups += [[one for one in members if faults[one] == fault] for fault in later_faults]
    for group in groups:
        own = Burst(trace, group) if later_faults else burst
        yield from _shared_out(trace, blame(own, group), further_suspects(own))


def further_suspects(burst: Burst) -> list[int]:
    """One that got past the call at which its own kin fail began in a process that was still sound."""
    if burst.symptom.harm is not Harm.FAULT:
        return []
    trace, later = burst.trace, burst.later[:TIMED_MEMBERS]
    slow = list(filter(burst.is_slow, later))[:COMPARED_LOGS]
    functions = {one: function_of(trace.name(one)) for one in later} if slow else {}
    quick = {function: one for one, function in functions.items() if one not in slow}
    kin = {one: quick[functions[one]] for one in slow if functions[one] in quick}
    places = {one: place_of(log) for one, log in trace.logs([*kin, *kin.values()]).items()}
    of_victims = {None, burst.usual_place, *map(places.get, kin.values())}
    return [one for one in kin if places.get(one) not in of_victims and places.get(kin[one])]


def _shared_out(trace: Trace, first: Found, further: list[int]) -> list[Found]:
    """Nothing says which process ran a test, but a process is handed neighbouring tests."""
    if not further:
        return [first]
    found = [Found(first.suspect, [])]
    for one in first.victims[:TIMED_MEMBERS]:
        if one in further:
            found.append(Found(one, []))
            continue
        name = trace.name(one)
        nearest = max(
            found, key=lambda own: shared_words([name, trace.name((own.victims or [own.suspect])[-1])])
        )
        nearest.victims.append(one)
    found[0].victims += first.victims[TIMED_MEMBERS:]
    return [one for one in found if one.victims]
