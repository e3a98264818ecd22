"""JUnit XML, as pytest, GoogleTest, ctest, Catch2, lit, surefire and others write it."""

import re
import sys
from dataclasses import dataclass, field
from functools import cache
from itertools import compress, count, repeat

from app.domain.status import BY_CODE, CODE, FAILING, Status
from app.formats import cases, gtest, junit_pytest, xml_stream
from app.formats.builder import UNNAMED, ReportBuilder
from app.formats.junit_names import Namer, suite_path
from app.formats.junit_outcomes import OUTPUTS, Outcome, joined_log, outcome_of, own_status
from app.formats.refusals import UnreadOutput
from app.formats.source import Source
from app.formats.xml_stream import Element, Rows

ROOTS = frozenset({"testsuites", "testsuite", "testcase"})

_IS_FAILING = bytes(status in FAILING for status in BY_CODE).ljust(256, b"\0")  # a table for translate
_CATCH2_HOST = "tbd"  # every version of Catch2 writes this, and it never runs a test twice
_NEVER_REACHED = "User interrupt"  # lit's reason, also after --max-failures or --max-time
# lit sorts this report by path.
_LITS_START = re.compile(
    r'<testsuites(?: time="[\d.]+")?>\s*<testsuite name="[^"]*" tests="\d+" failures="\d+" skipped='
)
_CTESTS_START = re.compile(
    r'<testsuite name="[^"]*"(?:\s+(?:tests|failures|disabled|skipped)="\d+"){4}\s+hostname='
)


def read(source: Source, builder: ReportBuilder) -> None:
    builder.report.format = "junit"
    if gtest.XML_LISTING.search(source.head):
        raise UnreadOutput("The file is a list from --gtest_list_tests, and holds no test results.")
    source.check_count(b"<testcase")
    builder.in_running_order = not _LITS_START.search(source.head)
    builder.report.has_own_processes = bool(_CTESTS_START.search(source.head))
    reader = _Reader(builder, is_shuffled=bool(gtest.SHUFFLED.search(source.head)))
    for record in xml_stream.records(source, ROOTS, row_tag="testcase", group="testsuite"):
        if isinstance(record, Element):
            reader.finish_suite(record)
        else:
            reader.add_cases(record)
    builder.tell_apart(0, reader.files)
    reader.unstarted.explain(builder)


@dataclass
class _Suite:
    element: Element
    namer: Namer
    first_row: int
    passes: int = 0
    failures: int = 0  # also those of the suites inside it
    without_log: list[int] = field(default_factory=list)  # failures, for its output may come later


class _Reader:
    def __init__(self, builder: ReportBuilder, is_shuffled: bool) -> None:
        self.builder, self.report, self._is_shuffled = builder, builder.report, is_shuffled
        self.files: list[str] = []  # each row's source file, as far as the last row that has one
        self.unstarted = gtest.Unstarted()
        self._open: dict[int, _Suite] = {}  # by depth

    def _suite_of(self, element: Element) -> _Suite:
        while element.tag not in ROOTS and element.parent and element.parent.depth:
            element = element.parent
        if element.depth not in self._open or self._open[element.depth].element is not element:
            self._open[element.depth] = _Suite(element, Namer(element), len(self.report.names))
            if element.attributes.get("hostname") == _CATCH2_HOST:
                self.report.repeats_are_tries = False
        return self._open[element.depth]

    def add_cases(self, rows: Rows) -> None:
        """Neighbouring cases are added by columns: only those with children cost work of their own."""
        suite = self._suite_of(rows.parent)
        rows = self._without_interrupted(rows)
        names, times, files = suite.namer.names(rows), rows.column("time"), rows.column("file")
        codes, reasons = self._own_codes(rows)
        outcomes = _outcomes(rows, codes)
        for place, outcome in outcomes.items():
            codes[place] = CODE[outcome.status]
            suite.failures += outcome.failures - _IS_FAILING[codes[place]]
        failing = codes.translate(_IS_FAILING)
        suite.failures += failing.count(1)
        suite.passes += codes.count(CODE[Status.PASS]) + codes.count(CODE[Status.FLAKY])

        # The results in a case's output come right after it.
        ends = [place + 1 for place, outcome in outcomes.items() if cases.MARK in outcome.log]
        details, start = iter(sorted((reasons | outcomes).items())), 0
        detail = next(details, None)
        for end in (*ends, len(codes)):
            offset = self.builder.extend(names[start:end], codes[start:end], times[start:end]) - start
            if self._is_shuffled:
                self.builder.starts.update(enumerate(rows.column("timestamp")[start:end], offset + start))
            while detail and detail[0] < end:
                self._describe(offset + detail[0], detail[1])
                detail = next(details, None)
            failures = compress(count(offset + start), failing[start:end]) if 1 in failing else ()
            suite.without_log += [row for row in failures if row not in self.report.logs]
            if rows.has("file") and end > start:
                self.files += [
                    *repeat("", offset + start - len(self.files)),
                    *map(sys.intern, files[start:end]),
                ]
                self.files += repeat(self.files[-1], len(self.report.names) - len(self.files))
            start = end

    def _without_interrupted(self, rows: Rows) -> Rows:
        """A time is all that pytest writes of the test that was running when it was interrupted."""
        if all(rows.column("name")):
            return rows
        kept = [place in rows.children or rows.keys_of(place) != {"time"} for place in range(len(rows))]
        if not all(kept):
            self.builder.mark_cut_short("The run was interrupted: a test has no name and no outcome.")
        return rows.only(kept)

    def _own_codes(self, rows: Rows) -> tuple[bytearray, dict[int, Outcome]]:
        if not rows.has("status"):
            return bytearray([CODE[Status.PASS]]) * len(rows), {}
        statuses, results = rows.column("status"), rows.column("result")
        codes = bytearray(map(CODE.__getitem__, map(cache(own_status), statuses, results)))
        root, reasons = rows.parent, {}
        while root.parent and root.parent.depth:
            root = root.parent
        began = root.attributes.get("timestamp", "")
        for place, timestamp in enumerate(rows.column("timestamp") if rows.has("result") else ()):
            if statuses[place] == "run" and self.unstarted.holds(timestamp, began):
                codes[place] = CODE[Status.SKIP]
                reasons[place] = Outcome(Status.SKIP, gtest.NEVER_STARTED, "", {}, 0)
        return codes, reasons

    def _describe(self, row: int, outcome: Outcome) -> None:
        if outcome.message:
            self.builder.set_message(row, outcome.message)
            if outcome.status is Status.SKIP and outcome.message == _NEVER_REACHED:
                self.builder.mark_cut_short("lit stopped early, and never ran some tests.")
        if outcome.metrics:
            self.builder.set_metrics(row, outcome.metrics)
        if outcome.log:
            self.builder.set_output(row, outcome.log)

    def finish_suite(self, element: Element) -> None:
        suite, builder = self._suite_of(element), self.builder
        rows = range(suite.first_row, len(self.report.names))
        del self._open[element.depth]
        output = joined_log([output.text for output in element.find_all(*OUTPUTS)])
        builder.share_log(suite.without_log, output)
        for row in () if output else suite.without_log:
            builder.set_log(row, self.report.messages.get(row, ""))
        # A suite whose set-up failed may have no test to put the failure on.
        if element.find_all("error", "failure"):
            outcome = outcome_of(element.children, Status.PASS, "")
            self._describe(builder.add(suite_path(element), outcome.status), outcome)
            suite.failures += outcome.failures
        elif output:
            builder.add_cases(suite_path(element) or UNNAMED, output)
        self._check_totals(element, suite, rows)

    def _check_totals(self, element: Element, suite: _Suite, rows: range) -> None:
        tests, errors, failures, skipped = (
            _total(element, key) for key in ("tests", "errors", "failures", "skipped")
        )
        if junit_pytest.wrote(element.attributes):
            unlisted = tests - errors - failures - skipped - suite.passes if tests else 0
            # A test that passes and then fails in its teardown counts as both.
            junit_pytest.mend(rows, min(unlisted, max(unlisted - errors, 0)), self.builder)
        if errors + failures > suite.failures:
            self.builder.mark_unlisted(element.attributes.get("name", ""), errors + failures, suite.failures)
        if element.parent and element.parent.depth:
            self._suite_of(element.parent).failures += max(errors + failures, suite.failures)


def _outcomes(rows: Rows, codes: bytearray) -> dict[int, Outcome]:
    """Cases with the same body, as most skips have, share their children and so their outcome."""
    attributes, known = rows.column("status"), dict[tuple[int, int, str], Outcome]()
    outcomes = {}
    for place, children in rows.children.items():
        key = id(children), codes[place], attributes[place]
        if key not in known:
            known[key] = outcome_of(children, BY_CODE[codes[place]], attributes[place])
        outcomes[place] = known[key]
    return outcomes


def _total(suite: Element, key: str) -> int:
    text = suite.attributes.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0
