"""What FileCheck's misses have in common. It words them all alike, so the check itself must tell."""

import re
from collections.abc import Iterator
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
_REGISTER = re.compile(r"[vsar]?\d*")  # or a number
_WORD = re.compile(r"(?![vsarifu]\d+$)(?:@(?=llvm\.)|[.$])?[A-Za-z_][\w.-]*")
_Words = tuple[str, ...]
_MOST_CHANGED, _FEWEST_KEPT = 2, 2  # tokens
_FEWEST_PARTS = 3  # with two, as in `llvm.add`, the second is the instruction itself
_STEM = 4  # characters
_SAME_WIDTH = re.compile(r"(\d+)(` for `\D+)\1`")
_MANGLED = re.compile(r"_Z(\d{1,3})")
_ANYTHING = re.compile(r"\{\{\.[*+]\}\}")
_MOST_TOKENS = 60
_LONGEST = 400
_BOTH_SYMBOLS = 54  # what a telling line has room for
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
    difference = nearest and _difference(miss[2], _tokens(nearest))
    return f"{line[:220]} (the input {difference})" if difference else line.removesuffix(":")


def _is_of_empty_module(log: str) -> bool:
    at = log.find(": target triple = ")
    return at > 0 and _EMPTY_MODULE.match(log, at - 1, at + 10 * _LONGEST) is not None


def _tokens(text: str) -> list[str]:
    return [*filter(None, _TOKEN.findall(text, 0, _LONGEST))][:_MOST_TOKENS]


def _difference(check: str, found: list[str]) -> str | None:
    """Only one small change that is all that differs: FileCheck's guess is often at a wrong line."""
    wanted = _tokens(check)
    missing = len(set(wanted).difference(found))
    if not wanted or missing > _MOST_CHANGED:
        return None
    if "_Z" in check and missing == 1 and (renamed := _renamed(wanted, found)):
        return renamed
    gaps = {len(_tokens(check[: gap.start()])) for gap in _ANYTHING.finditer(check, 0, _LONGEST)}
    changes = set(_changes(wanted, found, gaps))
    if len(changes) != 1:
        return None
    gone, come = changes.pop()
    if max(len(gone), len(come)) > _MOST_CHANGED or not all(map(_WORD.fullmatch, gone + come)):
        return None
    if len(gone) == len(come) == 1 and (modifier := _modifier(gone[0], come[0])):
        return _worded(*modifier)
    kept = [token for token in wanted if token not in gone and not _REGISTER.fullmatch(token)]
    is_told = len(kept) >= _FEWEST_KEPT and len(" ".join(gone + come)) <= _BOTH_SYMBOLS
    return _worded(" ".join(gone), " ".join(come)) if is_told else None


def _changes(wanted: list[str], found: list[str], gaps: set[int]) -> Iterator[tuple[_Words, _Words]]:
    """A check may start and end anywhere in a line, and lets anything stand in its gaps."""
    for step, start, end, first, last in SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes():
        is_open_before, is_open_after = start == 0 or start in gaps, end == len(wanted) or end in gaps
        if step == "equal" or (step == "insert" and (is_open_before or is_open_after)):
            continue
        gone, come = tuple(wanted[start:end]), tuple(found[first:last])
        if (is_open_before or is_open_after) and len(come) > len(gone):
            # Of all that stands there, only a word that begins alike is sure to have taken its place.
            neighbour = come[-1 if is_open_before else 0]
            come = (neighbour,) if neighbour[:_STEM] == gone[0][:_STEM] else ()
        yield gone, come


def _modifier(gone: str, come: str) -> tuple[str, str] | None:
    """The one part in which two spellings of an instruction differ, as `add.rn.f32` and `add.f32` do."""
    before, after = gone.split("."), come.split(".")
    if before[0] != after[0] or max(len(before), len(after)) < _FEWEST_PARTS:
        return None
    lost = [f".{part}" for part in before if part not in after]
    gained = [f".{part}" for part in after if part not in before]
    return ("".join(lost), "".join(gained)) if max(len(lost), len(gained)) == 1 else None


def _worded(gone: str, come: str) -> str:
    if gone and come:
        return f"has `{come}` for `{gone}`"
    return f"has `{come}` too" if come else f"lacks `{gone}`"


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


def has_difference(signature: str) -> bool:
    return ": the input " in signature


def miss_signature(line: str) -> str | None:
    """Checks that one change broke differ from the input alike, or share an instruction or an attribute."""
    if (miss := _MISS.fullmatch(line)) is None:
        return None
    complaint, check, difference = miss.groups()
    if difference:
        return f"{complaint}: the input " + _SAME_WIDTH.sub(r"N\2N`", difference)
    bare = _NOISE.sub(" ", check)
    keywords = _KEYWORD.findall(bare.partition(" = ")[2]) or _KEYWORD.findall(bare)
    intrinsics = [keyword for keyword in keywords if keyword.startswith("llvm.")]
    gist = " ".join(list(dict.fromkeys(intrinsics or keywords))[:_KEYWORDS_KEPT])
    return f"{complaint}: {gist or check}".removesuffix(": ")
