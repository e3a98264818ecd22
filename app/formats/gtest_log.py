"""What GoogleTest prints on the console, which is all that is left when a test brings its program down."""

import math
import re

from app.domain.status import BY_CODE, CODE, Status
from app.formats import gtest
from app.formats.builder import ReportBuilder
from app.formats.logs import LogBuffer
from app.formats.source import split_at

OUTSIDE_TESTS = "NonTestSuiteFailure"  # as GoogleTest's reports call it

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Not only at a line's start: a test's output need not end its last line.
_LINE = re.compile(r"\[(={10}|-{10}| RUN {6}| {7}OK |  FAILED  |  SKIPPED |  PASSED  | DISABLED )\] (.*)")
_TEST = re.compile(
    r"(?P<name>[^\s,.]+\.[^\s,]+)(?:, where (?:TypeParam = (?P<type>.+?))?(?:(?: and )?GetParam\(\) = .*?)?)?"
    r"(?: \((?P<ms>\d{1,12}) ms\))?\s*"
)
_SUITE = re.compile(r"\d+ tests? from ([^\s,]+)(?:, where TypeParam = (.*\S))?")
_FAILED_SUITE = re.compile(r"(\S+): SetUpTest\w+ or TearDownTest\w+")
_RAN = re.compile(r"(\d{1,9}) tests? from \d+ test \w+ ran")
_FAILURE = re.compile(r": Failure$|\(\d+\): error: ", re.MULTILINE)
_ENDINGS = {"OK": Status.PASS, "FAILED": Status.FAIL, "SKIPPED": Status.SKIP}
_KEPT_OUTSIDE = 2**14  # characters


class Reader:
    def __init__(self, builder: ReportBuilder) -> None:
        self.builder = builder
        self.runs = 0
        self._unsummed = self._listed = self._ran = 0
        self._in_summary = self._summary_fails = False
        self._suite: tuple[str, str | None] = "", None  # and its type
        self._set_ups: dict[str, str] = {}  # by suite, its last text outside tests that has a failure
        self._failed: set[str] = set()  # in this run
        # The rows of tests that started and have not ended. MPI's ranks each print their own lines.
        self._unended: dict[str, list[int]] = {}
        self._row: int | None = None  # whose output follows
        self._output = LogBuffer()
        self._outside = self._indent = ""  # text outside tests, and the margin of a test's

    def take(self, block: str) -> None:
        for text, line in split_at(_LINE, _COLOUR.sub("", block) if "\x1b" in block else block):
            if self._row is not None:
                self._output.write(text)
            elif text:
                self._outside = (self._outside + text)[-_KEPT_OUTSIDE:]
            if line:
                margin = text.rpartition("\n")[2]
                self._take_line(line[1].strip(), line[2], margin if margin.isspace() else "")

    def finish(self) -> None:
        self._end_run()
        if self._unsummed > 0 or self._unended:
            running = next(iter(self._unended), "")
            where = f"while {running[:200]} is running" if running else "before GoogleTest's summary"
            self.builder.mark_cut_short(f"The log is cut short: the test program ends {where}.")
        elif self._listed < self._ran:
            self.builder.report.names_only_some = True
            self.builder.warn(
                f"The log names only {self._listed:,} of {self._ran:,} tests, as with --gtest_brief or when "
                "an environment skips them. For all of them, upload the file of --gtest_output=xml."
            )

    def _take_line(self, tag: str, rest: str, margin: str) -> None:
        test = _TEST.fullmatch(rest)
        if tag == "RUN" and (test := test or _TEST.match(rest)):
            self._start(test, margin)
        elif tag == "DISABLED" and test:
            self.builder.add(self._name(test), Status.SKIP)
        elif tag in _ENDINGS and (test := test or self._running(rest)):
            self._end(test, _ENDINGS[tag])
        elif tag == "FAILED" and self._in_summary:
            self._failed_outside_tests(rest)
        elif tag == "PASSED" and self._in_summary:
            self._unsummed = max(self._unsummed - 1, 0)
        elif tag.startswith("=") and rest.startswith("Running "):
            self._start_run()
        elif tag.startswith("=") and (ran := _RAN.match(rest)):
            self._leave_output()
            self.runs, self._ran, self._in_summary = self.runs or 1, self._ran + int(ran[1]), True
        elif tag.startswith("-") and (suite := _SUITE.match(rest)) and suite[1] != self._suite[0]:
            self._leave_output()
            self._suite = suite[1], suite[2]
        elif self._row is not None:
            self._output.write(f"[{tag}] {rest}")

    def _running(self, rest: str) -> re.Match[str] | None:
        """Another thread's or stream's text may follow on the line."""
        test = _TEST.match(rest)
        return test if test and test["name"] in self._unended else None

    def _start_run(self) -> None:
        is_repeat = "Repeating all tests (iteration" in self._outside and "(iteration 1)" not in self._outside
        self._end_run()
        self.runs += not (is_repeat and self.runs)
        self._unsummed += 1

    def _name(self, test: re.Match[str]) -> str:
        suite, _, name = test["name"].partition(".")
        type_param = self._suite[1] if suite == self._suite[0] else None
        return gtest.full_name(suite, name, type_param or test["type"], None)

    def _start(self, test: re.Match[str], margin: str) -> None:
        self._leave_output()
        if not self.runs or (self._in_summary and not self._unsummed):  # the log's start is missing
            self._start_run()
        self._in_summary, self._indent, self._listed = False, margin, self._listed + 1
        self._row = self.builder.add(self._name(test), Status.CRASH)
        self._unended.setdefault(test["name"], []).append(self._row)

    def _end(self, test: re.Match[str], status: Status) -> None:
        name, report = test["name"], self.builder.report
        in_list = self._in_summary and not test["ms"] and name not in self._unended
        if in_list and (status is not Status.FAIL or name in self._failed):
            return  # the summary names it again
        if rows := self._unended.get(name):
            row = rows.pop()
            if not rows:
                del self._unended[name]
        else:  # --gtest_brief prints only a failure's end
            printed = self._outside
            if not self._unsummed and (test["ms"] or not self._in_summary):
                self._start_run()
            self._leave_output()
            row = self._row = self.builder.add(self._name(test), status)
            self._listed += 1
            self._output.write(printed)
        report.statuses[row] = CODE[status]
        report.durations[row] = int(test["ms"]) / 1000 if test["ms"] else math.nan
        if status is Status.FAIL:
            self._failed.add(name)
        if row == self._row:
            self._leave_output()

    def _leave_output(self) -> None:
        if _FAILURE.search(self._outside):
            self._set_ups[self._suite[0]] = self._outside.strip()
        row, self._row, self._outside = self._row, None, ""
        if row is None:
            return
        log = self._output.text().replace(f"\n{self._indent}", "\n").strip("\n").rstrip()
        self._output = LogBuffer()
        status = BY_CODE[self.builder.report.statuses[row]]
        if status is Status.SKIP:
            self.builder.set_message(row, log.rpartition(": Skipped")[2])
        else:
            self.builder.set_output(row, log)

    def _failed_outside_tests(self, rest: str) -> None:
        if suite := _FAILED_SUITE.match(rest):
            self._fail(suite[1])
        elif "listed below" in rest:
            self._summary_fails = True

    def _fail(self, name: str) -> None:
        self._failed.add(name)
        set_up = self._set_ups.get(name) or next(reversed(self._set_ups.values()), "")
        self.builder.set_output(self.builder.add(name, Status.FAIL), set_up)

    def _end_run(self) -> None:
        self._leave_output()
        if self._summary_fails and not self._failed:  # an environment's set-up or tear-down
            self._fail(OUTSIDE_TESTS)
        self._in_summary = self._summary_fails = False
        self._suite, self._set_ups, self._failed = ("", None), {}, set()
