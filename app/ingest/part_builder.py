"""Turns a report into what is stored of a part. It needs no database, so it runs outside the lock."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyroaring import BitMap

from app.diagnosis.failures import Diagnosis
from app.domain.dtypes import UNTYPED, TypeTag
from app.domain.status import CODE, Status
from app.formats.report import Report
from app.store.blocks import Blocks, Kind, duration_blocks, value_blocks
from app.store.breakdown import Table, count_by_type_tag
from app.store.causes import cause_rows
from app.store.metrics import metric_names_block
from app.store.numbering import Numbering
from app.store.order import order_block
from app.store.packing import Numbers, TypeTags, bitmap_of, union
from app.store.result_set import ResultSet

_PASS = CODE[Status.PASS]


@dataclass
class BuiltPart:
    numbering: Numbering
    results: ResultSet
    counts: Table
    blocks: Blocks
    causes: list[dict[str, Any]]


def build_part(
    report: Report, diagnosed: Callable[[], dict[int, Diagnosis]], numbering: Numbering
) -> BuiltPart:
    numbers, order = numbering.numbers, numbering.order
    codes = np.frombuffer(report.statuses, np.uint8)
    by_status = {
        status: bitmap_of(numbers[codes == code]) if code != _PASS and code in report.statuses else BitMap()
        for status, code in CODE.items()
    }
    by_status[Status.PASS] = numbering.tests - union(by_status.values())  # quicker than listing so many
    blocks = duration_blocks(np.frombuffer(report.durations, np.float32)[order])
    blocks |= order_block(report.sequences, numbers, codes, report.has_own_processes)
    blocks |= metric_names_block(map(report.metrics_of, report.metrics))
    blocks |= _column_blocks(Kind.METRICS, report.metrics, numbering)
    blocks |= _column_blocks(Kind.LOGS, report.logs, numbering)
    results = ResultSet(by_status, reported=_by_type_tag(report.type_tags, numbers))
    counts = count_by_type_tag(results, numbering.type_tags)

    diagnoses = diagnosed()  # as late as can be, since another process may be at work on them
    blocks |= _column_blocks(Kind.NOTES, _notes(report, diagnoses), numbering)
    logged = _by_type_tag({row: diagnosis.type_tag for row, diagnosis in diagnoses.items()}, numbers)
    causes = cause_rows(dict(zip(numbers[list(diagnoses)].tolist(), diagnoses.values(), strict=True)))
    return BuiltPart(numbering, replace(results, logged=logged), counts, blocks, causes)


def _column_blocks(kind: Kind, column: Mapping[int, object], numbering: Numbering) -> Blocks:
    rows = np.fromiter(column, np.int64, len(column))
    ranks, numbers = numbering.ranks[rows].tolist(), numbering.numbers[rows].tolist()
    return value_blocks(kind, zip(ranks, numbers, column.values(), strict=True))


def _by_type_tag(type_tags: dict[int, TypeTag], numbers: Numbers) -> TypeTags:
    rows = defaultdict(list)
    for row, type_tag in type_tags.items():
        rows[type_tag].append(row)
    return {type_tag: bitmap_of(numbers[found]) for type_tag, found in rows.items() if type_tag != UNTYPED}


def _notes(report: Report, diagnoses: dict[int, Diagnosis]) -> dict[int, tuple[object, object]]:
    """Plain tuples in the shape of a Note: there can be one for each of a million skips."""
    messages = report.messages | {row: found.message for row, found in diagnoses.items() if found.message}
    elements = {row: found.elements for row, found in diagnoses.items() if found.elements} | report.elements
    return {row: (messages.get(row), elements.get(row)) for row in messages | elements}
