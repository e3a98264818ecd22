"""Runs one suite on some devices, from its `prepare` command to the bundles."""

import dataclasses
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, Lock

from msgspec.structs import replace

from workers.bundle import RunInfo
from workers.client import NoRoomError, keep
from workers.client.git import DIRTY
from workers.config import Config
from workers.devices import Device, check_health
from workers.errors import WorkerError
from workers.runners import command_suite, lit_suite
from workers.runners.catalog import NamedSuite
from workers.runners.description import describe_run
from workers.runners.lit_process import SuiteError
from workers.runners.lit_results import REPORT_NAME, Result, read_results, unsupported, write_report
from workers.runners.options import Attempt, Options, PlannedRun, SuiteCall
from workers.runners.target import Target
from workers.toolchains import Toolchains


@dataclass(frozen=True)
class Outcome:
    bundle: Path
    info: RunInfo
    # Empty for a command's files, which only the service reads.
    results: list[Result]


def run_suite(
    named: NamedSuite,
    config: Config,
    devices: Sequence[Device],
    options: Options,
    *,
    out: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    cancel: Event | None = None,
    only_at: str | None = None,
) -> list[Outcome]:
    """Makes a run for each device, all at once, and the compile runs. Bundles go to `out` or the outbox.

    With `options.kind` "compile" the devices only say which chipsets to compile for. A request that makes
    no sense raises WorkerError; a suite that cannot start, or is cancelled, gives runs with an `error`.
    `only_at` is a revision at which the suite's own checkout must be.
    """
    check_revision(named, options.info.revision)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    call = SuiteCall(named, config, options, Toolchains(config.toolchains), cancel or Event())
    failure = prepare(call)
    # Preparing may have checked out a revision and built the suite, so nothing is found out before it.
    named = dataclasses.replace(named)
    info = _describe(named, options.info, failure)
    if only_at and info.revision != only_at:
        raise WorkerError(
            f"{named.name} is at {info.revision or 'no named revision'} on this host, not at {only_at}. "
            "With `prepare` and `revision_pattern` it could check that out."
        )
    if info.shard and not info.key:
        raise WorkerError("Shards form one run only if they have the same key: give each the same --key.")
    labels = {"filter": options.filter} if options.filter else {}
    info = info.filled_from(RunInfo(key=secrets.token_hex(8), repeat=options.repeat > 1, labels=labels))
    call = dataclasses.replace(call, named=named).with_info(info)
    try:
        if failure:
            raise SuiteError(failure)
        call = _with_toolchain(call)
        runs = _plan(call, devices)
    except SuiteError as error:
        failed = Attempt([], str(error))
        targets = command_suite.targets(call, devices)
        runs = [PlannedRun(target, lambda *_: [failed], 0, info.shard) for target in targets]

    execute = partial(_execute, call, out, _Counter(sum(run.steps for run in runs), on_progress).advance)
    on_devices = [run for run in runs if run.target.device]
    # Each of the others takes every core by itself.
    outcomes = [outcome for run in runs if not run.target.device for outcome in execute(run)]
    with ThreadPoolExecutor(max(1, len(on_devices))) as pool:
        return [outcome for made in pool.map(execute, on_devices) for outcome in made] + outcomes


def check_revision(named: NamedSuite, revision: str | None) -> None:
    """A revision may come from the service, so it reaches `prepare` only in a form that the host allows."""
    pattern = named.suite.revision_pattern
    if revision and pattern and not re.fullmatch(pattern, revision):
        raise WorkerError(f"{named.name} takes only revisions that match {pattern}, not {revision!r}.")


def prepare(call: SuiteCall) -> str | None:
    """Why the suite's `prepare` command failed, if it did."""
    if not (command := call.named.suite.prepare):
        return None
    if not call.named.suite.takes_revisions:
        call = call.with_info(replace(call.options.info, revision=None))
    ended = command_suite.run_on_host(call, command)
    return ended.describe("`prepare`") if ended.code != 0 else None


def _describe(named: NamedSuite, given: RunInfo, failure: str | None) -> RunInfo:
    """A revision that `prepare` was asked for is spelt as git spells it, and must exist to get a run."""
    info = named.describe(given)
    if not (given.revision and named.suite.takes_revisions):
        return info
    checked_out = (named.describe(replace(given, revision=None)).revision or "").removesuffix(DIRTY)
    # Without a checkout nothing vouches for a revision, but for the user who stands at the host.
    if failure and not info.revision_time and (checked_out or given.lease):
        raise WorkerError(f"{given.revision} is no commit of this host's checkout, and {failure}")
    is_abbreviated = info.revision_time and checked_out.startswith(given.revision.lower())
    return replace(info, revision=checked_out) if is_abbreviated else info


def _with_toolchain(call: SuiteCall) -> SuiteCall:
    command, options = call.named.suite.toolchain_command, call.options
    if not command or options.info.toolchain:
        return call
    ended = command_suite.run_on_host(call, command)
    if ended.code != 0:
        raise SuiteError(ended.describe("`toolchain_command`"))
    first_line = ended.last_output.partition("\n")[0]
    return call.with_info(replace(options.info, toolchain=first_line.strip()[:200]))


def _plan(call: SuiteCall, devices: Sequence[Device]) -> list[PlannedRun]:
    named, options = call.named, call.options
    if named.suite.path and not named.suite.path.is_dir():
        raise SuiteError(f"There is no folder {named.suite.path}")
    if named.suite.kind and options.kind not in (None, named.suite.kind):
        raise WorkerError(f"{named.name} makes only {named.suite.kind} runs.")
    plan = command_suite.plan if named.suite.command else lit_suite.plan
    # A bare folder names what is missing test by test. Other suites may not even start without it.
    if named.is_bare or "compile" in (named.suite.kind, options.kind):
        return plan(call, devices)
    lacking = {device: named.missing(device, call.toolchains) for device in devices}
    runs = [_skipped(call, device, missing) for device, missing in lacking.items() if missing]
    able = [device for device, missing in lacking.items() if not missing]
    if able or not runs:
        runs += plan(call, able)
    return runs


def _skipped(call: SuiteCall, device: Device, missing: list[str]) -> PlannedRun:
    results = [unsupported(call.named.name, missing)]
    shard = call.options.info.shard
    return PlannedRun(Target.of(device), lambda work, _: [Attempt(write_report(work, results))], 0, shard)


@contextmanager
def work_folder() -> Iterator[Path]:
    """A temporary folder. It stays if the results in it have nowhere else to go."""
    folder, stays = Path(mkdtemp(prefix="chipboard-")), False
    try:
        yield folder
    except NoRoomError as error:
        stays = True
        raise WorkerError(f"{error} The results are left in {folder}") from error
    finally:
        if not stays:
            shutil.rmtree(folder, ignore_errors=True)


def _execute(
    call: SuiteCall, out: Path | None, advance: Callable[[int, int], None], run: PlannedRun
) -> list[Outcome]:
    device = run.target.device
    with work_folder() as work:
        health = {"before": check_health(device)} if device else {}
        attempts = run.execute(work, advance)
        health |= {"after": check_health(device)} if device else {}
        described = describe_run(call, run, health)
        outcomes = []
        for number, attempt in enumerate(attempts, described.attempt or 1):
            info = replace(described, attempt=number, error=attempt.error or described.error)
            info = info.filled_from(attempt.facts)
            reports = (file for file in attempt.files if file == work / REPORT_NAME)
            results = [result for report in reports for result in read_results(report)]
            outcomes.append(Outcome(keep(info, attempt.files, out), info, results))
        return outcomes


class _Counter:
    """Adds up the progress of runs in several threads."""

    def __init__(self, total: int, report: Callable[[int, int], None]) -> None:
        self._done, self._total, self._report, self._lock = 0, total, report, Lock()
        report(0, total)

    def advance(self, done: int, more: int) -> None:
        with self._lock:
            self._done += done
            self._total += more
            self._report(self._done, self._total)
