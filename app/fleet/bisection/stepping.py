"""Takes a bisection from job to job. All that it goes by is stored, so any replica can take the next step."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlalchemy import select

from app.analysis.suite_tests import SuiteTests
from app.db.database import Database, Transaction
from app.errors import Conflict
from app.fleet.barring import refuse_if_barred
from app.fleet.bisection.groups import groups_of
from app.fleet.bisection.jobs import able_devices, add_job, begins_at_fork, get_bisection, lock_bisection
from app.fleet.bisection.probes import histories_of
from app.fleet.bisection.reverts import reverts_among
from app.fleet.bisection.search import Devices, plan
from app.fleet.devices import is_ready
from app.fleet.leases import BEATS_PER_LEASE
from app.models import UNDER_WAY, Bisection, Device, Job, JobState, Probe, Purpose, now
from app.settings import Settings
from app.tasks.queue import TaskKind
from app.tasks.runner import Handler, Turn

# Its jobs' heartbeats ask for a step at once. Only a look finds that a device has gone.
LOOKS_PER_LEASE = 4


def bisector(
    database: Database, settings: Settings, on_end: Callable[[Transaction, Bisection], None]
) -> Handler:
    """`on_end` is called once, in the transaction that ends a bisection other than by cancelling it."""

    def step(turn: Turn) -> timedelta | None:
        with database.write() as db:
            bisection = lock_bisection(db, turn.payload["bisection_id"])
            if bisection is None or bisection.state not in UNDER_WAY:
                return None
            if _advance(db, bisection, settings.lease):
                return settings.lease / LOOKS_PER_LEASE
            bisection.state, bisection.ended_at = JobState.FAILED if bisection.error else JobState.DONE, now()
            on_end(db, bisection)
            return None

    # The next job should be there by the worker's next heartbeat.
    poll_seconds = min(settings.lease_seconds / BEATS_PER_LEASE / 2, 1)
    return Handler(TaskKind.BISECT, step, poll_seconds, [settings.lease / LOOKS_PER_LEASE], gives_up=False)


def _locked_jobs(db: Transaction, bisection: Bisection) -> Sequence[Job]:
    query = select(Job).filter_by(bisection_id=bisection.id).order_by(Job.id).with_for_update()
    return db.scalars(query.execution_options(populate_existing=True)).all()


def _advance(db: Transaction, bisection: Bisection, lease: timedelta) -> bool:
    """False when there is nothing more to wait for."""
    jobs, able = _locked_jobs(db, bisection), able_devices(db, bisection)
    ready = [device for device in able if is_ready(device, lease)]
    if any(job.started_at for job in jobs):
        bisection.state = JobState.RUNNING
    if not bisection.is_settled:
        waiting = next((job for job in jobs if job.state in UNDER_WAY), None)
        if waiting and (waiting.state == JobState.RUNNING or waiting.device in _names(ready)):
            return True
        if _queue_next(db, bisection, jobs, able, ready):
            return True
        jobs = _settle(db, bisection, jobs, "There is no use for it any more.")
    return any(job.state == JobState.RUNNING or _starts_soon(job, ready, lease) for job in jobs)


def _starts_soon(job: Job, ready: Sequence[Device], lease: timedelta) -> bool:
    """The answer does not wait for a host that is away or busy, which gets to its checkout later."""
    return job.state == JobState.QUEUED and job.device in _names(ready) and now() - job.created_at < lease


def _names(devices: Sequence[Device]) -> list[str]:
    return [device.name for device in devices]


def _is_free_for(device: str, jobs: Sequence[Job]) -> bool:
    """False if a job waits there already. One that waits for another device is withdrawn."""
    for job in (job for job in jobs if job.state in UNDER_WAY):
        if job.device == device:
            return False
        job.end(JobState.CANCELLED, f"Its device takes no jobs, so {device} goes on.")
    return True


def _queue_next(
    db: Transaction, bisection: Bisection, jobs: Sequence[Job], able: list[Device], ready: list[Device]
) -> bool:
    """False when the search is over."""
    # What one host's checkout lacks, another's may have.
    failed = [job for job in jobs if job.purpose == Purpose.LIST and job.state == JobState.FAILED]
    lacking = {device.host for device in able if device.name in {job.device for job in failed}}
    devices = Devices(
        [device.name for device in ready if device.host not in lacking],
        [device.name for device in able if device.host not in lacking and device not in ready],
    )
    if bisection.commits and any(devices):
        return _queue_probe(db, bisection, jobs, devices)
    if device := next(iter(devices.ready or ([] if failed else devices.down)), None):
        if _is_free_for(device, jobs):
            add_job(db, bisection, Purpose.LIST, device, revision=bisection.bad, base_revision=bisection.good)
        return True
    gone = f"No worker can bisect {bisection.suite.name!r} on this kind of device any more."
    bisection.error = (failed and not bisection.commits and failed[-1].error) or gone
    return False


def _queue_probe(db: Transaction, bisection: Bisection, jobs: Sequence[Job], devices: Devices) -> bool:
    histories = histories_of(db, bisection)
    reverts = reverts_among(bisection.commits, begins_at_fork(bisection))
    planned = plan(len(bisection.commits), histories, devices, reverts)
    bisection.groups = groups_of(db, bisection, planned, histories)
    if (wanted := planned.probe) and _is_free_for(wanted.device, jobs):
        numbers, named = (
            [bisection.tests[test] for test in wanted.tests],
            SuiteTests(db, bisection.suite).named,
        )
        names, revision = [named(one)[1] for one in numbers], bisection.commits[wanted.position]["revision"]
        job = add_job(db, bisection, Purpose.PROBE, wanted.device, names, wanted.repeat, revision=revision)
        spans = sorted({span[:2] for span in planned.open})
        db.add(
            Probe(job=job, bisection_id=bisection.id, position=wanted.position, spans=spans, tests=numbers)
        )
    return wanted is not None


def _settle(db: Transaction, bisection: Bisection, jobs: Sequence[Job], why: str) -> list[Job]:
    """Ends the search, and gives the jobs that put the hosts' checkouts back."""
    bisection.is_settled = True
    for job in (job for job in jobs if job.state in UNDER_WAY):
        job.end(JobState.CANCELLED, why)
    used = {job.device for job in jobs if job.started_at} & set(_names(able_devices(db, bisection)))
    return [add_job(db, bisection, Purpose.RESTORE, device) for device in sorted(filter(None, used))]


def cancel_bisection(db: Transaction, bisection_id: int, author: str) -> Bisection:
    """What it has found so far stays."""
    bisection = get_bisection(db, bisection_id)
    refuse_if_barred(db, bisection.suite.project.name, bisection.branch)
    lock_bisection(db, bisection_id)
    if bisection.state == JobState.CANCELLED:
        return bisection
    if bisection.is_settled:
        raise Conflict(f"The search of bisection {bisection_id} is over already.")
    bisection.state, bisection.ended_at = JobState.CANCELLED, now()
    bisection.error = f"Cancelled by {author}."
    _settle(db, bisection, _locked_jobs(db, bisection), bisection.error)
    return bisection
