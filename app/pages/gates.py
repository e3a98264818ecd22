"""The verdict on a run, and on a revision or an update."""

from fastapi import APIRouter, Request, Response

from app.analysis.gate.asking import Slower, joint_verdict
from app.analysis.gate.grounds import GateRules
from app.analysis.gate.verdict import run_verdict
from app.pages.rendering import render
from app.web.access import Reader
from app.web.ignored import read_by_template
from app.web.parameters import GateOptions, Id, OptionalId

router = APIRouter()


@router.get("/runs/{run_id}/gate", dependencies=read_by_template("panel"))
def gate_panel(
    request: Request,
    caller: Reader,
    run_id: Id,
    base: OptionalId = None,
    strict: bool = False,
    slower: Slower = None,
) -> Response:
    with caller.read() as db:
        verdict = run_verdict(db, run_id, GateRules(caller.settings.gate_lost_share, strict, slower), base)
    return render(request, caller, "gate/run.html", run=verdict.run, verdict=verdict)


@router.get("/gate", dependencies=read_by_template("panel"))
def joint_gate_page(request: Request, caller: Reader, query: GateOptions) -> Response:
    with caller.read() as db:
        verdict = joint_verdict(db, query, caller.settings.gate_lost_share)
    scope = {"project": verdict.project, "suite": verdict.suite}
    return render(request, caller, "gate/joint.html", verdict=verdict, scope=scope)
