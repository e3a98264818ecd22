"""Two runs, or two revisions, drivers or toolchains, set against each other."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.analysis.compare.changes import Change, RunPair, compare_runs
from app.analysis.compare.fleet_timing import find_fleet_shifts
from app.analysis.compare.over_fleet import compare_fleet
from app.analysis.compare.timing import USUAL_SHARE, find_shifts
from app.analysis.gate.verdict import changes_as_judged
from app.analysis.paging import Paging
from app.analysis.runs.differences import labels_of
from app.analysis.runs.results import result_detail
from app.analysis.runs.summaries import get_run, get_runs, list_runs, summary_of
from app.analysis.runs.view import RunView
from app.analysis.trends.suites import recent_values
from app.domain.fields import Share
from app.domain.status import FAILING
from app.errors import BadInput, NotFound
from app.pages.choices import FirstColumn, Rows, choose_suite
from app.pages.links import Links
from app.pages.logs import excerpt
from app.pages.rendering import render
from app.selection.base import Bases
from app.selection.filters import RunFilter
from app.selection.sides import Axis
from app.web.access import Reader
from app.web.ignored import read_by_template
from app.web.parameters import OptionalId, QueryId, WhichNames, WhichRuns

OFFERED_RUNS = 60

router = APIRouter(prefix="/compare")


@router.get("")
def compare_page(
    request: Request,
    caller: Reader,
    where: WhichNames,
    paging: Rows,
    base: OptionalId = None,
    head: OptionalId = None,
    change: Change | None = None,
    judged: bool = False,
    project: str | None = None,
    suite: str | None = None,
) -> Response:
    with caller.read() as db:
        if base and head:
            if changes := changes_as_judged(db, head, base) if judged else None:
                pair = RunPair(db, get_run(db, base), get_run(db, head), where, changes)
                found, base_ids = pair.compare(change, paging), changes.base_ids
            else:
                found, base_ids = compare_runs(db, base, head, where, change, paging), [base]
            return render(
                request, caller, "compare/runs.html", found=found, base_ids=base_ids, where=asdict(where)
            )
        if given := head or base:
            run = summary_of(get_run(db, given))
            project, suite = run.project, run.suite
        choice = choose_suite(db, project, suite)
        runs = list_runs(db, RunFilter(**choice.scope), Paging(OFFERED_RUNS)).items
        if given and run not in runs:
            runs.insert(0, run)
        if not runs:
            raise NotFound(f"Suite {choice.chosen.suite!r} has no runs left.")
        head = head or runs[0].id
        if base is None and (usual := Bases(db).of(get_run(db, head)).runs):
            base = usual[0].id
            if all(one.id != base for one in runs):
                runs.append(summary_of(get_run(db, base)))
        recent, rows = (
            recent_values(db, **choice.scope, comparable=True),
            get_runs(db, [run.id for run in runs]),
        )
        labels = labels_of([[rows[run.id]] for run in runs], numbered=False)
    base = base or next((one.id for one in runs if one.id != head), head)
    return render(
        request,
        caller,
        "compare/choose.html",
        **choice.context,
        runs=list(zip(runs, labels, strict=True)),
        base=base,
        head=head,
        recent=recent,
    )


@router.get("/picked")
def open_picked_runs(
    request: Request,
    caller: Reader,
    run: Annotated[list[int] | None, Query()] = None,
    matrix: bool = False,
    dtype: str | None = None,
    width: str | None = None,
) -> Response:
    """From the check boxes in the list of runs."""
    if not run:
        raise BadInput("Tick the runs to compare first.")
    links, ids = Links(request), sorted(run)
    if matrix or len(ids) > 2:
        return links.redirect("/matrix", runs=ids, dtype=dtype, width=width)
    return links.redirect(
        "/compare", base=ids[0] if ids[1:] else None, head=ids[-1], dtype=dtype, width=width
    )


@router.get("/logs")
def logs_page(
    request: Request, caller: Reader, base: QueryId, head: QueryId, test: Annotated[int, Query(ge=0)]
) -> Response:
    sides = []
    with caller.read() as db:
        views = [RunView(db, run_id) for run_id in (base, head)]
        for view, label in zip(views, labels_of([[view.run] for view in views], numbered=False), strict=True):
            try:
                result = result_detail(view, test)
            except NotFound:
                result = None
            log = result and excerpt(result.log, result.message, result.status in FAILING)
            sides.append((summary_of(view.run), label, result, log))
    if (named := next((result for _, _, result, _ in sides if result), None)) is None:
        raise NotFound(f"Neither run has a result for test {test}.")
    return render(request, caller, "compare/logs.html", sides=sides, test=named, base=base, head=head)


@router.get("/timing", dependencies=read_by_template("list"))
def timing_panel(
    request: Request,
    caller: Reader,
    base: QueryId,
    head: QueryId,
    paging: Rows,
    metric: str | None = None,
    share: Share = USUAL_SHARE,
) -> Response:
    with caller.read() as db:
        shifts = find_shifts(db, base, head, metric, share)
    return render(
        request,
        caller,
        "compare/timing.html",
        shifts=shifts,
        base=base,
        head=head,
        paging=paging,
        share=share,
    )


@router.get("/fleet")
def fleet_comparison_page(
    request: Request,
    caller: Reader,
    base: str,
    head: str,
    paging: Rows,
    where: WhichRuns,
    by: Axis = "revision",
    change: Change | None = None,
    run: OptionalId = None,
    column: FirstColumn = 0,
) -> Response:
    with caller.read() as db:
        choice = choose_suite(db, where.project, where.suite)
        found = compare_fleet(choice.select(db, where), by, base, head, change, paging, run)
    return render(
        request,
        caller,
        "compare/fleet.html",
        **choice.context,
        found=found,
        by=by,
        base=base,
        head=head,
        column=column,
    )


@router.get("/fleet/timing")
def fleet_timing_panel(
    request: Request,
    caller: Reader,
    base: str,
    head: str,
    paging: Rows,
    where: WhichRuns,
    by: Axis = "revision",
    better: bool | None = None,
    share: Share = USUAL_SHARE,
    column: FirstColumn = 0,
) -> Response:
    with caller.read() as db:
        choice = choose_suite(db, where.project, where.suite)
        found = find_fleet_shifts(choice.select(db, where), by, (base, head), paging, better, share)
    asked: dict[str, Any] = {
        "by": by,
        "base": base,
        "head": head,
        "better": better,
        "share": share,
        "column": column,
    }
    return render(request, caller, "compare/fleet_timing.html", **choice.context, found=found, **asked)
