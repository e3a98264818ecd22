"""Shares a lit suite's tests out among device and compile runs, and runs each share."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lit.util import usable_core_count

from workers.devices import Device
from workers.errors import WorkerError
from workers.runners.bare_config import write_config
from workers.runners.case_lines import FAILING
from workers.runners.lit_process import Lit
from workers.runners.lit_results import LitResult, status_of, write_report
from workers.runners.lit_tries import combine_tries
from workers.runners.options import Attempt, Options, PlannedRun, SuiteCall, expand
from workers.runners.run_lines import RunLines
from workers.runners.shares import Tests, share_out
from workers.runners.target import Target
from workers.toolchains import version_of

DEFAULT_TIMEOUT = 900


class NoSuchTestsError(WorkerError):
    """The suite has none of the tests that were asked for."""


def plan(call: SuiteCall, devices: Sequence[Device]) -> list[PlannedRun]:
    with TemporaryDirectory(prefix="chipboard-") as work:
        sources = _lit(call, Target.of(next(iter(devices), None)), Path(work)).list_tests()
        tests = {name: RunLines.read(source) for name, source in sources.items()}
    options = call.options
    shares = [
        (target, share, chosen)
        for target, share in share_out(call, tests, devices)
        if options.kind in (None, target.kind) and (chosen := _chosen(share, options))
    ]
    if not shares and options.kind and not (options.only or options.filter):
        hint = " A test runs on a device if it uses %{run}." if call.named.is_bare else ""
        raise NoSuchTestsError(
            f"None of the {len(tests)} tests of {call.named.name} is a {options.kind} test here.{hint}"
        )
    if not shares:
        raise NoSuchTestsError(
            f"None of the {len(tests)} tests of {call.named.name} matches what was asked for."
        )
    if options.only_is_typed:
        _refuse_unknown(options.only, tests, call.named.name)
    runs = []
    for target, share, names in shares:
        shard = options.info.shard
        if shard and not options.only:
            # A run with fewer tests than shards has fewer shards: an empty one could never be uploaded.
            index, count = options.shard[0], min(options.shard[1], len(names))
            if index > count:
                continue
            names, shard = names[index - 1 :: count], f"{index}/{count}"
        jobs = options.jobs or max(1, usable_core_count() // (len(devices) if target.device else 1))
        execute = partial(_execute, call, target, names, jobs)
        versions = _tool_versions(call, target, share.values())
        runs.append(PlannedRun(target, execute, len(names) * options.repeat, shard, versions))
    return runs


def _chosen(tests: Tests, options: Options) -> list[str]:
    only = {test for name in options.only for test in _meant_by(name, tests)} if options.only else tests
    pattern = options.filter_engine.compile(options.filter or "")
    return [name for name in tests if name in only and pattern.search(name)]


def _meant_by(name: str, tests: Tests) -> list[str]:
    """A case is named TEST:CASE, and either part may hold colons."""
    return [start for end in re.finditer(":|$", name) if (start := name[: end.start()]) in tests]


def _refuse_unknown(names: Iterable[str], tests: Tests, suite: str) -> None:
    for name in names:
        if not _meant_by(name, tests):
            hint = "".join(f" The closest is {one!r}." for one in get_close_matches(name, tests, 1))
            raise NoSuchTestsError(f"{suite} has no test {name!r}.{hint}")


def _tool_versions(call: SuiteCall, target: Target, tests: Iterable[RunLines]) -> dict[str, str]:
    """Only of the tools that the tests use: a change in another explains no change in their results."""
    if tree := call.named.build_tree:
        built = (tree / "bin" / name for name in ("clang", "mlir-opt"))
        return {program.name: version_of(program) for program in built if program.exists()}
    needs = {need for lines in tests for need in lines.needed_features()} if call.named.is_bare else set()
    if "cuda-or-hip" in needs and target.gpu_compiler:
        needs.add(target.gpu_compiler)
    return call.toolchains.versions(needs & target.features(call.toolchains))


def _lit(call: SuiteCall, target: Target, work: Path) -> Lit:
    named, suite = call.named, call.named.suite
    variables = call.variables(target)
    params = [f"--param={name}={value}" for name, value in {**suite.params, **call.options.params}.items()]
    if named.is_bare:
        paths = [
            write_config(
                work / "suite", call.options.info.suite or named.name, suite, target, call.toolchains
            )
        ]
    else:
        paths = named.configured_paths
    return Lit(
        paths=paths,
        program=suite.lit or (named.build_tree / "bin/llvm-lit" if named.build_tree else None),
        arguments=[expand(argument, variables) for argument in (*params, *suite.lit_args)],
        environment=variables | {"CHIPBOARD_TEST_TIMEOUT": str(call.timeout or DEFAULT_TIMEOUT)},
        directory=named.directory,
        scratch=target.scratch,
        work=work,
        cancel=call.cancel,
    )


def _execute(
    call: SuiteCall,
    target: Target,
    names: list[str],
    jobs: int,
    work: Path,
    advance: Callable[[int, int], None],
) -> list[Attempt]:
    lit = _lit(call, target, work)
    tries: dict[str, list[LitResult]] = {}
    error = None
    for number in range(call.options.repeat + call.retries):
        if number >= call.options.repeat:
            names = [name for name in names if name in tries and _always_failed(tries[name])]
            advance(0, len(names))
        if error or not names:
            break
        results, error = lit.run(
            names,
            timeout=call.timeout or DEFAULT_TIMEOUT,
            jobs=jobs,
            on_finished=lambda done: advance(done, 0),
        )
        for result in results:
            tries.setdefault(result["name"], []).append(result)
    return [Attempt(write_report(work, [combine_tries(each) for each in tries.values()]), error)]


def _always_failed(tries: list[LitResult]) -> bool:
    return all(status_of(result) in FAILING for result in tries)
