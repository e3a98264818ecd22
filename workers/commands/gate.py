"""`chipboard gate`, and the same step at the end of `run` and `upload`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlencode

import typer

from workers.commands.options import with_options
from workers.commands.terminal import EXIT_BLOCKED, print_json, reports_errors, say, warn
from workers.commands.verdicts import missing_words, print_joint_verdict, print_run_verdict

if TYPE_CHECKING:
    from workers.client import Client, Json

POLL_SECONDS = 2.0


def _flag(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The gate", **settings)


@dataclass(frozen=True)
class Gate:
    """The gate's flags, as a group for `with_options`."""

    base: Annotated[int | None, _flag("Compare with this run.", metavar="RUN")] = None
    strict: Annotated[bool, _flag("New unexpected passes and expected failures block too.", "--strict")] = (
        False
    )
    slower: Annotated[
        float | None,
        _flag("Timings that are worse by this share, such as 0.05, block too.", min=0, metavar="SHARE"),
    ] = None
    wait: Annotated[float, _flag("Wait this long for missing shards and runs.", min=0, metavar="SECONDS")] = 0
    markdown: Annotated[
        str | None, _flag("Append the verdict to this file as Markdown; - prints it.", metavar="FILE")
    ] = None

    def enforce(self, client: "Client", run_ids: Iterable[int], as_json: bool = False) -> None:
        """Reports the verdict on each run, then exits with status 1 if any is blocked."""
        deadline, verdicts = monotonic() + self.wait, []
        for run_id in dict.fromkeys(run_ids):
            _once_ready(partial(client.get, f"/runs/{run_id}"), _awaited_shards, deadline)
            path, query = (
                f"/runs/{run_id}/gate",
                {"base": self.base, "strict": self.strict, "slower": self.slower},
            )
            verdicts.append(client.get(path, **query))
            if self._report(client, path, query, verdicts[-1], as_json):
                print_run_verdict(verdicts[-1])
                say(client.run_link(run_id))
        if not all(verdict["ok"] for verdict in verdicts):
            raise typer.Exit(EXIT_BLOCKED)

    def enforce_jointly(self, client: "Client", change: "Change", as_json: bool) -> None:
        query = {name: value for name, value in (asdict(change) | {"strict": self.strict}).items() if value}
        query |= {} if self.slower is None else {"slower": self.slower}
        verdict = _once_ready(partial(client.get, "/gate", **query), _awaited_runs, monotonic() + self.wait)
        if self._report(client, "/gate", query, verdict, as_json):
            print_joint_verdict(verdict)
            say(f"{client.server}/gate?{urlencode(query)}")
        if not verdict["ok"]:
            raise typer.Exit(EXIT_BLOCKED)

    def _report(
        self, client: "Client", path: str, query: Mapping[str, object], verdict: "Json", as_json: bool
    ) -> bool:
        """Writes the forms that are for programs. True if the terminal is left for a person."""
        if self.slower is not None and "speed" not in verdict:
            raise typer.BadParameter("the service is too old to judge speed", param_hint="--slower")
        if as_json:
            print_json(verdict)
        if self.markdown:
            text = client.text(f"{path}.md", **query).rstrip("\n") + "\n"
            if self.markdown == "-":
                typer.echo(text)
            else:
                with Path(self.markdown).open("a", encoding="utf-8") as file:
                    print(text, file=file)
        return not as_json and self.markdown != "-"


def _of_change(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="In place of a run", **settings)


@dataclass(frozen=True)
class Change:
    """A revision or an update, all of whose runs get one verdict."""

    suite: Annotated[str | None, _of_change("The suite.", metavar="NAME")] = None
    project: Annotated[
        str | None,
        _of_change("Its project, if several have such a suite.", metavar="NAME", envvar="CHIPBOARD_PROJECT"),
    ] = None
    revision: Annotated[str | None, _of_change("Judge all runs of this revision.", metavar="NAME")] = None
    driver: Annotated[str | None, _of_change("Judge this driver.", metavar="NAME")] = None
    base_driver: Annotated[str | None, _of_change("The driver that it replaces.", metavar="NAME")] = None
    toolchain: Annotated[str | None, _of_change("Judge this toolchain.", metavar="NAME")] = None
    base_toolchain: Annotated[str | None, _of_change("The toolchain that it replaces.", metavar="NAME")] = (
        None
    )
    branch: Annotated[str | None, _of_change("Judge only this branch's runs.", metavar="NAME")] = None
    chipsets: Annotated[str | None, _of_change("Wait only for these chipsets.", metavar="A,B")] = None


GateSwitch = Annotated[bool, _flag("Then judge the run: exit 1 if it is blocked.", "--gate")]


def asked_for(switch: bool, settings: Gate) -> Gate | None:
    """The gate of a command that takes `--gate`."""
    if not switch and settings != Gate():
        raise typer.BadParameter("--base, --strict, --slower, --wait and --markdown need --gate")
    return settings if switch else None


@reports_errors
@with_options(settings=Gate, change=Change)
def gate(
    settings: Gate,
    change: Change,
    run: Annotated[int | None, typer.Argument(help="The run's number.", show_default=False)] = None,
    as_json: Annotated[bool, _flag("Print the verdict as JSON.", "--json")] = False,
) -> None:
    """Judge a run, a revision or an update. Exits 0 if it is good, 1 if blocked, 2 if there is no answer."""
    from workers.client import Client

    if run is not None and change != Change(project=change.project):
        raise typer.BadParameter("give a run's number or --suite and its flags, not both")
    if run is None and (change.suite is None or settings.base):
        raise typer.BadParameter("give a run's number, or --suite without --base")
    if as_json and settings.markdown == "-":
        raise typer.BadParameter("--json and --markdown - would both print; give --markdown a file")
    with Client() as client:
        if run is None:
            settings.enforce_jointly(client, change, as_json)
        else:
            settings.enforce(client, [run], as_json)


def _once_ready(
    ask: Callable[[], "Json"], awaited: Callable[["Json"], str | None], deadline: float
) -> "Json":
    """The answer, once nothing is awaited or the time is up."""
    announced = None
    while (what := awaited(answer := ask())) and (left := deadline - monotonic()) > 0:
        if what != announced:
            warn(f"Waiting for {what}")
        announced = what
        sleep(min(POLL_SECONDS, left))
    return answer


def _awaited_shards(run: "Json") -> str | None:
    return f"{len(run['missing_shards'])} of {run['shard_count']} shards" if run["missing_shards"] else None


def _awaited_runs(verdict: "Json") -> str | None:
    if not verdict["waiting"]:
        return None
    return ", ".join(map(missing_words, verdict["missing"])) or (
        "shards" if verdict["runs"] else "the first run"
    )
