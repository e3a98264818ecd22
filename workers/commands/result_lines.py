"""Lists a finished run's results in the terminal, each with its telling line."""

from collections.abc import Sequence
from itertools import islice

from workers.client import Client, Json
from workers.commands.terminal import say
from workers.errors import WorkerError
from workers.runners.case_lines import FAILING

MOST_FAILURES = 200

# A status, a name and a message.
Row = tuple[str, str, str]


def print_failures(client: Client, run: Json, otherwise: Sequence[Row] = ()) -> None:
    """As the service has diagnosed them. `otherwise` stands in if it does not answer."""
    rows, total = otherwise, sum(run["counts"][status] for status in FAILING)
    try:
        found = client.items(f"/runs/{run['id']}/results", status="failing", limit=MOST_FAILURES)
        rows = [(r["status"], r["name"], r["message"]) for r in islice(found, min(total, MOST_FAILURES))]
    except WorkerError:
        total = len(rows)
    print_rows(rows, "red", MOST_FAILURES, total)


def print_rows(rows: Sequence[Row], style: str, most: int, total: int | None = None) -> None:
    for status, name, message in rows[:most]:
        say(f"  {status:<7} {name}{f' - {message[:300]}' if message else ''}", style)
    if (more := (total or len(rows)) - most) > 0:
        say(f"  and {more:,} more", style)
