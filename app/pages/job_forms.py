"""The forms that queue jobs. A mistake comes back in the form that it was made in."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from app.analysis.runs.summaries import get_run, summary_of
from app.db.database import Transaction
from app.errors import Refusal
from app.fleet import queue
from app.fleet.again import reach_of
from app.fleet.requests import JobRequest
from app.fleet.views import Fleet
from app.pages.links import Links
from app.pages.rendering import render
from app.web.access import Caller, Reader, Triager
from app.web.parameters import Id
from app.web.problems import status_and_detail

router = APIRouter()


@router.get("/again/{run_id}")
def run_again_form(request: Request, caller: Reader, run_id: Id) -> Response:
    """A part of the run's page."""
    with caller.read() as db:
        return render(request, caller, "fleet/again_form.html", **_again(db, caller, run_id))


def _again(db: Transaction, caller: Caller, run_id: int) -> dict[str, Any]:
    run = get_run(db, run_id)
    reach = reach_of(db, run, caller.settings.lease)
    places = {"": "This device"} if reach.own else {}
    # With none ready, the job can still wait for one.
    if run.target.chipset in {device.chipset for device in reach.ready or reach.able} - {""}:
        places[f"chipset:{run.target.chipset}"] = f"Any {run.target.chipset}"
    return {
        "run": summary_of(run),
        "reach": reach,
        "places": places | {"every:chipset": "Every chipset", "every:device": "Every device"},
        "own_is_down": not reach.own and any(device.name == run.device for device in reach.able),
    }


async def _filled_in(request: Request) -> dict[str, str]:
    fields = {name: str(value).strip() for name, value in (await request.form()).items() if name != "csrf"}
    return {name: value for name, value in fields.items() if value}


@router.post("/jobs")
def add_jobs(
    request: Request, caller: Triager, form: Annotated[dict[str, str], Depends(_filled_in)]
) -> Response:
    try:
        asked = _job_request(form)
        with caller.write() as db:
            jobs = queue.add_jobs(db, asked, caller.name, caller.settings.lease)
    except (Refusal, RequestValidationError) as mistake:
        return _form_again(request, caller, form, mistake)
    return Links(request).redirect(f"/fleet/jobs/{jobs[0].id}" if len(jobs) == 1 else "/fleet")


def _job_request(form: dict[str, str]) -> JobRequest:
    fields = dict(form)
    # One list holds every kind of selector, as in `every:chipset` and `device:NAME`.
    if where := fields.pop("where", ""):
        selector, _, fields[selector] = where.partition(":")
    try:
        return JobRequest.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(
            [fault | {"loc": ("body", *fault["loc"])} for fault in error.errors()]
        ) from None


def _form_again(request: Request, caller: Caller, form: dict[str, str], mistake: Exception) -> Response:
    status, detail = status_and_detail(mistake)
    with caller.read() as db:
        if re.fullmatch("[0-9]{1,9}", form.get("run", "")):
            context = _again(db, caller, int(form["run"]))
        else:
            fleet = Fleet(db, caller.settings.lease)
            context = {"run": None, "devices": fleet.devices(), "projects": fleet.projects()}
        return render(
            request, caller, "fleet/refused.html", status=status, form=form, mistake=detail, **context
        )
