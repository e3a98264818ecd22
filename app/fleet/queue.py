"""Turns requests into jobs, and cancels them."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import xxhash
from msgspec import json
from sqlalchemy import func, select

from app.access.visibility import acting_project, visible
from app.analysis.runs.summaries import get_run
from app.db.database import Transaction
from app.domain.patterns import compile_pattern
from app.errors import BadInput, Conflict, NotFound
from app.fleet.again import reach_of, same_request
from app.fleet.barring import refuse_if_barred
from app.fleet.bisection.stepping import cancel_bisection
from app.fleet.devices import fits, suites_of, takes_revisions, visible_devices
from app.fleet.requests import JobRequest
from app.models import UNDER_WAY, Device, Job, JobState, Purpose, Run
from app.selection.revisions import full_hash
from app.settings import Settings
from app.store.suites import find_suites, lock_suite
from app.upkeep.removal import delete_run

MAX_QUEUED = 10_000
_SELECTORS = ("chipset", "vendor", "device")
_USUAL_LEASE = timedelta(seconds=Settings.model_fields["lease_seconds"].default)


def add_jobs(db: Transaction, request: JobRequest, author: str, lease: timedelta = _USUAL_LEASE) -> list[Job]:
    """Where the same job is waiting already, that one stands for it."""
    devices, down, of_run = visible_devices(db), list[Device](), dict[str, Any]()
    if request.run:
        run = get_run(db, request.run)
        reach = reach_of(db, run, lease, at_other_revision=bool(request.revision))
        of_run = {"earlier_run_id": run.id, "in_checkout": reach.in_checkout}
        of_run |= {} if request.revision else {"base_revision": run.base_revision}
        request = same_request(db, run, reach, request)
        if request.every and reach.ready:  # Someone waits for the answer.
            down = [device for device in reach.able if device not in reach.ready]
    elif request.failures:
        raise BadInput("`failures` needs `run`.")
    if request.filter:
        compile_pattern(request.filter)
    project = _project_of(db, request, devices)
    refuse_if_barred(db, project, request.branch, "Name another branch in `branch`.")
    offering = [d for d in devices if request.suite in suites_of(d, project) and d not in down]
    asked = request.model_dump(exclude={"run", "failures", "every"}) | {"project": project} | of_run
    if request.revision and (suites := find_suites(db, project, request.suite)):
        asked["revision"] = full_hash(db, suites[0], request.revision)
    jobs = [_enqueue(db, fields, author) for fields in _fan_out(request, asked, offering)]
    if (db.scalar(select(func.count()).where(Job.state == JobState.QUEUED)) or 0) > MAX_QUEUED:
        raise Conflict(f"The queue is full, with {MAX_QUEUED:,} jobs. Cancel some, or try again later.")
    return jobs


def _project_of(db: Transaction, request: JobRequest, devices: list[Device]) -> str:
    if request.suite is None:
        raise BadInput("Name a `suite`, or a `run` to make again.")
    project = acting_project(db, request.project)
    offers = [suites_of(device, project) for device in devices]
    projects: set[str] = {suites[request.suite]["project"] for suites in offers if request.suite in suites}
    if not projects:
        offered = _listed(name for suites in offers for name in suites)
        hint = f"They offer: {offered}." if offered else "Start one with `chipboard worker`."
        raise BadInput(f"No worker offers the suite {request.suite!r}. {hint}")
    if len(projects) > 1:
        raise BadInput(f"Several projects have this suite; give one as `project`: {_listed(projects)}.")
    return projects.pop()


def _fan_out(request: JobRequest, asked: dict[str, Any], offering: list[Device]) -> list[dict[str, Any]]:
    kinds = {request.kind} if request.kind else {device.kind for device in offering}
    if request.has_selector and "device" in kinds:
        kinds = {"device"}
    jobs = []
    for kind in sorted(kinds, reverse=True):
        fields = asked | {"kind": kind}
        fitting = [device for device in offering if fits(Job(**fields), device)]
        if request.every == "device":
            jobs += [fields | {"device": name} for name in dict.fromkeys(d.name for d in fitting)]
        elif request.every and kind == "device":
            places = (("chipset", d.chipset) if d.chipset else ("device", d.name) for d in fitting)
            jobs += [fields | {selector: value} for selector, value in sorted(set(places))]
        elif fitting:
            jobs.append(fields)
    if jobs:
        return jobs
    needs_prepare = request.revision and not asked.get("in_checkout")
    if needs_prepare and not any(takes_revisions(device, asked["suite"]) for device in offering):
        raise BadInput(f"{request.suite!r} takes no revision: it needs `prepare` and `revision_pattern`.")
    wanted = ", ".join(f"{name} {asked[name]!r}" for name in ("kind", *_SELECTORS) if asked[name])
    places_offered = _listed(f"{d.name} [{d.chipset or d.kind}]" for d in offering)
    raise BadInput(f"No device with {wanted} offers {request.suite!r}. These do: {places_offered}.")


def _listed(names: Iterable[str], most: int = 20) -> str:
    distinct = sorted(set(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if distinct[most:] else "")


def _enqueue(db: Transaction, fields: dict[str, Any], author: str) -> Job:
    digest = xxhash.xxh3_128_digest(json.encode(fields, order="sorted"))
    job = db.scalar(select(Job).filter_by(state=JobState.QUEUED, suite=fields["suite"], digest=digest))
    if job is None:
        db.add(job := Job(**fields, digest=digest, test_count=len(fields["tests"]), created_by=author))
        db.flush()
    return job


def get_job(db: Transaction, job_id: int) -> Job:
    job = db.scalar(visible(db, Job).where(Job.id == job_id))
    if job is None:
        raise NotFound(f"There is no job {job_id}.")
    return job


def cancel_job(db: Transaction, job_id: int, author: str) -> Job:
    """What it has sent so far goes too, since a part of its results would pass for the whole."""
    job = get_job(db, job_id)
    refuse_if_barred(db, job.project, job.branch)
    if job.bisection_id and job.purpose != Purpose.RESTORE and job.state in UNDER_WAY:
        cancel_bisection(db, job.bisection_id, author)  # which would only queue it again
        return job
    for suite in find_suites(db, job.project, job.suite):
        lock_suite(db, suite.id)  # before the job, as an upload does
    db.refresh(job, with_for_update=True)
    if job.state in (JobState.DONE, JobState.FAILED):
        raise Conflict(f"Job {job_id} has ended already.")
    if job.state != JobState.CANCELLED:
        job.end(JobState.CANCELLED, f"Cancelled by {author}.")
        own_runs = select(Run.id).where(Run.id.in_(job.run_ids), Run.created_at >= job.created_at)
        for run_id in db.scalars(own_runs).all():
            delete_run(db, run_id)
    return job
