"""POST /runs."""

from fastapi import APIRouter, BackgroundTasks, Request, Response

from app.access.visibility import acting_project
from app.analysis.runs.summaries import RunSummary, summary_of
from app.api.receiving import receive_files
from app.api.upload_parameters import PARAMETERS, UploadQuery
from app.ingest.pool import UploadPool
from app.ingest.storing import Delivery
from app.web.access import Uploader

router = APIRouter(tags=["runs"])

_FILE = {"type": "string", "format": "binary"}
_FILES = {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
_BODY = {
    "description": "A result file, or several as multipart; gzip or zstd by Content-Encoding.",
    "content": {"application/octet-stream": {"schema": _FILE}, "multipart/form-data": {"schema": _FILES}},
}


@router.post(
    "/runs",
    status_code=201,
    responses={200: {"model": RunSummary, "description": "The same request was stored before."}},
    openapi_extra={"parameters": PARAMETERS, "requestBody": _BODY},
)
async def upload_results(
    caller: Uploader,
    upload: UploadQuery,
    request: Request,
    response: Response,
    later: BackgroundTasks,
) -> RunSummary:
    """Answers once the results are durable. A request that is refused stores nothing."""
    with caller.read() as db:
        upload = upload.model_copy(update={"project": acting_project(db, upload.project)})
    pool: UploadPool = request.app.state.uploads
    with pool.spool.lend() as folder:
        delivery = Delivery(
            upload,
            await receive_files(request, folder, caller.settings),
            caller.settings.max_results,
            barred_from_main=caller.barred_from_main,
            notify=caller.settings.webhook_url is not None,
        )
        run, is_new = await pool.store(delivery, summary_of)
    later.add_task(pool.spool.take_back, folder)
    response.status_code = 201 if is_new else 200
    return run
