"""Writes exports. Each goes to a temporary file first, so that a slow reader holds no transaction."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import msgspec
from fastapi.responses import StreamingResponse
from pyroaring import BitMap

from app.analysis.gate.grounds import incompleteness
from app.analysis.matrix.grid import Matrix
from app.analysis.paging import MAX_LIMIT, every_page
from app.analysis.runs.results import Result, ResultFilter, list_results
from app.analysis.runs.view import RunView
from app.domain.status import FAILING, Status
from app.store.catalog import split_test_id

Format = Literal["csv", "json"]
CHUNK = 2**20
INCOMPLETE_CASE = "(incomplete run)"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def file_answer(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}


TABLE = file_answer("text/csv", "application/json")


def _download(file: IO[bytes], name: str, media_type: str) -> StreamingResponse:
    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(CHUNK):
                yield chunk

    return StreamingResponse(
        chunks(), 200, {"Content-Disposition": f'attachment; filename="{name}"'}, media_type
    )


def download_table(
    name: str, format: Format, shape: type | list[str], pages: Iterable[Sequence[object]]
) -> StreamingResponse:
    """`shape` is the rows' dataclass or their keys, so that a table with no rows still has its header."""
    file = SpooledTemporaryFile(CHUNK)  # noqa: SIM115 - closed once it is sent
    filled = (page for page in pages if page)
    if format == "json":
        file.write(b"[")
        for place, page in enumerate(filled):
            file.write(b"," * bool(place) + msgspec.json.encode(page)[1:-1])
        file.write(b"]")
        return _download(file, f"{name}.json", "application/json")
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(
        map(_cell, dict.fromkeys(shape) if isinstance(shape, list) else (one.name for one in fields(shape)))
    )
    for page in filled:
        writer.writerows(map(_cell, row.values()) for row in msgspec.to_builtins(page))
    text.detach()
    return _download(file, f"{name}.csv", "text/csv")


def download_matrix(name: str, format: Format, matrix: Matrix) -> StreamingResponse:
    headings = [
        " ".join(filter(None, (one.chipset, one.variant, one.device, *(f"#{n}" for n in one.run_ids))))
        for one in matrix.columns()
    ]
    pages = (
        [
            {"test_id": row.test_id, "name": row.name} | dict(zip(headings, row.statuses, strict=True))
            for row in page
        ]
        for page in every_page(matrix.page)
    )
    return download_table(name, format, ["test_id", "name", *headings], pages)


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    elif isinstance(value, dict):
        value = msgspec.json.encode(value).decode() if value else ""
    # A spreadsheet would run it as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def download_junit(view: RunView) -> StreamingResponse:
    file, counts = SpooledTemporaryFile(CHUNK), view.run.counts  # noqa: SIM115 - closed once it is sent
    # JUnit has no word for an incomplete run, and its readers show one without failures as green.
    unfinished = " ".join(incompleteness(view.run))
    totals = {
        "tests": sum(counts.values()) + bool(unfinished),
        "failures": sum(counts[status] for status in FAILING) - counts[Status.ERROR],
        "errors": counts[Status.ERROR] + bool(unfinished),
        "skipped": counts[Status.SKIP] + counts[Status.XFAIL],
    }
    suite = {"name": _xml(view.run.target.suite.name)} | {name: str(count) for name, count in totals.items()}
    attributes = " ".join(f"{name}={quoteattr(value)}" for name, value in suite.items())
    file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites><testsuite {attributes}>\n'.encode())
    for page in every_page(lambda paging: list_results(view, ResultFilter(), paging)):
        for start in range(0, len(page), MAX_LIMIT):  # logs are large
            batch = {split_test_id(one.test_id)[1]: one for one in page[start : start + MAX_LIMIT]}
            logs = view.logs(failing) if (failing := BitMap(batch) & view.results.failing) else {}
            cases = (_test_case(result, logs.get(number, "")) for number, result in batch.items())
            file.write(_lines(cases))
    if unfinished:
        case = ElementTree.Element("testcase", name=INCOMPLETE_CASE)
        ElementTree.SubElement(case, "error", message=_xml(unfinished))
        file.write(_lines([case]))
    file.write(b"</testsuite></testsuites>\n")
    return _download(file, f"run-{view.run.id}.xml", "application/xml")


def _lines(cases: Iterable[ElementTree.Element]) -> bytes:
    text = "".join(ElementTree.tostring(case, "unicode") + "\n" for case in cases)
    return text.replace("\r", "&#13;").encode()  # a reader would take a bare one for a line's end


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _test_case(result: Result, log: str) -> ElementTree.Element:
    case = ElementTree.Element("testcase", name=_xml(result.name))
    if result.duration is not None:
        case.set("time", f"{result.duration:f}")
    tags = {
        Status.ERROR: "error",
        Status.SKIP: "skipped",
        Status.XFAIL: "skipped",
        Status.FLAKY: "flakyFailure",
    }
    if tag := tags.get(result.status, "failure" if result.status in FAILING else None):
        outcome = ElementTree.SubElement(
            case, tag, type=result.status.upper(), message=_xml(result.message or "")
        )
        outcome.text = _xml(log) or None
    return case
