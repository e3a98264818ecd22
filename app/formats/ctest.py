"""CTest's Testing/TAG/Test.xml, as `ctest -T Test` writes it."""

import binascii
import codecs
import zlib
from contextlib import suppress
from pathlib import PureWindowsPath

from app.domain.status import Status
from app.errors import TooLarge
from app.formats import xml_stream
from app.formats.builder import ReportBuilder
from app.formats.cases import CUT
from app.formats.logs import GAP, LogBuffer
from app.formats.source import Source
from app.formats.values import number_or_text, seconds
from app.formats.xml_stream import Element

ROOTS = frozenset({"Site", "Testing"})
MAX_UNPACKED_BYTES = 2**30  # of all the compressed logs in a file

_STATUSES = {"passed": Status.PASS, "failed": Status.FAIL, "notrun": Status.SKIP}
_CRASHES = (
    "SEGFAULT",
    "ILLEGAL",
    "INTERRUPT",
    "NUMERICAL",
    "OTHER_FAULT",
    "Subprocess aborted",
    "Subprocess killed",
    "Subprocess terminated",
    "Child aborted",
    "Child killed",
    "Bus error",
    "SIG",
    "Exit code 0xc",  # an exception on Windows
)
# CTest counts these among its failures, though their status is "notrun".
_COULD_NOT_START = (
    "Unable to find executable",
    "Unable to find required file",
    "Required Files Missing",
    "Fixture dependency failed",
    "Failed to start",
    "Failed to change working directory",
    "Missing Configuration",
    "Insufficient resources",
    "Invalid resource spec file",
    "BAD_COMMAND",
)
_NOT_METRICS = ("Execution Time", "Processors")


def refined(status: Status, reason: str) -> Status:
    """Tell apart, by CTest's reason, what it files under "failed" and "notrun"."""
    if reason.startswith(_COULD_NOT_START):
        return Status.ERROR
    if status is Status.FAIL and reason == "Timeout":
        return Status.TIMEOUT
    return Status.CRASH if status is Status.FAIL and reason.startswith(_CRASHES) else status


def read(source: Source, builder: ReportBuilder) -> None:
    builder.report.format = "ctest"
    builder.report.has_own_processes = True
    source.check_count(b"<Test Status=")
    outputs = _Outputs()
    for test in xml_stream.records(source, frozenset({"Test"})):
        # The entries of <TestList> have no status.
        if isinstance(test, Element) and test.tag == "Test" and "Status" in test.attributes:
            _add(test, outputs, builder)


def _add(test: Element, outputs: "_Outputs", builder: ReportBuilder) -> None:
    results = [result for group in test.find_all("Results") for result in group.children]
    named = [result for result in results if result.tag == "NamedMeasurement"]
    values = {result.attributes.get("name", ""): result.text_of("Value").strip() for result in named}
    output = "".join(
        outputs.text(value)
        for result in results
        if result.tag == "Measurement"
        for value in result.find_all("Value")
    )
    status = builder.status(test.attributes["Status"], _STATUSES)
    reasons = [values.get(key, "") for key in ("Fail Reason", "Exit Code", "Completion Status")]
    reason = next((reason for reason in reasons if reason not in ("", "Failed", "Completed")), "")
    if status is Status.SKIP:
        reason = reason or output.strip()
    if status is not Status.PASS:
        status = refined(refined(status, values.get("Exit Code", "")), reason)
    row = builder.add(_name(test), status, seconds(values.get("Execution Time")))
    builder.set_message(row, reason)
    numeric = [
        result.attributes.get("name", "")
        for result in named
        if result.attributes.get("type", "").startswith("numeric/")
    ]
    builder.set_metrics(row, {key: number_or_text(values[key]) for key in numeric if key not in _NOT_METRICS})
    builder.set_output(row, output)


def _name(test: Element) -> str:
    """Not <FullName>, where CTest turns spaces into underscores."""
    folder, name = test.text_of("Path").strip(), test.text_of("Name").strip()
    # A working directory outside the build is given in full, and differs between machines.
    if not folder or PureWindowsPath(folder).anchor:
        return name
    return f"{folder}/{name}".removeprefix("./")


class _Outputs:
    def __init__(self) -> None:
        self._unpacked = 0

    def text(self, value: Element) -> str:
        if value.attributes.get("encoding") != "base64":
            return value.text
        packed, gap, _ = value.text.partition(GAP)
        log = LogBuffer()
        with suppress(ValueError, zlib.error):
            digits = "".join(packed.split()).rstrip("=")
            data = binascii.a2b_base64(digits[: len(digits) // 4 * 4] if gap else digits + "==")
            if "compression" not in value.attributes:
                return data.decode(errors="replace")
            if self._unpack(data, log):
                return log.text()
        return log.text() + f"\n{CUT} The rest could not be unpacked.\n"

    def _unpack(self, data: bytes, log: LogBuffer) -> bool:
        # CTest says "gzip" and writes zlib; this window size takes either.
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while piece := unpacker.decompress(data, 2**20):
            self._unpacked += len(piece)
            if self._unpacked > MAX_UNPACKED_BYTES:
                raise TooLarge(f"The compressed logs unpack to more than {MAX_UNPACKED_BYTES:,} bytes.")
            log.write(decoder.decode(piece))
            data = unpacker.unconsumed_tail
        return unpacker.eof
