"""Tests that make later tests fail."""

from fastapi import APIRouter

from app.analysis.paging import CountedPage
from app.analysis.runs.view import RunView
from app.fleet.suspects import CheckedCascade, check_requests, checked, queue_check
from app.web.access import Reader, Triager
from app.web.parameters import Id, TestId, WhichPage

router = APIRouter(tags=["triage"])


@router.get("/runs/{run_id}/cascades")
def list_cascades(caller: Reader, run_id: Id, paging: WhichPage) -> CountedPage[CheckedCascade]:
    """Largest first. `victims_of` lists the victims among the run's results."""
    with caller.read() as db:
        view = RunView(db, run_id)
        page = paging.cut(view.chains)
        return CountedPage(checked(view, page.items), page.next, page.total)


@router.post("/runs/{run_id}/cascades/{test_id}/check", status_code=201)
def check_suspect(caller: Triager, run_id: Id, test_id: TestId) -> CheckedCascade:
    """Queues two jobs: the suspect alone, and its victims without it."""
    with caller.read() as db:
        requests = check_requests(RunView(db, run_id), test_id)
    with caller.write() as db:
        queue_check(db, requests, caller.name, caller.settings.lease)
    with caller.read() as db:
        view = RunView(db, run_id)
        return checked(view, [view.chain_of(test_id)])[0]
