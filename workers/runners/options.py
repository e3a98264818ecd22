"""What a suite is asked to do, and what each of its runs has to work with."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from threading import Event
from types import ModuleType

from workers.bundle import RunInfo
from workers.config import Config, Kind
from workers.errors import WorkerError
from workers.runners.catalog import NamedSuite
from workers.runners.inherited import runtime_variables
from workers.runners.target import Target
from workers.toolchains import Toolchains


@dataclass(frozen=True)
class Options:
    # Revision, shard, variant, key, labels and so on. What it leaves open is found out.
    info: RunInfo = field(default_factory=RunInfo)
    # A regular expression that is searched for in each test's name.
    filter: str | None = None
    # Python's `re`, as in lit, unless the filter is a stranger's.
    filter_engine: ModuleType = re
    # Exact names of results. A case stands for its test.
    only: tuple[str, ...] = ()
    # A person typed them, so one that fits no test is a mistake, and not a test that has since gone.
    only_is_typed: bool = False
    repeat: int = 1
    # None leaves these to the suite.
    retries: int | None = None
    timeout: int | None = None
    # Tests at once, on each device.
    jobs: int | None = None
    # Makes only the runs of this kind.
    kind: Kind | None = None
    chipsets: tuple[str, ...] = ()
    params: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            self.filter_engine.compile(self.filter or "")
        except self.filter_engine.error as error:
            raise WorkerError(f"The filter is not a regular expression: {error}") from None
        index, count = self.shard
        if not 1 <= index <= count:
            raise WorkerError(f"A shard is I/N, with I from 1 to N, not {self.info.shard!r}.")
        for chipset in self.chipsets:
            if not re.fullmatch(r"\w[\w:+.-]*", chipset, re.ASCII):
                raise WorkerError(f"{chipset!r} is not the name of a chipset, such as gfx90a or sm_90.")

    @property
    def shard(self) -> tuple[int, int]:
        numbers = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", self.info.shard or "1/1")
        return (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)

    @property
    def is_partial(self) -> bool:
        return bool(self.filter or self.only or self.info.partial)


@dataclass(frozen=True)
class SuiteCall:
    """One call of `run_suite`."""

    named: NamedSuite
    config: Config
    options: Options
    toolchains: Toolchains
    cancel: Event

    @property
    def retries(self) -> int:
        return self.named.suite.retries if self.options.retries is None else self.options.retries

    @property
    def timeout(self) -> int | None:
        return self.options.timeout or self.named.suite.timeout

    def with_info(self, info: RunInfo) -> "SuiteCall":
        return replace(self, options=replace(self.options, info=info))

    def variables(self, target: Target) -> dict[str, str]:
        """What is added to the environment of the suite's processes."""
        info = self.options.info
        variables = (
            runtime_variables() | target.variables(self.named.suite.env) | {"PATH": self.toolchains.path}
        )
        variables |= {"CHIPBOARD_REVISION": info.revision or "", "CHIPBOARD_VARIANT": info.variant or ""}
        # A lit that the suite's command calls may heed it where the run is known to be partial.
        if self.named.suite.command and (pattern := os.environ.get("LIT_FILTER")) and self.options.filter:
            variables["LIT_FILTER"] = pattern
        return variables | {name: expand(text, variables) for name, text in self.named.suite.env.items()}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces $NAME and ${NAME} as a shell would."""
    return Template(text).safe_substitute(defaultdict(str, {**os.environ, **variables}))


@dataclass(frozen=True)
class Attempt:
    """What a runner hands back: it becomes a bundle."""

    files: list[Path]
    error: str | None = None
    # What else is known of this try alone.
    facts: RunInfo = field(default_factory=RunInfo)


@dataclass(frozen=True)
class PlannedRun:
    target: Target
    # Does the work in an empty folder, telling a callback how many more steps are done and to do.
    execute: Callable[[Path, Callable[[int, int], None]], list[Attempt]]
    steps: int = 1
    shard: str | None = None
    tool_versions: Mapping[str, str] = field(default_factory=dict)
