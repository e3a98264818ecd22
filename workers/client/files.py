"""Finds what to upload among the files, globs and folders that the user names."""

import bz2
import glob
import gzip
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from workers.bundle import MANIFEST, SUFFIX, ResultFile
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
ARCHIVES = (".zip", ".tar", ".tgz", *(f".tar{suffix}" for suffix in UNPACKERS))
LOGS = (".log", ".txt", ".out")
SNIFFED_BYTES = 1 << 16
# What a report starts with, or a log holds. Only a folder's files are judged by it.
RESULT_MARKS = {
    ".xml": rb"<(testsuites?|testcase|Testing|Catch2TestRun|Catch)[\s>/]",
    ".json": rb'"(__version__|testsuites)"\s*:\s*\[|"(results_version|chipboard|num_cpus)"\s*:\s*\d'
    rb'|"(nvbench|machine_info)"\s*:\s*\{|"sm_version"\s*:\s*\d'
    rb'|"TestrunResult"|"code"\s*:\s*"(X?PASS|X?FAIL|UNSUPPORTED)"|(?s:\A\W*"cmd"\s*:.*"results"\s*:\s*\{)',
    ".csv": rb",(Pass|Fail|Skip|Crash|Flake|Warn|Timeout|Missing|(Expected|Unexpected|Known)\w+)[,(\r\n]",
    ".qpa": rb"#sessionInfo|#beginSession|#beginTestCaseResult",
    **dict.fromkeys(LOGS, rb"-- Testing: \d|(PASS|FAIL)\S{0,9}: .{1,500} \(\d+ of \d+\)"),
}
_GTEST_MARK = re.compile(rb"\[ RUN {6}\] \S+\.\w")
# CTest's logs show only some of GoogleTest's output, and its reports have all of the results.
_CTEST_MARK = re.compile(rb"Start testing: |Test project ")
_DAMAGED = (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError)


@dataclass
class Selection:
    results: list[Path] = field(default_factory=list)
    bundles: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    blank: list[Path] = field(default_factory=list)  # reports in a folder that their tool never filled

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
        found = [file for path in _matches(argument) for file in _files(path, selection)]
        if not found and not selection.blank:
            raise WorkerError(f"{argument} holds no result file or bundle")
        chosen |= {path.resolve(): path for path in found}
    for path in chosen.values():
        (selection.bundles if _is_bundle(path) else selection.results).append(path)
    return selection


def _is_bundle(path: Path) -> bool:
    if path.suffix == SUFFIX:
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _matches(argument: str) -> list[Path]:
    if argument and Path(argument).exists():
        return [Path(argument)]
    matches = sorted(glob.glob(os.path.expanduser(argument), recursive=True))  # noqa: PTH111, PTH207
    if not matches:
        raise WorkerError(f"no file matches {argument!r}")
    return [Path(match) for match in matches]


def _files(path: Path, selection: Selection) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    entries = sorted(path.iterdir())
    # deqp-runner's failures.csv and .qpa files repeat its results.csv, without knowing what was expected.
    has_summary = any(entry.name.startswith("results.csv") for entry in entries)
    for entry in entries:
        repeats = has_summary and (entry.name == "failures.csv" or entry.suffix == ".qpa")
        if entry.name.startswith(".") or repeats:
            selection.passed_over.append(entry)
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files(entry, selection)
        elif entry.is_file() and (entry.suffix == SUFFIX or _looks_like_results(entry)):
            yield entry
        else:
            (selection.blank if _is_blank_report(entry) else selection.passed_over).append(entry)


def _suffix(name: str) -> str:
    path = Path(name)
    return (Path(path.stem) if path.suffix in UNPACKERS else path).suffix.lower()


def might_be_results(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(ARCHIVES) or _suffix(path.name) in RESULT_MARKS


def _looks_like_results(path: Path) -> bool:
    if path.name.lower().endswith(ARCHIVES):
        return _may_hold_results(path)
    if _suffix(path.name) not in RESULT_MARKS:
        return False
    with _unpacked(path) as file:
        return _has_marks(path.name, file)


def _has_marks(name: str, file: IO[bytes]) -> bool:
    suffix, text, is_ctests = _suffix(name), b"", False
    while suffix in RESULT_MARKS and (chunk := file.read(SNIFFED_BYTES)):
        text = text[-1000:] + chunk.replace(b"\0", b"")  # without its NULs, UTF-16 reads as ASCII
        if re.search(RESULT_MARKS[suffix], text):
            return True
        if suffix not in LOGS and text:  # only in a log do the tests follow other things
            break
        is_ctests = is_ctests or bool(_CTEST_MARK.search(text))
        if not is_ctests and _GTEST_MARK.search(text):
            return True
    return False


def _may_hold_results(path: Path) -> bool:
    """A build's folder also holds packages and sources."""
    try:
        return any(_is_packed_further(name) or _has_marks(name, file) for name, file in _members(path))
    except (*_DAMAGED, WorkerError, zipfile.BadZipFile, tarfile.TarError, RuntimeError, ValueError):
        return True  # the service says what is wrong with it


def _is_packed_further(name: str) -> bool:
    return name.lower().endswith(ARCHIVES) or (
        name.endswith(tuple(UNPACKERS)) and _suffix(name) in RESULT_MARKS
    )


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist())
        return
    with _unpacked(path) as stream, tarfile.open(mode="r|*", fileobj=stream) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file


def _is_blank_report(path: Path) -> bool:
    """As a crash of the tool or of its host leaves one."""
    if not path.is_file() or not (path.suffix in (".xml", ".json", ".qpa") or path.name == "results.csv"):
        return False
    with _unpacked(path) as file:
        return not file.read(SNIFFED_BYTES).strip(b"\0 \r\n")


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    try:
        with UNPACKERS.get(path.suffix, open)(path, "rb") as file:
            yield file
    except _DAMAGED as error:
        raise WorkerError(f"{path}: {error}") from error
