"""Finds what to upload among the files, globs and folders that the user names."""

import glob
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import FileIO
from pathlib import Path

from workers.bundle import SUFFIX, ResultFile
from workers.errors import WorkerError

SNIFFED_BYTES = 1 << 16
# What the start of a result file holds. Only a folder's files are judged by it: the service reads the rest.
RESULT_MARKS = {
    ".xml": rb"<(testsuites?|testcase|Testing)[\s>/]",
    ".json": rb'"(tests|testsuites|results)"\s*:\s*(\{|\[\s*\{)|"(__version__|results_version)"\s*:',
    ".csv": rb"(?m)^.+,(Pass|Fail|Skip|Crash|Flake|Warn|Timeout|Missing|(Expected|Unexpected|Known)\w+)\b",
    ".qpa": rb"#sessionInfo|#beginSession|#beginTestCaseResult",
    **dict.fromkeys((".log", ".txt"), rb"-- Testing: \d+|[A-Z]{4}: .+ :: .+ \(\d+ of \d+\)"),
}


@dataclass
class Selection:
    results: list[Path] = field(default_factory=list)
    bundles: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)

    def result_files(self) -> list[ResultFile]:
        """Named from their common folder, so that the place of a checkout makes no difference."""
        paths = [path.absolute() for path in self.results]
        root = os.path.commonpath([path.parent for path in paths]) if paths else ""
        return [ResultFile(str(path.relative_to(root)), partial(FileIO, path)) for path in paths]


def select(arguments: Iterable[str]) -> Selection:
    """Each file once, in the order given. An argument that leads to nothing is an error."""
    selection = Selection()
    chosen: dict[Path, Path] = {}
    for argument in arguments:
        found = [file for path in _matches(argument) for file in _files(path, selection.passed_over)]
        if not found:
            raise WorkerError(f"{argument} holds no result file or bundle")
        chosen |= {path.resolve(): path for path in found}
    for path in chosen.values():
        (selection.bundles if _is_bundle(path) else selection.results).append(path)
    return selection


def _is_bundle(path: Path) -> bool:
    return path.suffix == SUFFIX or (path.is_file() and zipfile.is_zipfile(path))


def _matches(argument: str) -> list[Path]:
    if Path(argument).exists():
        return [Path(argument)]
    matches = sorted(glob.glob(os.path.expanduser(argument), recursive=True))  # noqa: PTH111, PTH207
    if not matches:
        raise WorkerError(f"no file matches {argument}")
    return [Path(match) for match in matches]


def _files(path: Path, passed_over: list[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _files(entry, passed_over)
        elif entry.is_file() and (entry.suffix == SUFFIX or _looks_like_results(entry)):
            yield entry
        else:
            passed_over.append(entry)


def _looks_like_results(path: Path) -> bool:
    if not (marks := RESULT_MARKS.get(path.suffix.lower())):
        return False
    with path.open("rb") as file:
        # Without its NULs, UTF-16 reads as ASCII.
        return bool(re.search(marks, file.read(SNIFFED_BYTES).replace(b"\0", b"")))
