"""Finds the cascades of a trace."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from app.analysis.runs.cascades.blame import Found, blame, by_process, failed_before, further_suspects
from app.analysis.runs.cascades.burst import (
    FEWEST_FAILURES,
    Burst,
    function_of,
    shared_words,
    usual,
)
from app.analysis.runs.cascades.harms import Harm
from app.analysis.runs.cascades.trace import Trace

# Where the cause says less, or passes lie between, a few failures together mean nothing.
FEWEST_DOUBTFUL = 6
FEWEST_UNEXPLAINED = 10
# A burst ends after so many passes, or so many times its usual gap.
LONGEST_GAP = 8
GAP_FACTOR = 12
MOST_STRAYS = 10


def find_cascades(trace: Trace) -> list[Found]:
    last_pass = trace.passes.max() if trace.passes else len(trace)
    tail = [one for one in trace.symptoms if one > last_pass]
    harmed = sorted(
        {*(one for one, symptom in trace.symptoms.items() if symptom.harm), *_dragged_down(trace, tail)}
    )
    cascades: list[tuple[Burst, list[int]]] = []
    loose: Sequence[int] = ()  # the burst before, if it is no cascade's
    for members in _bursts(trace, harmed):
        whole = _with_its_start(trace, loose, members)
        may_begin, loose = not _lacked_memory_before(trace, loose, whole), ()
        if cascades and _continues(cascades[-1][0], Burst(trace, whole)):
            cascades[-1][1].extend(whole)
        elif may_begin and _is_cascade(burst := _without_strays(trace, whole), len(harmed)):
            cascades.append((burst, list(burst.members)))
        else:
            loose = whole
    found = [one for burst, members in cascades for one in by_process(burst, members)]
    is_told = tail and any(one.victims[-1] >= tail[0] for one in found)
    if not is_told and (poisoned := _poisoned_tail(trace, tail)):
        found.append(blame(poisoned, list(poisoned.members)))
    return found


def _dragged_down(trace: Trace, tail: Sequence[int]) -> Iterator[int]:
    """Tests that check no error code go on after a fault, and fail with wrong values or whatever else."""
    causes = (Harm.FAULT, Harm.HANG)
    start = next((place for place, one in enumerate(tail) if trace.symptoms[one].harm in causes), len(tail))
    unharmed = [
        one for one in tail[start:] if not (trace.symptoms[one].harm or trace.symptoms[one].is_its_own)
    ]
    if len(unharmed) >= FEWEST_DOUBTFUL and 2 * len(unharmed) > len(tail) - start:
        yield from unharmed


def _bursts(trace: Trace, harmed: Sequence[int]) -> Iterator[Sequence[int]]:
    if len(harmed) < FEWEST_FAILURES:
        return
    gaps = [trace.passes_between(*pair) for pair in pairwise(harmed)]
    longest = max(LONGEST_GAP, GAP_FACTOR * sorted(gaps)[(len(gaps) - 1) * 3 // 4])
    ends = [place for place, gap in enumerate(gaps, 1) if gap > longest]
    yield from (harmed[start:stop] for start, stop in pairwise([0, *ends, len(harmed)]))


def _with_its_start(trace: Trace, loose: Sequence[int], members: Sequence[int]) -> Sequence[int]:
    """A fault takes up to seconds to be reported, and other processes go on passing meanwhile."""
    if not 0 < len(loose) < FEWEST_FAILURES or trace.has_own_processes:
        return members
    start = trace.symptoms[loose[0]]
    alike = [one for one in members if trace.symptoms[one].is_like(start)]
    joined = Burst(trace, [*loose, *alike])
    if start.harm is not Harm.FAULT or len(joined.members) < FEWEST_FAILURES or not joined.first_stands_out:
        return members
    has_own_start = len(alike) >= FEWEST_FAILURES and _begins_anew(Burst(trace, alike), joined)
    return members if has_own_start and alike[0] not in further_suspects(joined) else [*loose, *members]


def _lacked_memory_before(trace: Trace, loose: Sequence[int], members: Sequence[int]) -> bool:
    """Then no test here took it, whichever did."""
    harms = {trace.symptoms[one].harm for one in (*loose, members[0])}
    return len(loose) >= FEWEST_FAILURES and harms == {Harm.NO_MEMORY}


def _begins_anew(burst: Burst, earlier: Burst) -> bool:
    """Not if its first is another case of the earlier one's test, which did not get as far."""
    is_akin = len({function_of(burst.trace.name(one.first)) for one in (burst, earlier)}) == 1
    return burst.first_differs and not (is_akin and burst.first_place != earlier.first_place)


def _without_strays(trace: Trace, members: Sequence[int]) -> Burst:
    """A failure that passes follow, and then an unbroken row of others, is no part of that row."""
    for _ in range(min(MOST_STRAYS, len(members) - 1)):
        if not (trace.passes_between(members[0], members[1]) and Burst(trace, members[1:]).is_dense):
            break
        own, following = (trace.symptoms[one].harm for one in members[:2])
        if own in (Harm.FAULT, following) and not trace.has_own_processes:
            break  # the tests between may need no GPU, or little memory
        members = members[1:]
    return Burst(trace, members)


def _continues(cascade: Burst, burst: Burst) -> bool:
    """After tests that need no GPU, or that other processes ran, more victims come with no new suspect."""
    if cascade.trace.has_own_processes or burst.symptom.harm not in {one.harm for one in cascade.symptoms}:
        return False
    if burst.symptom.kernel_fault not in {None, *(one.kernel_fault for one in cascade.symptoms)}:
        return False
    # A victim may work for long before its first call, but others do so too, or failed at its line.
    is_new = burst.first_place not in cascade.later_places and not burst.first_is_outlasted
    if len(burst.members) >= FEWEST_FAILURES and burst.first_stands_out and is_new:
        return False
    return not cascade.is_dense or cascade.first_differs


def _is_cascade(burst: Burst, alike: int) -> bool:
    """The less the cause says, the more the pattern must. `alike` counts such failures in the trace."""
    harm, count, is_isolated = burst.symptom.harm, len(burst.members), burst.trace.has_own_processes
    if count < _fewest_failures(burst) or (is_isolated and not burst.lasts):
        return False
    if harm is Harm.NO_DEVICE and failed_before(burst) is None:
        return False
    if not burst.passes_before:  # an outage, unless the very first test can be seen to have done it
        return bool(burst.symptom.kernel_fault) and not is_isolated and burst.first_got_further
    if harm is Harm.FAULT and burst.lasts and not is_isolated:
        return (
            burst.spreads
            or burst.first_differs
            or not (burst.is_explained_by_names or burst.later_do_their_work)
        )
    if not (_has_fault(burst) or harm is Harm.NO_MEMORY or burst.is_dense):
        return burst.spreads and burst.later_fail_at_once and burst.first_stands_out
    if (burst.is_dense or count >= FEWEST_DOUBTFUL or _has_fault(burst)) and burst.first_stands_out:
        return _has_fault(burst) or burst.spreads
    if not burst.lasts and (count < FEWEST_DOUBTFUL or burst.later_take_long):
        return False
    if not (burst.lasts or _has_fault(burst)) and burst.later_do_their_work and burst.is_whole_tests:
        return False  # neighbours that are broken alike
    are_faults = usual(burst.trace.symptoms[one].harm for one in burst.members) is Harm.FAULT
    is_striking = burst.is_gathered(alike) or (are_faults and burst.later_fail_at_once)
    return is_striking and burst.spreads and not burst.is_explained_by_names


def _fewest_failures(burst: Burst) -> int:
    if _has_fault(burst) or burst.symptom.harm is Harm.NO_MEMORY:
        return FEWEST_FAILURES
    # Of tests that run side by side, those that hang are the last to end.
    only_hangs = all(symptom.harm is Harm.HANG for symptom in burst.symptoms)
    return FEWEST_UNEXPLAINED if only_hangs else FEWEST_DOUBTFUL


def _has_fault(burst: Burst) -> bool:
    return any(burst.trace.symptoms[one].harm is Harm.FAULT for one in burst.members[:FEWEST_FAILURES])


def _poisoned_tail(trace: Trace, tail: Sequence[int]) -> Burst | None:
    """Any error at all, if from some test on every test fails with it, whatever module it is in."""
    symptom = usual(trace.symptoms[one] for one in tail)
    if symptom is None or not symptom.may_be_poison:
        return None
    burst = Burst(trace, [one for one in tail if trace.symptoms[one] == symptom])
    if len(burst.members) < FEWEST_UNEXPLAINED or trace.has_own_processes or not burst.spreads:
        return None
    if sum(one == symptom for one in trace.symptoms.values()) > len(burst.members):
        return None  # it has come up before, and tests passed after that
    # Tests that are broken themselves begin with their module. These begin inside one, and go on past it.
    begins_inside = shared_words(trace.names([trace.passes.max(), burst.first])) > shared_words(burst.names)
    return burst if begins_inside else None
