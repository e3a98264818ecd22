"""What FileCheck's misses have in common. It words them all alike, so the check itself must tell."""

import re
from difflib import SequenceMatcher

NEAREST = " ~~"  # in its rule, between the check and the input's line that is most like it

_MISS = re.compile(
    r"[\w-]++: ((?:expected|excluded) string (?:not )?found|is (?:not )?on the [\w ]+):? ?(.*?)"
    r"(?: \(the input (has `.*|lacks `.*|is an empty module)\))?"
)
_WILDCARD = r"\{\{.*?\}\}+|\[\[.*?\]\]+"
_NOISE = re.compile(
    _WILDCARD + r"|[%#^][\w.]+|@(?!llvm\.)[\w.$]*|\b_Z\w+"  # variables and symbols
    r"|\b(?:[ifu]\d+|ptr|void|half|float|double|index|addrspace|align|to|x|null|metadata|noundef|dso_local"
    r"|[vsa]\d+|vcc(?:_lo)?)\b"
)
_KEYWORD = re.compile(r"\b[A-Za-z_][\w.-]*\w")
_KEYWORDS_KEPT = 3
# A group for those that are no variables. It is first, since most are none.
_TOKEN = re.compile(rf"(@?[\w.$-]+)|[%#!][\w.]+|@?(?:{_WILDCARD})", re.ASCII)
_WORD = re.compile(r"(?![vsarifu]\d+$)[A-Za-z_][\w.-]*")
_MANGLED = re.compile(r"_Z(\d{1,3})")
_ANYTHING = re.compile(r"\{\{\.[*+]\}\}")
_MOST_TOKENS = 60
_LONGEST = 400
_BOTH_SYMBOLS = 54  # what a telling line has room for
_OF_CODE = re.compile(r"[^!]*(?:[@%]|\b(?:define|declare|constant|global)\b)")  # and not of metadata
# LLVM prints a module's types, globals and functions between these two.
_EMPTY_MODULE = re.compile(r"\d: target triple = .*\n(?:(?![^:\n]*\d: \S).*\n){1,8}[# |]*\d: !llvm\.")


def miss_line(read: str, log: str) -> str:
    """The telling line of a miss. Where the input is empty, or one word off the check, it says so."""
    line, _, nearest = read.partition(NEAREST)
    if (miss := _MISS.fullmatch(line)) is None:
        return line.removesuffix(":")
    if miss[1] == "expected string not found" and _is_of_empty_module(log) and _OF_CODE.match(miss[2]):
        return f"{line[:220]} (the input is an empty module)"
    difference = nearest and _difference(miss[2], _tokens(nearest))
    return f"{line[:220]} (the input {difference})" if difference else line.removesuffix(":")


def _is_of_empty_module(log: str) -> bool:
    at = log.find(": target triple = ")
    return at > 0 and _EMPTY_MODULE.match(log, at - 1, at + 10 * _LONGEST) is not None


def _tokens(text: str) -> list[str]:
    return [*filter(None, _TOKEN.findall(text, 0, _LONGEST))][:_MOST_TOKENS]


def _difference(check: str, found: list[str]) -> str | None:
    """Only a keyword or a symbol that is all that differs: FileCheck's guess is often at a wrong line."""
    wanted = _tokens(check)
    if not wanted or len(set(wanted).difference(found)) > 1:
        return None
    if "_Z" in check and (renamed := _renamed(wanted, found)):
        return renamed
    if len(wanted) < 2 or wanted[0] not in found or wanted[-1] not in found:
        return None  # what differs at a check's ends may be more than one word
    steps = SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes()
    # A check may start and end anywhere in a line, and lets anything stand in its gaps.
    gaps = {
        0,
        len(wanted),
        *(len(_tokens(check[: gap.start()])) for gap in _ANYTHING.finditer(check, 0, _LONGEST)),
    }
    changes = [step for step in steps if step[0] != "equal" and (step[0] != "insert" or step[1] not in gaps)]
    if len(changes) != 1:
        return None
    _, start, end, found_start, found_end = changes[0]
    gone, come = wanted[start:end], found[found_start:found_end]
    is_inner = start > 0 and end < len(wanted)
    if not is_inner or len(gone) > 1 or len(come) > 1 or not all(map(_WORD.fullmatch, gone + come)):
        return None
    if gone and come:
        return f"has `{come[0]}` for `{gone[0]}`"
    return f"has `{come[0]}` too" if come else f"lacks `{gone[0]}`"


def _renamed(wanted: list[str], found: list[str]) -> str | None:
    """A C++ function whose parameters are mangled in another way."""
    symbols = [token.removeprefix("@") for token in found]
    for gone in (token.removeprefix("@") for token in wanted if token not in found):
        if mangled := _MANGLED.match(gone):
            name = gone[: mangled.end() + int(mangled[1])]
            come = next((symbol for symbol in symbols if symbol.startswith(name) and symbol != gone), None)
            if come and len(come + gone) <= _BOTH_SYMBOLS:
                return f"has `{come}` for `{gone}`"
    return None


def miss_signature(line: str) -> str | None:
    """Checks that one change broke differ from the input alike, or share an instruction or an attribute."""
    if (miss := _MISS.fullmatch(line)) is None:
        return None
    complaint, check, difference = miss.groups()
    if difference:
        return f"{complaint}: the input {difference}"
    bare = _NOISE.sub(" ", check)
    keywords = _KEYWORD.findall(bare.partition(" = ")[2]) or _KEYWORD.findall(bare)
    intrinsics = [keyword for keyword in keywords if keyword.startswith("llvm.")]
    gist = " ".join(list(dict.fromkeys(intrinsics or keywords))[:_KEYWORDS_KEPT])
    return f"{complaint}: {gist or check}".removesuffix(": ")
