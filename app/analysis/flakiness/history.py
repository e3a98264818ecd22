"""A target's history on main, and what it shows of each test. The one rule for what is flaky."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property, reduce
from itertools import chain, groupby

from pyroaring import BitMap

from app.analysis.flakiness.chance import UNLIKELY, chance_of_failing
from app.analysis.flakiness.observations import Observation, observe
from app.analysis.flakiness.victims import mark_victims
from app.analysis.suite_tests import SuiteTests
from app.db.database import Transaction
from app.domain.status import Status
from app.domain.tries import LISTED_AS_FLAKY, Tries
from app.models import Run
from app.selection.runs import (
    COMPLETE,
    Condition,
    RunRef,
    by_point,
    in_time,
    sampled_ids,
    stretches_of_full_runs,
)
from app.selection.standing import whole_results
from app.store.packing import union
from app.store.reading import load_results
from app.store.result_set import ResultSet
from app.store.tries import causes_of_any_try, count_tries

# A test's record is of the last so many revisions that executed it, or of half if those have enough runs.
REVISIONS = 50
ENOUGH_RUNS = 100
RECOVERIES = 3
# Past the runs read, only some are asked whether a test worked then. A prime falls on every job in turn.
SAMPLED_EVERY, SAMPLED_REACH = 29, 300
# Failing at so many revisions running is being broken, whatever came before or after.
BROKEN_AFTER = 4


class Evidence(StrEnum):
    RETRY = "passed on a retry"
    DISAGREEMENT = "runs under the same conditions disagree"
    FLIPS = "keeps failing and recovering"


@dataclass
class Flake:
    """The record of a test that has shown chance."""

    evidence: dict[Evidence, list[int]]  # the runs in which it failed so
    run_ids: list[int]  # all of those, oldest first
    by_device: dict[str | None, Tries]  # outside masses and spells of being broken
    streak: int  # the latest revisions at which every run failed it
    broken: bool

    @property
    def tries(self) -> Tries:
        return reduce(Tries.plus, self.by_device.values(), Tries())


@dataclass
class _Episode:
    """From a test's first failure in a track until it works there again."""

    failures: list[Observation] = field(default_factory=list)
    recovery: Observation | None = None


class TargetHistory:
    def __init__(
        self,
        db: Transaction,
        tests: SuiteTests,
        conditions: Sequence[Condition],
        reach: int,
        wanted: BitMap | None = None,
    ) -> None:
        """Reads up to `reach` revisions, until the wanted tests, or all that ran lately, have a record."""
        self._db, self._tests = db, tests
        self._flakes: dict[int, Flake | None] = {}
        conditions = [*conditions, COMPLETE]
        stretches = stretches_of_full_runs(db, REVISIONS // 2, reach, *conditions)
        recent, self._revisions = next(stretches), REVISIONS // 2
        if sum(run.full for run in recent) < ENOUGH_RUNS:
            recent, self._revisions = next(stretches, []) + recent, REVISIONS
        runs = recent
        results = self._load(runs)
        if wanted is None:
            wanted = union(one.works for one in results.values())
        short = self._short = _short_of_a_record(wanted, runs, results, self._revisions)
        last_read = runs
        # A test that is new, or never works here, must not make every verdict read a year of runs.
        while (
            short
            and last_read
            and (_works(short, last_read, results) or self._worked_before(short, conditions, runs[0]))
        ):
            last_read = next(stretches, [])
            runs, results = last_read + runs, results | self._load(last_read)
            short = _short_of_a_record(short, runs, results, self._revisions)
        self._seen = observe(in_time(runs), results)
        mark_victims(db, tests, self._seen)
        self._recent = self._seen[len(runs) - len(recent) :]

    def _worked_before(self, tests: BitMap, conditions: Sequence[Condition], oldest: RunRef) -> bool:
        before = Run.revision_time < oldest.revision_time
        samples = load_results(
            self._db, sampled_ids(self._db, SAMPLED_EVERY, SAMPLED_REACH, *conditions, before)
        )
        return any(tests.intersect(results.works) for results in samples.values())

    def _load(self, runs: Sequence[RunRef]) -> dict[int, ResultSet]:
        """A test that its runner only lists as flaky has shown nothing."""
        results = whole_results(self._db, runs)
        with_flaky = [run.id for run in runs if run.counts[Status.FLAKY]]
        for run_id, causes in causes_of_any_try(self._db, with_flaky, LISTED_AS_FLAKY).items():
            if causes:
                results[run_id] = results[run_id].only(results[run_id].tests - union(causes.values()))
        return results

    @cached_property
    def suspects(self) -> BitMap:
        """The few tests that are worth going through one by one."""
        found, began = BitMap(), [BitMap() for _ in range(RECOVERIES)]
        under: dict[Hashable, list[Observation]] = defaultdict(list)
        for place, one in enumerate(self._seen):
            under[one.run.conditions].append(one)
            alone = one.began - one.in_mass if one.in_mass else one.began
            if place < len(self._seen) - len(self._recent):
                alone = alone & self._short
            for times in reversed(range(RECOVERIES)):
                began[times] |= alone & began[times - 1] if times else alone
            if one.flaky:
                found |= one.flaky - one.in_mass
        for group in (group for group in under.values() if len(group) > 1):
            found |= union(one.failing - one.in_mass for one in group) & union(one.works for one in group)
        return found | began[-1]

    def flakes(self, tests: BitMap) -> dict[int, Flake]:
        for number in tests & self.suspects:
            if number not in self._flakes:
                self._flakes[number] = self._flake(number)
        return {number: flake for number in tests & self.suspects if (flake := self._flakes[number])}

    @cached_property
    def _repeats(self) -> dict[int, dict[int, Tries]]:
        repeated = [one.run.id for one in self._seen if one.run.repeated]
        return count_tries(self._db, self._tests.suite.id, repeated, self.suspects) if repeated else {}

    def _flake(self, number: int) -> Flake | None:
        read = self._seen if number in self._short else self._recent
        if not (seen := [one for one in read if number in one.works or number in one.failing]):
            return None
        start = list(dict.fromkeys([one.time for one in seen]))[-self._revisions :][0]
        by_chance = [
            one
            for one in _episodes(number, seen)
            if one.failures[0].time >= start and _may_be_chance(number, one)
        ]
        failed = [failure for one in by_chance for failure in one.failures]
        worked = [
            one for one in seen if one.time >= start and number in one.works and number not in one.in_mass
        ]
        retried, times = [one for one in worked if number in one.flaky], {one.time for one in failed}
        agreed = {one.run.conditions for one in worked if one.time in times}
        shown = {
            Evidence.RETRY: retried,
            Evidence.DISAGREEMENT: [one for one in failed if one.run.conditions in agreed],
            Evidence.FLIPS: self._flips(number, by_chance),
        }
        if not (evidence := {kind: [one.run.id for one in runs] for kind, runs in shown.items() if runs}):
            return None

        showing = {one.run.id: one.run for runs in shown.values() for one in runs}
        run_ids, streak = [run.id for run in in_time(showing.values())], _streak(number, seen)
        if len(streak) > 1:
            earlier = [one for one in failed if one.time not in streak]
            before = Flake(
                evidence, run_ids, self._by_device(number, worked, retried, earlier), len(streak), broken=True
            )
            chance = chance_of_failing(Tries(len(streak), len(streak)), before.tries)
            if len(streak) >= BROKEN_AFTER or chance < UNLIKELY:
                return before
        return Flake(
            evidence, run_ids, self._by_device(number, worked, retried, failed), len(streak), broken=False
        )

    def _by_device(
        self, number: int, worked: list[Observation], retried: list[Observation], failed: list[Observation]
    ) -> dict[str | None, Tries]:
        """A retry follows only a failure, so it would skew the rate. Repeats all count."""
        failures, total = (
            Counter([one.run.device for one in seen if not one.run.repeated])
            for seen in (retried + failed, worked + failed)
        )
        for one in (one for one in worked + failed if one.run.repeated) if self._repeats else ():
            tries = self._repeats[one.run.id][number]
            failures[one.run.device] += tries.failed
            total[one.run.device] += tries.total
        return {device: Tries(failures[device], count) for device, count in total.items()}

    def _flips(self, number: int, episodes: Sequence[_Episode]) -> list[Observation]:
        """The first failures of episodes that follow one another. One break that three cards saw is one."""
        firsts, free_from = [], None
        ended = [(one.recovery.time, one.failures[0]) for one in episodes if one.recovery]
        for end, first in sorted(ended, key=lambda episode: episode[0]):
            if free_from is None or first.time >= free_from:
                firsts.append(first)
                free_from = end
        return firsts if len(firsts) >= RECOVERIES and not self._has_company(number, firsts) else []

    def _has_company(self, number: int, firsts: Sequence[Observation]) -> bool:
        """Another test failed just when this one did, as when a change is landed and reverted again."""
        if len(together := BitMap.intersection(*(one.began for one in firsts))) < 2:
            return False
        names = self._tests.catalog.names
        apart = union(
            one.began & together for one in self._seen if number not in one.began and number in one.works
        )
        # A test fails whenever one of its cases does.
        return any(
            not (names[other].startswith(f"{names[number]}:") or names[number].startswith(f"{names[other]}:"))
            for other in together - apart
            if other != number
        )


def _short_of_a_record(
    wanted: BitMap, runs: Sequence[RunRef], results: Mapping[int, ResultSet], revisions: int
) -> BitMap:
    points = by_point(runs)
    if len(points) < revisions:
        return wanted
    lacking = []
    for point in points:
        left = wanted
        for run in point:
            if not (left := left - results[run.id].works - results[run.id].failing):
                break
        lacking.append(left)
    times = Counter(chain.from_iterable(lacking))
    return BitMap(number for number, lacked in times.items() if len(points) - lacked < revisions)


def _works(tests: BitMap, runs: Sequence[RunRef], results: Mapping[int, ResultSet]) -> bool:
    return any(tests.intersect(results[run.id].works) for run in runs)


def _episodes(number: int, seen: Sequence[Observation]) -> list[_Episode]:
    episodes, going_on = [], dict[Hashable, _Episode]()
    for one in seen:
        if number in one.failing:
            if one.track not in going_on:
                going_on[one.track] = _Episode()
                episodes.append(going_on[one.track])
            going_on[one.track].failures.append(one)
        elif going_on and (ended := going_on.pop(one.track, None)):
            ended.recovery = one
    return episodes


def _may_be_chance(number: int, episode: _Episode) -> bool:
    revisions = {one.run.point for one in episode.failures}
    return number not in episode.failures[0].in_mass and len(revisions) < BROKEN_AFTER


def _streak(number: int, seen: Sequence[Observation]) -> list[datetime]:
    """The latest revisions at which every run failed the test."""
    streak = []
    for time, runs in groupby(reversed(seen), lambda one: one.time):
        if not all(number in one.failing for one in runs):
            break
        streak.append(time)
    return streak
