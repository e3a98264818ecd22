"""What lit prints on the console."""

import re
from collections.abc import Iterator

from app.formats import lit_json
from app.formats.builder import ReportBuilder
from app.formats.cases import CUT
from app.formats.logs import LogBuffer
from app.formats.source import split_at

_ESCAPES = r"(?:\x1b\[[0-9;?]*[A-Za-z])*+"
_LINE = re.compile(
    rf"\n(?P<margin>[ \t]*+){_ESCAPES}(?:"
    rf"(?P<code>[A-Z]+){_ESCAPES}: (?P<name>.+) \((?P<place>\d{{1,9}}) of (?P<total>\d{{1,9}})"
    r"(?:, \d+ of \d+ attempts)?\)"
    r"|(?P<banner>\*{20} TEST '.*' FAILED \*{20})"
    r"|(?P<rule>\*{20})"
    r"|-- Testing: (?P<planned>\d{1,9}) (?:of \d+ )?tests.*"
    r"|(?P<summary>Slowest Tests.*|Testing Time: .*|Total Discovered Tests: .*)"
    r"|(?<=  )(?:Skipped|Skipped Tests) *: +(?P<never_run>\d+).*"
    rf"){_ESCAPES}[ \t]*$",
    re.MULTILINE,
)


class Reader:
    def __init__(self, builder: ReportBuilder) -> None:
        self.builder = builder
        self.runs = 0
        self.margin = ""  # by which a build tool or a CI system has indented the latest result
        self.row: int | None = None  # the result whose output may follow
        self.output = LogBuffer()
        self.in_failure = False
        self.listed = self.place = self.total = 0
        self.summed_up = False

    def take(self, block: str) -> Iterator[str]:
        """Takes whole lines, and gives back those that stand outside lit's runs."""
        if not (self.runs or " of " in block or "-- Testing: " in block):
            yield block
            return
        for text, line in split_at(_LINE, block):
            if self.summed_up or not self.total:
                yield text
            self._write(text)
            if line:
                self._take_line(line)

    def finish(self) -> None:
        if self.in_failure:
            self.output.write(f"\n{CUT}")
        self._end_run()

    def _write(self, text: str) -> None:
        if self.row is not None and text:
            self.output.write(text.replace(f"\n{self.margin}", "\n") if self.margin else text)

    def _take_line(self, line: re.Match[str]) -> None:
        if line["rule"] and line["margin"] == self.margin:
            self._end_output(keep=True)
        elif line["rule"] or self._is_output(line):
            self._write(line[0])
        elif line["banner"]:
            self.in_failure = self.row is not None
        elif line["code"]:
            self._result(line)
        elif line["planned"]:
            self._start_run(int(line["planned"]))
        elif line["summary"]:
            self._end_output(keep=False)
            self.summed_up = True
        elif self.summed_up and self.place < self.total:
            self.builder.mark_cut_short(f"lit stopped early, and never ran {line['never_run'][:9]} tests.")

    def _is_output(self, line: re.Match[str]) -> bool:
        """Of a test that runs lit itself."""
        is_next = line["code"] and int(line["total"]) == self.total and int(line["place"]) > self.place
        if is_next or self.row is None:
            return False
        return self.in_failure or (len(line["margin"]) > len(self.margin) and self.place < self.total)

    def _start_run(self, total: int) -> None:
        self._end_run()
        self.runs, self.total = self.runs + 1, total

    def _end_run(self) -> None:
        self._end_output(keep=False)
        if self.listed < self.total:
            share = f"{self.listed:,} of {self.total:,} tests"
            if self.summed_up:
                self.builder.report.names_only_some = True
                self.builder.warn(f"The log names only {share}. For all of them, upload lit's -o file.")
            else:
                self.builder.mark_cut_short(f"The log is cut short: it ends after {share}.")
        self.listed = self.place = self.total = 0
        self.summed_up = False

    def _result(self, line: re.Match[str]) -> None:
        if line["code"] not in lit_json.STATUSES and " :: " not in line["name"]:
            return  # another tool's progress, such as `INFO: fetching (1 of 3)`
        place, total = int(line["place"]), int(line["total"])
        # With --quiet, only its count tells that another run has begun.
        if self.summed_up or not self.total or place <= self.place:
            self._start_run(total)
        self._end_output(keep=False)
        self.listed += 1
        self.place, self.total, self.margin = place, total, line["margin"]
        self.row = self.builder.add(line["name"], self.builder.status(line["code"], lit_json.STATUSES))

    def _end_output(self, keep: bool) -> None:
        """Text is a test's output only if lit's banner opens it or lit's rule closes it."""
        if self.row is not None and (keep or self.in_failure):
            lit_json.set_output(self.builder, self.row, self.output.text().removeprefix("\n"))
        self.row, self.output, self.in_failure = None, LogBuffer(), False
