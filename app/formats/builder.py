"""Fills a Report, and holds every format to the same rules and limits."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.diagnosis.failures import Failure, stand_in
from app.domain.dtypes import UNTYPED, TypeTag
from app.domain.status import BY_CODE, CODE, FAILING, STATUSES, Status
from app.formats import cases
from app.formats.logs import shorten
from app.formats.refusals import CutBeforeResults, NoResults, too_many_results
from app.formats.report import Report
from app.formats.values import bounded, packed_seconds

MAX_MESSAGE = 1000
MAX_WARNINGS = 20
MAX_SECONDS = 30 * 24 * 3600
# Characters of log in one upload. Other logs stop earlier, to leave room for those of failures.
MAX_LOGS, MAX_LOGS_NOT_FAILING = 192_000_000, 96_000_000
ONLY_FAILURES = "The file lists only failures. If it leaves out passes, the pass rate is too low."
UNNAMED = "(unnamed)"
_FAILING_CODES = frozenset(CODE[status] for status in FAILING)
_ROW_BYTES, _ENTRY_BYTES = 64, 128  # what a row takes beside its name, and an entry beside its text


class TooHeavy(Exception):
    """Not a refusal: the caller makes sure that its files are sound, and reads them again."""


@dataclass
class Budget:
    """What the files of one upload share."""

    free_bytes: float = math.inf
    log_chars: int = 0
    on_failure: Callable[[Failure], None] | None = None  # told of each as soon as it has its log

    def spend(self, size: int) -> None:
        self.free_bytes -= size
        if self.free_bytes < 0:
            raise TooHeavy


class ReportBuilder:
    def __init__(self, max_results: int, budget: Budget | None = None) -> None:
        self.report = Report(format="")
        self.in_running_order = True  # a reader clears it for a file that is sorted some other way
        self.starts: dict[int, str] = {}  # by row, from a file that gives its order only by times
        self._max_results = max_results
        self._budget = budget or Budget()
        self._unnamed = 0
        self._messages: dict[str, str] = {}

    def add(self, name: str, status: Status, duration: float = math.nan) -> int:
        """Add a result, and return its row."""
        report = self.report
        row = len(report.names)
        if row >= self._max_results:
            raise too_many_results(self._max_results)
        self._add_names([name or self._next_unnamed()])
        report.statuses.append(CODE[status])
        report.durations.append(duration)
        return row

    def extend(self, names: list[str], codes: bytes | bytearray, durations: list[Any]) -> int:
        """Add many results at once, with durations as the file has them, and return the first one's row."""
        report = self.report
        row = len(report.names)
        if row + len(names) > self._max_results:
            raise too_many_results(self._max_results)
        self._add_names(names if all(names) else [name or self._next_unnamed() for name in names])
        report.statuses += codes
        report.durations.frombytes(packed_seconds(durations))
        return row

    def _add_names(self, names: list[str]) -> None:
        self._budget.spend(len(names) * (_ROW_BYTES + len(names[-1])) if names else 0)
        self.report.names += names

    def _next_unnamed(self) -> str:
        """Under one name they would be tries of one test, and a pass would hide a failure."""
        self._unnamed += 1
        return UNNAMED if self._unnamed == 1 else f"{UNNAMED} {self._unnamed}"

    def status(self, word: str, statuses: Mapping[str, Status]) -> Status:
        """What a format means by a word. One that is not known is never green."""
        if word in statuses:
            return statuses[word]
        for known, status in statuses.items():
            if known.lower() == word.strip().lower():
                return status
        self.warn(f"The status {word[:40]!r} is not known, and counts as an error.")
        return Status.ERROR

    def set_message(self, row: int, message: str) -> None:
        if message := message.strip():
            if len(message) > MAX_MESSAGE:
                message = message[: MAX_MESSAGE - 1] + "…"
            self._budget.spend(_ENTRY_BYTES + (0 if message in self._messages else len(message)))
            # A conformance run gives one reason for a million skips: hold it once.
            self.report.messages[row] = self._messages.setdefault(message, message)

    def set_metrics(self, row: int, metrics: Any) -> None:
        if metrics and isinstance(metrics, dict):
            self.report.set_metrics(row, bounded(metrics))
            self._budget.spend(_ENTRY_BYTES + len(self.report.metrics[row]))

    def set_measures(self, row: int, type_tag: TypeTag, elements: tuple[int, int] | None) -> None:
        self._budget.spend(_ENTRY_BYTES * ((type_tag != UNTYPED) + 2 * bool(elements)))
        if type_tag != UNTYPED:
            self.report.type_tags[row] = type_tag
        if elements:
            self.report.elements[row] = elements

    def set_log(self, row: int, log: str) -> None:
        """Call it once the row has its status and its message."""
        self.share_log([row], log)

    def share_log(self, rows: list[int], log: str) -> None:
        """Give several results one log, which is held, and counted against the limit, once."""
        if not rows or not log or log.isspace():
            return
        report, budget, log = self.report, self._budget, shorten(log)
        is_failing = report.statuses[rows[0]] in _FAILING_CODES
        if budget.log_chars + len(log) <= (MAX_LOGS if is_failing else MAX_LOGS_NOT_FAILING):
            budget.log_chars += len(log)
            budget.spend(sys.getsizeof(log) + _ENTRY_BYTES * len(rows))
            for row in rows:
                report.logs[row] = log
                if is_failing and budget.on_failure:
                    budget.on_failure(report.failure(row, BY_CODE[report.statuses[row]]))
            return
        self.warn("The logs are too large in all, so later ones were left out. Every result counts.")
        for row in rows:
            if (status := BY_CODE[report.statuses[row]]) in FAILING:
                report.logs[row] = stand_in(status, log, report.messages.get(row, ""), report.names[row])
                budget.spend(sys.getsizeof(report.logs[row]) + _ENTRY_BYTES)

    def set_output(self, row: int, output: str) -> None:
        """Keep what a test printed as its log, and add the cases that it reports."""
        self.share_log([row], output)
        if cases.MARK in output:
            self.add_cases(self.report.names[row], output, BY_CODE[self.report.statuses[row]])

    def add_cases(self, parent: str, output: str, parents_status: Status | None = None) -> None:
        if cases.MARK not in output:
            return
        if cases.is_cut(output):
            self.warn(
                f"The output of {parent[:200]} was cut, so cases may be missing. Where lit or ctest cut it, "
                "raise lit's -D output_limit or ctest's --test-output-size-passed and -failed."
            )

        def refuse(line: str, fault: str) -> None:
            self.warn(f"{parent[:200]}: the line {line[:200]!r} was not read: {fault[:200]}.")

        never_ended = Status.TIMEOUT if parents_status is Status.TIMEOUT else Status.CRASH
        first, types, without_log = len(self.report.names), [], []
        for case in cases.read_cases(output, refuse):
            status = case.status or never_ended
            if status in FAILING and parents_status is Status.XFAIL:
                status = Status.XFAIL
            row = self.add(f"{parent}:{case.name}", status, case.duration)
            self.set_message(row, case.message)
            self.set_measures(row, case.type_tag, case.elements)
            self.set_metrics(row, case.metrics)
            self.set_log(row, case.log)
            if not case.log and status in (*FAILING, Status.XFAIL, Status.FLAKY):
                without_log.append(row)
            types.append(case.type_words)
        self.share_log(without_log, output)
        self.tell_apart(first, types)

    def tell_apart(self, first: int, marks: list[str]) -> None:
        """The rows from `first` on have these marks. One name with several is not one test's tries."""
        names = self.report.names[first : first + len(marks)]
        if len(set(names)) == len(names):
            return
        first_marks: dict[str, str] = {}
        shared = {
            name
            for name, mark in zip(names, marks, strict=True)
            if first_marks.setdefault(name, mark) != mark
        }
        for row, (name, mark) in enumerate(zip(names, marks, strict=True), first):
            if mark and name in shared:
                self.report.names[row] = f"{name} ({mark})"

    def warn(self, warning: str) -> None:
        warnings = self.report.warnings
        if len(warnings) <= MAX_WARNINGS and warning not in warnings:
            warnings.append(warning if len(warnings) < MAX_WARNINGS else "More warnings were left out.")

    def mark_cut_short(self, warning: str) -> None:
        self.report.cut_short = True
        self.warn(warning)

    def mark_incomplete(self, error: str) -> None:
        """For a whole file that shows that results are missing from it."""
        self.report.mark_incomplete(error)
        self.warn(error)

    def mark_unlisted(self, suite: str, counted: int, listed: int) -> None:
        """For totals that count more failures than the file's tests show."""
        where = f" of {suite[:200]!r}" if suite else ""
        fault = f"The totals{where} count {counted:,} failures or errors, but its tests show {listed:,}."
        if listed:
            self.warn(fault)
        else:
            self.mark_incomplete(fault)

    def has_any(self, *statuses: Status) -> bool:
        return any(CODE[status] in self.report.statuses for status in statuses)

    def finish(self) -> Report:
        report = self.report
        if not report.names:
            empty = f"The file was read as {report.format}, but holds no test results."
            refusal = CutBeforeResults if report.cut_short else NoResults
            raise refusal(" ".join([empty, *report.warnings[:1]]))
        if self.starts:
            report.put_in_order(self._by_start())
        if self.in_running_order:
            report.sequences = [range(len(report.names))]
        durations = np.frombuffer(report.durations, np.float32)
        durations[(durations < 0) | (durations > MAX_SECONDS)] = np.nan
        if not self.has_any(*(status for status in STATUSES if status not in FAILING)):
            self.warn(ONLY_FAILURES)
        return report

    def _by_start(self) -> list[int]:
        """A test's cases stay behind it. Of two tests that start in one tick, the later may take longer."""
        keys, key = [], ("", 0.0)
        for row, seconds in enumerate(self.report.durations):
            keys.append(key := (self.starts[row], seconds) if row in self.starts else key)
        return sorted(range(len(keys)), key=keys.__getitem__)


class Rehearsal(ReportBuilder):
    """Keeps little more than the statuses, so that a fault late in a large file costs no memory."""

    def _add_names(self, names: list[str]) -> None:
        self.report.names += [UNNAMED] * len(names)

    def _forget(self, *_: Any, **__: Any) -> None:
        pass

    set_message = set_metrics = set_measures = share_log = tell_apart = _forget
