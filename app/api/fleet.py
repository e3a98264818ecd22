"""Jobs, devices, and the workers' heartbeat."""

from dataclasses import dataclass

from fastapi import APIRouter

from app.analysis.paging import CountedPage, Page
from app.fleet import devices, leases, queue
from app.fleet.findings import Findings, findings_of
from app.fleet.messages import Heartbeat, Orders
from app.fleet.requests import MAX_TESTS, JobRequest
from app.fleet.views import DeviceSummary, Event, Fleet, JobSummary, events_of, find_jobs
from app.models import JobState
from app.web.access import Reader, Triager, Worker
from app.web.parameters import Id, WhichPage

router = APIRouter(tags=["fleet"])


@dataclass
class JobDetail(JobSummary):
    tests: list[str]
    findings: list[Findings]


@dataclass
class DeviceDetail(DeviceSummary):
    events: list[Event]


@router.post("/jobs", status_code=201)
def create_jobs(caller: Triager, request: JobRequest) -> Page[JobSummary]:
    """Queues a suite: one job, or with `every` one for each chipset or device."""
    with caller.write() as db:
        jobs = queue.add_jobs(db, request, caller.name, caller.settings.lease)
        return Page(Fleet(db, caller.settings.lease).jobs(jobs), None)


@router.get("/jobs")
def list_jobs(
    caller: Reader,
    paging: WhichPage,
    state: JobState | None = None,
    project: str | None = None,
    suite: str | None = None,
) -> Page[JobSummary]:
    """Newest first."""
    with caller.read() as db:
        jobs = find_jobs(
            db, paging.limit + 1, before=paging.position, state=state, project=project, suite=suite
        )
        items = Fleet(db, caller.settings.lease).jobs(jobs[: paging.limit])
        return Page(items, str(items[-1].id) if jobs[paging.limit :] else None)


@router.get("/jobs/{job_id}")
def get_job(caller: Reader, job_id: Id) -> JobDetail:
    with caller.read() as db:
        job = queue.get_job(db, job_id)
        [summary] = Fleet(db, caller.settings.lease).jobs([job])
        return JobDetail(**vars(summary), tests=job.tests, findings=findings_of(db, job, MAX_TESTS))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(caller: Triager, job_id: Id) -> JobSummary:
    """A running job is stopped at its worker's next heartbeat, and its results are not kept."""
    with caller.write() as db:
        job = queue.cancel_job(db, job_id, caller.name)
        return Fleet(db, caller.settings.lease).jobs([job])[0]


@router.get("/devices")
def list_devices(caller: Reader, paging: WhichPage) -> CountedPage[DeviceSummary]:
    """Those that workers have offered, by host."""
    with caller.read() as db:
        return paging.cut(Fleet(db, caller.settings.lease).devices())


@router.get("/devices/{device_id}")
def get_device(caller: Reader, device_id: Id) -> DeviceDetail:
    with caller.read() as db:
        device = devices.get_device(db, device_id)
        summary = Fleet(db, caller.settings.lease).device(device)
        return DeviceDetail(**vars(summary), events=events_of(db, device))


@router.delete("/devices/{device_id}", status_code=204)
def forget_device(caller: Triager, device_id: Id) -> None:
    """For one that is retired. Its runs stay."""
    with caller.write() as db:
        devices.forget_device(db, device_id, caller.settings.lease)


@router.post("/workers/heartbeat")
def worker_heartbeat(caller: Worker, beat: Heartbeat) -> Orders:
    """Registers a worker's devices, renews its leases, takes its reports, and gives it a job."""
    with caller.write() as db:
        return leases.heartbeat(db, beat, caller.settings)
