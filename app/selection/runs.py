"""Reads runs in the order of their revisions, with no more of each than it takes to place it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from pyroaring import BitMap
from sqlalchemy import ColumnElement, func, select

from app.db.database import Transaction
from app.domain.status import Counts
from app.models import Run

Condition = ColumnElement[bool]

COMPLETE = Run.complete.is_(True)
UNFILTERED = Run.partial.is_(False)
FULL = (COMPLETE, UNFILTERED)
# Of one target, in a search that has no natural end.
MOST_RUNS = 5000


class RunRef(NamedTuple):
    """Thousands are read at a time."""

    id: int
    target_id: int
    revision: str | None
    revision_time: datetime
    device: str | None
    driver: str | None
    toolchain: str | None
    branch: str | None
    partial: bool
    complete: bool
    repeated: bool
    counts: Counts
    # The tests that it counts for, where other runs stand for the rest.
    only: BitMap | None = None

    @classmethod
    def of(cls, run: Run) -> "RunRef":
        return cls._make((*(getattr(run, name) for name in _STORED), None))

    @property
    def full(self) -> bool:
        return self.complete and not self.partial

    @property
    def point(self) -> str | int:
        """A run with no revision is a point of its own."""
        return self.revision or self.id

    @property
    def conditions(self) -> tuple[object, ...]:
        return self.target_id, self.point, self.device, self.driver, self.toolchain

    @property
    def order(self) -> tuple[object, ...]:
        """For a list that is the same whichever conditions reported first."""
        return self.device or "", self.driver or "", self.toolchain or "", self.revision_time, self.id


_STORED = RunRef._fields[:-1]
_NEWEST_FIRST = select(*(getattr(Run, name) for name in _STORED)).order_by(
    Run.revision_time.desc(), Run.id.desc()
)


def find_refs(db: Transaction, *conditions: Condition, newest: int | None = None) -> list[RunRef]:
    """Oldest first."""
    rows = db.connection().execute(_NEWEST_FIRST.where(*conditions).limit(newest)).all()
    return [RunRef(*row) for row in reversed(rows)]


def among_last(revisions: int, *conditions: Condition) -> Condition:
    """Holds from the earliest of the last so many revisions at which some run fits."""
    times = select(Run.revision_time).where(*conditions).order_by(Run.revision_time.desc())
    if revisions == 1:  # the commonest case, and a subquery in FROM takes long to build
        return Run.revision_time == times.limit(1).scalar_subquery()
    last = times.distinct().limit(revisions).subquery()
    return Run.revision_time >= select(func.min(last.c[0])).scalar_subquery()


def recent_refs(db: Transaction, revisions: int, *conditions: Condition) -> list[RunRef]:
    """The runs at the last so many revisions, oldest first."""
    return find_refs(db, *conditions, among_last(revisions, *conditions))


def may_have_earlier(recent: Iterable[RunRef], revisions: int) -> bool:
    """Fewer revisions than were asked for are all that there are, and that saves a query."""
    return len({run.revision_time for run in recent}) >= revisions


def back_in_time(db: Transaction, *conditions: Condition) -> Iterator[list[RunRef]]:
    """Ever longer stretches of runs, each before the last, for a search that mostly ends at once."""
    revisions, before = 1, list[Condition]()
    while runs := recent_refs(db, revisions, *conditions, *before):
        yield runs
        if not may_have_earlier(runs, revisions):
            return
        revisions, before = min(revisions * 8, 512), [Run.revision_time < runs[0].revision_time]


def stretches_of_full_runs(
    db: Transaction, first: int, reach: int, *conditions: Condition
) -> Iterator[list[RunRef]]:
    """Like `back_in_time`, but measured in revisions with a full run, so that others push none out."""
    revisions, read, before = first, 0, list[Condition]()
    while read < reach:
        times = select(Run.revision_time).where(*conditions, *before, *FULL).distinct()
        start = db.scalar(times.order_by(Run.revision_time.desc()).offset(revisions - 1).limit(1))
        yield find_refs(
            db, *conditions, *before, *([Run.revision_time >= start] if start else []), newest=MOST_RUNS
        )
        if start is None:
            return
        read += revisions
        revisions, before = min(read, reach - read), [Run.revision_time < start]


def sampled_ids(db: Transaction, every: int, reach: int, *conditions: Condition) -> list[int]:
    """Of every so many of the last `reach` runs, from the earliest of those on."""
    query = select(Run.id).where(*conditions).order_by(Run.revision_time.desc()).limit(reach)
    return list(db.connection().scalars(query).all()[::-every])


def in_time(runs: Iterable[RunRef]) -> list[RunRef]:
    """Oldest first, and within a revision by their conditions rather than their arrival."""
    return sorted(runs, key=lambda run: (run.revision_time, run.order))


def by_point(runs: Iterable[RunRef]) -> list[list[RunRef]]:
    points = defaultdict(list)
    for run in runs:
        points[run.point].append(run)
    return list(points.values())


def by_target(runs: Iterable[RunRef]) -> dict[int, list[RunRef]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.target_id].append(run)
    return dict(grouped)


def by_conditions(runs: Iterable[RunRef]) -> list[list[RunRef]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.conditions].append(run)
    return list(grouped.values())
