"""Lit's results as the worker needs them: written down, and counted."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lit

from workers.runners.case_lines import FAILING as FAILING
from workers.runners.case_lines import MARK, read_cases

# One entry of `tests` in lit's JSON report.
LitResult = dict[str, Any]

REPORT_NAME = "lit-results.json"
# Any other code, such as UNRESOLVED or NOEXE, is an error: what is not known to have run is never green.
_STATUSES = {
    **{code: code.lower() for code in ("PASS", "XPASS", "XFAIL", "FAIL", "TIMEOUT")},
    **dict.fromkeys(("FLAKYPASS", "FIXED"), "flaky"),
    **dict.fromkeys(("UNSUPPORTED", "SKIPPED", "EXCLUDED", "NOCHANGE"), "skip"),
}
_ERROR_LINE = re.compile(rf"^# \| (?!{MARK})(.*\b(?:error|Unexpected result)\b.*)", re.MULTILINE)


class Result(NamedTuple):
    name: str
    status: str
    message: str


def status_of(result: LitResult) -> str:
    return _STATUSES.get(result["code"], "error")


def unsupported(name: str, missing: Sequence[str]) -> LitResult:
    output = f"Test requires the following unavailable features: {', '.join(missing)}"
    return {"name": name, "code": "UNSUPPORTED", "output": output, "elapsed": 0.0}


def write_report(folder: Path, results: Sequence[LitResult]) -> list[Path]:
    """The report in lit's own format, or no file where there are no results."""
    if not results:
        return []
    elapsed = sum(result["elapsed"] or 0 for result in results)
    report = folder / REPORT_NAME
    report.write_text(json.dumps({"__version__": lit.__versioninfo__, "elapsed": elapsed, "tests": results}))
    return [report]


def read_results(report: Path) -> Iterator[Result]:
    """Every test of a report, each followed by its cases."""
    for result in json.loads(report.read_bytes())["tests"]:
        name, status, output = result["name"], status_of(result), result["output"] or ""
        yield Result(name, status, _message(status, output))
        for case in read_cases(output, status):
            expected = case.status in FAILING and status == "xfail"
            message = case.message if case.span else "It started and never ended."
            yield Result(f"{name}:{case.name}", status if expected else case.status, message)


def _message(status: str, output: str) -> str:
    if status == "fail":
        error = _ERROR_LINE.search(output)
        return error[1] if error else ""
    lines = output.strip().splitlines() or [""]
    return {"skip": lines[0], "error": lines[-1]}.get(status, "")
