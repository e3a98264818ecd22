"""Flags that several commands share."""

import inspect
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from workers.bundle import RunInfo

Command = Callable[..., None]

ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="By default $CHIPBOARD_CONFIG, else ./chipboard.toml.")
]
Project = Annotated[str | None, typer.Option(help="The suite's project.", envvar="CHIPBOARD_PROJECT")]


def flag(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, **settings)


def with_options(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command the flags of each group, and passes it what the group makes of them.

    `@with_options(given=run_description)` fills the command's parameter `given`.
    A parameter of the command's own replaces a group's flag of the same name.
    """

    def decorate(command: Command) -> Command:
        own = {name: p for name, p in inspect.signature(command).parameters.items() if name not in groups}
        flags = {
            name: [p for p in inspect.signature(group).parameters.values() if p.name not in own]
            for name, group in groups.items()
        }

        @wraps(command)
        def expanded(**values: Any) -> None:
            made = {
                name: groups[name](**{p.name: values.pop(p.name) for p in flags[name]}) for name in groups
            }
            command(**values, **made)

        parameters = [*own.values(), *(parameter for group in flags.values() for parameter in group)]
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return expanded

    return decorate


def _flag(text: str, *names: str, **settings: Any) -> Any:
    return flag(text, *names, rich_help_panel="Describing the run", **settings)


def parse_time(text: str) -> datetime:
    try:
        time = (
            datetime.fromtimestamp(int(text), UTC)
            if len(text) > 8 and text.isdecimal()
            else datetime.fromisoformat(text)
        )
    except (ValueError, OverflowError, OSError):
        raise typer.BadParameter("give a time such as 2026-03-01T12:00:00Z, or seconds since 1970") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _shard(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise typer.BadParameter("give I/N with I from 1 to N, such as 2/4")
    return text


def _label(text: str) -> str:
    if text.find(":") < 1:
        raise typer.BadParameter("give NAME:VALUE, such as os:ubuntu-24.04")
    return text


def run_description(
    suite: Annotated[str | None, _flag("The suite's name.")] = None,
    project: Annotated[str | None, _flag("The project.", envvar="CHIPBOARD_PROJECT")] = None,
    revision: Annotated[str | None, _flag("What was tested; by default the checked-out commit.")] = None,
    revision_time: Annotated[
        datetime | None, _flag("Orders revisions.", parser=parse_time, metavar="TIME")
    ] = None,
    subject: Annotated[str | None, _flag("The revision's subject line.")] = None,
    author: Annotated[str | None, _flag("The revision's author.")] = None,
    branch: Annotated[str | None, _flag("The revision's branch.")] = None,
    base_revision: Annotated[
        str | None, _flag("What the gate compares with; by default the merge base.")
    ] = None,
    base_revision_time: Annotated[
        datetime | None, _flag("Places a base that was never tested.", parser=parse_time, metavar="TIME")
    ] = None,
    device: Annotated[str | None, _flag("The device's name; by default this machine's only GPU.")] = None,
    host: Annotated[str | None, _flag("The machine that ran the tests.")] = None,
    chipset: Annotated[str | None, _flag("Such as gfx90a or sm_90.")] = None,
    variant: Annotated[str | None, _flag("A backend or build option, such as level_zero.")] = None,
    kind: Annotated[
        Literal["device", "compile"] | None, _flag("Kernels ran, or compiler output was checked.")
    ] = None,
    driver: Annotated[str | None, _flag("The driver's version.")] = None,
    toolchain: Annotated[str | None, _flag("The compiler and its version.")] = None,
    key: Annotated[str | None, _flag("Uploads with the same target, revision and key form one run.")] = None,
    attempt: Annotated[int | None, _flag("Which try this is.", min=1)] = None,
    shard: Annotated[
        str | None, _flag("Which part of the run this is.", parser=_shard, metavar="I/N")
    ] = None,
    partial: Annotated[bool, _flag("Only some of the suite's tests were run.", "--partial")] = False,
    error: Annotated[str | None, _flag("Why the suite could not run, or not to its end.")] = None,
    url: Annotated[str | None, _flag("A link to the CI job.")] = None,
    label: Annotated[list[str] | None, _flag("Repeatable.", parser=_label, metavar="NAME:VALUE")] = None,
) -> RunInfo:
    flags = dict(locals())
    del flags["label"]
    return RunInfo(**flags, labels=dict(pair.split(":", 1) for pair in label or []))
