"""The list of runs, and a run with the panels that it loads later."""

from dataclasses import asdict, replace
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from pyroaring import BitMap

from app.analysis.paging import Paging
from app.analysis.runs.ordering import has_order
from app.analysis.runs.results import Result, ResultFilter, list_directories, list_results
from app.analysis.runs.summaries import RunSummary, get_run, list_runs, list_uploads, summary_of
from app.analysis.runs.type_grid import type_grid
from app.analysis.runs.view import RunView
from app.analysis.trends.suites import list_suites, recent_values
from app.analysis.triage.clusters import list_gists, list_others_of_gist
from app.domain.status import Status
from app.pages.cascades import ON_RUN_PAGE, cascades_context
from app.pages.choices import Rows
from app.pages.rendering import render
from app.store.catalog import split_test_id
from app.store.packing import union
from app.web.access import Reader
from app.web.ignored import read_by_template
from app.web.parameters import Id, WhichResults, WhichRuns

router = APIRouter(prefix="/runs")


@router.get("", dependencies=read_by_template("dtype", "width"))
def runs_page(request: Request, caller: Reader, where: WhichRuns, paging: Rows) -> Response:
    with caller.read() as db:
        if not (suites := list_suites(db)):
            return render(request, caller, "welcome.html")
        runs, recent = list_runs(db, where, paging), recent_values(db, where.project, where.suite)
    chosen = [one for one in suites if where.suite in (None, one.suite)]
    offered = {
        "projects": list(dict.fromkeys(one.project for one in suites)),
        "suites": list(dict.fromkeys(one.suite for one in suites)),
        "chipsets": sorted({name for one in chosen for name in one.chipsets}),
        "variants": sorted({name for one in chosen for name in one.variants}),
    }
    return render(request, caller, "runs.html", runs=runs, offered=offered, recent=recent, where=where.given)


@router.get("/{run_id}")
def run_page(request: Request, caller: Reader, run_id: Id, where: WhichResults, paging: Rows) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        run, victims = summary_of(view.run), union(chain.victims for chain in view.chains)
        # A number that leads here with a filter promises every result behind it.
        folded = victims if where == ResultFilter() else BitMap()
        results = list_results(view, where, paging, without=folded)
        return render(
            request,
            caller,
            "run/run.html",
            run=run,
            results=results,
            roles=_roles(view, victims, results.items),
            folded_count=len(folded),
            victims_of=where.victims_of and view.tests.named(view.chain_of(where.victims_of).suspect)[1],
            has_order=has_order(view),
            where=asdict(where),
            tabs=_status_tabs(run, where),
            **cascades_context(view, caller, Paging(ON_RUN_PAGE)),
        )


def _roles(view: RunView, victims: BitMap, listed: list[Result]) -> dict[int, str]:
    """By test id, the part that a listed test has in a cascade."""
    suspects = {chain.suspect for chain in view.chains}
    numbers = {result.test_id: split_test_id(result.test_id)[1] for result in listed}
    return {
        test_id: "suspect" if number in suspects else "victim"
        for test_id, number in numbers.items()
        if number in suspects or number in victims
    }


class StatusTab(NamedTuple):
    status: str | None
    tests: int | None
    is_chosen: bool


def _status_tabs(run: RunSummary, where: ResultFilter) -> list[StatusTab]:
    """`failing` gets a tab of its own only where it is more than `fail`."""
    is_mixed = run.failing != run.counts[Status.FAIL]
    counts: dict[str | None, int] = {None: run.total, "failing": run.failing if is_mixed else 0}
    chosen = "fail" if where.status == "failing" and run.failing and not is_mixed else where.status
    # The counts are of the whole run, so they would mislead beside another filter.
    is_narrowed = replace(where, status=None, order=None) != ResultFilter()
    return [
        StatusTab(status, None if is_narrowed else count, status == chosen)
        for status, count in [*counts.items(), *run.counts.items()]
        if count or status is None
    ]


@router.get("/{run_id}/clusters")
def clusters_panel(request: Request, caller: Reader, run_id: Id, paging: Rows) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        run, groups, total = summary_of(view.run), list_gists(view, paging), len(view.causes)
    return render(request, caller, "run/clusters.html", run=run, groups=groups, total=total)


@router.get("/{run_id}/clusters/alike")
def alike_clusters_panel(request: Request, caller: Reader, run_id: Id, gist: str, paging: Rows) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        run, clusters = summary_of(view.run), list_others_of_gist(view, gist, paging)
    return render(request, caller, "run/alike_clusters.html", run=run, clusters=clusters, gist=gist)


@router.get("/{run_id}/directories")
def directories_panel(
    request: Request, caller: Reader, run_id: Id, where: WhichResults, paging: Rows
) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        run, found = summary_of(view.run), paging.cut(list_directories(view, where))
    return render(request, caller, "run/directories.html", run=run, directories=found, where=asdict(where))


@router.get("/{run_id}/types", dependencies=read_by_template("panel"))
def types_panel(request: Request, caller: Reader, run_id: Id) -> Response:
    with caller.read() as db:
        view = RunView(db, run_id)
        run, grid = summary_of(view.run), type_grid(view)
    return render(request, caller, "run/types.html", run=run, grid=grid)


@router.get("/{run_id}/uploads")
def uploads_panel(request: Request, caller: Reader, run_id: Id, paging: Rows) -> Response:
    with caller.read() as db:
        row = get_run(db, run_id)
        run, uploads = summary_of(row), paging.cut(list_uploads(db, row))
    return render(request, caller, "run/uploads.html", run=run, uploads=uploads)
