"""What each of a target's runs shows of chance: which failures began there, and whether in a mass."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from statistics import median_low

from pyroaring import BitMap

from app.analysis.flakiness.chance import chance_of_a_crowd
from app.domain.status import Status
from app.selection.runs import RunRef
from app.store.result_set import ResultSet

TRACK_REVISIONS = 3
# New failures are a mass if there are so many, and a usual run would have as many this rarely;
SMALLEST_MASS = 6
RARELY = 0.001
# or if there are so many, and they are most of a full run.
SMALLEST_OUTAGE = 3
FEWEST_USUAL = 0.5


@dataclass(slots=True)
class Observation:
    run: RunRef
    time: datetime  # its revision's
    track: Hashable  # what it shares with the runs that it follows on from
    failing: BitMap
    flaky: BitMap
    works: BitMap
    began: BitMap  # failing, and not in the track's last run that executed them
    is_first: bool  # of its track, so that its failures may be old
    in_mass: BitMap


def observe(runs: Sequence[RunRef], results: Mapping[int, ResultSet]) -> list[Observation]:
    """From one target's complete runs, oldest first."""
    track_of, failing_in, seen = _tracks(runs), dict[Hashable, BitMap](), []
    for run in runs:
        own, track = results[run.id], track_of.get(run.id)
        before = failing_in.get(track)
        began = own.failing if before is None else own.failing - before
        failing_in[track] = own.failing if before is None else (before - own.works) | own.failing
        seen.append(
            Observation(
                run,
                run.revision_time,
                track,
                own.failing,
                own[Status.FLAKY],
                own.works,
                began,
                before is None,
                BitMap(),
            )
        )
    _mark_masses(seen)
    return seen


def _tracks(runs: Sequence[RunRef]) -> dict[int, Hashable]:
    """Puts each run with the ones most like it, so that one bad card or driver does not look like flips.

    Runners that never come back, and toolchains that are new at each revision, share a wider track.
    """
    narrowest_first: list[Callable[[RunRef], Hashable]] = [
        lambda run: (run.device, run.driver, run.toolchain),
        lambda run: (run.device, run.driver),
        lambda run: (run.driver, run.toolchain),
        lambda run: run.driver,
    ]
    tracks: dict[int, Hashable] = {}
    for level, key in enumerate(narrowest_first):
        left = [run for run in runs if run.id not in tracks]
        revisions = Counter(track for track, _ in {(key(run), run.point) for run in left})
        tracks |= {run.id: (level, key(run)) for run in left if revisions[key(run)] >= TRACK_REVISIONS}
    return tracks


def _mark_masses(seen: Sequence[Observation]) -> None:
    """An outage, a cascade or a bad change makes many tests fail at once, and says nothing of any of them."""
    new = [one.flaky if one.is_first else one.began | one.flaky for one in seen]
    # Two quiet runs are assumed, or a history of one outage would make outages usual.
    usual = max(
        median_low(
            [0, 0, *(len(tests) for tests, one in zip(new, seen, strict=True) if not one.run.partial)]
        ),
        FEWEST_USUAL,
    )

    @cache
    def is_crowd(count: int) -> bool:
        return count >= SMALLEST_MASS and chance_of_a_crowd(min(count, int(usual) * 3 + 20), usual) < RARELY

    last_large: tuple[Observation, BitMap] | None = None
    for one, tests in zip(seen, new, strict=True):
        troubled, executed = len(one.began) + len(one.flaky), len(one.failing) + len(one.works)
        if not one.run.partial and troubled >= SMALLEST_OUTAGE and 2 * troubled > executed:
            one.in_mass = one.began | one.flaky
            continue
        if is_crowd(len(tests)):
            one.in_mass |= tests
        if one.is_first and is_crowd(len(one.began)):
            one.in_mass |= one.began
        if len(tests) >= SMALLEST_MASS:
            # The same cascade in every run is usual, and still no chance.
            if last_large and _mostly_the_same(last_large[1], tests):
                last_large[0].in_mass |= last_large[1] & tests
                one.in_mass |= last_large[1] & tests
            last_large = one, tests


def _mostly_the_same(one: BitMap, other: BitMap) -> bool:
    shared = one.intersection_cardinality(other)
    return shared >= SMALLEST_MASS and 3 * shared > 2 * min(len(one), len(other))
