"""Facts that lit and the worker write on lines of their own."""

import re
from typing import NamedTuple

_EXECUTED = "# executed command: "
_FAILED = re.compile(r"\n# error: command failed with exit status: (-?\d{1,10}|0x[0-9a-fA-F]{1,8})")
_EXIT_CODE = re.compile(r"Exit Code: (-?\d{1,10})$", re.MULTILINE)
_BROKEN_PIPE = (-13, 141)
_LIT_FRAME = re.compile(
    r"\n(?:# (?:[.`]---|note: |error: |executed |RUN: )|--$|Command Output \().*", re.MULTILINE
)
# An external shell traces its commands with +; lit before version 18 wrote them after $.
_TRACED = re.compile(r'^[+$] (?!"?:"? )(.+)', re.MULTILINE)
_PROGRAM = re.compile(r"(?:(?:env|not|--crash|\w+=\S*) +)*+(\S+)")
_TRACKER = re.compile(r"(?:XFAIL|UNSUPPORTED)-TRACKER:[ \t]*(https?://[^\s<>\"'\x00-\x1f]{1,2000})")
_FEATURES = re.compile(
    r"(?:Test requires the following unavailable features"
    r"|Test does not require any of the features specified in limit_to_features"
    r"|Missing required feature\(s\)): (.+)"
)


class FailedCommand(NamedTuple):
    """What a log says of the command that failed. A log that is not lit's is all output."""

    line: str | None
    output: str
    exit_status: int | None

    @property
    def program(self) -> str:
        program = _PROGRAM.match(self.line or "")
        return program[1].strip("\"'").rpartition("/")[2][:100] if program else "The test"


def failed_command(log: str) -> FailedCommand:
    """In a pipeline, that is the first command to fail: FileCheck's complaint only follows from it."""
    for failure in _FAILED.finditer(log):
        status = int(failure[1], 16 if "x" in failure[1] else 10)
        if status not in _BROKEN_PIPE:
            _, executed, command = log[: failure.start()].rpartition(_EXECUTED)
            line, _, output = command.partition("\n")
            return FailedCommand(line if executed else None, _unframed(output), status)

    exit_code = _EXIT_CODE.search(log, 0, 200) or (
        _EXIT_CODE.search(log) if log.startswith("Script:") else None
    )
    if exit_code is None:
        return FailedCommand(None, log, None)
    status, output = int(exit_code[1]), log[exit_code.end() :]
    if "\n# .---" in output or _EXECUTED in output:
        _, executed, command = output.rpartition(_EXECUTED)
        return FailedCommand(command.partition("\n")[0] if executed else None, _unframed(command), status)
    traced: list[str] = _TRACED.findall(output)
    return FailedCommand(traced[-1] if traced else None, _LIT_FRAME.sub("", output), status)


def _unframed(output: str) -> str:
    """A command's own lines, out of the box that lit draws around each stream."""
    boxes = output.split("# .---")[1:]
    return "".join([box[box.find("\n") :].partition("\n# `---")[0] for box in boxes]).replace("\n# | ", "\n")


def failing_command(log: str) -> str | None:
    line = failed_command(log).line
    return (line and line.strip()) or None


def tracker_of(log: str) -> str | None:
    tracker = _TRACKER.search(log)
    return tracker[1].rstrip(".,;") if tracker else None


def missing_features(message: str) -> list[str]:
    """What a skipped test asked for. An expression such as `cuda || hip` stays whole."""
    listed = _FEATURES.search(message)
    return list(dict.fromkeys(filter(None, map(str.strip, listed[1].split(","))))) if listed else []
