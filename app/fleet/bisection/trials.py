"""What the search goes by, and what it can come to. Commits are positions: 0 is the good end."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import reduce
from typing import NamedTuple

from app.domain.tries import Tries


class Trial(NamedTuple):
    """One test in one probe."""

    position: int
    device: str
    # None if the commit could not be tested. With no tries, the test is absent, skipped or expected to fail.
    tries: Tries | None
    fails_otherwise: bool = False  # than at the bad end

    @property
    def is_mixed(self) -> bool:
        return self.tries is not None and 0 < self.tries.failed < self.tries.total


class Step(NamedTuple):
    """The trial that a test needs next."""

    position: int
    repeat: int


class Span(NamedTuple):
    """A test broke after `good`, and by `bad`."""

    good: int
    bad: int
    # Whether both ends were tried twice. Only a good end that cannot be tested is taken on trust.
    confirmed: bool = True

    @property
    def names_culprit(self) -> bool:
        return self.confirmed and self.bad == self.good + 1


class Reason(StrEnum):
    """Why no commit is blamed."""

    NOT_REPRODUCED = "not_reproduced"
    FAILS_AT_GOOD = "fails_at_good"
    DEVICE = "device"
    FLAKY = "flaky"
    UNTESTABLE = "untestable"
    UNSETTLED = "unsettled"


def tally(trials: Iterable[Trial]) -> Tries:
    return reduce(Tries.plus, (trial.tries for trial in trials if trial.tries), Tries())


def at(position: int, trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.position == position]


def overruled(trials: Sequence[Trial]) -> dict[int, int]:
    """For a test that never fails by chance: each trial that a later one contradicts, and that one.

    Both are given by their places in `trials`. Something other than the commit changed between them.
    """
    if any(trial.is_mixed for trial in trials):
        return {}
    failed = {place: bool(one.tries.failed) for place, one in enumerate(trials) if one.tries}
    return {
        place: later
        for later in reversed(failed)
        for place in failed
        if place < later and trials[place].position == trials[later].position
        if failed[place] != failed[later]
    }
