"""Turns a request's filters into the runs that a view is about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import false, select
from sqlalchemy.orm import contains_eager

from app.access.visibility import visible
from app.db.database import Transaction
from app.domain.chipsets import canonical_chipset
from app.domain.fields import RunKind, Time
from app.errors import BadInput
from app.models import Part, Project, Run, Suite, Target
from app.selection.branches import is_main, on_branch
from app.selection.revisions import full_name
from app.selection.runs import UNFILTERED, Condition, RunRef
from app.store.suites import one_suite

# What a missing value is called in a series' key, and by a filter.
NO_VALUE = "none"
MAX_IDS = 200
# In these, the shards of one run may differ.
ENVIRONMENT = ("device", "driver", "toolchain")
_TARGET_ORDER = (Project.name, Suite.name, Target.kind.desc(), Target.chipset, Target.variant)
_OTHER_RUNS = Run.__table__.alias()


@dataclass(frozen=True)
class RunFilter:
    project: str | None = None
    suite: str | None = None
    chipset: str | None = None
    variant: str | None = None
    device: str | None = None
    revision: Annotated[str | None, Field(description="Its name, or a prefix that fits just one.")] = None
    branch: str | None = None
    kind: RunKind | None = None
    driver: str | None = None
    toolchain: str | None = None
    since: Annotated[Time | None, Field(description="By the revision's time.")] = None
    until: Time | None = None
    ids: Annotated[str | None, Field(description="Only these runs, with commas between.")] = None

    @property
    def given(self) -> dict[str, Any]:
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name)) is not None}


def run_ids_of(text: str) -> list[int]:
    words = text.replace(" ", "").split(",")
    if len(words) > MAX_IDS or not all(
        word.isascii() and word.isdigit() and len(word) < 10 for word in words
    ):
        raise BadInput(f"Give up to {MAX_IDS} run ids with commas between, such as 1,2,3.")
    return [int(word) for word in words]


def find_targets(db: Transaction, where: RunFilter) -> dict[int, Target]:
    query = visible(db, Target).join(Target.suite).join(Suite.project)
    query = query.options(contains_eager(Target.suite).contains_eager(Suite.project))
    for column, value in (
        (Project.name, where.project),
        (Suite.name, where.suite),
        (Target.kind, where.kind),
    ):
        if value is not None:
            query = query.where(column == value)
    for column, value in (
        (Target.chipset, where.chipset and canonical_chipset(where.chipset)),
        (Target.variant, where.variant),
    ):
        if value is not None:
            query = query.where(column.in_([value, ""] if value == NO_VALUE else [value]))
    return {target.id: target for target in db.scalars(query.order_by(*_TARGET_ORDER))}


def at_revision(revision: str) -> Condition:
    """Runs from tokens barred from main count only where there are no others: they may name any revision."""
    other = _OTHER_RUNS.c
    trusted = select(other.id).where(
        other.suite_id == Run.suite_id, other.revision == revision, ~other.barred
    )
    return (Run.revision == revision) & (~Run.barred | ~trusted.exists())


class Selection:
    """The targets and runs that fit a filter, among those that the caller may read."""

    def __init__(
        self,
        db: Transaction,
        where: RunFilter,
        targets: dict[int, Target] | None = None,
        suites: Iterable[Suite] | None = None,
        cut: Sequence[Condition] = (),
    ) -> None:
        self.db, self.where, self._cut = db, where, cut
        self.targets = find_targets(db, where) if targets is None else targets
        self.suites = list(suites or dict.fromkeys(target.suite for target in self.targets.values()))
        self._suite_ids = [suite.id for suite in self.suites]

    @classmethod
    def of_suite(cls, db: Transaction, where: RunFilter, suite: Suite | None = None) -> "Selection":
        """For a view of one suite: by default, the one that the filter names."""
        if suite is None:
            if where.suite is None:
                raise BadInput("Give a `suite`.")
            suite = one_suite(db, where.project, where.suite)
        return cls(db, replace(where, project=suite.project.name, suite=suite.name), suites=[suite])

    @classmethod
    def of_target(cls, db: Transaction, target: Target) -> "Selection":
        return cls(db, RunFilter(), {target.id: target}).cut_off(Run.target_id == target.id)

    def cut_off(self, *conditions: Condition) -> "Selection":
        """As if the runs that do not fit had never been."""
        return Selection(self.db, self.where, self.targets, self.suites, [*self._cut, *conditions])

    @property
    def suite(self) -> Suite:
        [suite] = self.suites
        return suite

    def by_suite(self) -> list["Selection"]:
        targets: dict[Suite, dict[int, Target]] = defaultdict(dict)
        for target in self.targets.values():
            targets[target.suite][target.id] = target
        where = replace(self.where, revision=self.revision)
        return [
            Selection(self.db, replace(where, project=suite.project.name, suite=suite.name), own)
            for suite, own in targets.items()
        ]

    def of_one_kind(self) -> "Selection":
        """For a view by chipset or device. Compile runs say nothing of a chip, and count only if alone."""
        if self.where.kind:
            return self
        on_devices = select(Target.id).where(Target.suite_id.in_(self._suite_ids), Target.kind == "device")
        here = at_revision(self.revision) if self.revision else self.line
        ran = self.db.scalar(select(Run.id).where(Run.target_id.in_(on_devices), UNFILTERED, here).limit(1))
        can_compile = any(target.kind == "compile" for target in self.targets.values())
        kind: RunKind = "compile" if can_compile and not ran else "device"
        targets = {key: target for key, target in self.targets.items() if target.kind == kind}
        return Selection(self.db, replace(self.where, kind=kind), targets, self.suites, self._cut)

    @cached_property
    def revision(self) -> str | None:
        """The full name of the filter's."""
        return self.where.revision and full_name(self.db, self._suite_ids, self.where.revision)

    @cached_property
    def in_suites(self) -> Condition:
        return Run.suite_id.in_(self._suite_ids)

    @cached_property
    def fitting(self) -> list[Condition]:
        """Every filter but the revision. A branch counts only if it is named."""
        where, conditions = self.where, [self.in_suites]
        if where.chipset or where.variant or where.kind:
            conditions.append(Run.target_id.in_(self.targets))
        conditions += [ran_with(name, value) for name in ENVIRONMENT if (value := getattr(where, name))]
        if where.branch:
            conditions.append(on_branch(self.suites, where.branch))
        if where.since:
            conditions.append(Run.revision_time >= where.since)
        return conditions + self._bounds

    @cached_property
    def _bounds(self) -> list[Condition]:
        until, ids = self.where.until, self.where.ids
        # A whole second, since revisions that were given one time stand microseconds apart.
        by_time = [Run.revision_time <= until.replace(microsecond=999_999)] if until else []
        return [*self._cut, *by_time, *([Run.id.in_(run_ids_of(ids))] if ids else [])]

    @property
    def listed(self) -> list[Condition]:
        """For a list of runs, on every branch."""
        return self.fitting + ([Run.revision == self.revision] if self.revision else [])

    @cached_property
    def line(self) -> Condition:
        """The history that a view follows, whatever ran: the main branch's, or what leads to the revision."""
        line = self._leading_to(self.revision) if self.revision else self._default_line
        for bound in self._bounds:
            line &= bound
        return line

    @property
    def followed(self) -> list[Condition]:
        return [*self.fitting, self.line]

    @property
    def _default_line(self) -> Condition:
        picked = self.where.ids and not self.where.branch
        return self.in_suites if picked else on_branch(self.suites, self.where.branch)

    def _leading_to(self, revision: str) -> Condition:
        query = select(Run.branch, Run.revision_time).where(self.in_suites, at_revision(revision))
        if not (places := self.db.execute(query.distinct()).all()):
            return false()
        branches = sorted(
            (branch for branch, _ in places),
            key=lambda branch: (not is_main(self.suites[0].project, branch), branch or ""),
        )
        time = max(time for _, time in places)
        before = on_branch(self.suites, self.where.branch or branches[0]) & (Run.revision_time < time)
        return (Run.revision_time <= time) & (before | at_revision(revision))

    def expected_chipsets(self, runs: Iterable[RunRef]) -> list[str]:
        """Those of the runs, and those whose absence is news, to which a barred token cannot add."""
        trusted = select(Run.id).where(Run.target_id == Target.id, ~Run.barred, *self.fitting).exists()
        ids = {
            *self.db.scalars(select(Target.id).where(Target.id.in_(self.targets), trusted)),
            *(run.target_id for run in runs),
        }
        return list(dict.fromkeys(target.chipset for target in self.targets.values() if target.id in ids))


def ran_with(name: str, value: str) -> Condition:
    """A run whose shards differ in device, driver or toolchain is found by each of them."""
    some_part = select(Part.id).where(Part.run_id == Run.id, getattr(Part, name) == value).exists()
    found: Condition = (getattr(Run, name) == value) | (getattr(Run, name).is_(None) & some_part)
    return found
