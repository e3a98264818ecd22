"""Making a run again: where the same code can be tested, and what the job then has to be."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pyroaring import BitMap

from app.db.database import Transaction
from app.errors import BadInput
from app.fleet.devices import is_ready, suites_of, takes_revisions, visible_devices
from app.fleet.requests import MAX_TESTS, JobRequest
from app.ingest.job_results import job_of
from app.models import Device, Run
from app.selection.branches import is_main
from app.selection.revisions import DIRTY
from app.store.catalog import catalog_of
from app.store.reading import results_of


@dataclass(frozen=True)
class Reach:
    """The devices on which a run can be made again."""

    able: list[Device] = field(default_factory=list)
    # Those of them that take jobs now.
    ready: list[Device] = field(default_factory=list)
    # The one that made the run, if it is ready.
    own: Device | None = None
    # Whether they cannot check the run's revision out, and must be found to be at it.
    in_checkout: bool = False
    # Why there are none.
    obstacle: str | None = None


def reach_of(db: Transaction, run: Run, lease: timedelta, at_other_revision: bool = False) -> Reach:
    suite = run.target.suite
    offering = [
        device
        for device in visible_devices(db)
        if device.kind == run.target.kind and suite.name in suites_of(device, suite.project.name)
    ]
    if not offering:
        return Reach(
            obstacle=f"No worker offers the suite {suite.name!r}. Start one with `chipboard worker`."
        )
    fetching = [device for device in offering if takes_revisions(device, suite.name)]
    others = [device for device in offering if device not in fetching]
    in_checkout = False
    if at_other_revision or (not run.revision and is_main(suite.project, run.branch)):
        able = offering
    elif any(device.name == run.device or device.host == run.host for device in others):
        able, in_checkout = others, bool(run.revision)
    elif fetching and run.revision and not run.revision.endswith(DIRTY):
        able = fetching
    else:
        return Reach(obstacle=_why_not(run))
    ready = [device for device in able if is_ready(device, lease)]
    return Reach(
        able, ready, next((device for device in ready if device.name == run.device), None), in_checkout
    )


def _why_not(run: Run) -> str:
    if not run.revision:
        return f"Run {run.id} is of the branch {run.branch} but names no revision, so its code is unknown."
    if run.revision.endswith(DIRTY):
        return f"Run {run.id} tested changes that were not committed, so no worker can get its code."
    return (
        f"Run {run.id} tested {run.revision}, which no worker can check out: "
        f"{run.target.suite.name!r} needs `prepare` and `revision_pattern` on its host."
    )


def same_request(db: Transaction, run: Run, reach: Reach, given: JobRequest) -> JobRequest:
    """What `given` leaves open is as it was for the run."""
    if reach.obstacle:
        raise BadInput(reach.obstacle)
    target = run.target
    same: dict[str, Any] = {"suite": target.suite.name, "project": target.suite.project.name}
    same |= {"kind": target.kind, "variant": target.variant or None}
    if not (given.has_selector or given.every):
        same |= {"device": reach.own.name} if reach.own else {"chipset": target.chipset or None}
    if target.kind == "compile":  # Its chipset is what to compile for, wherever that is done.
        same["chipset"] = target.chipset or None
    if not given.revision:
        same |= {"revision": run.revision, "branch": run.branch}
    if not (given.filter or given.tests):
        same |= _same_tests(db, run, given.failures)
    elif given.failures:
        same["tests"] = _failing_names(db, run)
    return given.model_copy(update={name: getattr(given, name) or same[name] for name in same})


def _same_tests(db: Transaction, run: Run, only_failures: bool) -> dict[str, Any]:
    job = job_of(db, run)
    pattern = job.filter if job else run.labels.get("filter")
    if only_failures:
        return {"filter": pattern, "tests": _failing_names(db, run)}
    if job or pattern or not run.partial:
        return {"filter": pattern, "tests": job.tests if job else []}
    # Nothing says how its tests were chosen, but it holds them.
    return {"tests": _names(db, run, results_of(db, run.id).tests, "tests")}


def _failing_names(db: Transaction, run: Run) -> list[str]:
    return _names(db, run, results_of(db, run.id).failing, "failures")


def _names(db: Transaction, run: Run, tests: BitMap, noun: str) -> list[str]:
    if not tests:
        raise BadInput(f"Run {run.id} has no {noun}.")
    if len(tests) > MAX_TESTS:
        raise BadInput(f"Run {run.id} has more than {MAX_TESTS:,} {noun}, too many to name. Give a `filter`.")
    names = catalog_of(db, run.target.suite).index.names
    return sorted(names[number] for number in tests)
