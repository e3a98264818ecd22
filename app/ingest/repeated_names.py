"""Makes one report with a row per test out of an upload's files."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import compress
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from app.domain.status import BY_CODE, CODE, FAILING, STATUSES, Status
from app.domain.tries import FAILED_TRIES, TRIES, Tries, tries_of
from app.formats import pytest_benchmark
from app.formats.report import Report

KEPT_TRIES = 5


def one_row_per_test(reports: list[Report]) -> Report:
    """Within a file, repeats are tries in order, if its format allows. Otherwise the worse status stands."""
    folded = [
        _fold(report, _last_try, "read as tries in order")
        if report.repeats_are_tries
        else _fold(report, _worst, "not tries of one test, and the worse status stands")
        for report in reports
    ]
    times = [report for report in folded if report.format == pytest_benchmark.FORMAT]
    outcomes = [report for report in folded if report.format != pytest_benchmark.FORMAT]
    if times and outcomes:  # of two passes the first stands, which has the benchmark's time
        return _fold(_concatenated([_together(times), _together(outcomes)]), _worst, None)
    whole = _together(folded)
    whole.warnings += [pytest_benchmark.WITHOUT_OUTCOMES] * bool(times)
    return whole


def _together(reports: list[Report]) -> Report:
    if len(reports) == 1:
        return reports[0]
    return _fold(_concatenated(reports), _worst, "in several files, and the worse status stands")


def _last_try(statuses: list[Status]) -> tuple[int, Status]:
    executed = [place for place, status in enumerate(statuses) if status is not Status.SKIP]
    last = executed[-1] if executed else len(statuses) - 1
    recovered = statuses[last] is Status.PASS and any(status in FAILING for status in statuses)
    return last, Status.FLAKY if recovered else statuses[last]


def _worst(statuses: list[Status]) -> tuple[int, Status]:
    worst = min(statuses, key=STATUSES.index)
    return statuses.index(worst), worst


def _fold(report: Report, decide: Callable[[list[Status]], tuple[int, Status]], rule: str | None) -> Report:
    """The run is warned of the `rule` that applied, if there is one to name."""
    if _names_are_distinct(report):
        return report
    repeated = _repeated(report.names)
    kept = np.ones(len(report.names), bool)
    for rows in repeated.values():
        place, status = decide([BY_CODE[report.statuses[row]] for row in rows])
        row = rows[place]  # a test stands where its standing result ran
        _keep_other_logs(report, row, rows)
        if decide is _last_try:
            _count_tries(report, row, rows)
        report.statuses[row] = CODE[status]
        kept[rows], kept[row] = False, True

    first = next(iter(repeated))
    warning = f"Repeated tests are {rule}: {len(repeated):,}, the first being {first[:200]!r}."
    folded = _only(report, kept.tolist(), np.concatenate(([0], np.cumsum(kept))).data)
    folded.warnings = [*report.warnings, warning] if rule else report.warnings
    return folded


@cached(LRUCache(1024), key=lambda report: report.names_digest, lock=Lock())
def _names_are_distinct(report: Report) -> bool:
    """A suite mostly sends the same list again, and knowing it takes a tenth of the time of searching it."""
    return not _repeated(report.names)


def _repeated(names: list[str]) -> dict[str, list[int]]:
    """The rows of each name that has several. Hashes find them in a fraction of the room that a set takes."""
    hashes = np.fromiter(map(hash, names), np.int64, len(names))
    in_order = np.sort(hashes)
    shared = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(shared):
        return {}
    rows_of = defaultdict(list)
    for row in np.flatnonzero(np.isin(hashes, shared)).tolist():
        rows_of[names[row]].append(row)
    return {name: rows for name, rows in rows_of.items() if len(rows) > 1}


def _only(report: Report, kept: list[bool], kept_before: Sequence[int]) -> Report:
    sequences = (range(kept_before[rows.start], kept_before[rows.stop]) for rows in report.sequences)
    rest = Report(
        report.format,
        names=list(compress(report.names, kept)),
        statuses=bytearray(compress(report.statuses, kept)),
        durations=array("f", compress(report.durations, kept)),
        sequences=list(filter(None, sequences)),
        has_own_processes=report.has_own_processes,
        cut_short=report.cut_short,
        error=report.error,
        device=report.device,
    )
    for column, source in zip(rest.sparse_columns, report.sparse_columns, strict=True):
        column.update((kept_before[row], value) for row, value in source.items() if kept[row])
    return rest


def _keep_other_logs(report: Report, standing: int, rows: list[int]) -> None:
    """The standing try's log comes first, so that it is the one diagnosed."""
    others = [
        f"--- try {count} of {len(rows)}: {BY_CODE[report.statuses[row]]} ---\n{text}"
        for count, row in enumerate(rows, 1)
        if row != standing
        and BY_CODE[report.statuses[row]] in FAILING
        and (text := report.logs.get(row) or report.messages.get(row))
        and text != report.logs.get(standing)
    ]
    if others:
        report.logs[standing] = "\n".join([report.logs.get(standing, ""), *others[-KEPT_TRIES:]]).lstrip("\n")


def _count_tries(report: Report, standing: int, rows: list[int]) -> None:
    """The gate weighs three failed tries otherwise than one."""
    each = (tries_of(BY_CODE[report.statuses[row]], report.metrics_of(row)) for row in rows)
    if (tries := reduce(Tries.plus, each)).failed:
        counted = {TRIES: tries.total, FAILED_TRIES: tries.failed}
        report.set_metrics(standing, report.metrics_of(standing) | counted)


def _concatenated(reports: list[Report]) -> Report:
    formats = {name for report in reports for name in report.format.split("+")}
    whole = Report("+".join(sorted(formats)), has_own_processes=all(one.has_own_processes for one in reports))
    for report in reports:
        first = len(whole.names)
        whole.sequences += [range(first + rows.start, first + rows.stop) for rows in report.sequences]
        for column, source in zip(whole.sparse_columns, report.sparse_columns, strict=True):
            column.update((first + row, value) for row, value in source.items())
        whole.names += report.names
        whole.statuses += report.statuses
        whole.durations += report.durations
        whole.warnings += report.warnings
        whole.cut_short |= report.cut_short
        whole.error = whole.error or report.error
        whole.device = whole.device or report.device
    return whole
