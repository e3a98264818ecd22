"""Facts that lit and the worker write on lines of their own."""

import re

from msgspec import Struct

from app.diagnosis.cleaning import plain

_EXECUTED = "# executed command: "
_FAILED = re.compile(r"\n# error: command failed with exit status: (0x[0-9a-fA-F]{1,8}|-?\d{1,10})")
_STDERR = "\nCommand Output (stderr):"
_EXIT_CODE = re.compile(r"Exit Code: (-?\d{1,10})$", re.MULTILINE)
# Above the exit code, at any distance.
_HEADINGS = ("-- Testing: ", "Script:", "FAIL: ", "TIMEOUT: ", "*****")
_BROKEN_PIPE = (-13, 141)
_LIT_FRAME = re.compile(
    r"\n(?:# (?:[.`]---|note: |error: |executed |RUN: )|--$|Command Output \(|# command (?:output|stderr):"
    r"|note: command had no|error: command failed with).*",
    re.MULTILINE,
)
# An external shell traces its commands with +; lit before version 18 wrote them after $.
_TRACED = re.compile(r'\n[+$] (?!"?:"? )(.+)')
_TRACES = re.compile(r"(?:\n\++ \S.*){1,20}")
_BEFORE_A_PROGRAM = " \t({!;|&=/\\`'\""
# lit's own shell echoes a RUN line below its number. For an external one, it stands after or before it.
_ECHOED = re.compile(
    r"^# RUN: at line \d+\n((?:(?!# |--$).*\n?)+)|^RUN: at line \d+: (.+)|^(?!# \| )(.+) # RUN: at line \d+$",
    re.MULTILINE,
)
# Before version 18, lit listed the script first, and traced only each line's number.
_IN_SCRIPT = re.compile(r"^: 'RUN: at line (\d+)'; *(.*)", re.MULTILINE)
_REACHED = re.compile(r"""^[+$] "?:"? ['"]RUN: at line (\d+)""", re.MULTILINE)
_PROGRAM = re.compile(r"(?:(?:env|\w+=\S*) +)*+(not (?:--crash )?)?(\S+)")
_DUMPED_INPUT = re.compile(r"\n# \| +\d+: (.*)")
_TRACKER = re.compile(r"(?:XFAIL|UNSUPPORTED)-TRACKER:[ \t]*(https?://[^\s<>\"'\x00-\x1f]{1,2000})")
_FEATURES = re.compile(
    r"(?:Test requires the following unavailable features"
    r"|Test does not require any of the features specified in limit_to_features"
    r"|(Test does not support the following features and/or targets)"
    r"|Missing required feature\(s\)): (.+)"
)


class FailedCommand(Struct, frozen=True):
    """What a log says of the command that failed. A log that is not lit's is all output."""

    line: str | None
    output: str
    exit_status: int | None
    boxed_stderr: str = ""

    @property
    def last_words(self) -> str:
        """The last line of what lit marks as the command's stderr."""
        return _unframed(self.boxed_stderr).strip().rpartition("\n")[2]

    @property
    def program(self) -> str:
        program = _PROGRAM.match(self.line or "")
        if program is None:
            return "The test"
        return (program[1] or "") + program[2].strip("\"'").replace("\\", "/").rpartition("/")[2][:100]


def failed_command(log: str) -> FailedCommand:
    """In a pipeline, that is the first command to fail: FileCheck's complaint only follows from it."""
    if "#" in log and _EXECUTED in log:
        return _last_executed(log)
    exit_code = _exit_code(log)
    if exit_code is None:
        is_piece = "#" in log and (
            log.startswith("# | ") or "\n# | " in log
        )  # of lit's log, as people paste it
        return FailedCommand(None, _of_piece(log) if is_piece else log, None)
    status, output = int(exit_code[1]), log[exit_code.end() :]
    if "\n# .---" in output:
        return FailedCommand(None, _unframed(output), status)
    last_run, stdout = output.rfind("RUN: at line "), ""
    if last_run >= 0 and not output.endswith("error on ", 0, last_run):
        # The earlier lines worked. An external shell numbers them in stderr alone, which comes last.
        stdout = output[: max(0, output.rfind(_STDERR, 0, last_run))]
        output = "\n" + output[last_run:].partition("\n")[2]
    traced: list[str] = _TRACED.findall(output) if "+" in output or "$" in output else []
    # In a pipeline, FileCheck comes last and complains of its empty input.
    line = next(
        (line for line in reversed(traced) if "FileCheck" not in line), traced[-1] if traced else None
    )
    return FailedCommand(line, _LIT_FRAME.sub("", stdout + output), status)


def _of_piece(log: str) -> str:
    return _LIT_FRAME.sub("", f"\n{log}").replace("\n# | ", "\n")


def _exit_code(log: str) -> re.Match[str] | None:
    return _EXIT_CODE.search(log, 0, len(log) if log.startswith(_HEADINGS) else 200)


def _last_executed(log: str) -> FailedCommand:
    end, status = len(log), None
    for failure in _FAILED.finditer(log):
        end, status = failure.start(), int(failure[1], 16 if "x" in failure[1] else 10)
        if status not in _BROKEN_PIPE:
            break
    if status is None and (exit_code := _exit_code(log)):  # the log's end is cut off
        status = int(exit_code[1]) or None
    _, executed, rest = log[:end].rpartition(_EXECUTED)
    if not executed:  # the log's start is cut off
        return FailedCommand(None, _of_piece(rest), status)
    line, _, boxes = rest.partition("\n")
    boxes = boxes.partition("\n# | Input was:\n")[0]
    # What a command wrote into a pipe is shown only where FileCheck quotes its input.
    output = _unframed(boxes) or "\n".join(_DUMPED_INPUT.findall(log, end))
    stderr = boxes.find("# .---command stderr")
    return FailedCommand(line, output, status, boxes[stderr:] if stderr >= 0 else "")


def _unframed(output: str) -> str:
    """A command's own lines, out of the box that lit draws around each stream."""
    boxes = [box[box.find("\n") :] for box in output.split("# .---")[1:]]
    lines = "".join([box.partition("\n# `---")[0] if "`" in box else box for box in boxes])
    lines = lines.replace("\n# | ", "\n")
    return lines.replace("\n# |", "\n") if "|" in lines else lines  # an empty line may have lost its space


def is_of_lit(log: str) -> bool:
    return _EXECUTED in log or failed_command(log).exit_status is not None


def run_lines(log: str) -> list[str]:
    """The RUN lines that lit came to, whole and as a shell takes them. The last is the one that failed."""
    log = plain(log)
    script = dict(_IN_SCRIPT.findall(log.partition("\nExit Code: ")[0])) if log.startswith("Script:") else {}
    if script:
        reached = [script[number] for number in _REACHED.findall(log) if number in script]
        lines = reached or (list(script.values()) if len(script) == 1 else [])
    else:
        lines = [found[1] or found[2] or _from_its_program(found) for found in _ECHOED.finditer(log)]
    return [line for line in map(str.strip, lines or [failed_command(log).line or ""]) if line]


def _from_its_program(echoed: re.Match[str]) -> str:
    """If the command before ended its output without a line end, that output begins this line."""
    line, traces = echoed[3], _TRACES.match(echoed.string, echoed.end())
    programs = [trace.split()[1] for trace in traces[0].split("\n")[1:]] if traces else []
    start = min((place for one in programs if (place := f"{line} ".find(f"{one} ")) >= 0), default=0)
    return line if not start or line[start - 1] in _BEFORE_A_PROGRAM else line[start:]


def tracker_of(log: str) -> str | None:
    tracker = _TRACKER.search(log)
    return tracker[1].rstrip(".,;") if tracker else None


def missing_features(message: str) -> list[str]:
    """What a skipped test asked for. `cuda || hip` stays whole; a feature that rules it out is `!cpu`."""
    listed = _FEATURES.search(message)
    if listed is None:
        return []
    features = list(dict.fromkeys(filter(None, map(str.strip, listed[2].split(",")))))
    if listed[1]:
        return [
            f"!({feature})" if " " in feature or "!" in feature else f"!{feature}" for feature in features
        ]
    return features
