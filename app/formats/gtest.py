"""What GoogleTest's `--gtest_output=json` writes, and the names that its XML shares."""

import re
from typing import Any

from app.domain.status import FAILING, Status
from app.formats.builder import ReportBuilder
from app.formats.json_stream import JsonStream
from app.formats.values import number_or_text, seconds

# Any other key of a test is a property that the test recorded.
_OWN_KEYS = frozenset(
    {"name", "classname", "file", "line", "status", "result", "timestamp", "time"}
    | {"type_param", "value_param", "failures", "skipped"}
)
_NUMBERED = re.compile(r"/\d+$")
_UNSTABLE = re.compile(r"-byte object <|0x[0-9a-fA-F]{6}|\b[0-9A-F]{16}\b|/tmp/")
MAX_VALUE_PARAM = 200
# With --gtest_list_tests the XML has no outcomes, which in JUnit means that everything passed.
XML_LISTING = re.compile(
    r'<testsuites tests="\d+" name="AllTests">\s*<testsuite [^<]*<testcase [^<]* line="\d+" />'
)
# Its reports list the tests in their own order, also after --gtest_shuffle.
SHUFFLED = re.compile(r'\srandom_seed="\d+"|"random_seed": *\d')
NEVER_STARTED = "GoogleTest never started this test."
# The time zero, in any time zone.
_EPOCH = re.compile(r"(?:1970-01-01|1969-12-31)T\d\d:(?:00|15|30|45):00(?:\.000)?Z?")


class Unstarted:
    """Tests that an environment skips are reported as completed. Only their start at time zero tells."""

    def __init__(self) -> None:
        self._count = 0

    def holds(self, started: str, program_started: str) -> bool:
        """For a test that is said to have run. A board with no clock also starts the program in 1970."""
        never = started.startswith("19") and started < program_started and bool(_EPOCH.fullmatch(started))
        self._count += never
        return never

    def explain(self, builder: ReportBuilder) -> None:
        if self._count and not builder.has_any(*FAILING):
            builder.warn(
                f"GoogleTest never started {self._count:,} tests, as when a set-up skips or fails. It may "
                "leave such a failure out of its report, so give the upload the exit status."
            )


def full_name(suite: str, name: str, type_param: str | None, value_param: str | None) -> str:
    """The name as GoogleTest prints it, with the parameters that are the same in every run."""
    plain = f"{suite}.{name}" if suite and name else suite or name
    if not type_param and not value_param:
        return plain
    parameters = [f"TypeParam = {type_param}"] if type_param else []
    # A test that names its own parameter says enough already.
    if value_param and _NUMBERED.search(name) and _is_stable(value_param):
        parameters.append(f"GetParam() = {value_param}")
    return f"{plain}, where {' and '.join(parameters)}" if parameters else plain


def without_value(name: str) -> str:
    """A full name as the console has it, which shows a test's value only if the test fails."""
    return name.partition(", where GetParam() = ")[0].partition(" and GetParam() = ")[0]


def _is_stable(value: str) -> bool:
    return len(value) <= MAX_VALUE_PARAM and not _UNSTABLE.search(value)


def read(stream: JsonStream, builder: ReportBuilder, program_started: str) -> None:
    builder.report.format = "gtest-json"
    stream.source.check_count(b'"classname"')
    unstarted, is_shuffled = Unstarted(), SHUFFLED.search(stream.source.head)
    # GoogleTest 1.12 leaves out the comma before the suite that holds an environment's failure.
    for _ in stream.items(commas_optional=True):
        suite = ""
        for key in stream.members():
            if key == "testsuite":
                for tests in stream.batches(dict[str, Any]):
                    for test in tests:
                        started = str(test.get("timestamp", ""))
                        never = test.get("status") == "RUN" and unstarted.holds(started, program_started)
                        if is_shuffled and "status" in test:
                            builder.starts[len(builder.report.names)] = started
                        _add(test, suite, never, builder)
            elif key == "name":
                suite = stream.typed(str)
            else:
                stream.value()
    unstarted.explain(builder)


def _add(test: dict[str, Any], suite: str, never_started: bool, builder: ReportBuilder) -> None:
    if "status" not in test:
        return  # --gtest_list_tests writes the same shape, with no outcome
    failures, skips = _texts(test.get("failures"), "failure"), _texts(test.get("skipped"), "message")
    if test.get("failures"):
        status = Status.FAIL
    elif test["status"] == "NOTRUN" or test.get("result") in ("SKIPPED", "SUPPRESSED"):
        status = Status.SKIP
    elif never_started:
        status, skips = Status.SKIP, NEVER_STARTED
    else:
        status = Status.PASS
    classname, name, type_param, value_param = (
        str(test.get(key) or "") for key in ("classname", "name", "type_param", "value_param")
    )
    name = full_name(classname or suite, name, type_param, value_param)
    row = builder.add(name, status, seconds(test.get("time")))
    builder.set_message(row, "" if failures else skips)
    builder.set_output(row, failures)
    properties = {key: value for key, value in test.items() if key not in _OWN_KEYS}
    builder.set_metrics(
        row,
        {
            key: number_or_text(value) if isinstance(value, str) else value
            for key, value in properties.items()
        },
    )


def _texts(entries: Any, key: str) -> str:
    if not isinstance(entries, list):
        return ""
    return "\n".join([str(entry.get(key, "")) for entry in entries if isinstance(entry, dict)])
