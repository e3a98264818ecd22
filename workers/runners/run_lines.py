"""What a test's RUN lines tell about it: whether it runs kernels, and what it needs."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lit.ShCommands import Pipeline, Seq
from lit.ShUtil import ShParser
from lit.TestRunner import applySubstitutions, parseIntegratedTestScriptCommands

MLIR_RUNNER = r"(?<![\w/-])mlir-(?:cpu-)?runner(?![\w-])"
GPU_SOURCE_SUFFIXES = (".cu", ".hip")

# %{run} and its kin in other suites, such as %{run-aux} and %libomptarget-run-generic.
_RUNS_KERNELS = re.compile(rf"%\{{?(?:\w+-)*run\b|{MLIR_RUNNER}")
_FOR_AMD = r"rocdl|amdgcn|amdgpu"
_FOR_NVIDIA = r"nvvm|nvptx"
_NEEDS = {
    r"%clang|(?<![\w/.%-])clang(?:\+\+)?\s": ("clang",),
    r"-fclangir\b|-emit-cir\b": ("clangir",),
    r"(?<![\w/-])mlir-[a-z]|%mlir_": ("mlir",),
    r"%mlir_rocm_runtime": ("gpu-amd",),
    r"%mlir_cuda_runtime": ("gpu-nvidia",),
    r"%mlir_(?:sycl|levelzero)_runtime": ("gpu-intel",),
    r"(?<![\w/-])nvcc\s": ("nvcc",),
    r"(?<![\w/-])hipcc\s": ("hipcc",),
    r"%clangxx\b.*-fsycl\b": ("sycl",),
    rf"(?s)(?:{_FOR_AMD}).*gpu-module-to-binary(?!\S*format=(?:isa|assembly|llvm|offloading))": ("lld",),
}
_BUILT_INTO_LIT = {"cat", "cd", "diff", "echo", "export", "mkdir", "popd", "pushd", "rm", "ulimit", "umask"}
_PREFIX = re.compile(r"not|!|--crash|env|%\{run\}|\w+=.*")


@dataclass(frozen=True)
class RunLines:
    suffix: str
    commands: tuple[str, ...]
    definitions: tuple[str, ...]

    @classmethod
    def read(cls, source: Path) -> "RunLines":
        lines: dict[str, list[str]] = {"RUN:": [], "DEFINE:": []}
        # Lit reports a file that it cannot read when it comes to run it.
        with contextlib.suppress(OSError, UnicodeDecodeError):
            for _, keyword, line in parseIntegratedTestScriptCommands(source, [*lines, "END."]):
                if keyword != "END.":
                    lines[keyword].append(line.strip())
                elif not line.strip():
                    break
        commands = "\n".join(lines["RUN:"]).replace("\\\n", " ")
        return cls(source.suffix, tuple(commands.splitlines()), tuple(lines["DEFINE:"]))

    @property
    def text(self) -> str:
        return "\n".join((*self.definitions, *self.commands))

    @property
    def kind(self) -> Literal["device", "compile"]:
        return "device" if _RUNS_KERNELS.search(self.text) else "compile"

    @property
    def uses_chipset(self) -> bool:
        return "%chip" in self.text or ("%{build}" in self.text and self.suffix in GPU_SOURCE_SUFFIXES)

    @property
    def chipset_vendor(self) -> str | None:
        """The one vendor whose chipsets make sense as its %chip."""
        amd, nvidia = (bool(re.search(names, self.text)) for names in (_FOR_AMD, _FOR_NVIDIA))
        return None if amd == nvidia or "%chip" not in self.text else "amd" if amd else "nvidia"

    def given(self, features: Collection[str], substitutions: Collection[tuple[str, str]]) -> "RunLines":
        """With each `%if` decided, and the words that the user defines replaced."""
        try:
            commands = applySubstitutions(list(self.commands), substitutions, dict.fromkeys(features, True))
        except ValueError:
            return self
        return RunLines(self.suffix, tuple(commands), self.definitions)

    def needed_features(self) -> list[str]:
        text = self.text
        needs = [
            need for pattern, features in _NEEDS.items() if re.search(pattern, text) for need in features
        ]
        if "%{build}" in text and self.suffix in (".cpp", *GPU_SOURCE_SUFFIXES):
            needs.append("sycl" if self.suffix == ".cpp" else "cuda-or-hip")
        if "%chip" in text:
            needs.append(f"chipset-{self.chipset_vendor}" if self.chipset_vendor else "chipset")
            needs += ["clang-for-chipset"] if "clang" in needs and "sycl" not in needs else []
        needs += [library.replace("_", "-") for library in re.findall(r"%(mlir_\w+)", text)]
        if re.search(MLIR_RUNNER, text):
            needs.append("mlir-runner")
            # With no GPU runtime the code runs on the host, which says nothing about a GPU.
            needs += [] if re.search(r"mlir_(?:rocm|cuda|sycl|levelzero|vulkan)_runtime", text) else ["cpu"]
        return list(dict.fromkeys(needs))

    def programs(self) -> list[str]:
        """Those that it calls by a bare name, and so expects on PATH."""
        found = (name for name in self._called() if re.fullmatch(r"[A-Za-z][\w.+-]*", name))
        return [name for name in found if name not in _BUILT_INTO_LIT and not re.match(MLIR_RUNNER, name)]

    def substitutions(self) -> list[str]:
        """The words that it expects its config to replace: each `%{name}`, and each `%name` that it calls."""
        braced = re.findall(r"%\{[\w-]+\}", self.text)
        called = (name for name in self._called() if re.fullmatch(r"%[\w-]+", name))
        defined = tuple(definition.partition("=")[0].strip() for definition in self.definitions)
        return [word for word in dict.fromkeys([*braced, *called]) if word not in defined]

    def _called(self) -> list[str]:
        names = []
        for line in self.commands:
            # Lit reports a line that does not parse, and its parser raises plain exceptions.
            with contextlib.suppress(Exception):
                names += _first_words(ShParser(line).parse())
        return names


def _first_words(node: Seq | Pipeline) -> list[str]:
    if isinstance(node, Seq):
        return _first_words(node.lhs) + _first_words(node.rhs)
    return [
        next((word for word in map(str, command.args) if not _PREFIX.fullmatch(word)), "")
        for command in node.commands
    ]
