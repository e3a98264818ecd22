"""Long logs keep their head and their tail."""

from app.errors import TooLarge
from app.formats.cases import outline

MAX_LOG = 2**18  # characters
GAP = "\n[... the middle of this log was left out ...]\n"
_SIDE = (MAX_LOG - len(GAP)) // 2
_MAX_LINE = 4096
_RUN_LINE = "RUN: at line "  # as lit echoes it

BUFFER_CHARS = 2**22
MAX_CASE_CHARS = 2**25


def _ends(log: str) -> tuple[int, int]:
    """Where the head stops and the tail starts: between lines, unless those are very long."""
    head = log.rfind("\n", _SIDE - _MAX_LINE, _SIDE)
    tail = log.find("\n", len(log) - _SIDE, len(log) - _SIDE + _MAX_LINE)
    return head if head >= 0 else _SIDE, tail + 1 if tail >= 0 else len(log) - _SIDE


def _last_command(log: str, head: int, tail: int) -> int | None:
    """Where the last RUN line that lit echoed begins, if the cut would take some of it."""
    at = log.rfind(_RUN_LINE)
    return max(log.rfind("\n", 0, at) + 1, at - _MAX_LINE) if head - _MAX_LINE < at < tail else None


def shorten(log: str) -> str:
    if len(log) <= MAX_LOG:
        return log
    head, tail = _ends(log)
    if (start := _last_command(log, head, tail)) is not None:
        # It is the one that failed, so what it printed first is worth more than what the others did.
        opening = log[:_MAX_LINE].rpartition("\n")[0] + GAP
        return shorten(opening + log[start:])
    return log[:head] + GAP + log[tail:]


def condense(log: str) -> str:
    """Shorten a log that is still being read: its middle's case lines stay, and lit's last command."""
    if len(log) <= BUFFER_CHARS:
        return log
    head, tail = _ends(log)
    cases = outline(log[head:tail])
    if len(cases) > MAX_CASE_CHARS:
        raise TooLarge(f"One test prints more than {MAX_CASE_CHARS:,} characters of case lines.")
    command = ""
    if (start := _last_command(log, head, tail)) is not None:
        lines = log[start : start + 2 * _MAX_LINE].split("\n")
        # lit's own shell has the command below its number, and says on a third line that it ran.
        command = "\n".join(lines[: 3 if lines[0].startswith(f"# {_RUN_LINE}") else 1]) + "\n"
    return log[:head] + GAP + command + cases + log[tail:]


class LogBuffer:
    """Gathers a log of any length in bounded memory."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._room = BUFFER_CHARS

    def write(self, text: str) -> None:
        self._pieces.append(text)
        self._room -= len(text)
        if self._room < 0:
            self._pieces = [condense(self.text())]
            self._room = BUFFER_CHARS

    def text(self) -> str:
        return "".join(self._pieces)
