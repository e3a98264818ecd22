"""`chipboard run`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workers.bundle import RunInfo
from workers.commands.devices import NO_DEVICE
from workers.commands.gate import Gate, GateSwitch, asked_for
from workers.commands.options import ConfigFile, flag, run_description, with_options
from workers.commands.terminal import messages, plain, reports_errors, say, warn
from workers.errors import WorkerError

if TYPE_CHECKING:
    from workers.config import Config
    from workers.devices import Device
    from workers.runners.catalog import NamedSuite

EXIT_INTERRUPTED = 130


@reports_errors
@with_options(given=run_description, settings=Gate)
def run(
    given: RunInfo,
    settings: Gate,
    source: Annotated[
        str | None, typer.Argument(metavar="SUITE_OR_FOLDER", help="`chipboard doctor` lists the suites.")
    ] = None,
    device: Annotated[
        list[str] | None,
        flag(
            "An index, UUID, chipset, vendor, part of a name, cpu or all. By default every GPU.",
            metavar="WHICH",
        ),
    ] = None,
    chipset: Annotated[
        list[str] | None, flag("Also compile for this chipset. Repeatable.", metavar="NAME")
    ] = None,
    kind: Annotated[Literal["device", "compile"] | None, flag("Make only the runs of this kind.")] = None,
    pattern: Annotated[
        str | None, flag("Run tests whose name matches.", "--filter", metavar="REGEX", envvar="LIT_FILTER")
    ] = None,
    only: Annotated[
        list[str] | None, flag("Run the test or case of this exact name.", metavar="NAME")
    ] = None,
    rerun: Annotated[int | None, flag("Run its failures as a further attempt.", metavar="RUN")] = None,
    repeat: Annotated[int, flag("Run each test this many times.", min=1)] = 1,
    retries: Annotated[int | None, flag("Further tries for a test that fails.", min=0)] = None,
    timeout: Annotated[int | None, flag("Seconds for each test; by default 900.", min=1, max=10**6)] = None,
    jobs: Annotated[int | None, flag("Tests at once on each device.", "--jobs", "-j", min=1)] = None,
    param: Annotated[
        list[str] | None, flag("For lit. Repeatable.", "--param", "-D", metavar="NAME=VALUE")
    ] = None,
    out: Annotated[Path | None, flag("Keep the bundles in this folder.", metavar="DIR")] = None,
    upload: Annotated[bool, flag("Send the results to the service.")] = True,
    config_file: ConfigFile = None,
    gate: GateSwitch = False,
) -> None:
    """Run a suite or a folder of lit tests on this machine's devices, and upload the results."""
    from workers.client import Client
    from workers.commands.run_report import send_and_report
    from workers.config import load_config
    from workers.runners import rerun as again
    from workers.runners.catalog import attached_devices, choose_devices, find_suite
    from workers.runners.options import Options
    from workers.runners.suite_run import run_suite

    judge, config = asked_for(gate, settings), load_config(config_file)
    if judge and not upload:
        raise WorkerError("--gate needs the results to be uploaded")
    options = Options(
        info=given,
        filter=pattern,
        only=tuple(only or ()),
        only_is_typed=rerun is None,
        repeat=repeat,
        retries=retries,
        timeout=timeout,
        jobs=jobs,
        kind=kind,
        chipsets=tuple(chipset or ()),
        params=dict(pair.partition("=")[::2] for pair in param or ()),
    )
    with Client(attempts=2) as client:
        if rerun is None:
            if source is None:
                raise WorkerError("Name a suite or a folder of tests. `chipboard doctor` lists the suites.")
            named = find_suite(source, config)
            devices = _devices(named, config, device or [], kind)
        else:
            earlier = client.get(f"/runs/{rerun}")
            if not (names := again.failed_names(client, earlier)):
                say(f"Run {rerun} has no failures.")
                if judge:  # It may be incomplete, or have lost tests.
                    judge.enforce(client, [rerun])
                return
            named = find_suite(source, config) if source else again.suite_of(earlier, config)
            options = again.next_attempt(earlier, names, named, options)
            attached = attached_devices(config)
            devices = again.same_device(earlier, choose_devices(attached, device) if device else attached)

        with _cancelled_by_signals() as cancel, _progress_bar(named.name) as show:
            outcomes = run_suite(named, config, devices, options, out=out, on_progress=show, cancel=cancel)
        if not outcomes:
            say("This shard has no tests.")
        run_ids = send_and_report(client, outcomes, out=out, upload=upload)
        if cancel.is_set():
            raise typer.Exit(EXIT_INTERRUPTED)
        if judge:
            if len(run_ids) < len(outcomes):
                raise WorkerError("the gate cannot judge results that were not uploaded")
            judge.enforce(client, run_ids)


def _devices(named: "NamedSuite", config: "Config", selectors: list[str], kind: str | None) -> list["Device"]:
    from workers.commands.faulty_runtimes import warn_of_known_faults
    from workers.runners.catalog import attached_devices, choose_devices
    from workers.toolchains import Toolchains

    devices = choose_devices(attached_devices(config), selectors)
    if kind != "compile" and "device" in named.kinds:
        warn_of_known_faults(devices)
    if selectors or kind == "compile" or "device" not in named.kinds:
        return devices
    if not devices:
        warn(NO_DEVICE)
    elif devices[0].is_cpu:
        warn(f"No GPU found: running on the CPU, {devices[0].name}.")
    # On a host with several vendors' GPUs, a suite for one of them leaves the others alone.
    toolchains = Toolchains(config.toolchains)
    return [device for device in devices if not named.missing(device, toolchains)] or devices


@contextmanager
def _cancelled_by_signals() -> Iterator[Event]:
    cancel = Event()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # A signal that is ignored, as under nohup, stays so.
    before = {
        number: handler for number in signals if (handler := signal.getsignal(number)) != signal.SIG_IGN
    }
    for number in before:
        signal.signal(number, lambda *_: cancel.set())
    try:
        yield cancel
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task(plain(title).plain, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
