"""`chipboard job`."""

import time
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workers.commands.options import Project, flag
from workers.commands.terminal import EXIT_BLOCKED, print_table, reports_errors, say, summary, warn

if TYPE_CHECKING:
    from workers.client import Client, Json

POLL_SECONDS = 1
LISTED_TESTS = 50
UNDER_WAY = ("queued", "running")

commands = typer.Typer(help="Queue, list and cancel jobs for the workers.", no_args_is_help=True)

State = Literal["queued", "running", "done", "failed", "cancelled"]


@commands.command()
@reports_errors
def add(
    suite: Annotated[str | None, typer.Argument(help="A suite that a worker offers.")] = None,
    run: Annotated[int | None, flag("Make this run again, by default on its device.", metavar="ID")] = None,
    failures: Annotated[bool, flag("Only the tests that fail in --run.", "--failures")] = False,
    every: Annotated[Literal["chipset", "device"] | None, flag("A job for each that fits.")] = None,
    chipset: Annotated[str | None, flag("Such as gfx90a or sm_90.")] = None,
    vendor: Annotated[str | None, flag("amd, intel, nvidia or cpu.")] = None,
    device: Annotated[str | None, flag("A device's whole name.")] = None,
    kind: Annotated[Literal["device", "compile"] | None, flag("Only the runs of this kind.")] = None,
    revision: Annotated[str | None, flag("For the suite's `prepare` command.")] = None,
    branch: Annotated[str | None, flag("The revision's branch.")] = None,
    variant: Annotated[str | None, flag("A backend or build option, such as level_zero.")] = None,
    filter: Annotated[str | None, flag("Run tests whose name matches.", metavar="REGEX")] = None,
    tests: Annotated[list[str] | None, flag("A test's exact name.", "--only", metavar="NAME")] = None,
    repeat: Annotated[int, flag("Run each test this many times.", min=1)] = 1,
    project: Project = None,
    wait: Annotated[bool, flag("Until the jobs end; exit 1 unless all are done.", "--wait")] = False,
) -> None:
    """Queue a suite, or a run again. Needs a token of the triage scope."""
    request = {name: value for name, value in locals().items() if value and name != "wait"}
    from workers.client import Client

    with Client() as client:
        jobs = client.post("/jobs", request)["items"]
        for job in jobs:
            say(f"Job {job['id']}: {job['suite']} on {_where(job)}  {client.server}/fleet/jobs/{job['id']}")
        if wait and {_await(client, job["id"]) for job in jobs} != {"done"}:
            raise typer.Exit(EXIT_BLOCKED)


@commands.command("list")
@reports_errors
def list_jobs(
    state: Annotated[State | None, flag("Only jobs in this state.")] = None,
    suite: Annotated[str | None, flag("Only this suite's.")] = None,
    project: Project = None,
    limit: Annotated[int, flag("How many.", min=1, max=1000)] = 20,
) -> None:
    """List jobs, newest first."""
    from workers.client import Client

    with Client() as client:
        jobs = islice(client.items("/jobs", state=state, suite=suite, project=project, limit=limit), limit)
        rows = [[j["id"], _what(j), _where(j), j["state"], _news(j)] for j in jobs]
    print_table(["Job", "Suite", "Where", "State", ""], rows)


@commands.command()
@reports_errors
def cancel(job_ids: Annotated[list[int], typer.Argument(metavar="JOB...")]) -> None:
    """Take jobs out of the queue, or stop them."""
    from workers.client import Client

    with Client() as client:
        for job_id in job_ids:
            client.post(f"/jobs/{job_id}/cancel")
            say(f"Job {job_id} is cancelled.")


def _what(job: "Json") -> str:
    bisection = job.get("bisection_id")  # which an older service does not send
    return str(job["suite"]) + (f" ({job['purpose']} for bisection {bisection})" if bisection else "")


def _where(job: "Json") -> str:
    asked = " ".join(filter(None, (job["vendor"], job["chipset"])))
    anywhere = "any device" if job["kind"] == "device" else "any host's compilers"
    return str((job["state"] != "queued" and job["ran_on"]) or job["device"] or asked or anywhere)


def _news(job: "Json") -> str:
    if job["state"] == "queued":
        return f"waits for {job['waits_for']}"
    if job["state"] == "running":
        return f"{job['steps_done']} of {job['steps']}" if job["steps"] else "preparing"
    return str(job["error"] or ", ".join(f"run {run_id}" for run_id in job["run_ids"]))


def _print_findings(findings: "Json", earlier_run_id: int) -> None:
    if differs := ", ".join(findings["differs"]):
        say(f"Run {findings['run_id']} differs from run {earlier_run_id} in {differs}.")
    for test in findings["tests"][:LISTED_TESTS]:
        say(f"  {test['conclusion'].replace('_', ' '):<7} {test['name']}")
    if (rest := sum(findings["counts"].values()) - LISTED_TESTS) > 0:
        say(f"  and {rest:,} more")


def _await(client: "Client", job_id: int) -> str:
    from workers.client import UnavailableError

    while True:
        try:
            job = client.get(f"/jobs/{job_id}")
            if job["state"] not in UNDER_WAY:
                break
        except UnavailableError as error:
            warn(error)
        time.sleep(POLL_SECONDS)
    for run_id in job["run_ids"]:
        say(f"{summary(client.get(f'/runs/{run_id}'))}  {client.run_link(run_id)}")
    for findings in job.get("findings", ()):
        _print_findings(findings, job["earlier_run_id"])
    if job["error"]:
        for line in f"Job {job_id}, {job['state']}: {job['error']}".splitlines():
            warn(line)
    return str(job["state"])
