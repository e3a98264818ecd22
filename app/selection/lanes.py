"""Which of a target's runs are timed against each other.

A lane is one model of device over the revisions. It goes on through an update of the driver or
toolchain, while two that run side by side are two lanes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import select

from app.db.database import Transaction
from app.db.id_lists import among, listed
from app.models import Part, Run, Suite
from app.selection.branches import on_branch
from app.selection.runs import FULL, Condition, RunRef, in_time

# An update may take so many revisions to reach every card.
LONGEST_HANDOVER = 8
# A driver that comes back more often than this is taking turns with another, and was not rolled back to.
MOST_RETURNS = 2
_PLACE_OF_CARD = re.compile(r" \(\S+ (?:#\d+|CPU)\)$| #\d+$")
_PARTS = (
    select(Part.run_id, Part.id, Part.device, Part.driver, Part.toolchain)
    .where(among(Part.run_id, "ids"))
    .order_by(Part.id)
)

Software = tuple[str, str]  # a driver and a toolchain


class Timed(NamedTuple):
    """The parts of a run that share a model of device, a driver and a toolchain."""

    run: RunRef  # with that driver and toolchain
    model: str | None
    part_ids: tuple[int, ...]

    @property
    def software(self) -> Software:
        return self.run.driver or "", self.run.toolchain or ""


Lane = list[list[Timed]]  # by revision, oldest first


class _Stint(NamedTuple):
    """A time for which some software was in use, as places among the model's revisions."""

    places: list[int]
    software: Software


@lru_cache(1024)
def model_of(device: str | None) -> str | None:
    """A name that does not end as the workers' do says nothing of its model, and is taken for one."""
    return device and _PLACE_OF_CARD.sub("", device)


def in_series(suite: Suite) -> list[Condition]:
    """A filtered run has the machine to itself, so its times are not a full run's."""
    return [Run.suite_id == suite.id, on_branch([suite]), ~Run.barred, *FULL]


def timed_of(db: Transaction, runs: Sequence[RunRef]) -> list[Timed]:
    by_id, found = (
        {run.id: run for run in runs},
        defaultdict[int, dict[tuple[str | None, ...], list[int]]](dict),
    )
    rows = db.connection().execute(_PARTS, {"ids": listed(by_id)}).all()
    for run_id, part_id, device, driver, toolchain in rows:
        run = by_id[run_id]
        under = (model_of(device or run.device), run.driver or driver, run.toolchain or toolchain)
        found[run_id].setdefault(under, []).append(part_id)
    return [
        Timed(_under(run, driver, toolchain), model, tuple(part_ids))
        for run in in_time(runs)
        for (model, driver, toolchain), part_ids in found[run.id].items()
    ]


def _under(run: RunRef, driver: str | None, toolchain: str | None) -> RunRef:
    is_same = (driver, toolchain) == (run.driver, run.toolchain)  # as nearly always, and a copy is slow
    return run if is_same else run._replace(driver=driver, toolchain=toolchain)


def lanes_of(db: Transaction, runs: Sequence[RunRef]) -> list[Lane]:
    """For runs of one target."""
    return lanes_among(timed_of(db, runs))


def lanes_among(timed: Iterable[Timed]) -> list[Lane]:
    by_model = defaultdict(list)
    for one in sorted(timed, key=lambda one: (one.run.revision_time, one.run.order)):
        by_model[one.model or ""].append(one)
    return [lane for _, own in sorted(by_model.items()) for lane in _by_software(own)]


def _by_software(timed: Sequence[Timed]) -> list[Lane]:
    points: dict[Software, dict[int, list[Timed]]] = defaultdict(dict)
    for place, (_, point) in enumerate(groupby(timed, lambda one: one.run.point)):
        for one in point:
            points[one.software].setdefault(place, []).append(one)
    stints = sorted(stint for software, own in points.items() for stint in _stints(software, list(own)))
    chains: list[list[_Stint]] = []
    for _, starting in groupby(stints, lambda stint: stint.places[0]):
        _carry_on(chains, list(starting))
    return [
        [
            points[stint.software][place]
            for stint, end in zip(chain, [*(one.places[0] for one in chain[1:]), len(timed)], strict=True)
            for place in stint.places
            if place < end
        ]
        for chain in chains
    ]


def _stints(software: Software, places: list[int]) -> list[_Stint]:
    unbroken = [
        [place for _, place in own] for _, own in groupby(enumerate(places), lambda at: at[1] - at[0])
    ]
    return [_Stint(own, software) for own in (unbroken if len(unbroken) <= MOST_RETURNS + 1 else [places])]


def _carry_on(chains: list[list[_Stint]], starting: list[_Stint]) -> None:
    """Each stint follows the ended one that is most like it, or starts a chain."""
    pairs = [(chain, chain[-1], new) for chain in chains for new in starting if _follows(chain[-1], new)]
    if len(pairs) > 1:
        pairs.sort(key=lambda pair: _likeness(*pair[1:]), reverse=True)
    for chain, old, new in pairs:
        if chain[-1] is old and new in starting:
            chain.append(new)
            starting.remove(new)
    chains += [[new] for new in starting]


def _follows(old: _Stint, new: _Stint) -> bool:
    """After a time side by side, the new one must have gone on alone for as long."""
    overlap = old.places[-1] - new.places[0] + 1
    return overlap <= min(LONGEST_HANDOVER, new.places[-1] - old.places[-1])


def _likeness(old: _Stint, new: _Stint) -> tuple[float, ...]:
    pairs = list(zip(old.software, new.software, strict=True))
    alike = sum(SequenceMatcher(None, a, b).ratio() for a, b in pairs)
    return sum(a == b for a, b in pairs), alike, old.places[-1]
