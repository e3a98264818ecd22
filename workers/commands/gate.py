"""`chipboard gate`, and the same step at the end of `run` and `upload`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workers.commands.compare import print_differences
from workers.commands.options import with_options
from workers.commands.terminal import EXIT_BLOCKED, reports_errors, say, summary, warn

if TYPE_CHECKING:
    from workers.client import Client, Json

POLL_SECONDS = 2.0
LISTED_TESTS = 50


def _flag(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The gate", **settings)


@dataclass(frozen=True)
class Gate:
    """The gate's flags, as a group for `with_options`."""

    base: Annotated[int | None, _flag("Compare with this run.", metavar="RUN")] = None
    strict: Annotated[bool, _flag("Unexpected passes block too.", "--strict")] = False
    wait: Annotated[float, _flag("Wait this long for missing shards.", min=0, metavar="SECONDS")] = 0
    markdown: Annotated[
        str | None, _flag("Append the verdict to this file as Markdown; - prints it.", metavar="FILE")
    ] = None

    def enforce(self, client: "Client", run_ids: Iterable[int]) -> None:
        """Reports the verdict on each run, then exits with status 1 if any is blocked."""
        deadline = monotonic() + self.wait
        verdicts = [self._judge(client, run_id, deadline) for run_id in dict.fromkeys(run_ids)]
        if not all(verdicts):
            raise typer.Exit(EXIT_BLOCKED)

    def _judge(self, client: "Client", run_id: int, deadline: float) -> bool:
        run = _with_all_shards(client, run_id, deadline)
        query = {"base": self.base, "strict": self.strict}
        verdict = client.get(f"/runs/{run_id}/gate", **query)
        if self.markdown != "-":
            _print_verdict(verdict, run, client.run_link(run_id))
        if self.markdown:
            text = client.text(f"/runs/{run_id}/gate.md", **query).rstrip("\n") + "\n"
            if self.markdown == "-":
                typer.echo(text)
            else:
                with Path(self.markdown).open("a", encoding="utf-8") as file:
                    print(text, file=file)
        return bool(verdict["ok"])


GateSwitch = Annotated[bool, _flag("Then judge the run: exit 1 if it is blocked.", "--gate")]


def asked_for(switch: bool, settings: Gate) -> Gate | None:
    """The gate of a command that takes `--gate`."""
    if not switch and settings != Gate():
        raise typer.BadParameter("--base, --strict, --wait and --markdown need --gate")
    return settings if switch else None


@reports_errors
@with_options(settings=Gate)
def gate(run: Annotated[int, typer.Argument(help="The run's number.")], settings: Gate) -> None:
    """Judge a run against its base. Exits 0 if it is good, 1 if blocked, 2 if there is no answer."""
    from workers.client import Client

    with Client() as client:
        settings.enforce(client, [run])


def _with_all_shards(client: "Client", run_id: int, deadline: float) -> "Json":
    """The run, once its shards are in or the time is up."""
    announced = None
    while (run := client.get(f"/runs/{run_id}"))["missing_shards"] and (left := deadline - monotonic()) > 0:
        if announced != run["missing_shards"]:
            announced = run["missing_shards"]
            warn(f"Waiting for {len(announced)} of {run['shard_count']} shards")
        sleep(min(POLL_SECONDS, left))
    return run


def _print_verdict(verdict: "Json", run: "Json", link: str) -> None:
    word, style = ("Passed", "bold green") if verdict["ok"] else ("Blocked", "bold red")
    if verdict["ok"] and run["pass_rate"] is None:
        word, style = "No test was executed", "bold yellow"
    say(f"{word}: {summary(run)}", style)
    base = verdict["base_run_id"]
    say(f"  Run {run['id']}, " + (f"compared with run {base}" if base else "with no base to compare with"))
    for line in (*verdict["reasons"], *verdict["explanation"]):
        say(f"  {line}")
    print_differences(verdict["differences"])
    blocking = [f"{test['name']} ({test['change']})" for test in verdict["blocking"]]
    excused = [f"{test['name']} ({test['reason']})" for test in verdict["excused"]]
    _print_tests("Blocking", verdict["blocking_count"], blocking, "red")
    _print_tests("Excused", verdict["excused_count"], excused, "yellow")
    _print_tests("Unexpectedly passing", verdict["xpassed_count"], verdict["xpassed"], "yellow")
    say(link)


def _print_tests(title: str, count: int, lines: list[str], style: str) -> None:
    if count:
        say(f"{title} ({count:,}):", style)
    for line in lines[:LISTED_TESTS]:
        say(f"  - {line}")
    if count > LISTED_TESTS:
        say(f"  and {count - LISTED_TESTS:,} more")
