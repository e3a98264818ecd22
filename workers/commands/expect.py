"""`chipboard expect` and `chipboard import-flakes`."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workers.commands.options import Project
from workers.commands.terminal import reports_errors, say, warn
from workers.errors import WorkerError

if TYPE_CHECKING:
    from workers.client import Client

Answer = Mapping[str, Any]


@reports_errors
def expect(
    runs: Annotated[list[int] | None, typer.Argument(help="The numbers of runs.", metavar="RUN...")] = None,
    update: Annotated[Path | None, typer.Option(help="A deqp-runner list of failures to rewrite.")] = None,
    flakes: Annotated[Path | None, typer.Option(help="A deqp-runner list of flakes to add to.")] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print the lists' diff, and write nothing.")] = False,
    lit_xfail: Annotated[
        bool, typer.Option("--lit-xfail", help="Print only the value for LIT_XFAIL.")
    ] = False,
    expected: Annotated[
        bool, typer.Option("--expected", help="List the failures that are marked, too.")
    ] = False,
    suite: Annotated[str | None, typer.Option(help="In place of RUN: this suite's latest runs.")] = None,
    project: Project = None,
    revision: Annotated[str | None, typer.Option(help="With --suite: the latest at this revision.")] = None,
    chipset: Annotated[str | None, typer.Option(help="With --suite: only this chipset's.")] = None,
    variant: Annotated[str | None, typer.Option(help="With --suite: only this variant's.")] = None,
    toolchain: Annotated[str | None, typer.Option(help="With --suite: only this toolchain's.")] = None,
) -> None:
    """Say which expected failures are out of date, or rewrite deqp-runner's lists to fit some runs."""
    from workers.client import Client

    if bool(runs) == bool(suite) or (runs and (revision or chipset or variant or toolchain)):
        raise WorkerError("give the numbers of runs, or else --suite with its filters")
    paths = {kind: path for kind, path in (("fails", update), ("flakes", flakes)) if path}
    if diff and not paths:
        raise WorkerError("--diff needs a list: give --update FILE or --flakes FILE")
    if paths and (lit_xfail or expected):
        raise WorkerError("--lit-xfail and --expected do not go with --update or --flakes")
    if update and flakes and update.resolve() == flakes.resolve():
        raise WorkerError("--update and --flakes name the same file")

    latest = {
        "suite": suite,
        "project": project,
        "revision": revision,
        "chipset": chipset,
        "variant": variant,
        "toolchain": toolchain,
    }
    with Client() as client:
        if paths:
            runs = runs or [run for target in _targets(client, **latest) for run in target["run_ids"]]
            _rewrite(client, runs, paths, diff)
            return
        which = {"ids": ",".join(map(str, runs))} if runs else latest
        targets = _targets(client, **which, expected=expected)
    if lit_xfail:
        _print_lit_xfail(targets)
    else:
        for target in targets:
            _print_changes(target)


def _targets(client: "Client", **query: object) -> Sequence[Answer]:
    if not (targets := list(client.items("/expectations", **query))):
        raise WorkerError("no run fits")
    return targets


def _rewrite(client: "Client", runs: Sequence[int], paths: Mapping[str, Path], only_diff: bool) -> None:
    from workers.client.lists import ListOnDisk

    files = {kind: ListOnDisk(path, may_be_new=True) for kind, path in paths.items()}
    sent = {kind: file.for_service() for kind, file in files.items()}
    answer = client.post("/expectations/update", {"runs": runs, **sent})
    changed = {kind: file for kind, file in files.items() if answer[kind]["diff"] or file.is_new}
    if only_diff:
        sys.stdout.buffer.write("".join(answer[kind]["diff"] for kind in changed).encode())
    else:
        for file in changed.values():
            file.check_writable()
        for kind, file in changed.items():
            file.write(answer[kind]["text"])
    tell: Callable[[str, str], None] = warn if only_diff else say
    for kind, file in files.items():
        counts = ", ".join(f"{answer[kind][what]:,} {what}" for what in ("added", "removed", "changed"))
        tell(f"{file.path}{' (new)' * file.is_new}: {counts if kind in changed else 'up to date'}", "")
    _print_flakes(
        answer["new_flakes"], "Flaky" if "flakes" in files else "Proposed for the flakes list", tell
    )
    _print_warnings(answer)


def _print_lit_xfail(targets: Sequence[Answer]) -> None:
    if len(targets) > 1:
        raise WorkerError(
            f"LIT_XFAIL is for one target, and these runs are of {', '.join(map(_label, targets))}"
        )
    [target] = targets
    if target["needed"] and not target["is_lit"]:
        raise WorkerError("these results do not have lit's names; upload what `lit -o` writes")
    say(target["lit_xfail"] or "")
    _print_warnings(target)


def _print_changes(target: Answer) -> None:
    is_lit, runs = target["is_lit"], target["run_ids"]
    say(f"{_label(target)}, run{'s' * (len(runs) > 1)} {', '.join(map(str, runs))}", "bold")
    for kind, heading, opposite in (
        ("needless", "XFAIL is no longer needed" if is_lit else "To take off the list", "still fails on"),
        ("needed", "In need of an XFAIL" if is_lit else "To be on the list", "works on"),
    ):
        if target[kind]:
            say(f"{heading} ({len(target[kind]):,}):")
        for test in target[kind]:
            status = f",{test['status']}" if test["status"] and not is_lit else ""
            others = f" ({opposite} {', '.join(test['differs_on'])})" if test["differs_on"] else ""
            say(f"  {test['name']}{status}{others}")
    _print_flakes(target["flakes"], "Flaky", say)
    for name in ("LIT_XFAIL", "LIT_XFAIL_NOT"):
        if value := target[name.lower()]:
            say(f"{name}={shlex.quote(value)}")
    if not any(target[kind] for kind in ("needless", "needed", "flakes")):
        say("No mark is to be added or removed.")
    _print_warnings(target)


def _print_flakes(flakes: Sequence[Answer], heading: str, tell: Callable[[str, str], None]) -> None:
    if flakes:
        tell(f"{heading} ({len(flakes):,}):", "")
    for flake in flakes:
        results = ", ".join(f"{seen} in run {run}" for run, seen in flake["results"].items())
        tell(f"  {flake['name']} ({results})", "")


def _print_warnings(answer: Answer) -> None:
    for warning in answer["warnings"]:
        warn(f"warning: {warning}")


def _label(target: Answer) -> str:
    place = " ".join(filter(None, [target["chipset"], target["variant"], target["toolchain"]]))
    return f"{target['suite']} on {place}" if place else str(target["suite"])


@reports_errors
def import_flakes(
    file: Annotated[Path, typer.Argument(help="A deqp-runner list of flakes.")],
    suite: Annotated[str, typer.Option(help="The suite whose failures it excuses.")],
    project: Project = None,
    chipset: Annotated[list[str] | None, typer.Option(help="Only on this chipset. Repeatable.")] = None,
) -> None:
    """Keep known issues in step with a list of flakes. It needs a token of the triage scope."""
    from workers.client import Client
    from workers.client.lists import ListOnDisk

    wanted = {"suite": suite, "project": project, "chipsets": chipset or []}
    with Client() as client:
        answer = client.post("/known-issues/import", wanted | {"flakes": ListOnDisk(file).for_service()})
    say("Known issues: {added:,} added, {kept:,} there already, {removed:,} deleted".format_map(answer))
    _print_warnings(answer)
