"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from pathlib import Path

from app.errors import BadInput, Refusal
from app.formats import (
    catch2,
    chipboard_json,
    console,
    ctest,
    deqp_csv,
    google_benchmark,
    gtest,
    junit,
    lit_json,
    nvbench,
    opencl_cts,
    piglit,
    pytest_benchmark,
    qpa,
    unread,
    xml_stream,
)
from app.formats.builder import Budget, Rehearsal, ReportBuilder
from app.formats.json_stream import JsonStream
from app.formats.refusals import CutOff, Damaged, Empty
from app.formats.report import Report
from app.formats.source import FEW_NULS, Source

KNOWN = (
    "Chipboard reads lit JSON and console logs, JUnit XML, GoogleTest JSON and console logs, Catch2's XML, "
    "CTest's Test.xml, the JSON of Google Benchmark, nvbench and pytest-benchmark, deqp-runner CSV, "
    "dEQP .qpa, piglit and IGT JSON, OpenCL CTS JSON and its own JSON."
)
JSON_OBJECT = re.compile(r'\s*\{\s*(?:["}]|\Z)')
# What the start of a report holds, though it may be broken.
_REPORT_MARK = re.compile(
    r"<(?:testsuites?|testcase|Testing|Catch2TestRun|Catch)[\s>]|#beginTestCaseResult"
    r'|"(?:__version__|testsuites)"\s*:\s*\[|"(?:results_version|chipboard|num_cpus)"\s*:\s*\d|"TestrunResult"'
    r'|"(?:nvbench|machine_info)"\s*:\s*\{'
    r'|"code"\s*:\s*"(?:X?PASS|X?FAIL|UNSUPPORTED)"|\A\W*"cmd"\s*:|,(?:Pass|Fail|Skip|Crash),[\d.]+\n'
)


def read_report(path: Path, max_results: int, budget: Budget | None = None) -> Report:
    """Read an unpacked result file, or raise BadInput or TooLarge."""
    return _read(Source(path, max_results), ReportBuilder(max_results, budget))


def rehearse(path: Path, max_results: int) -> Report:
    """Refuses as `read_report` does, in little memory. The report has only the right statuses."""
    return _read(Source(path, max_results), Rehearsal(max_results))


def starts_as_a_report(path: Path) -> bool:
    return bool(_REPORT_MARK.search(Source(path, 0).head))


class _Counted(Exception):
    pass


class _Counting(Source):
    def check_count(self, *markers: bytes, spare: int = 0) -> None:
        raise _Counted(max(self.count(*markers) - spare, 0))


def count_roughly(path: Path, max_results: int) -> int:
    """By the marker that each result of its format has, with none of them held in memory."""
    try:
        return len(_read(_Counting(path, max_results), Rehearsal(max_results)).names)
    except _Counted as counted:
        return int(counted.args[0])
    except Refusal:
        return 0  # reading it will name the fault


def _read(source: Source, builder: ReportBuilder) -> Report:
    start = source.head.lstrip()
    if not start:
        raise Empty("The file is empty, or starts with nothing but white space.")
    if start.startswith("<") or JSON_OBJECT.match(start):
        _read_document(source, builder, is_xml=start.startswith("<"))
    elif qpa.recognises(start):
        qpa.read(source, builder)
    elif deqp_csv.recognises(start):
        deqp_csv.read(source, builder)
    else:  # last, because a tool's lines can stand anywhere in a CI job's log
        _read_log(source, builder)
    if source.has_hole:
        builder.mark_incomplete(str(source.hole()))
    elif source.has_few_nuls and _lost_tests_to_nuls(builder.report):
        builder.mark_incomplete(str(source.hole(FEW_NULS)))
    return builder.finish()


def _lost_tests_to_nuls(report: Report) -> bool:
    """They are in a name, or in no test's output while the file counts more tests than it names."""
    if any(FEW_NULS in name for name in report.names):
        return True
    return report.names_only_some and not any(FEW_NULS in log for log in report.logs.values())


def _read_log(source: Source, builder: ReportBuilder) -> None:
    tools = console.read(source, builder).failed
    if builder.report.format:
        return
    start = source.head.lstrip()
    if tools:
        raise next(iter(tools)).refusal()
    if source.has_hole and start.isascii():  # else it is no text at all
        raise source.hole()
    raise BadInput(f"The file's format is not known: it starts with {start[:40]!r}. {KNOWN}")


def _read_document(source: Source, builder: ReportBuilder, is_xml: bool) -> None:
    try:
        (_read_xml if is_xml else _read_json)(source, builder)
    except BadInput as refusal:
        if isinstance(refusal, CutOff) and builder.report.format == google_benchmark.FORMAT:
            builder.mark_cut_short("The file is cut short: the program ended before its last benchmark.")
        elif isinstance(refusal, Damaged) or builder.report.names:
            raise
        else:
            tool = unread.document_tool(source.head)
            raise tool.refusal() if tool else refusal from None


def _read_xml(source: Source, builder: ReportBuilder) -> None:
    root = xml_stream.root_tag(source)
    if root in catch2.ROOTS:
        catch2.read(source, builder)
        return
    if root not in (*ctest.ROOTS, *junit.ROOTS) and "<testsuite" not in source.head:
        raise BadInput(f"XML whose root is <{root[:40]}> is not a known format. {KNOWN}")
    source.check_end("XML", re.compile(b"</" + re.escape(root.encode()) + rb"\s*>"))
    (ctest if root in ctest.ROOTS else junit).read(source, builder)


def _read_json(source: Source, builder: ReportBuilder) -> None:
    is_googles = '"num_cpus"' in source.head
    if not is_googles:  # what Google Benchmark finished is kept
        source.check_end("JSON", re.compile(rb"\}\s*\Z"))
    stream = JsonStream(source, opencl_cts.escape_header)
    header: dict[str, object] = {}
    devices: list[int | None] = []
    for key in stream.members():
        match key, stream.peek():
            case "tests", "[":
                lit_json.read(stream, builder)
            case "tests", "{":
                piglit.read(stream, builder)
            case "testsuites", "[":
                gtest.read(stream, builder, str(header.get("timestamp", "")))
            case "benchmarks", "[" if not is_googles and pytest_benchmark.MARK.search(source.head):
                pytest_benchmark.read(stream, builder)
            case "benchmarks", "[" if not is_googles and nvbench.MARK.search(source.head):
                devices = nvbench.read(stream, builder)
            case "benchmarks", "[":
                google_benchmark.read(stream, builder)
            case "results", "[":
                chipboard_json.read(stream, builder, header)
            case (("chipboard" | "device" | "devices" | "cmd" | "results" | "timestamp"), _):
                header[key] = stream.value()
            case _:
                stream.skip()
    stream.end()
    if builder.report.format == chipboard_json.FORMAT:
        chipboard_json.finish(builder, header)
    elif builder.report.format == nvbench.FORMAT:
        nvbench.finish(builder, devices, header.get("devices"))
    elif "cmd" in header and "results" in header:
        opencl_cts.read(header, builder)
    elif not builder.report.format:
        raise BadInput(
            f'The JSON has no "tests", "testsuites", "benchmarks" or "results" of a known format. {KNOWN}'
        )
