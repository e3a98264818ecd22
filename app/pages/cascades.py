"""A run's cascades, and the button that checks a suspect."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.analysis.paging import Paging
from app.analysis.runs.cascades.of_run import Cascade, describe_chain
from app.analysis.runs.summaries import summary_of
from app.analysis.runs.view import RunView
from app.errors import BadInput, Conflict, Forbidden
from app.fleet.again import reach_of
from app.fleet.suspects import check_requests, checked, queue_check
from app.pages.links import Links
from app.pages.rendering import render
from app.web.access import Caller, Reader, Triager
from app.web.parameters import Id, TestId
from app.web.problems import status_and_detail

ON_RUN_PAGE = 3
ON_OWN_PAGE = 20

router = APIRouter(prefix="/runs/{run_id}/cascades")


def cascades_context(view: RunView, caller: Caller, paging: Paging) -> dict[str, Any]:
    """For run/suspects.html."""
    page = paging.cut(view.chains)
    cascades = checked(view, page.items)
    return {
        "cascades": cascades,
        "cascade_count": page.total,
        "is_checking": any(one.check and one.check.answer == "waiting" for one in cascades),
        "reach": reach_of(view.db, view.run, caller.settings.lease) if cascades else None,
    }


def cascade_around(view: RunView, test_id: int) -> Cascade | None:
    """For run/in_cascade.html."""
    number = view.tests.number_of(view.db, test_id)
    around = (
        one for one in view.chains if number == one.suspect or (number is not None and number in one.victims)
    )
    return next((describe_chain(view.tests, view.run.id, chain) for chain in around), None)


@router.get("")
def cascades_page(request: Request, caller: Reader, run_id: Id, cursor: str | None = None) -> Response:
    return _page(request, caller, run_id, Paging(ON_OWN_PAGE, cursor))


def _page(
    request: Request, caller: Caller, run_id: int, paging: Paging, status: int = 200, mistake: str = ""
) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        context = cascades_context(view, caller, paging)
        return render(
            request,
            caller,
            "run/cascades.html",
            status=status,
            run=summary_of(view.run),
            mistake=mistake,
            step=ON_OWN_PAGE,
            **context,
        )


@router.post("/{test_id}/check")
def check_suspect(request: Request, caller: Triager, run_id: Id, test_id: TestId) -> Response:
    try:
        with caller.read() as db:
            view = RunView(db, run_id)
            requests, place = check_requests(view, test_id), view.chains.index(view.chain_of(test_id))
        with caller.write() as db:
            queue_check(db, requests, caller.name, caller.settings.lease)
    except (BadInput, Conflict, Forbidden) as refusal:
        return _page(request, caller, run_id, Paging(ON_OWN_PAGE), *status_and_detail(refusal))
    if place < ON_RUN_PAGE:
        return Links(request).redirect(f"/runs/{run_id}")
    return Links(request).redirect(f"/runs/{run_id}/cascades", cursor=place - place % ON_OWN_PAGE)
