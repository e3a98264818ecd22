"""Leaves out of a long line what would push its reason out of sight, and out of its signature."""

import re

MAX_MESSAGE = 300

_SHORTEST_CLUTTERED = 80
_CLUTTER = re.compile(
    r" (?:Exception raised from \S+ at |(?:Stack ?trace|Backtrace|stack): (?:[\[#]|0x|\d+[: ])|frame #0: ).*"
    r"| \[with [\w ]{1,60} = (?:[^\[\]]|\[\d*\]){1,999}+\]"  # what a template's parameters stand for
    r"|, please report a bug (?:to \w+|with repro script to \w+ at \S+)(?=\.(?: |$))"
    r"| - clBuildProgram failed: \w+| Build on <pyopencl\.Device .{1,400}? at 0x\w+>:"
)
_LONG_DIRECTORY = re.compile(
    r"(?<![\w.:/-])/[\w./+@-]{12,}/|\b[A-Za-z]:\\+(?:(?:[\w.+@-]++|[A-Z][\w ()]{1,30}+)\\++){2,}"
)
_LONG_NUMBER = re.compile(r"(?<!\d)(\d{20})\d{20,}")
_BRACKET = re.compile(r"(?<=\w)<(?![<=])|(?<![- =])>(?!=)|[][(){}]")
_OPENER = {">": "<", "]": "[", ")": "(", "}": "{"}
_MACRO = re.compile(r"[A-Z]{4}\Z")  # as REQUIRE, whose condition is the reason
_SHORTEST_FOLDED = 40


def brief(line: str) -> str:
    if len(line) < _SHORTEST_CLUTTERED:
        return line
    line = _CLUTTER.sub("", line)
    if len(line) > MAX_MESSAGE:
        line = _LONG_NUMBER.sub(r"\1…", _LONG_DIRECTORY.sub("", line))
    return _folded(line) if len(line) > MAX_MESSAGE else line


def _folded(line: str) -> str:
    """Lists of types, arguments and values, unless they end the line and so hide nothing."""
    pieces, end = [], 0
    for opening, closing in _outer_brackets(line):
        inside = line[opening + 1 : closing]
        is_list = len(inside) >= _SHORTEST_FOLDED and ("," in inside or "::" in inside)
        if is_list and closing + 2 < len(line) and not _MACRO.search(line, 0, opening):
            pieces += [line[end : opening + 1], "…"]
            end = closing
    return "".join([*pieces, line[end:]])


def _outer_brackets(line: str) -> list[tuple[int, int]]:
    opened: list[int] = []
    pairs: list[tuple[int, int]] = []
    for bracket in _BRACKET.finditer(line):
        if bracket[0] not in _OPENER:
            opened.append(bracket.start())
        elif opened and line[opened[-1]] == _OPENER[bracket[0]]:
            opening = opened.pop()
            while pairs and pairs[-1][0] > opening:
                pairs.pop()
            pairs.append((opening, bracket.start()))
    return pairs


def with_short_place(line: str) -> str:
    """For showing. A line that starts with its file's path keeps only the file's name."""
    if not line.startswith("/"):
        return line
    place, colon, rest = line.partition(":")
    return place.rpartition("/")[2] + colon + rest if colon and " " not in place else line
