"""Reads an upload's files into one report."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from app.diagnosis.failures import Failure
from app.domain.status import CODE, FAILING
from app.errors import BadInput, Refusal, TooLarge
from app.formats import NoResults, count_roughly, gtest, read_report
from app.formats.builder import Budget, TooHeavy
from app.formats.detect import rehearse
from app.formats.refusals import Damaged, TooManyResults, UnreadOutput
from app.formats.report import Report
from app.formats.source import LARGE_FILE
from app.ingest import members
from app.ingest.derive import MAX_WARNINGS
from app.ingest.repeated_names import one_row_per_test

# Reports may take this much memory before their files are known to be sound to the end.
UNPROVEN_BYTES = 200 * 2**20
MAX_NAMED = 50


class ResultFile(NamedTuple):
    name: str | None  # the sender's name for it, if it came with one
    path: Path
    digest: bytes
    in_archive: bool = False  # then nobody chose it, and it may be anything


@dataclass
class _Reading:
    reports: dict[ResultFile, Report] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)  # which make the run incomplete
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def read_files(
    files: list[ResultFile],
    max_results: int,
    may_be_empty: bool,
    on_failure: Callable[[Failure], None] | None = None,
) -> Report:
    if may_be_empty:
        files = [file for file in files if file.in_archive or file.path.stat().st_size]
    reading = _read_within_memory(files, max_results, on_failure)
    _leave_out_job_logs(reading)
    if reading.left_out:
        named, more = reading.left_out[:MAX_NAMED], len(reading.left_out) - MAX_NAMED
        listed = ", ".join(name[-200:] for name in named) + (f" and {more:,} more" if more > 0 else "")
        reading.warnings.insert(0, f"These members of an archive were not read as results: {listed}.")
    notes = reading.errors + reading.warnings
    if not reading.reports and not may_be_empty:
        if reading.left_out and not reading.errors:
            raise BadInput(" ".join(["The archive holds no results.", *notes[:3]]))
        raise BadInput(notes[0] if notes else "The request holds no file, or only an empty archive.")

    for file, report in reading.reports.items():
        if report.cut_short and file.name and len(files) > 1:
            notes.insert(0, f"{file.name} is incomplete.")
    # Of two equal results the first stands, and a report tells more than a console.
    reports = sorted(reading.reports.values(), key=members.is_console)
    _name_as_in_reports(reports)
    whole = one_row_per_test(reports)
    whole.warnings[:0] = notes[: MAX_WARNINGS // 2]
    whole.warnings += notes[MAX_WARNINGS // 2 : MAX_WARNINGS]
    if reading.errors:
        whole.mark_incomplete(reading.errors[0])
    return whole


def _read_within_memory(
    files: list[ResultFile], max_results: int, on_failure: Callable[[Failure], None] | None
) -> _Reading:
    """A fault at the end of large files is found before all that precedes it fills the memory."""
    size = sum(file.path.stat().st_size for file in files)
    # A large file's reader first counts its results. Here that is done for files that are large together.
    are_large = len(files) > 1 and size >= LARGE_FILE
    if are_large and sum(count_roughly(file.path, max_results) for file in files) > max_results:
        raise _too_many(max_results)
    with suppress(TooHeavy):
        budget = Budget(UNPROVEN_BYTES, on_failure=on_failure)
        return _read_each(files, max_results, partial(read_report, budget=budget))
    reading = _read_each(files, max_results, rehearse)
    budget = Budget(on_failure=on_failure)
    for file in reading.reports:
        reading.reports[file] = read_report(file.path, max_results, budget)
    return reading


def _too_many(max_results: int) -> TooLarge:
    return TooLarge(f"The files hold more than {max_results:,} results. Send them as shards.")


def _read_each(files: list[ResultFile], max_results: int, read: Callable[[Path, int], Report]) -> _Reading:
    reading, results = _Reading(), 0
    summarised = members.folders_with_a_summary([file.name or "" for file in files if file.in_archive])
    for file in files:
        name = file.name or ""
        if file.in_archive and not members.worth_reading(name, file.path, summarised):
            reading.left_out.append(name)
            continue
        try:
            report = read(file.path, max_results)
        except Refusal as refusal:
            _note_refusal(file, refusal, reading)
            continue
        if file.in_archive and members.is_list_of_expectations(name, report):
            reading.left_out.append(name)
            continue
        reading.reports[file] = report
        if (results := results + len(report.names)) > max_results:
            raise _too_many(max_results)
    return reading


def _note_refusal(file: ResultFile, refusal: Refusal, reading: _Reading) -> None:
    name = file.name or ""
    told = f"{name}: {refusal}" if name else str(refusal)
    if isinstance(refusal, NoResults):
        (reading.errors if isinstance(refusal, Damaged) else reading.warnings).append(told)
    elif not file.in_archive or isinstance(refusal, TooManyResults):
        raise type(refusal)(told) from None
    elif isinstance(refusal, UnreadOutput):
        reading.warnings.append(told)
    elif members.is_damaged(name, file.path, refusal):
        reading.errors.append(told)
    else:
        reading.left_out.append(name)


def _leave_out_job_logs(reading: _Reading) -> None:
    logs = {
        file: report
        for file, report in reading.reports.items()
        if file.in_archive and members.is_job_log(file.name or "", report)
    }
    if not logs or all(map(members.is_console, reading.reports.values())):
        return
    for file in logs:
        del reading.reports[file]
        reading.left_out.append(file.name or "")
    if not any(map(_has_failures, reading.reports.values())):
        reading.errors += [
            f"{file.name} shows failures, or is cut short, and the reports beside it show none."
            for file, log in logs.items()
            if log.cut_short or _has_failures(log)
        ]


def _has_failures(report: Report) -> bool:
    return any(CODE[status] in report.statuses for status in FAILING)


def _name_as_in_reports(reports: list[Report]) -> None:
    """GoogleTest's console leaves a test's value out of its name. Beside a report, it would count twice."""
    consoles = [report for report in reports if "gtest-log" in report.format]
    others = [report for report in reports if consoles and not members.is_console(report)]
    full_names = {gtest.without_value(name): name for report in others for name in report.names}
    for console in consoles if full_names else ():
        console.names = [full_names.get(name, name) for name in console.names]
