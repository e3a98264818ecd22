"""The end of `chipboard run`: sends its bundles, and says what came of each run."""

import os
import shlex
from collections import Counter
from pathlib import Path

from workers.client import Client, Delivery, Json, UnavailableError, deliver, send_outbox, upload_bundle
from workers.commands.result_lines import MOST_FAILURES, Row, print_failures, print_rows
from workers.commands.terminal import say, summary, warn
from workers.commands.upload import print_delivery
from workers.errors import WorkerError
from workers.runners.case_lines import FAILING, WORST_FIRST
from workers.runners.suite_run import Outcome

_MOST_LISTED = 20


def send_and_report(client: Client, outcomes: list[Outcome], *, out: Path | None, upload: bool) -> list[int]:
    """Returns the id of the run that each uploaded bundle went to."""
    trouble = None if os.environ.get("CHIPBOARD_TOKEN") or not upload else "CHIPBOARD_TOKEN is not set"
    run_ids = []
    for outcome in outcomes:
        _print_counts(outcome)
        delivery = None
        if upload and not trouble:
            delivery = _send_and_keep(client, outcome.bundle) if out else deliver(client, outcome.bundle)
        _print_results(client, outcome, delivery.run if delivery else None)
        if not delivery:
            continue
        if isinstance(delivery.error, UnavailableError):
            trouble = str(delivery.error)
        elif delivery.run:
            run_ids.append(delivery.run["id"])
            _print_uploaded(client, outcome, delivery.run)
        else:
            print_delivery(client, delivery)
    if len(run_ids) == len(outcomes) and upload and not trouble:
        for delivery in send_outbox(client):
            say("From an earlier run:", "dim")
            print_delivery(client, delivery)
    elif waiting := [outcome.bundle for outcome in outcomes if outcome.bundle.exists()]:
        command = shlex.join(["chipboard", "upload", *([str(waiting[0].parent)] if out else [])])
        warn(f"Not uploaded{f' ({trouble})' if trouble else ''}. The results are safe in {waiting[0].parent}")
        warn(f"To send them, set CHIPBOARD_SERVER and CHIPBOARD_TOKEN and run: {command}")
    return run_ids


def _send_and_keep(client: Client, bundle: Path) -> Delivery:
    try:
        return Delivery(bundle, upload_bundle(client, bundle))
    except WorkerError as error:
        return Delivery(bundle, error=error)


def _print_counts(outcome: Outcome) -> None:
    info, counts = outcome.info, Counter(result.status for result in outcome.results)
    if info.kind == "compile":
        where = f", compiled for {info.chipset}" if info.chipset else ", compiled"
    else:
        where = f" on {info.device or 'no device'}"
    told = ", ".join(f"{counts[status]:,} {status}" for status in WORST_FIRST if counts[status])
    told = told or ("no results" if info.error else "finished; the service counts its results")
    bad = info.error or any(counts[status] for status in FAILING)
    style = "red" if bad else "green" if counts["pass"] else ""
    say(f"{info.suite}{where}: {told}{' (incomplete)' if info.error else ''}", f"bold {style}")
    _print_error(info.error)


def _print_error(text: str | None) -> None:
    for line in (text or "").splitlines():
        say(f"  {line}", "red")


def _print_results(client: Client, outcome: Outcome, run: Json | None) -> None:
    def having(*statuses: str) -> list[Row]:
        return [(v.status, v.name, v.message) for v in outcome.results if v.status in statuses]

    if run:
        print_failures(client, run, having(*FAILING))
    else:
        print_rows(having(*FAILING), "red", MOST_FAILURES)
    print_rows(having("flaky", "xpass"), "yellow", _MOST_LISTED)
    skipped: dict[str, list[str]] = {}
    for _, name, reason in having("skip"):
        skipped.setdefault(reason, []).append(name)
    rows = [
        ("skip", f"{names[0]} and {len(names) - 1:,} more" if names[1:] else names[0], reason)
        for reason, names in skipped.items()
    ]
    print_rows(rows, "dim", _MOST_LISTED)


def _print_uploaded(client: Client, outcome: Outcome, run: Json) -> None:
    if run["error"] and not outcome.info.error:
        _print_error(run["error"])
        _print_error(outcome.info.labels.get("output"))
    for warning in run["warnings"]:
        warn(f"  warning: {warning}")
    # Only the service reads a command's files, and knows of other shards and attempts.
    if run["total"] != len(outcome.results):
        say(f"  The whole run, {summary(run)}")
    say(f"  {client.run_link(run['id'])}")
