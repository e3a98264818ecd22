"""Why a test failed: the telling line of its log, and what failures with the same cause share."""

import re
from typing import NamedTuple

from app.diagnosis.brevity import MAX_MESSAGE, brief, with_short_place
from app.diagnosis.cleaning import own_words, plain, reason_in, without_handled
from app.diagnosis.filecheck import miss_line
from app.diagnosis.finder import (
    BARE,
    UNSPECIFIC,
    Finding,
    Rank,
    Scan,
    category_of,
    is_outcome,
    is_title,
    line_at,
    one_line,
)
from app.diagnosis.kinds import kind_of
from app.diagnosis.log_lines import FailedCommand, failed_command, is_of_lit
from app.diagnosis.log_values import elements_of, type_tag_of_log
from app.diagnosis.rules import Category
from app.diagnosis.signatures import signature_of
from app.domain.dtypes import TypeTag
from app.domain.status import Status

__all__ = ["Category", "Diagnosis", "Failure", "diagnose", "diagnose_again", "says_nothing", "stand_in"]

MAX_SIGNATURE = 200
NO_MESSAGE = "No message"
TIMED_OUT = "Timed out"

_SIGNED = 600  # so much of a line goes into its signature, since masks shorten it
_LEFT_OUT = "This log was left out, since the upload's logs were too large in all. It was read as: "
_NAME_PARTS = re.compile(r"::|[./@]")
_LIT_KILL = re.compile(r"[Rr]eached timeout(?: of \d|: True)")
_LIT_TIMEOUT = re.compile(r"Reached timeout of \d{1,9} seconds")
_DEQP = re.compile(r"\b(?:dEQP|KHR|GTF)-\w+\.")
_ABORTED = re.compile(r"Abort|abort|ABRT|ABORT|IOT instruction")
_EDGE, _READ_BACK = 300, 16_000
_RULER = b" \t.*=-_#"
_MILD = (*UNSPECIFIC, Category.WRONG_VALUES)
_COMPARED_WORDS = 6
_ONLY_EXIT = re.compile(
    r"(?:The test|(?:not (?:--crash )?)?\S+) exited with status \S+"
    r"|(?:.*error: )?command failed with exit status: \S+"
)
_COMPILER = re.compile(
    r"(?:(?:amd)?clang|flang|gcc|g\+\+|icp?x|hipcc|nvcc|ptxas|dxc|glslang|ld\b|lld|llc|opt\b|llvm-(?:as|link|spirv)"
    r"|spirv-(?:val|as)|\w+-(?:opt|translate|compile)\b)[\w+-]*(?:\.lld|\.exe)?"
)
# By Linux's numbers and Windows's, whatever system the service runs on.
_SIGNALS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV"}
_WINDOWS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000374: "a corrupt heap",
    0xC0000409: "SIGABRT",
    0x80000003: "SIGTRAP",
}
_NOT_FOUND = (127, 0xC0000135)  # a program, or on Windows a library


class Failure(NamedTuple):
    """What `diagnose` takes."""

    status: Status
    log: str
    message: str
    name: str


class Diagnosis(NamedTuple):
    message: str
    signature: str
    category: Category
    type_tag: TypeTag
    elements: tuple[int, int] | None


_Cause = tuple[str, Category | None]  # the telling line


def diagnose(status: Status, log: str, message: str, name: str) -> Diagnosis:
    """Explain a failing result. `message` is the result file's own short reason, if it gives one."""
    log, message = plain(log), message and plain(message).strip()
    line, category = _cause(status, log, message, name)
    line, category = brief(line), category or Category.OTHER
    timed_out = category is Category.TIMEOUT and (status is Status.TIMEOUT or _LIT_KILL.match(line))
    signature = TIMED_OUT if timed_out else signature_of(line[:_SIGNED], name, category) or line
    said = f"{message}\n{log}" if message else log
    return Diagnosis(
        with_short_place(line)[:MAX_MESSAGE],
        signature[:MAX_SIGNATURE],
        category,
        type_tag_of_log(said),
        elements_of(said),
    )


def diagnose_again(status: Status, log: str, line: str, name: str) -> Diagnosis:
    """Of a stored failure. Its telling line has taken the place of the file's own message, if it had one."""
    is_from_log = line.startswith(NO_MESSAGE) or (is_of_lit(log) and not _is_of_case(line, log))
    return diagnose(status, log, "" if is_from_log else line, name)


def stand_in(status: Status, log: str, message: str, name: str) -> str:
    """A short log for a failure whose own cannot be kept, which `diagnose` reads to the same cause."""
    line, category = _cause(status, plain(log), plain(message).strip(), name)
    return f"{_LEFT_OUT}{category or Category.OTHER}\n{brief(line)[:_SIGNED]}"


def says_nothing(signature: str) -> bool:
    """Whether the failures with this signature share only their status, and the lack of a message."""
    without_numbers = re.sub(r"\bN\b", "", signature.removeprefix(NO_MESSAGE).removeprefix(TIMED_OUT))
    return bool(BARE.fullmatch(without_numbers) or _ONLY_EXIT.fullmatch(signature))


def _cause(status: Status, log: str, message: str, name: str) -> _Cause:
    if log.startswith(_LEFT_OUT):
        kind, _, line = log.removeprefix(_LEFT_OUT).partition("\n")
        if kind in tuple(Category) and (line := _one_line(line)):
            return line, Category(kind)
    command = failed_command(log)
    in_output = Scan(output := own_words(command.output).lstrip("\n"))
    reason = "" if not message or BARE.fullmatch(message) else reason_in(message)
    is_repeated = bool(reason) and _yields_to_log(reason, log, name)
    in_reason = Scan(reason) if reason and not (is_repeated and reason in output) else None
    if root_cause := (in_reason and _root_cause(in_reason, name)) or _root_cause(in_output, name):
        return root_cause
    # lit's JUnit file has no status for a timeout, but its log shows the kill.
    if status is Status.TIMEOUT or (command.exit_status == -9 and _LIT_KILL.search(log)):
        limit = _LIT_TIMEOUT.search(log)
        return limit[0] if limit else _one_line(reason) or TIMED_OUT, Category.TIMEOUT

    if len(last := without_handled(output)) < len(output):
        in_output = Scan(last)
    found, in_output = _most_telling(in_output)
    own = _own_reason(in_reason or Scan(reason)) if reason and not (found and is_repeated) else None
    told = own or (found and _read(found, log)) or _vague_cause(command, in_output, message)
    line, category = told or (_last_resort(status, command, in_output, message), None)
    # A line in a test's own words is of the kind that those around it show, unless those are other cases'.
    around = (in_reason, None if own and _is_of_case(reason, log) else in_output)
    category = category or _category_in(around, Rank.CAUSE)
    # A last line may be any line, so only words that are sure count in it.
    category = kind_of(brief(line), category if told else category or Category.OTHER)
    if category is None and found and not own:
        category = kind_of(in_output.below(found.at), None)
    if category in _MILD and _died(status, command, log):
        return line, Category.CRASH
    if category in UNSPECIFIC:
        category = _category_in(around, Rank.OUTCOME) or _by_command(command)
    return line, category


def _most_telling(output: Scan) -> tuple[Finding | None, Scan]:
    """A cause or else a clue, with the part of the output that it is of."""
    if cause := output.first(Rank.CAUSE):
        # An API's error may be a probe's, if the test went on from it to fail in another way.
        test = output.after_start(cause.at) if cause.rule.category is Category.OTHER else None
        if test and (later := test.first(Rank.CAUSE)):
            return later, test
        return output.prelude(cause) or cause, output
    if clue := output.first(Rank.CLUE):
        # The test started in spite of it, so what went wrong then says more.
        test = output.after_start(clue.at)
        if test and test.first(Rank.CLUE, Rank.OUTCOME):
            return test.first(Rank.CLUE), test
    return clue, output


def _category_in(scans: tuple[Scan | None, ...], rank: Rank) -> Category | None:
    for scan in scans:
        if scan and (category := scan.category(rank)):
            return category
    return None


def _root_cause(scan: Scan, name: str) -> _Cause | None:
    if (found := scan.first(Rank.ROOT)) is None:
        return None
    own_name = _NAME_PARTS.split(name)[-1]
    if len(own_name) > 8 and own_name in found.line:  # as in Malloc_OutOfMemory
        found = Scan(scan.text.decode().replace(own_name, "<test>")).first(Rank.ROOT)
    return _read(found) if found else None


def _own_reason(reason: Scan) -> _Cause | None:
    if found := reason.first(Rank.CAUSE):
        return _read(found)
    line = line_at(reason.text, 0)
    return (line, category_of(line)) if line and not is_outcome(line) else None


def _yields_to_log(message: str, log: str, name: str) -> bool:
    """A message that the log repeats has its context there.

    But dEQP's logs describe a test in the words of a failure, and the cases of one test may share a log.
    """
    words = message.split(maxsplit=_COMPARED_WORDS)[:_COMPARED_WORDS]
    return all(map(log.__contains__, words)) and not _DEQP.search(name) and not _is_of_case(message, log)


def _is_of_case(line: str, log: str) -> bool:
    return f" -- {line[:40]}" in log


def _read(found: Finding, log: str = "") -> _Cause:
    if found.rule.category is Category.FILECHECK:  # whatever words the check holds
        return miss_line(found.line, log), Category.FILECHECK
    return found.line, found.category


def _vague_cause(command: FailedCommand, output: Scan, message: str) -> _Cause | None:
    killer, outcome = _killer(command), output.first(Rank.OUTCOME)
    # A program that aborts, and a compiler that gives up, mostly say why just before.
    gave_up = outcome and (outcome.category is Category.COMPILE_ERROR or _ABORTED.search(outcome.line))
    if outcome and gave_up and (line := output.last_words(outcome.at)):
        return line, outcome.category if outcome.category is Category.COMPILE_ERROR else category_of(line)
    if killer:
        last_words = killer == "SIGABRT" and not outcome and _one_line(command.last_words)
        return last_words or f"{_one_line(command.program)} was killed by {killer}", Category.CRASH
    if outcome:
        return _read(outcome)
    message = line_at(message.encode(errors="replace"), 0)
    if told := category_of(message):
        return message, told
    if found := output.first(Rank.HINT):
        return _read(found)
    line = output.last_words(len(output.text))
    return (line, None) if line else None


def _last_resort(status: Status, command: FailedCommand, output: Scan, message: str) -> str:
    if found := output.first(Rank.SUMMARY):
        return found.line
    if last_words := _one_line(command.last_words):
        return last_words
    if command.exit_status is not None:
        return f"{_one_line(command.program)} exited with status {command.exit_status}"
    message = line_at(message.encode(errors="replace"), 0)
    if not BARE.fullmatch(message):
        return message
    # What a test printed last before it died is no cause, nor is the word that it has begun.
    last_line = "" if status is Status.CRASH else one_line(_last_line(output.text))
    return ("" if is_title(last_line) else last_line) or message or f"{NO_MESSAGE} ({status})"


def _last_line(text: bytes) -> bytes:
    """Rulers and rows of dots apart."""
    return next((line for line in reversed(text[-_READ_BACK:].split(b"\n")) if line.strip(_RULER)), b"")


def _killer(command: FailedCommand) -> str | None:
    code = command.exit_status
    if code is None:
        return None
    return _SIGNALS.get(-code if code < 0 else code - 128) or _WINDOWS.get(code & 0xFFFFFFFF)


def _died(status: Status, command: FailedCommand, log: str) -> bool:
    """Whatever it said first. An abort does not count: that is how many tests report a wrong value."""
    if status is Status.CRASH or _killer(command) not in (None, "SIGABRT", "SIGKILL"):
        return True
    end = log[-_EDGE:]
    return (
        "Segmentation fault" in end or "Bus error" in end or ("dumped)" in end and not _ABORTED.search(end))
    )


def _by_command(command: FailedCommand) -> Category | None:
    if _killer(command):
        return Category.CRASH
    if command.exit_status in _NOT_FOUND:
        return Category.MISSING_TOOL
    return Category.COMPILE_ERROR if command.exit_status and _COMPILER.fullmatch(command.program) else None


def _one_line(text: str) -> str:
    return one_line(text.encode(errors="replace"))
