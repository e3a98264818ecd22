"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from pathlib import Path

from app.errors import BadInput
from app.formats import (
    chipboard_json,
    ctest,
    deqp_csv,
    gtest,
    junit,
    lit_json,
    lit_log,
    opencl_cts,
    piglit,
    qpa,
    xml_stream,
)
from app.formats.builder import ReportBuilder
from app.formats.json_stream import JsonStream
from app.formats.report import Report
from app.formats.source import Source

KNOWN = (
    "Chipboard reads lit JSON and console logs, JUnit XML, GoogleTest JSON, CTest's Test.xml, "
    "deqp-runner CSV, dEQP .qpa, piglit and IGT JSON, OpenCL CTS JSON and its own JSON."
)
ARCHIVES = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh9": "bzip2",
    b"\xfd7zXZ": "xz",
    b"PK\x03\x04": "zip",
}
JSON_OBJECT = re.compile(r'\s*\{\s*(?:["}]|\Z)')


def read_report(path: Path, max_results: int) -> Report:
    """Read an unpacked result file, or raise BadInput or TooLarge."""
    return _read(Source(path, max_results), ReportBuilder(max_results))


class _Counted(Exception):
    pass


class _Counting(Source):
    def check_count(self, marker: bytes, spare: int = 0) -> None:
        raise _Counted(max(self.count(marker) - spare, 0))


def count_roughly(path: Path, max_results: int) -> int:
    """By the marker that each result of its format has, with none of them held in memory."""
    try:
        return len(_read(_Counting(path, max_results), ReportBuilder(max_results)).names)
    except _Counted as counted:
        return int(counted.args[0])
    except BadInput:
        return 0  # reading it will name the fault


def _read(source: Source, builder: ReportBuilder) -> Report:
    for magic, archive in ARCHIVES.items():
        if source.first_bytes.startswith(magic):
            raise BadInput(f"The file is packed with {archive}: unpack it first.")
    start = source.head.lstrip()
    if not start:
        raise BadInput("The file is empty, or starts with nothing but white space.")
    if start.startswith("<"):
        _read_xml(source, builder)
    elif JSON_OBJECT.match(start):
        _read_json(source, builder)
    elif qpa.recognises(start):
        qpa.read(source, builder)
    elif deqp_csv.recognises(start):
        deqp_csv.read(source, builder)
    # Last, because lit's lines can stand anywhere in a CI job's log.
    elif not lit_log.read(source, builder):
        raise BadInput(f"The file's format is not known: it starts with {start[:40]!r}. {KNOWN}")
    return builder.finish()


def _read_xml(source: Source, builder: ReportBuilder) -> None:
    root = xml_stream.root_tag(source)
    source.check_end("XML", re.compile(b"</" + re.escape(root.encode()) + rb"\s*>"))
    if root in ctest.ROOTS:
        ctest.read(source, builder)
    elif root in junit.ROOTS or "<testsuite" in source.head:
        junit.read(source, builder)
    else:
        raise BadInput(f"XML whose root is <{root[:40]}> is not a known format. {KNOWN}")


def _read_json(source: Source, builder: ReportBuilder) -> None:
    stream = JsonStream(source, opencl_cts.escape_header)
    header: dict[str, object] = {}
    for key in stream.members():
        match key, stream.peek():
            case "tests", "[":
                lit_json.read(stream, builder)
            case "tests", "{":
                piglit.read(stream, builder)
            case "testsuites", "[":
                gtest.read(stream, builder)
            case "results", "[":
                chipboard_json.read(stream, builder, header)
            case (("chipboard" | "device" | "cmd" | "results"), _):
                header[key] = stream.value()
            case _:
                stream.skip()
    stream.end()
    if builder.report.format == chipboard_json.FORMAT:
        chipboard_json.finish(builder, header)
    elif "cmd" in header and "results" in header:
        opencl_cts.read(header, builder)
    elif not builder.report.format:
        raise BadInput(f'The JSON has no "tests", "testsuites" or "results" of a known format. {KNOWN}')
