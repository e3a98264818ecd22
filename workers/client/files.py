"""Finds what to upload among the files, globs and folders that the user names."""

import bz2
import glob
import gzip
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from workers.bundle import SUFFIX, ResultFile
from workers.errors import WorkerError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNPACKERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
SNIFFED_BYTES = 1 << 16
# What the start of a result file holds. Only a folder's files are judged by it: the service reads the rest.
RESULT_MARKS = {
    ".xml": rb"<(testsuites?|testcase|Testing)[\s>/]",
    ".json": rb'"(__version__|testsuites)"\s*:\s*\[|"(results_version|chipboard)"\s*:\s*\d|"TestrunResult"'
    rb'|"code"\s*:\s*"(X?PASS|X?FAIL|UNSUPPORTED)"|(?s:\A\W*"cmd"\s*:.*"results"\s*:\s*\{)',
    ".csv": rb",(Pass|Fail|Skip|Crash|Flake|Warn|Timeout|Missing|(Expected|Unexpected|Known)\w+)[,(\r\n]",
    ".qpa": rb"#sessionInfo|#beginSession|#beginTestCaseResult",
    **dict.fromkeys((".log", ".txt"), rb"-- Testing: \d|(PASS|FAIL): .{1,500} \(\d+ of \d+\)"),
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
        return [ResultFile(str(path.relative_to(root)), partial(_unpacked, path)) for path in paths]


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
    if argument and Path(argument).exists():
        return [Path(argument)]
    matches = sorted(glob.glob(os.path.expanduser(argument), recursive=True))  # noqa: PTH111, PTH207
    if not matches:
        raise WorkerError(f"no file matches {argument!r}")
    return [Path(match) for match in matches]


def _files(path: Path, passed_over: list[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    # deqp-runner's failures.csv and .qpa files repeat its results.csv, without knowing what was expected.
    has_summary = any(entry.name.startswith("results.csv") for entry in entries)
    for entry in entries:
        repeats = has_summary and (entry.name == "failures.csv" or entry.suffix == ".qpa")
        if entry.is_dir() and not entry.is_symlink():
            yield from _files(entry, passed_over)
        elif entry.is_file() and not repeats and (entry.suffix == SUFFIX or _looks_like_results(entry)):
            yield entry
        else:
            passed_over.append(entry)


def _looks_like_results(path: Path) -> bool:
    suffix = Path(path.stem).suffix if path.suffix in UNPACKERS else path.suffix
    if not (marks := RESULT_MARKS.get(suffix.lower())):
        return False
    with _unpacked(path) as file:
        # Without its NULs, UTF-16 reads as ASCII.
        start = file.read(SNIFFED_BYTES).replace(b"\0", b"")
    return bool(re.search(marks, start))


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    try:
        with UNPACKERS.get(path.suffix, open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        raise WorkerError(f"{path}: {error}") from error
