"""The state of every suite. Each is stored, so that hundreds cost little more than a few."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import xxhash
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, func, select

import app
from app.analysis.trends.suite_state import SuiteState, suite_state
from app.db.database import Database, Transaction
from app.db.id_lists import among, listed
from app.models import KnownIssue, Project, Run, Suite, now
from app.models.suites import MAIN_BRANCH, Overview
from app.selection.filters import RunFilter, Selection
from app.store.suites import find_suites

_STATE = TypeAdapter(SuiteState)


def overview(db: Transaction, where: RunFilter) -> list[SuiteState]:
    """Suites with new failures first, and then those whose kernels ran on a device."""
    if where == RunFilter(project=where.project, suite=where.suite):
        states = _unfiltered(db, find_suites(db, where.project, where.suite))
    else:
        states = _filtered(Selection(db, where))
    return sorted(
        (state for state in states if state.targets),
        key=lambda state: (not state.newly_failing_count, all(one.kind != "device" for one in state.targets)),
    )


def _filtered(selection: Selection) -> list[SuiteState]:
    """A branch has runs in few of the suites, and the others need no look."""
    db = selection.db
    has_runs = select(Run.id).where(Run.suite_id == Suite.id, *selection.fitting).exists()
    concerned = set(db.scalars(select(Suite.id).where(has_runs)))
    return [
        db.remember(one.suite, ("overview", one.where), partial(suite_state, one))
        for one in selection.by_suite()
        if one.suite.id in concerned
    ]


def _unfiltered(db: Transaction, suites: Sequence[Suite]) -> list[SuiteState]:
    @cache
    def stored() -> dict[int, bytes]:
        query = select(Suite.id, Overview.state).join(Project).join(Overview, _holds())
        wanted = {"ids": listed(suite.id for suite in suites)}
        return dict(db.connection().execute(query.where(among(Suite.id, "ids")), wanted).all())

    def state_of(suite: Suite) -> SuiteState:
        return _STATE.validate_json(stored()[suite.id]) if suite.id in stored() else _worked_out(db, suite)

    return [db.remember(suite, "overview", partial(state_of, suite)) for suite in suites]


def _worked_out(db: Transaction, suite: Suite) -> SuiteState:
    return suite_state(Selection.of_suite(db, RunFilter(), suite))


def _holds() -> ColumnElement[bool]:
    return (
        (Overview.suite_id == Suite.id)
        & (Overview.stamp == Suite.stamp)
        & Overview.main_branch.is_not_distinct_from(MAIN_BRANCH)
        & (Overview.made_by == _digest_of_code())
        & (Overview.last_day.is_(None) | (Overview.last_day >= now().date()))
    )


@cache
def _digest_of_code() -> str:
    """After an upgrade, the rules may give another answer for the same runs."""
    files = sorted(file for kind in ("*.py", "*.toml") for file in Path(app.__file__).parent.rglob(kind))
    return xxhash.xxh3_64_hexdigest(b"".join(file.read_bytes() for file in files))


def outdated_overviews(db: Transaction) -> dict[int, int]:
    """The stamps of their suites, by id."""
    query = select(Suite.id, Suite.stamp).join(Project).outerjoin(Overview, _holds())
    return dict(db.connection().execute(query.where(Overview.suite_id.is_(None))).all())


def store_overviews(database: Database, suite_ids: Sequence[int]) -> None:
    """They are worked out with no lock held. One whose suite changes meanwhile is outdated from the start."""
    with database.read() as db:
        rows = [_row(db, suite) for suite in db.scalars(select(Suite).where(Suite.id.in_(suite_ids))).all()]
    with database.write() as db:
        new = db.insert(Overview)
        replacing = new.on_conflict_do_update(index_elements=["suite_id"], set_=dict(new.excluded))
        if rows:
            db.connection().execute(replacing, rows)


def _row(db: Transaction, suite: Suite) -> dict[str, object]:
    in_force = (KnownIssue.suite_id == suite.id, KnownIssue.expires >= now().date())
    return {
        "suite_id": suite.id,
        "stamp": suite.stamp,
        "main_branch": suite.project.main_branch,
        "made_by": _digest_of_code(),
        "last_day": db.scalar(select(func.min(KnownIssue.expires)).where(*in_force)),
        "state": _STATE.dump_json(db.remember(suite, "overview", partial(_worked_out, db, suite))),
    }
