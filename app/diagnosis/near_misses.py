"""How a line of FileCheck's input differs from a check that it nearly fits."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

WILDCARD = r"\{\{.*?\}\}+|\[\[.*?\]\]+"
LONGEST = 400  # of a line, what is compared
MOST_QUOTED = 54  # what a telling line has room for

# A group for those that are no variables. It is first, since most are none.
_TOKEN = re.compile(
    rf"(@?(?![vsar][{{[]{{2}})[\w.$-]+(?:::[a-z][\w.]*)*)|[%#!][\w.-]+|[@vsar]?(?:{WILDCARD})", re.ASCII
)
_REGISTER = re.compile(r"[vsar]\d*")
_WILDCARD = re.compile(WILDCARD)
_WORD = re.compile(r"(?![vsarifu]\d+$)(?:@(?=llvm\.)|[.$])?[A-Za-z_][\w.:-]*")
_Words = tuple[str, ...]
_MOST_CHANGED, _FEWEST_KEPT = 2, 2  # tokens
_PART = re.compile(r"(?:[._]|::)?[^._:]+")
_NAMING_PARTS = 2
_STEM = 4  # characters
_SAME_WIDTH = re.compile(r"(\d+)(` for `\D+)\1`")
_MANGLED = re.compile(r"_Z(\d{1,3})")
_ANYTHING = re.compile(r"\{\{\.[*+]\}\}")
_MOST_TOKENS = 60


def difference_of(check: str, line: str, is_guess: bool) -> str | None:
    """Only one small change that is all that differs, since a guess is often at a wrong line."""
    wanted, found = _tokens(check), _tokens(line)
    missing = len(set(wanted).difference(found))
    if not wanted or missing > _MOST_CHANGED:
        return None
    if "_Z" in check and missing == 1 and (renamed := _renamed(wanted, found)):
        return renamed
    changes = set(_changes(wanted, found, _places(_ANYTHING, check), _places(_WILDCARD, check)))
    if len(changes) != 1:
        return None
    gone, come = changes.pop()
    if max(len(gone), len(come)) > _MOST_CHANGED or not all(map(_WORD.fullmatch, gone + come)):
        return None
    modifier = _modifier(gone[0], come[0]) if len(gone) == len(come) == 1 else None
    kept = [token for token in wanted if token not in gone and not _REGISTER.fullmatch(token)]
    quoted = modifier or (" ".join(gone), " ".join(come))
    is_sure = modifier or len(kept) >= (_FEWEST_KEPT if is_guess else 1)
    return _worded(*quoted) if is_sure and len("".join(quoted)) <= MOST_QUOTED else None


def without_width(difference: str) -> str:
    """`.u16` for `.b16` is the same change as `.u64` for `.b64`."""
    return _SAME_WIDTH.sub(r"N\2N`", difference)


def _tokens(text: str) -> list[str]:
    return [*filter(None, _TOKEN.findall(text, 0, LONGEST))][:_MOST_TOKENS]


def _places(pattern: re.Pattern[str], check: str) -> set[int]:
    """Among the check's tokens."""
    return {len(_tokens(check[: found.start()])) for found in pattern.finditer(check, 0, LONGEST)}


def _changes(
    wanted: list[str], found: list[str], gaps: set[int], wildcards: set[int]
) -> Iterator[tuple[_Words, _Words]]:
    """A check may start and end anywhere in a line. Its gaps take anything, and other wildcards operands."""
    for step, start, end, first, last in SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes():
        is_open_before, is_open_after = start == 0 or start in gaps, end == len(wanted) or end in gaps
        if step == "equal" or (step == "insert" and (is_open_before or is_open_after)):
            continue
        gone, come = tuple(wanted[start:end]), tuple(found[first:last])
        if not wildcards.isdisjoint(range(start, end + 1)):
            come = tuple(filter(_WORD.fullmatch, come))
        if (is_open_before or is_open_after) and len(come) > len(gone):
            # Of all that stands there, only a word that begins alike is sure to have taken its place.
            neighbour = come[-1 if is_open_before else 0]
            come = (neighbour,) if neighbour[:_STEM] == gone[0][:_STEM] else ()
        if gone or come:
            yield gone, come


def _modifier(gone: str, come: str) -> tuple[str, str] | None:
    """The one part in which two spellings of an instruction differ, as `add.rn.f32` and `add.f32` do."""
    before, after = _PART.findall(gone), _PART.findall(come)
    lost = [part for part in before if part not in after]
    gained = [part for part in after if part not in before]
    if before[:1] != after[:1] or max(len(lost), len(gained)) != 1 or (lost + gained)[0][1:].isdigit():
        return None
    # An early part that is replaced, as in `llvm.add` or `v_add_f32`, is the instruction itself.
    is_renamed = lost and gained and before.index(lost[0]) < _NAMING_PARTS
    if is_renamed and not _SAME_WIDTH.search(_worded(*lost, *gained)):
        return None
    return "".join(lost), "".join(gained)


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
            if come and len(come + gone) <= MOST_QUOTED:
                return f"has `{come}` for `{gone}`"
    return None
