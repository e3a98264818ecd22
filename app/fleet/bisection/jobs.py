"""A bisection's jobs, and the devices that can take them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import select

from app.access.visibility import visible
from app.db.database import Transaction
from app.errors import NotFound
from app.fleet.devices import fits, visible_devices
from app.models import Bisection, Device, Job, JobState, Purpose
from app.selection.lanes import model_of
from app.selection.revisions import is_hash, is_same_commit
from app.tasks.queue import TaskKind, request_task


def get_bisection(db: Transaction, bisection_id: int) -> Bisection:
    if found := db.scalar(visible(db, Bisection).where(Bisection.id == bisection_id)):
        return found
    raise NotFound(f"There is no bisection {bisection_id}.")


def lock_bisection(db: Transaction, bisection_id: int) -> Bisection | None:
    """Before any of its jobs, so that each step is taken once."""
    query = select(Bisection).filter_by(id=bisection_id).with_for_update(of=Bisection)
    return db.scalar(query.execution_options(populate_existing=True))


def begins_at_fork(bisection: Bisection) -> bool:
    """The good end is none of the bad end's first parents, as on a branch that has merged main."""
    return is_hash(bisection.good) and not is_same_commit(bisection.commits[0]["revision"], bisection.good)


def request_step(db: Transaction, bisection_id: int, after: timedelta = timedelta()) -> None:
    request_task(db, TaskKind.BISECT, str(bisection_id), {"bisection_id": bisection_id}, after)


def _job(bisection: Bisection, **fields: Any) -> Job:
    return Job(
        project=bisection.suite.project.name,
        suite=bisection.suite.name,
        **{name: getattr(bisection, name) for name in ("kind", "chipset", "variant", "branch", "created_by")},
        bisection_id=bisection.id or 0,
        background=bisection.automatic,
        digest=b"",  # no request is like it
        **fields,
    )


def add_job(
    db: Transaction,
    bisection: Bisection,
    purpose: Purpose,
    device: str,
    tests: Sequence[str] = (),
    repeat: int = 1,
    **revisions: str,
) -> Job:
    job = _job(
        bisection,
        purpose=purpose,
        device=device,
        tests=[*tests],
        test_count=len(tests),
        repeat=repeat,
        **revisions,
    )
    db.add(job)
    db.flush()
    return job


def able_devices(db: Transaction, bisection: Bisection) -> list[Device]:
    """Those most like the run's come first, and among equals the idle."""
    wanted = _job(bisection, revision=bisection.bad)
    busy = set(db.scalars(select(Job.device_id).filter_by(state=JobState.RUNNING)))
    # One chipset has cards of very different speeds.
    model = model_of(bisection.device) if bisection.metric else None
    return sorted(
        (one for one in visible_devices(db) if fits(wanted, one) and model in (None, model_of(one.name))),
        key=lambda device: (
            device.name != bisection.device,
            device.driver != (bisection.driver or device.driver),
            device.host != bisection.host,
            device.id in busy,
        ),
    )
