"""The .qpa log of dEQP and the Khronos conformance suites: a small XML document per case, between # lines.

The XML is searched, not parsed: a case that crashes leaves its document unfinished.
"""

import html
import math
import re

from app.domain.status import FAILING, Status
from app.formats import cases
from app.formats.builder import ReportBuilder
from app.formats.logs import LogBuffer
from app.formats.source import FEW_NULS, Source, split_at
from app.formats.values import seconds

_STATUSES = {
    "Pass": Status.PASS,
    "QualityWarning": Status.PASS,
    "CompatibilityWarning": Status.PASS,
    "CapabilityWarning": Status.PASS,
    "Waiver": Status.PASS,
    "Fail": Status.FAIL,
    "ResourceError": Status.ERROR,
    "InternalError": Status.ERROR,
    "Pending": Status.CRASH,
    "Crash": Status.CRASH,
    "DeviceLost": Status.CRASH,
    "Terminated": Status.CRASH,
    "Timeout": Status.TIMEOUT,
    "NotSupported": Status.SKIP,
}
_DIRECTIVE = re.compile(
    r"\n(?:#(beginTestCaseResult|endTestCaseResult|terminateTestCaseResult|sessionInfo|beginSession|endSession)"
    rf"\b|{re.escape(cases.CUT)})(.*)"  # the result that follows a hole may be another case's
)
_RESULT = re.compile(r'<Result StatusCode="(\w+)"(?:>([^<]*))?')
_MICROSECONDS = re.compile(r'<Number Name="TestDuration"[^<>]*>(\d+)<')
_HIDDEN = re.compile(r'<(?:Image |Number Name="TestDuration")[^<>]*>[^<]*')
_LABELLED = re.compile(r'<(?:Number|Section) Name="([^"<]*)"[^<>]*>')
_TAG = re.compile(r"<[^<>]*>")
_INDENT = re.compile(r"\n ++(?=<)")
_BLANK_LINES = re.compile(r"\n\s*\n")


def recognises(head: str) -> bool:
    return any(directive[1] for directive in _DIRECTIVE.finditer(f"\n{head}"))


def read(source: Source, builder: ReportBuilder) -> None:
    builder.report.format = "qpa"
    source.check_count(b"#beginTestCaseResult")
    running: str | None = None
    body, ended = LogBuffer(), False
    for block in source.blocks(hole=len(FEW_NULS)):
        for text, directive in split_at(_DIRECTIVE, block):
            if running is not None:
                body.write(text)
            if directive is None:
                continue
            word, argument = directive[1] or "", directive[2].strip()
            if running is not None:
                _add(running, body.text(), word, argument, builder)
                running = None
            if word == "beginTestCaseResult":
                running, body = argument, LogBuffer()
            elif word == "sessionInfo" and argument.startswith("deviceName "):
                builder.report.device = argument.removeprefix("deviceName ").strip('" ')[:200] or None
            ended = word == "endSession"
    # With nothing after it, even the name may be cut.
    if running is not None and body.text():
        _add(running, body.text(), "", "", builder)
    if not ended:
        builder.mark_cut_short("The log is cut short: it has no #endSession at its end.")


def _add(name: str, body: str, ending: str, argument: str, builder: ReportBuilder) -> None:
    result = _RESULT.match(body, max(body.rfind("<Result "), 0))
    if ending == "terminateTestCaseResult":
        status, message = Status.TIMEOUT if argument == "Timeout" else Status.CRASH, argument
    elif ending != "endTestCaseResult":
        status, message = Status.CRASH, "The log ends while this case is running."
    elif not result:
        status, message = Status.ERROR, "The case has no <Result>."
    else:
        word = result[1]
        status, message = builder.status(word, _STATUSES), _unescaped(result[2] or "")
        if word == "Pass":
            message = ""
        elif word not in ("Fail", "NotSupported") and not message.startswith(word):
            message = f"{word}: {message}" if message else word
    time = _MICROSECONDS.search(body)
    row = builder.add(name, status, seconds(time[1]) / 1e6 if time else math.nan)
    builder.set_message(row, message)
    # The logs of the cases that pass are most of a file of gigabytes.
    if status in FAILING or (status is Status.PASS and message) or cases.MARK in body:
        builder.set_output(row, _readable(body))


def _readable(body: str) -> str:
    labelled = _LABELLED.sub(r"\1: ", _HIDDEN.sub("", _INDENT.sub("\n", body)))
    return _unescaped(_BLANK_LINES.sub("\n", _TAG.sub("", labelled)).strip())


def _unescaped(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # a character reference with thousands of digits
        return text
