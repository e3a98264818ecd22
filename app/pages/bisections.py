"""Bisections: their pages, and their answers on a run's and a test's."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.analysis.runs.results import result_detail
from app.analysis.runs.summaries import get_run
from app.analysis.runs.view import RunView
from app.db.database import Transaction
from app.domain.fields import Name
from app.errors import BadInput, Conflict
from app.fleet.bisection import finding, starting, stepping, views
from app.fleet.bisection.jobs import get_bisection
from app.fleet.requests import BisectionRequest, Line
from app.models import UNDER_WAY
from app.pages.budget import ROWS
from app.pages.links import Links
from app.pages.rendering import render
from app.store.catalog import split_test_id
from app.web.access import Reader, Triager
from app.web.parameters import Id, TestId, WhichPage

router = APIRouter(prefix="/bisections")

IN_A_PANEL, TESTS_IN_A_PANEL, TESTS_ON_A_PAGE = 3, 3, 6


@router.get("")
def bisections_page(request: Request, caller: Reader, paging: WhichPage) -> Response:
    with caller.read() as db:
        found = finding.find_bisections(db, ROWS + 1, paging.position)
        listed = [views.summary_of(db, one, 1) for one in found[:ROWS]]
    return render(request, caller, "bisection/list.html", bisections=listed, has_more=bool(found[ROWS:]))


@router.get("/of-run/{run_id}")
def run_bisections_panel(request: Request, caller: Reader, run_id: Id) -> Response:
    with caller.read() as db:
        run, offer = get_run(db, run_id), None
        found = finding.bisections_of_run(db, run)
        own = [one for one in found if one.run_id == run_id and not one.metric]
        if not any(one.state in UNDER_WAY for one in own):
            with suppress(BadInput):
                offer = starting.draft(db, BisectionRequest(run=run_id), caller.name)
        listed = [views.summary_of(db, one, TESTS_IN_A_PANEL) for one in found[:IN_A_PANEL]]
        return render(
            request, caller, "bisection/of_run.html", bisections=listed, offer=offer, again=bool(own)
        )


@router.get("/of-test/{test_id}")
def test_bisections_panel(request: Request, caller: Reader, test_id: TestId) -> Response:
    with caller.read() as db:
        found, number = finding.bisections_of_test(db, test_id), split_test_id(test_id)[1]
        listed = [views.summary_of(db, one, 0, only_test=number) for one in found[:IN_A_PANEL]]
    return render(request, caller, "bisection/of_test.html", bisections=listed)


@router.get("/{bisection_id}")
def bisection_page(request: Request, caller: Reader, bisection_id: Id) -> Response:
    with caller.read() as db:
        found = views.detail_of(db, get_bisection(db, bisection_id), caller.settings.lease, TESTS_ON_A_PAGE)
    return render(request, caller, "bisection/bisection.html", bisection=found)


@router.post("")
def start_from_run(
    request: Request,
    caller: Triager,
    run: Annotated[int, Form(ge=1, lt=2**31)],
    slower: Annotated[float | None, Form(ge=0, allow_inf_nan=False)] = None,
    metric: Annotated[Line | None, Form()] = None,
    test: Annotated[int | None, Form(ge=0, lt=2**53)] = None,
    good: Annotated[Name | None, Form()] = None,
) -> Response:
    with caller.read() as db:
        names = [] if test is None else [_name_in(db, run, test)]
        asked = BisectionRequest.model_construct(
            run=run, tests=names, good=good, slower=slower, metric=metric
        )
        wanted = starting.draft(db, asked, caller.name)
    with caller.write() as db:
        return Links(request).redirect(f"/fleet/bisections/{starting.start(db, wanted).id}")


def _name_in(db: Transaction, run_id: int, test_id: int) -> str:
    return result_detail(RunView(db, run_id), test_id).name


@router.post("/{bisection_id}/cancel")
def cancel_from_page(request: Request, caller: Triager, bisection_id: Id) -> Response:
    with suppress(Conflict), caller.write() as db:  # If it ended first, its page says how.
        stepping.cancel_bisection(db, bisection_id, caller.name)
    return Links(request).redirect(f"/fleet/bisections/{bisection_id}")
