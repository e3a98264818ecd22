"""Hooks into whichever lit runs a suite, for what its command line cannot do.

They choose tests by exact name, refuse options that would falsify a run, give the device's variables to
configs and tests, keep the scratch files of several devices apart, and write each result down as soon as it
is there: lit reports only at its end.

Python loads this file at start-up because its folder is on PYTHONPATH. So does any Python that a lit
config starts, which may be another, older one: this file uses the standard library alone.
"""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import json
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any

REQUEST_VARIABLE = "CHIPBOARD_LIT_REQUEST"
_SYCL_SELECTOR = "ONEAPI_DEVICE_SELECTOR"
# By their names among lit's parsed options, so that no way of spelling or giving them escapes.
_REFUSED_OPTIONS = {
    "noExecute": "--no-execute reports tests as passed without running them",
    "update_tests": "--update-tests rewrites failing tests until they pass",
    "max_tests": "--max-tests would pass some tests off as the suite; use `chipboard run --filter`",
    "filterFailed": "--filter-failed would pass some tests off as the suite; use `chipboard run --rerun`",
    "shard": "--run-shard would pass some tests off as the suite; use `chipboard run --shard`",
}

HEAD_CHARACTERS = 32_000
TAIL_CHARACTERS = 96_000
_MOST_ERROR_LINES = 200
_LITS_OWN_OR_CASE = re.compile(r"^# (?!\|)|CHIPBOARD-CASE:|RUN: at line ")
_ERROR = re.compile(r"\b(?:error|fatal|failed|unexpected result)\b|pass rate:", re.IGNORECASE)


def shorten(log: str) -> str:
    """Cuts the middle out of a long log, but for case lines, errors and what lit says of each command."""
    head_end = log.find("\n", HEAD_CHARACTERS, 2 * HEAD_CHARACTERS) + 1 or HEAD_CHARACTERS
    tail_start = log.rfind("\n", -2 * TAIL_CHARACTERS, -TAIL_CHARACTERS) + 1 or len(log) - TAIL_CHARACTERS
    if tail_start <= head_end:
        return log
    lines = log[head_end:tail_start].split("\n")
    errors = [number for number, line in enumerate(lines) if _ERROR.search(line)][:_MOST_ERROR_LINES]
    numbers = {*errors, *(number for number, line in enumerate(lines) if _LITS_OWN_OR_CASE.search(line))}
    numbers |= {number + 1 for number, line in enumerate(lines[:-1]) if line.startswith("# RUN: at line ")}
    kept = "".join(lines[number][:4000] + "\n" for number in sorted(numbers))
    note = f"[... of the next {len(lines)} lines, only cases, commands and errors are kept ...]\n"
    return f"{log[:head_end]}{note}{kept}[...]\n{log[tail_start:]}"


def _trackers(source: str) -> str:
    if not Path(source).is_file():
        return ""
    found = re.findall(rb"(?:XFAIL|UNSUPPORTED)-TRACKER:[ \t]*\S[^\r\n]*", Path(source).read_bytes())
    return "".join("\n" + line.decode(errors="replace") for line in found)


def _hook_options(module: Any, request: dict[str, Any]) -> None:
    parse = module.parse_args

    def parse_checked() -> Any:
        options = parse()
        for name, reason in _REFUSED_OPTIONS.items():
            if getattr(options, name, None):
                sys.exit(f"error: lit's {reason}")
        options.reports.append(module.lit.reports.JsonReport(request["report"]))
        options.report_failures_only = False
        return options

    module.parse_args = parse_checked


def _hook_discovery(module: Any, request: dict[str, Any]) -> None:
    discover = module.find_tests_for_inputs

    def find_tests(*arguments: Any) -> list[Any]:
        names = set(request["names"])
        return [test for test in discover(*arguments) if test.getFullName() in names]

    if request["names"] is not None:
        module.find_tests_for_inputs = find_tests


def _hook_config(module: Any, request: dict[str, Any]) -> None:
    load = module.TestingConfig.load_from_path
    variables = {name: value for name, value in os.environ.items() if name in request["pass_on"]}
    selector = variables.get(_SYCL_SELECTOR)

    def pass_on(config: Any) -> None:
        config.environment = {**variables, **config.environment}
        config.environment.pop(REQUEST_VARIABLE, None)
        # sycl/test-e2e sets the selector itself for %{run}, and needs it unset for %{run-unfiltered-devices}.
        if hasattr(config, "sycl_devices") and config.environment.get(_SYCL_SELECTOR) == selector:
            config.environment.pop(_SYCL_SELECTOR, None)

    # Before, since a config may probe the devices; and after, since it may replace the environment.
    def load_with_variables(config: Any, path: str, lit_config: Any) -> None:
        if selector:
            lit_config.params.setdefault("sycl_devices", selector)
        pass_on(config)
        load(config, path, lit_config)
        pass_on(config)

    module.TestingConfig.load_from_path = load_with_variables


def _hook_scratch(module: Any, request: dict[str, Any]) -> None:
    temporary_paths = module.getTempPaths

    def paths_for_device(test: Any) -> tuple[str, str]:
        folder, base = temporary_paths(test)
        own = Path(folder, request["scratch"])
        return str(own), str(own / Path(base).name)

    module.getTempPaths = paths_for_device


def _hook_run(module: Any, request: dict[str, Any]) -> None:
    execute = module.Run.execute

    # Listing this late leaves out what the suite's own --filter-out does.
    def list_tests(run: Any) -> None:
        sources = {test.getFullName(): test.getSourcePath() for test in run.tests}
        Path(request["journal"]).write_text(json.dumps(sources))
        sys.exit(0)

    def execute_with_journal(run: Any) -> Any:
        show = run.progress_callback

        def record(test: Any) -> None:
            result = test.result
            result.output = shorten(result.output)
            if result.code.name != "PASS":
                result.output += _trackers(test.getSourcePath())
            entry = {"name": test.getFullName(), "code": result.code.name}
            print(json.dumps({**entry, "output": result.output, "elapsed": result.elapsed}), file=journal)
            show(test)

        with Path(request["journal"]).open("a", buffering=1) as journal:
            run.progress_callback = record
            return execute(run)

    module.Run.execute = list_tests if request["names"] is None else execute_with_journal


def _hook_times(module: Any, _: dict[str, Any]) -> None:
    # Two lits that write this file at once corrupt it, and then no later one starts.
    module.record_test_times = lambda *_: None


_HOOKS = {
    "lit.cl_arguments": _hook_options,
    "lit.discovery": _hook_discovery,
    "lit.TestingConfig": _hook_config,
    "lit.TestRunner": _hook_scratch,
    "lit.run": _hook_run,
    "lit.TestTimes": _hook_times,
}


class _HookingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        _HOOKS[self.name](module, json.loads(Path(os.environ[REQUEST_VARIABLE]).read_bytes()))


class _HookingFinder(importlib.abc.MetaPathFinder):
    """Waits for the import, since a build tree's llvm-lit first puts its own lit on the path."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _HOOKS else None
        if spec and spec.origin:
            spec.loader = _HookingLoader(name, spec.origin)
        return spec


if REQUEST_VARIABLE in os.environ:
    sys.meta_path.insert(0, _HookingFinder())
    # After an exception, as from `< no-such-file`, lit leaves the test's timer on and would wait it out.
    threading.Timer.daemon = True
