"""Lit's results as the worker needs them: several tries made one, written down, and counted."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lit

# One entry of `tests` in lit's JSON report.
LitResult = dict[str, Any]

REPORT_NAME = "lit-results.json"
FAILING = ("crash", "timeout", "error", "fail")
_STATUSES = {"FLAKYPASS": "flaky", "FIXED": "flaky", "UNRESOLVED": "error", "UNSUPPORTED": "skip"}
_CASE = re.compile(
    r"^(?P<start>(?:# \| )?CHIPBOARD-CASE: +)(?P<status>\w+) +(?P<name>\S+)(?P<rest>.*)", re.MULTILINE
)
_ERROR_LINE = re.compile(r"^# \| (.*\b(?:error|Unexpected result)\b.*)", re.MULTILINE)


class Verdict(NamedTuple):
    name: str
    status: str
    message: str


def status_of(result: LitResult) -> str:
    code: str = result["code"]
    return _STATUSES.get(code, code.lower())


def combine_tries(tries: Sequence[LitResult]) -> LitResult:
    """The last try, unless some failed and some passed: then the test is flaky, and so are such cases."""
    if len(tries) == 1 or status_of(tries[-1]) == "skip":
        return tries[-1]
    failed = [result for result in tries if status_of(result) in FAILING]
    passed = [result for result in tries if status_of(result) in ("pass", "flaky", "xpass")]
    tally = f"Failed {len(failed)} of {len(tries)} tries.\n"
    metrics = {**tries[-1].get("metrics", {}), "tries": len(tries), "failed_tries": len(failed)}
    if not (failed and passed):
        last = (failed or tries)[-1]
        return {**last, "output": f"{last['output']}\n{tally}", "metrics": metrics}
    failed_cases = {
        case["name"]
        for result in failed
        for case in _CASE.finditer(result["output"])
        if case["status"].lower() in FAILING
    }

    def mark_flaky(case: re.Match[str]) -> str:
        flaky = case["name"] in failed_cases and case["status"].lower() == "pass"
        return f"{case['start']}flaky {case['name']}{case['rest']}" if flaky else case[0]

    # Only one try's lines may count as cases.
    failure = failed[0]["output"].replace("CHIPBOARD-CASE:", "case:")
    success = _CASE.sub(mark_flaky, passed[-1]["output"])
    output = f"{tally}\nA try that failed:\n{failure}\nA try that passed:\n{success}"
    return {**passed[-1], "code": "FLAKYPASS", "output": output, "metrics": metrics}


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


def read_verdicts(report: Path) -> Iterator[Verdict]:
    """Every test of a report, each followed by its cases."""
    for result in json.loads(report.read_bytes())["tests"]:
        name, status, output = result["name"], status_of(result), result["output"] or ""
        yield Verdict(name, status, _message(status, output))
        for case in _CASE.finditer(output):
            own = case["status"].lower()
            expected = own in FAILING and status == "xfail"
            yield Verdict(
                f"{name}:{case['name']}", status if expected else own, case["rest"].partition(" -- ")[2]
            )


def _message(status: str, output: str) -> str:
    if status == "fail":
        error = _ERROR_LINE.search(output)
        return error[1] if error else ""
    lines = output.strip().splitlines() or [""]
    return {"skip": lines[0], "error": lines[-1]}.get(status, "")
