"""Bisections, and what their jobs send."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from app.analysis.paging import Page
from app.api.receiving import receive_files
from app.api.upload_parameters import PARAMETERS, UploadQuery
from app.fleet.bisection import finding, probes, starting, stepping, views
from app.fleet.bisection.jobs import get_bisection
from app.fleet.bisection.views import BisectionDetail, BisectionSummary
from app.fleet.messages import CommitList
from app.fleet.requests import BisectionRequest
from app.ingest.files import ResultFile, read_files
from app.ingest.pool import UploadPool
from app.ingest.upload import Upload
from app.models import Bisection, JobState, Purpose
from app.web.access import Caller, Reader, Triager, Worker
from app.web.parameters import Id, OptionalId, WhichPage

router = APIRouter(tags=["bisections"])

PROBE_RESULTS = "/workers/probes"
LISTED_TESTS = 10


@router.post("/bisections", status_code=201)
def start_bisection(caller: Triager, request: BisectionRequest) -> BisectionDetail:
    """Has the fleet find what broke or slowed a run's tests. The same one, under way, stands for it."""
    with caller.read() as db:
        wanted = starting.draft(db, request, caller.name)
    with caller.write() as db:
        return views.detail_of(db, starting.start(db, wanted), caller.settings.lease)


@router.get("/bisections")
def list_bisections(
    caller: Reader,
    paging: WhichPage,
    state: JobState | None = None,
    project: str | None = None,
    suite: str | None = None,
    run: OptionalId = None,
) -> Page[BisectionSummary]:
    """Newest first, each answer with its first ten tests."""
    with caller.read() as db:
        found = finding.find_bisections(
            db, paging.limit + 1, paging.position, project, suite, state=state, run_id=run
        )
        items = [views.summary_of(db, one, LISTED_TESTS) for one in found[: paging.limit]]
        return Page(items, str(items[-1].id) if found[paging.limit :] else None)


@router.get("/bisections/{bisection_id}")
def read_bisection(caller: Reader, bisection_id: Id) -> BisectionDetail:
    with caller.read() as db:
        return views.detail_of(db, get_bisection(db, bisection_id), caller.settings.lease)


@router.post("/bisections/{bisection_id}/cancel")
def cancel_bisection(caller: Triager, bisection_id: Id) -> BisectionDetail:
    """What it has found stays, and the hosts get their checkouts back."""
    with caller.write() as db:
        bisection = stepping.cancel_bisection(db, bisection_id, caller.name)
        return views.detail_of(db, bisection, caller.settings.lease)


@router.post("/workers/commits", status_code=204)
def take_commits(caller: Worker, listed: CommitList) -> None:
    """A bisection's range, as a worker's checkout has it."""
    with caller.write() as db:
        probes.take_commits(db, listed)


@router.post(PROBE_RESULTS, status_code=204, openapi_extra={"parameters": PARAMETERS})
async def take_probe_results(caller: Worker, upload: UploadQuery, request: Request) -> None:
    """One try of a probe, sent as an upload is, with its `lease`. It makes no run."""
    pool: UploadPool = request.app.state.uploads
    with pool.spool.lend() as folder:
        files = await receive_files(request, folder, caller.settings)
        await run_in_threadpool(_take_attempt, caller, upload, files)
    await run_in_threadpool(pool.spool.take_back, folder)


def _take_attempt(caller: Caller, upload: Upload, files: list[ResultFile]) -> None:
    with caller.read() as db:
        job = probes.leased_job(db, upload.lease, Purpose.PROBE)
        names, metric = job.tests, db.get_one(Bisection, job.bisection_id).metric
    report = read_files(files, caller.settings.max_results, may_be_empty=True)
    attempt = probes.read_attempt(upload, report, names, metric)
    with caller.write() as db:
        probes.take_attempt(db, upload, attempt)
