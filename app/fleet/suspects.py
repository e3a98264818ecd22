"""Checks a cascade's suspect on the fleet: it runs alone, and its victims run without it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from pydantic import ValidationError
from pyroaring import BitMap
from sqlalchemy.orm import undefer

from app.access.visibility import visible
from app.analysis.runs.cascades.of_run import Cascade, Chain, describe_chain
from app.analysis.runs.view import RunView
from app.analysis.wording import plural
from app.db.database import Transaction
from app.domain.status import FAILING
from app.errors import BadInput
from app.fleet.findings import differences_of
from app.fleet.queue import add_jobs
from app.fleet.requests import MAX_TESTS, JobRequest
from app.models import UNDER_WAY, Job, JobState, Run
from app.store.reading import results_of

Answer = Literal["waiting", "confirmed", "partly", "not_alone", "cleared", "unknown"]


@dataclass
class Rerun:
    job_id: int
    state: str
    run_id: int | None = None
    # Of the tests that it was asked for.
    passed: int = 0
    failed: int = 0
    not_run: int = 0


@dataclass
class Check:
    answer: Answer
    text: str
    alone: Rerun
    without: Rerun
    differs: list[str]  # from the run that had the cascade, as a job's findings give it


@dataclass
class CheckedCascade(Cascade):
    check: Check | None  # the latest


def _asked(chain: Chain) -> tuple[BitMap, BitMap]:
    """A suspect that passed shows its fault only in a test after it."""
    alone = [chain.suspect] if chain.status in FAILING else [chain.suspect, chain.first_victim]
    return BitMap(alone), chain.victims[:MAX_TESTS]


def _names(view: RunView, tests: BitMap) -> list[str]:
    return sorted(view.tests.catalog.names[number] for number in tests)


def check_requests(view: RunView, suspect_id: int) -> list[JobRequest]:
    """The victims go first, since the suspect may take the device down again."""
    alone, without = _asked(view.chain_of(suspect_id))
    try:
        return [JobRequest(run=view.run.id, tests=_names(view, tests)) for tests in (without, alone)]
    except ValidationError:
        raise BadInput("A name in this cascade is too long for a job, or is more than one line.") from None


def queue_check(db: Transaction, requests: list[JobRequest], author: str, lease: timedelta) -> list[Job]:
    return [job for request in requests for job in add_jobs(db, request, author, lease)]


def checked(view: RunView, chains: list[Chain]) -> list[CheckedCascade]:
    return [
        CheckedCascade(**vars(describe_chain(view.tests, view.run.id, chain)), check=_check(view, chain))
        for chain in chains
    ]


def _latest_job(view: RunView, tests: BitMap) -> Job | None:
    run = view.run
    query = visible(view.db, Job).where(
        Job.state.in_(JobState),  # for the index
        Job.suite == run.target.suite.name,
        Job.earlier_run_id == run.id,
        Job.test_count == len(tests),
        Job.revision.is_not_distinct_from(run.revision),
    )
    jobs = view.db.scalars(query.options(undefer(Job.tests)).order_by(Job.id.desc())).all()
    names = _names(view, tests) if jobs else []
    return next((job for job in jobs if job.tests == names), None)


def _check(view: RunView, chain: Chain) -> Check | None:
    db, reruns, differs, strayed, asked = view.db, [], list[str](), False, _asked(chain)
    for tests in asked:
        if (job := _latest_job(view, tests)) is None:
            return None
        reruns.append(rerun := Rerun(job.id, job.state))
        if job.state == JobState.DONE and (run := db.scalar(visible(db, Run).where(Run.id.in_(job.run_ids)))):
            results = results_of(db, run.id)
            rerun.run_id, rerun.passed, rerun.failed = (
                run.id,
                len(results.works & tests),
                len(results.failing & tests),
            )
            rerun.not_run = len(tests) - rerun.passed - rerun.failed
            strayed |= results.executed.intersect((asked[0] | asked[1]) - tests)
            differs += differences_of(view.run, run, job)
    alone, without = reruns
    rival = _rival(view, without)
    answer, text = _conclude(alone, without, strayed, rival)
    if rival and answer not in ("waiting", "unknown"):
        text += (
            f" In that run, {rival.suspect.name} is the suspect of {plural(rival.victim_count, 'victim')}."
        )
    return Check(answer, text, alone, without, list(dict.fromkeys(differs)))


def _rival(view: RunView, without: Rerun) -> Cascade | None:
    """One kernel's fault is often in several tests, of which the first hid the others among its victims."""
    if not (without.run_id and without.failed):
        return None
    chains = RunView(view.db, without.run_id).chains
    return describe_chain(view.tests, without.run_id, chains[0]) if chains else None


def _conclude(alone: Rerun, without: Rerun, strayed: bool, rival: Cascade | None) -> tuple[Answer, str]:
    if any(one.state in UNDER_WAY for one in (alone, without)):
        return "waiting", "The suspect is being run alone, and its victims without it."
    if strayed:
        return "unknown", (
            "The suite ran tests that it was not asked for, so this shows nothing. "
            "A suite's command must run only those named in `CHIPBOARD_ONLY_FILE`."
        )
    if not (without.passed or without.failed):
        return "unknown", f"The victims did not run{_why(without)}."
    ran = without.passed + without.failed
    rest = f" Another {without.not_run:,} did not run." if without.not_run else ""
    again = "It fails alone" if alone.passed + alone.failed == 1 else "The test after it fails again"
    if not without.passed and not (rival and alone.failed):
        why = "the first may have the same fault" if alone.failed else "they have another cause"
        begins = f"{again}, but the" if alone.failed else "The"
        return "cleared", f"{begins} victims fail without it too: {why}, or the device is still down.{rest}"
    victims = (
        f"{without.failed:,} of {plural(ran, 'victim')} still failed without it"
        if without.failed
        else f"{plural(ran, 'victim')} passed without it"
    )
    if not alone.failed and (alone.not_run or not alone.passed):
        return "unknown", f"{victims}, but it did not run alone{_why(alone)}.{rest}"
    if not alone.failed:
        return (
            "not_alone",
            f"{victims}, but it passes alone: the fault needs an earlier test too, or comes by chance.{rest}",
        )
    return "partly" if without.failed or without.not_run else "confirmed", f"{again}, and {victims}.{rest}"


def _why(rerun: Rerun) -> str:
    if rerun.state != JobState.DONE:
        return f": the job {'failed' if rerun.state == JobState.FAILED else 'was cancelled'}"
    return ": the job's results do not have them" if rerun.run_id else ": the job's run is gone"
