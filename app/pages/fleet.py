"""The fleet, a device, and a job."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from app.analysis.paging import Paging
from app.analysis.runs.summaries import RunSummary, get_runs, list_runs, summary_of
from app.db.database import Transaction
from app.errors import Conflict
from app.fleet import devices, queue
from app.fleet.bisection import views as bisection_views
from app.fleet.bisection.finding import find_bisections
from app.fleet.findings import findings_of
from app.fleet.views import Fleet, JobSummary, count_jobs, events_of, find_jobs
from app.models import JobState, Purpose
from app.pages import bisections, job_forms
from app.pages.budget import ROWS
from app.pages.links import Links
from app.pages.rendering import render
from app.selection.filters import RunFilter
from app.web.access import Reader, Triager
from app.web.parameters import Id, WhichPage, site_url

router = APIRouter(prefix="/fleet")
router.include_router(job_forms.router)
router.include_router(bisections.router)

ENDED = (JobState.DONE, JobState.FAILED, JobState.CANCELLED)
RECENT_JOBS = 15
RECENT_BISECTIONS = 5


@router.get("")
def fleet_page(request: Request, caller: Reader, paging: WhichPage, host: str | None = None) -> Response:
    with caller.read() as db:
        fleet = Fleet(db, caller.settings.lease)
        running = find_jobs(db, 4 * ROWS, [JobState.RUNNING], oldest_first=True)
        active = fleet.jobs([*running, *find_jobs(db, ROWS, [JobState.QUEUED], oldest_first=True)])
        # A bisection's would crowd the others out, and are on its page.
        ended = fleet.jobs(find_jobs(db, RECENT_JOBS + 1, ENDED, paging.position, purpose=Purpose.RUN))
        listed, searches = fleet.devices(), find_bisections(db, RECENT_BISECTIONS)
        return render(
            request,
            caller,
            "fleet/fleet.html",
            devices=listed,
            shown_devices=[device for device in listed if (host or "") in device.host],
            states=Counter(device.state for device in listed),
            projects=fleet.projects(),
            counts=count_jobs(db),
            site=site_url(request),
            ended=ended[:RECENT_JOBS],
            older=ended[RECENT_JOBS - 1].id if ended[RECENT_JOBS:] else None,
            runs=_runs_of(db, [*active, *ended]),
            active=active,
            bisections=[bisection_views.summary_of(db, one, 1) for one in searches],
        )


@router.get("/devices/{device_id}")
def device_page(request: Request, caller: Reader, device_id: Id, paging: WhichPage) -> Response:
    with caller.read() as db:
        fleet, device = Fleet(db, caller.settings.lease), devices.get_device(db, device_id)
        jobs = fleet.jobs(find_jobs(db, RECENT_JOBS, device_id=device_id))
        return render(
            request,
            caller,
            "fleet/device.html",
            device=fleet.device(device),
            events=events_of(db, device),
            projects=fleet.projects(),
            jobs=jobs,
            runs=_runs_of(db, jobs),
            history=list_runs(db, RunFilter(device=device.name), Paging(ROWS // 2, paging.cursor)),
        )


@router.get("/jobs/{job_id}")
def job_page(request: Request, caller: Reader, job_id: Id) -> Response:
    with caller.read() as db:
        job = queue.get_job(db, job_id)
        jobs = Fleet(db, caller.settings.lease).jobs([job])
        return render(
            request,
            caller,
            "fleet/job.html",
            job=jobs[0],
            tests=job.tests,
            runs=_runs_of(db, jobs),
            findings=findings_of(db, job, ROWS),
        )


@router.post("/jobs/{job_id}/cancel")
def cancel_job(request: Request, caller: Triager, job_id: Id) -> Response:
    with suppress(Conflict), caller.write() as db:
        queue.cancel_job(db, job_id, caller.name)
        return Links(request).redirect("/fleet")
    # It ended first, and its page says how.
    return Links(request).redirect(f"/fleet/jobs/{job_id}")


@router.post("/devices/{device_id}/forget")
def forget_device(request: Request, caller: Triager, device_id: Id) -> Response:
    with caller.write() as db:
        devices.forget_device(db, device_id, caller.settings.lease)
    return Links(request).redirect("/fleet")


def _runs_of(db: Transaction, jobs: Sequence[JobSummary]) -> dict[int, RunSummary]:
    runs = get_runs(db, [run_id for job in jobs for run_id in job.run_ids])
    return {run_id: summary_of(run) for run_id, run in runs.items()}
