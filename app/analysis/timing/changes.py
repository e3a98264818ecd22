"""The lasting changes of a suite: listed, largest first, and grouped."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from pyroaring import BitMap
from sqlalchemy import select

from app.analysis.issues.matching import IssueLink
from app.analysis.issues.slowdowns import KnownSlowdowns
from app.analysis.paging import CountedPage, Paging
from app.analysis.suite_tests import NamedTest, SuiteTests
from app.analysis.timing.found import suite_changes
from app.analysis.timing.keeping import Sought
from app.analysis.timing.noise import worse_by
from app.analysis.timing.rows import Flags, Ints, shown
from app.analysis.timing.steps import LEAST_AFTER, LEAST_BEFORE
from app.domain.dtypes import BIT, DType, TypeTag
from app.models import Revision, Run
from app.selection.filters import RunFilter, Selection
from app.store.packing import bitmap_of, numbers_of

Grouping = Literal["revision", "dtype"]


@dataclass(frozen=True)
class ChangeFilter:
    q: Annotated[str | None, Field(description="Text in a test's name.")] = None
    test: Annotated[int | None, Field(ge=0, lt=2**53, description="A test's id.")] = None
    metric: str | None = None
    dtype: DType | Literal["none"] | None = None
    better: bool | None = None


@dataclass
class PossibleCause:
    name: str  # `driver`, `toolchain` or `device`
    before: str | None
    after: str | None


@dataclass
class TimingChange(NamedTest):
    metric: str  # `duration`, or one that the test reports
    unit: str | None
    chipset: str | None
    variant: str | None
    model: str | None  # of device
    dtypes: list[DType]
    revision: str | None  # the first at the new level
    revision_time: datetime
    run_id: int
    last_revision: str | None  # at the old level
    last_run_id: int
    before: float
    after: float
    ratio: float | None  # new over old; null if the old is 0
    worse_by: float | None  # a share, negative if it is better; null if either level is 0
    better: bool
    noise: float  # a standard deviation, as a share of the level
    possible_causes: list[PossibleCause]  # what else changed between the two runs
    known_issue: IssueLink | None


@dataclass
class ChangeGroup:
    key: str | None  # a revision or a data type
    subject: str | None
    worse: int
    better: int
    largest: TimingChange


@dataclass
class ChangePage(CountedPage[TimingChange]):
    warnings: list[str]


@dataclass
class GroupPage(CountedPage[ChangeGroup]):
    warnings: list[str]


class Changes:
    """The run filters choose among them by their first run at the new level."""

    least_revisions = LEAST_BEFORE + LEAST_AFTER

    def __init__(self, selection: Selection, where: ChangeFilter, seconds: float = math.inf) -> None:
        """`seconds` bounds the search for changes that are not stored yet."""
        self._selection, self._where, self._db = selection, where, selection.db
        self._tests = SuiteTests(self._db, selection.suite)
        self._wanted = None
        if where.test is not None:
            number = self._tests.number_of(self._db, where.test)
            self._wanted = BitMap([] if number is None else [number])
        self._known = KnownSlowdowns(self._db, self._tests.suite)
        # What a known slowdown allows is measured from its own revision.
        since = selection.where.since and min([selection.where.since, *self._known.times])
        sought = Sought(self._wanted, since, selection.where.until, seconds)
        self._all = suite_changes(self._db, self._tests, sought)
        self._fitting = np.flatnonzero(self._fit_runs() & self._fit_tests())
        self.worse_count = int((self._all.worse_by[self._fitting] > 0).sum())
        self.better_count = len(self._fitting) - self.worse_count
        if where.better is not None:
            self._fitting = self._fitting[(self._all.worse_by[self._fitting] < 0) == where.better]

    @property
    def metrics(self) -> list[str]:
        """Those that have changed."""
        return sorted({self._all.metrics[place].name for place in np.unique(self._all.rows["metric"])})

    @property
    def has_history(self) -> bool:
        return self._all.windows > 0

    @property
    def warnings(self) -> list[str]:
        if not self._all.pending:
            return []
        share = math.ceil(100 * self._all.pending / self._all.windows)
        return [f"About {share}% of the history is still being searched, so changes may be missing."]

    def page(self, paging: Paging) -> ChangePage:
        rows, total = self._largest_first[paging.position :][: paging.limit], len(self._fitting)
        return ChangePage([self._change(row) for row in rows], paging.next_of(total), total, self.warnings)

    def groups(self, by: Grouping, paging: Paging) -> GroupPage:
        """Revisions come newest first, and types with the most changes for the worse first."""
        page = paging.cut(self._by_revision() if by == "revision" else self._by_type())
        keys = [key for key, _ in page.items] if by == "revision" else []
        named = (Revision.suite_id == self._tests.suite.id, Revision.name.in_(keys))
        subjects = dict(self._db.execute(select(Revision.name, Revision.subject).where(*named)).all())
        groups = [
            ChangeGroup(key, subjects.get(key or ""), worse, len(rows) - worse, self._change(rows[0]))
            for key, rows in page.items
            for worse in [int((self._all.worse_by[rows] > 0).sum())]
        ]
        return GroupPage(groups, page.next, page.total, self.warnings)

    def _by_revision(self) -> list[tuple[str | None, Ints]]:
        rows = self._largest_first[np.argsort(-self._times[self._largest_first], kind="stable")]
        groups = np.split(rows, np.flatnonzero(np.diff(self._times[rows])) + 1) if len(rows) else []
        return [(self._all.moves[self._all.rows["move"][own[0]]].move.revision, own) for own in groups]

    def _by_type(self) -> list[tuple[str | None, Ints]]:
        rows, masks = self._largest_first, self._all.masks[self._largest_first]
        groups: list[tuple[str | None, Ints]] = [(dtype, rows[masks & bit > 0]) for dtype, bit in BIT.items()]
        groups = [group for group in [*groups, (None, rows[masks == 0])] if len(group[1])]
        return sorted(groups, key=lambda group: -(self._all.worse_by[group[1]] > 0).sum())

    @cached_property
    def _times(self) -> Ints:
        times = [round(one.move.time.timestamp() * 1e6) for one in self._all.moves]
        return np.array(times, np.intp).take(self._all.rows["move"])

    @cached_property
    def _largest_first(self) -> Ints:
        return self._fitting[np.argsort(-np.abs(self._all.worse_by[self._fitting]), kind="stable")]

    def _fit_runs(self) -> Flags:
        selection, moves = self._selection, self._all.moves
        fits = [one.target_id in selection.targets for one in moves]
        if replace(selection.where, project=None, suite=None, chipset=None, variant=None) != RunFilter():
            ids = set(self._db.scalars(select(Run.id).where(*selection.listed)))
            fits = [one.move.run_id in ids for one in moves]
        return np.array(fits, bool).take(self._all.rows["move"])

    def _fit_tests(self) -> Flags:
        where, rows, masks = self._where, self._all.rows, self._all.masks
        fits = np.ones(len(rows), bool)
        if where.q:
            near = self._tests.catalog.index.near(bitmap_of(rows["number"]))
            fits &= np.isin(rows["number"], numbers_of(near.containing(where.q)))
        if self._wanted is not None:
            fits &= np.isin(rows["number"], numbers_of(self._wanted))
        if where.metric:
            fits &= np.array([one.name == where.metric for one in self._all.metrics], bool)[rows["metric"]]
        if where.dtype:
            fits &= masks == 0 if where.dtype == "none" else masks & BIT[where.dtype] > 0
        return fits

    def _change(self, place: int) -> TimingChange:
        row = self._all.rows[place]
        _, target_id, model, move = self._all.moves[row["move"]]
        metric, target = self._all.metrics[row["metric"]], self._selection.targets[target_id]
        before, after, share = float(row["before"]), float(row["after"]), self._all.worse_by[place]
        return TimingChange(
            *self._tests.named(int(row["number"])),
            metric=metric.name,
            unit=metric.unit,
            chipset=target.chipset or None,
            variant=target.variant or None,
            model=model,
            dtypes=TypeTag(int(self._all.masks[place])).dtypes,
            revision=move.revision,
            revision_time=move.time,
            run_id=move.run_id,
            last_revision=move.last_revision,
            last_run_id=move.last_run_id,
            before=shown(before) or 0,
            after=shown(after) or 0,
            ratio=shown(after / before) if before else None,
            worse_by=shown(share),
            better=bool(share < 0),
            noise=shown(row["noise"]) or 0,
            possible_causes=[PossibleCause(one.name, one.before, one.after) for one in move.updates],
            known_issue=self._issue_of(place) if share > 0 and self._known else None,
        )

    def _issue_of(self, place: int) -> IssueLink | None:
        rows, moves, row = self._all.rows, self._all.moves, self._all.rows[place]
        lane, target_id, _, move = moves[row["move"]]
        metric, type_tag = self._all.metrics[row["metric"]], TypeTag(int(self._all.masks[place]))
        name, target = self._tests.catalog.names[int(row["number"])], self._selection.targets[target_id]
        for known in self._known.about(name, metric.name, type_tag, target, move.driver):
            alike = rows[(rows["number"] == row["number"]) & (rows["metric"] == row["metric"])]
            since = [
                one
                for one in alike
                if moves[one["move"]].lane == lane
                and known.since <= moves[one["move"]].move.time <= move.time
            ]
            if since and known.allows(
                float(worse_by(since[0]["before"], row["after"], metric.higher_is_better)),
                float(row["noise"]),
            ):
                return known.link
        return None
