"""What `lit -o` writes. Micro-results are entries like any other, named `PARENT:KEY`."""

from typing import Any

import msgspec

from app.domain.status import CODE, Status
from app.formats.builder import ReportBuilder
from app.formats.json_stream import JsonStream

STATUSES = {
    "PASS": Status.PASS,
    "FLAKYPASS": Status.FLAKY,
    "FIXED": Status.FLAKY,
    "XPASS": Status.XPASS,
    "XFAIL": Status.XFAIL,
    "FAIL": Status.FAIL,
    "TIMEOUT": Status.TIMEOUT,
    "UNRESOLVED": Status.ERROR,
    "UNSUPPORTED": Status.SKIP,
    "SKIPPED": Status.SKIP,
    "EXCLUDED": Status.SKIP,
    # LLVM's test-suite adds these two: the executable is missing, or is the same as last time.
    "NOEXE": Status.ERROR,
    "NOCHANGE": Status.SKIP,
}
_CODES = {word: CODE[status] for word, status in STATUSES.items()}


# In lit's own order, which the decoder tries first.
class _Test(msgspec.Struct, kw_only=True, gc=False):
    code: str
    elapsed: Any = None
    name: str
    output: str | None = None
    metrics: Any = None


def read(stream: JsonStream, builder: ReportBuilder) -> None:
    builder.report.format = "lit-json"
    stream.source.check_count(b'"code"')
    for tests in stream.batches(_Test):
        # Most tests pass without a word, and cost no more than one look here and one below.
        telling = [
            (place, test)
            for place, test in enumerate(tests)
            if test.code != "PASS" or test.output or test.metrics
        ]
        codes = bytearray([CODE[Status.PASS]]) * len(tests)
        for place, test in telling:
            codes[place] = _CODES.get(test.code) or CODE[builder.status(test.code, STATUSES)]
        first = builder.extend([test.name for test in tests], codes, [test.elapsed for test in tests])
        for place, test in telling:
            if test.output:
                set_output(builder, first + place, test.output)
            if test.metrics:
                builder.set_metrics(first + place, test.metrics)


def set_output(builder: ReportBuilder, row: int, output: str) -> None:
    """The output of a test that did not run is the reason for that."""
    if builder.report.statuses[row] == CODE[Status.SKIP]:
        builder.set_message(row, output)
        if output.strip() == builder.report.messages.get(row) and "\n" not in output.strip():
            return
    builder.set_output(row, output)
