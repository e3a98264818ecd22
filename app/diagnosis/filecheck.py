"""What FileCheck's misses have in common. It words them all alike, so the check itself must tell."""

import re

from app.diagnosis.near_misses import LONGEST, MOST_QUOTED, WILDCARD, difference_of, without_width

NEAREST = " ~~"  # in its rule, between the check and the input's line that is most like it, or in its place

_MISS = re.compile(
    r"[\w-]++: ((?:expected|excluded) string (?:not )?found|is (?:not )?on the [\w ]+):? ?(.*?)"
    r"(?: \(the input (has `.*|lacks `.*|is an empty module)\))?"
)
_LATE = "is not on the line after"
_NOISE = re.compile(
    WILDCARD + r"|[%#^][\w.]+|@(?!llvm\.)[\w.$]*|\b_Z\w+"  # variables and symbols
    r"|\b(?:[ifu]\d+|ptr|void|half|float|double|index|addrspace|align|to|x|null|metadata|noundef|dso_local"
    r"|[vsa]\d+|vcc(?:_lo)?)\b"
)
_KEYWORD = re.compile(r"\b[A-Za-z_][\w.-]*\w")
_KEYWORDS_KEPT = 3
_OF_CODE = re.compile(r"[^!]*(?:[@%]|\b(?:define|declare|constant|global)\b)")  # and not of metadata
# LLVM prints a module's types, globals and functions between these two.
_EMPTY_MODULE = re.compile(r"\d: target triple = .*\n(?:(?![^:\n]*\d: \S).*\n){1,8}[# |]*\d: !llvm\.")


def miss_line(read: str, log: str) -> str:
    """The telling line of a miss. Where the input is empty, or a word or two off the check, it says so."""
    line, _, nearest = read.partition(NEAREST)
    if (miss := _MISS.fullmatch(line)) is None:
        return line.removesuffix(":")
    if miss[1] == "expected string not found" and _is_of_empty_module(log) and _OF_CODE.match(miss[2]):
        return f"{line[:220]} (the input is an empty module)"
    if miss[1].startswith(_LATE):
        difference = _intruder(nearest)
    else:
        difference = difference_of(miss[2], nearest, is_guess=not line.partition(":")[0].endswith("-SAME"))
    return f"{line[:220]} (the input {difference})" if difference else line.removesuffix(":")


def _is_of_empty_module(log: str) -> bool:
    at = log.find(": target triple = ")
    return at > 0 and _EMPTY_MODULE.match(log, at - 1, at + 10 * LONGEST) is not None


def _intruder(line: str) -> str | None:
    """What stands where the check's line should have come."""
    keywords = _keywords(line[:LONGEST])
    return f"has `{keywords[0][:MOST_QUOTED]}` first" if keywords else None


def has_difference(signature: str) -> bool:
    """Whether it says how the input differs. What came first does not count: a new order varies that."""
    return "not found: the input " in signature


def miss_signature(line: str) -> str | None:
    """Checks that one change broke differ from the input alike, or share an instruction or an attribute."""
    if (miss := _MISS.fullmatch(line)) is None:
        return None
    complaint, check, difference = miss.groups()
    if difference:
        return f"{complaint}: the input {without_width(difference)}"
    return f"{complaint}: {' '.join(_keywords(check)[:_KEYWORDS_KEPT]) or check}".removesuffix(": ")


def _keywords(code: str) -> list[str]:
    bare = _NOISE.sub(" ", code)
    keywords = _KEYWORD.findall(bare.partition(" = ")[2]) or _KEYWORD.findall(bare)
    intrinsics = [keyword for keyword in keywords if keyword.startswith("llvm.")]
    return list(dict.fromkeys(intrinsics or keywords))
