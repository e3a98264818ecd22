"""`chipboard bisect`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from workers.commands.job import UNDER_WAY
from workers.commands.terminal import (
    EXIT_BLOCKED,
    EXIT_TROUBLE,
    plural,
    print_json,
    reports_errors,
    say,
    warn,
)
from workers.errors import WorkerError

if TYPE_CHECKING:
    from workers.client import Client, Json

POLL_SECONDS = 1
LISTED = 10
_SLOWDOWN_WORDS = {"failing": "slow", "flaky": "in between", "passing": "fast"}


@reports_errors
def bisect(
    run: Annotated[
        int | None, typer.Argument(help="The run whose new failures or slowdowns to bisect.")
    ] = None,
    tests: Annotated[
        list[str] | None, typer.Option("--only", help="A test's exact name.", metavar="NAME")
    ] = None,
    good: Annotated[
        str | None, typer.Option(help="Where the tests work; by default the base.", metavar="REVISION")
    ] = None,
    slower: Annotated[
        float | None,
        typer.Option(help="Bisect what got slower by this share, such as 0.05.", metavar="SHARE"),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="Bisect a slowdown in this metric, or `duration`.", metavar="NAME")
    ] = None,
    show: Annotated[int | None, typer.Option(help="Show this bisection; start none.", metavar="ID")] = None,
    cancel: Annotated[int | None, typer.Option(help="Cancel this bisection.", metavar="ID")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Until it ends; exit 0 if all have a culprit.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the bisection as JSON.")] = False,
) -> None:
    """Have the fleet find the commit that broke or slowed a run's tests. Needs a triage token."""
    if sum(given is not None for given in (run, show, cancel)) != 1:
        raise WorkerError("Give one of RUN, --show ID and --cancel ID.")
    slowdown = {name: one for name, one in (("slower", slower), ("metric", metric)) if one is not None}
    if run is None and (tests or good or slowdown):
        raise WorkerError("--only, --good, --slower and --metric go with a RUN.")
    from workers.client import Client

    with Client() as client:
        if run is not None:
            found = client.post("/bisections", {"run": run, "tests": tests or [], "good": good} | slowdown)
        elif cancel is not None:
            found = client.post(f"/bisections/{cancel}/cancel")
        else:
            found = client.get(f"/bisections/{show}")
        # With --json, nothing else goes to the standard output.
        (warn if as_json else say)(f"{_title(found)}  {client.server}/fleet/bisections/{found['id']}", "bold")
        if wait:
            found = _await(client, found)
    if as_json:
        print_json(found)
    else:
        _print_answers(found)
    if wait and cancel is None:
        raise typer.Exit(_exit_status(found))


def _title(found: "Json") -> str:
    tests, where = (
        plural(found["test_count"], "test"),
        f" on {found['chipset']}" if found["chipset"] else "",
    )
    span = f"{found['good'][:12]}..{found['bad'][:12]}"
    return f"Bisection {found['id']}: {tests} of {found['suite']}{where}, {span}" + (
        f", by {metric}" if (metric := found.get("metric")) else ""
    )


def _exit_status(found: "Json") -> int:
    if found["state"] != "done":
        return EXIT_TROUBLE
    return EXIT_BLOCKED if found["ranges"] or found["unexplained"] else 0


def _await(client: "Client", found: "Json") -> "Json":
    from workers.client import UnavailableError

    told, probes_told = set[str](), 0
    while found["state"] in UNDER_WAY:
        time.sleep(POLL_SECONDS)
        try:
            found = client.get(f"/bisections/{found['id']}")
        except UnavailableError as error:
            warn(error)
        ended = [probe for probe in found["probes"] if probe["state"] not in UNDER_WAY]
        # Once each, though later probes may move the line between slow and fast.
        news, probes_told = [_probe_line(probe, found) for probe in ended[probes_told:]], len(ended)
        if (job := found["job"]) and job["waits_for"] not in (None, "its turn"):
            news.append(f"Job {job['id']} waits for {job['waits_for']}.")
        for line in (line for line in news if line not in told):
            warn(line, "")
        told.update(news)
    return found


def _probe_line(probe: "Json", found: "Json") -> str:
    words = _SLOWDOWN_WORDS if found.get("metric") else {}
    names = ("failing", "flaky", "passing", "absent")
    counts = [f"{probe[name]:,} {words.get(name, name)}" for name in names if probe[name]]
    counts = counts if probe.get("value") is None else [_amount(probe["value"], found)]
    return f"Job {probe['job_id']}: {probe['revision'][:12]}  {', '.join(counts) or 'could not be tested'}"


def _amount(value: float | None, found: "Json") -> str:
    return "unknown" if value is None else f"{value:.4g} {found['unit'] or ''}".strip()


def _print_tests(group: "Json", found: "Json") -> None:
    lines = list(group["tests"])
    for place, one in enumerate(group.get("measured", ())):
        lines[place] += f" from {_amount(one['before'], found)} to {_amount(one['after'], found)}"
    _print_some(lines, group["test_count"], "  slows " if found.get("metric") else "  breaks ")


def _commit_line(commit: "Json") -> str:
    author = f" ({commit['author']})" if commit["author"] else ""
    return f"{commit['revision'][:12]} {commit['subject'] or ''}{author}"


def _print_answers(found: "Json") -> None:
    for culprit in found["culprits"]:
        say(f"Culprit: {_commit_line(culprit)}", "bold")
        _print_tests(culprit, found)
        if added := culprit.get("added_count"):
            which = "this test" if culprit["test_count"] == 1 else f"{added:,} of these"
            say(f"  Its parent does not run {which}, so the fault may be older.")
    for span in found["ranges"]:
        why = (
            "no one commit made much of it" if span.get("is_gradual") else "some commits could not be tested"
        )
        say(
            f"Only a range, as {why}: {span['good'][:12]}..{span['bad'][:12]}",
            "bold",
        )
        _print_some(list(map(_commit_line, span["commits"])), span["commit_count"], "  ")
        _print_tests(span, found)
    for group in found["unexplained"]:
        say(f"No culprit. {group['text']}", "bold")
        _print_some(group["tests"], group["test_count"], "  ")
    for span in found["open"]:
        left = f"{plural(span['commit_count'], 'commit')} left for {plural(span['test_count'], 'test')}"
        say(f"{left}: {span['good'][:12]}..{span['bad'][:12]}")
    if found["left_out"]:
        say(f"{found['left_out']:,} more tests were left out.")
    for line in (found["error"] or "").splitlines():
        warn(line)


def _print_some(lines: list[str], count: int, lead: str) -> None:
    for line in lines[:LISTED]:
        say(f"{lead}{line}")
    if count > LISTED:
        say(f"{lead}{count - LISTED:,} more")
