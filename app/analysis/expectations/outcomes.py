"""What some runs say of each test that a list of expectations has, or may need."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from pyroaring import BitMap

from app.analysis.runs.view import RunView
from app.analysis.wording import plural
from app.domain.status import Status
from app.domain.tries import LISTED_AS_FLAKY
from app.selection.filters import ENVIRONMENT
from app.selection.runs import RunRef


class Seen(StrEnum):
    """In deqp-runner's words."""

    PASS = "Pass"
    IMPROVEMENT = "UnexpectedImprovement"
    FAIL = "Fail"
    CRASH = "Crash"
    TIMEOUT = "Timeout"
    EXPECTED = "ExpectedFail"
    FLAKE = "Flake"
    KNOWN_FLAKE = "KnownFlake"


WORKING = frozenset({Seen.PASS, Seen.IMPROVEMENT})
FAILURES = frozenset({Seen.FAIL, Seen.CRASH, Seen.TIMEOUT})
FLAKES = frozenset({Seen.FLAKE, Seen.KNOWN_FLAKE})

# A skip or an error, such as deqp-runner's Missing, is no result that a list could expect.
_BY_STATUS = {
    Status.PASS: Seen.PASS,
    Status.XPASS: Seen.IMPROVEMENT,
    Status.FAIL: Seen.FAIL,
    Status.CRASH: Seen.CRASH,
    Status.TIMEOUT: Seen.TIMEOUT,
    Status.XFAIL: Seen.EXPECTED,
    Status.FLAKY: Seen.FLAKE,
}
# deqp-runner fails a job for a listed test that has become unsupported, as for one that passes.
_BY_MESSAGE = {"UnexpectedImprovement(Skip)": Seen.IMPROVEMENT, LISTED_AS_FLAKY: Seen.KNOWN_FLAKE}
_NOTABLE = [status for status in _BY_STATUS if status is not Status.PASS]


@dataclass
class Flake:
    name: str
    results: dict[int, Seen]  # by run


class Outcome(dict[int, Seen]):
    """One test's, by run, oldest first. Runs that did not execute it are left out."""

    def among(self, run_ids: Collection[int]) -> "Outcome":
        return Outcome({run_id: seen for run_id, seen in self.items() if run_id in run_ids})

    def when_listed_as(self, word: str) -> "Outcome":
        """A run says only that a failure was expected. The list says which."""
        if word not in FAILURES:
            return self
        return Outcome({key: Seen(word) if seen is Seen.EXPECTED else seen for key, seen in self.items()})

    @property
    def works(self) -> bool:
        return bool(self) and WORKING.issuperset(self.values())

    @property
    def fails(self) -> bool:
        return bool(self) and (WORKING | FLAKES).isdisjoint(self.values())

    @property
    def failure(self) -> Seen | None:
        """The latest that was not expected."""
        return next((seen for seen in reversed(self.values()) if seen in FAILURES), None)

    @property
    def is_new_flake(self) -> bool:
        """It disagrees with itself, and no run had it on a list of flakes."""
        if not self or self.works or Seen.KNOWN_FLAKE in self.values():
            return False
        return not self.fails or len(FAILURES.intersection(self.values())) > 1


def outcomes_of(views: Sequence[RunView], listed: Iterable[str] | None = None) -> dict[str, Outcome]:
    """By name, in order: the listed tests, and any that did not simply pass, in any of the runs' suites."""
    wanted = set(listed or ())
    by_message = {}
    for view in views:
        results, catalog = view.results, view.tests.catalog
        skipped = results[Status.SKIP]
        if listed is not None:
            skipped = skipped & BitMap(_numbers_of(view, sorted(wanted)))
        messages = view.messages(skipped | results[Status.FLAKY]).items()
        told = {number: _BY_MESSAGE[text] for number, text in messages if text in _BY_MESSAGE}
        by_message[view.run.id] = told
        wanted.update(catalog.names[number] for number in results.having(_NOTABLE) | BitMap(told))

    outcomes = {name: Outcome() for name in sorted(wanted)}
    by_suite: dict[int, dict[int, str]] = defaultdict(dict)
    for view in sorted(views, key=lambda view: (view.run.revision_time, RunRef.of(view.run).order)):
        if not (names := by_suite[view.run.suite_id]):
            names |= _numbers_of(view, list(outcomes))
        for number, status in view.results.statuses_of(BitMap(names)).items():
            if seen := by_message[view.run.id].get(number) or _BY_STATUS.get(status):
                outcomes[names[number]][view.run.id] = seen
    return outcomes


def _numbers_of(view: RunView, names: list[str]) -> Mapping[int, str]:
    numbers = view.tests.catalog.look_up(names).tolist()
    return {number: name for number, name in zip(numbers, names, strict=True) if number >= 0}


def warnings_about(views: Sequence[RunView], has_flakes: bool) -> list[str]:
    """What to know before trusting a list that is made from these runs."""
    runs = [view.run for view in views]
    found = [f"Run {run.id} is incomplete, so it may lack some failures." for run in runs if not run.complete]
    found += [f"Run {view.run.id} executed no test." for view in views if not view.results.executed]
    found += [
        f"Run {run.id} has {plural(errors, 'test')} missing or in error, which no list can expect."
        for run in runs
        if (errors := run.counts[Status.ERROR])
    ]
    conditions: dict[str, set[str | None]] = {
        "revision": {run.revision for run in runs},
        "variant": {run.target.variant for run in runs},
        **{name: {getattr(run, name) for run in runs} for name in ENVIRONMENT},
    }
    if has_flakes and (differing := [name for name, values in conditions.items() if len(values) > 1]):
        found.append(
            f"The runs differ in {' and '.join(differing)}, so a test that disagrees may be no flake."
        )
    return found
