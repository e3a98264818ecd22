"""JUnit XML, as pytest, GoogleTest, ctest, Catch2, lit, surefire and others write it."""

import re
from functools import lru_cache

from app.formats import ctest, gtest, xml_stream
from app.formats.builder import MAX_MESSAGE, UNNAMED, ReportBuilder
from app.formats.source import Source
from app.formats.values import number_or_text, seconds
from app.formats.xml_stream import Element
from app.status import CODE, FAILING, Status

ROOTS = frozenset({"testsuites", "testsuite", "testcase"})

_BY_CHILD = {
    "error": Status.ERROR,
    "failure": Status.FAIL,
    "rerunError": Status.ERROR,
    "rerunFailure": Status.FAIL,
    "flakyError": Status.FLAKY,
    "flakyFailure": Status.FLAKY,
    "skipped": Status.SKIP,
}
_BY_ATTRIBUTE = {
    **dict.fromkeys(["fail", "failed", "failure"], Status.FAIL),
    **dict.fromkeys(["error", "errored"], Status.ERROR),
    **dict.fromkeys(["skip", "skipped", "disabled", "notrun", "ignored", "suppressed"], Status.SKIP),
    "crash": Status.CRASH,
    "timeout": Status.TIMEOUT,
}
_GTEST_RESULTS = ("completed", "skipped", "suppressed")
_PASS, _FAILING = CODE[Status.PASS], {CODE[status] for status in FAILING}
_OUTPUTS = ("system-out", "system-err")
_PLACEHOLDERS = ("", "pytest", "(empty)")  # what pytest and ctest call a suite that nobody named
_TIMESTAMP = re.compile(r"-\d{14}$")  # unittest-xml-reporting adds the run's time to each suite's name


def read(source: Source, builder: ReportBuilder) -> None:
    builder.report.format = "junit"
    source.check_count(b"<testcase")
    # Failures with no log of their own, by the depth of their suite, whose output may come later.
    without_log: dict[int, list[int]] = {}
    joined = lru_cache(maxsize=1024)(_joined)
    suite, path = None, ""
    for record in xml_stream.records(source, ROOTS, leaf_tag="testcase"):
        if isinstance(record, Element) and record.tag != "testcase":
            _finish_suite(record, without_log.pop(record.depth, []), builder)
            continue
        if record.parent is not suite:
            suite, path = record.parent, _suite_path(record.parent)
        cases = [record.attributes] if isinstance(record, Element) else record.rows
        names = [_name(case, joined(path, case.get("classname", ""))) for case in cases]
        if isinstance(record, Element):
            first = _add_case(record, names[0], builder)
        else:
            codes = bytes([CODE[_own_status(case)] if "status" in case else _PASS for case in cases])
            first = builder.extend(names, codes, [case.get("time") for case in cases])
        codes = bytes(builder.report.statuses[first : first + len(cases)])
        if suite and suite.tag in ROOTS and min(codes) in _FAILING and first not in builder.report.logs:
            failures = [row for row, code in enumerate(codes, first) if code in _FAILING]
            without_log.setdefault(suite.depth, []).extend(failures)


def _suite_path(element: Element | None) -> str:
    if element is None:
        return ""
    name = _TIMESTAMP.sub("", element.attributes.get("name", "")) if element.tag == "testsuite" else ""
    return _joined(_suite_path(element.parent), "" if name in _PLACEHOLDERS else name)


def _joined(outer: str, inner: str) -> str:
    """`outer::inner`, without saying twice what the inner name repeats."""
    if not outer or not inner:
        return outer or inner
    last = outer.rpartition("::")[2]
    return outer if inner in (outer, last) else f"{outer}::{inner.removeprefix(last + '.')}"


def _name(attributes: dict[str, str], prefix: str) -> str:
    name = attributes.get("name", "")
    if "status" in attributes:
        type_param, value_param = attributes.get("type_param"), attributes.get("value_param")
        if attributes.get("result") in _GTEST_RESULTS or type_param or value_param:
            return gtest.full_name(prefix, name, type_param, value_param)
    # ctest names a test's class after the test, and Bazel its suite.
    if name in (attributes.get("classname", ""), prefix, ""):
        return prefix
    return f"{prefix}::{name}" if prefix else name


def _add_case(case: Element, name: str, builder: ReportBuilder) -> int:
    attributes = case.attributes
    status = _own_status(attributes)
    outcomes = case.find_all(*_BY_CHILD)
    worst = min(outcomes, key=lambda outcome: CODE[_status(outcome)], default=None)
    if worst and (status not in FAILING or CODE[_status(worst)] < CODE[status]):
        status = _status(worst)
    message = _reason(worst) if worst else ""
    if attributes.get("status") in ("fail", "notrun"):
        status = ctest.refined(status, message)
    row = builder.add(name, status, seconds(attributes.get("time")))
    builder.set_message(row, message)
    builder.set_metrics(row, _properties(case))
    texts = [_text(outcome) for outcome in outcomes] + [output.text for output in case.find_all(*_OUTPUTS)]
    builder.set_output(row, _log(texts))
    return row


def _own_status(attributes: dict[str, str]) -> Status:
    status = attributes.get("status", "").lower()
    if status == "run":  # GoogleTest's word for a test that skips itself, too
        status = attributes.get("result", "")
    return _BY_ATTRIBUTE.get(status, Status.PASS)


def _status(outcome: Element) -> Status:
    if outcome.tag == "skipped" and outcome.attributes.get("type", "").lower() in ("pytest.xfail", "xfail"):
        return Status.XFAIL
    return _BY_CHILD[outcome.tag]


def _reason(outcome: Element) -> str:
    return outcome.attributes.get("message") or (outcome.text if outcome.tag == "skipped" else "")


def _text(outcome: Element) -> str:
    """An outcome's details. A message that is too long to be kept whole as one counts as such."""
    text = _log([outcome.text, *(child.text for child in outcome.children)])
    message = outcome.attributes.get("message", "")
    return text or (message if len(message) > MAX_MESSAGE else "")


def _log(texts: list[str]) -> str:
    return "\n".join([text for text in texts if text and not text.isspace()])


def _properties(case: Element) -> dict[str, int | float | str]:
    return {
        member.attributes["name"]: number_or_text(member.attributes.get("value", member.text))
        for group in case.find_all("properties")
        for member in group.children
        if "name" in member.attributes
    }


def _finish_suite(suite: Element, without_log: list[int], builder: ReportBuilder) -> None:
    if not suite.children:
        return
    path = _suite_path(suite)
    output = _log([output.text for output in suite.find_all(*_OUTPUTS)])
    builder.share_log(without_log, output)
    # A suite whose set-up failed may have no test to put the failure on.
    if suite.find_all("error", "failure"):
        _add_case(Element("testcase", {}, None, 0, 0, suite.children), path, builder)
    else:
        builder.add_cases(path or UNNAMED, output)
