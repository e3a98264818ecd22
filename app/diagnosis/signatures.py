"""What is left of a failure's line without all that differs between two failures of one cause."""

import re
from functools import cache, lru_cache

from app.diagnosis.filecheck import miss_signature
from app.diagnosis.rules import Category, masks

# A digit inside a word stays (f16, gfx90a), and so does a small number that names an error.
_NUMBER = re.compile(
    r"\d(?<!\w\d)(?<!code \d)(?<!status \d)(?<!signal \d)(?<!code -\d)(?<!error -\d)(?<!returns: -\d)"
    r"\w*(?:\.\d\w*)*(?:(?<=\d[eE]|[\da-f]p)[+-]\d+)?",
    re.ASCII,  # which is much quicker
)
# Vulkan's validation layers name the rule that was broken, by a number that must stay.
_NAMED_RULE = re.compile(r"VUID-[\w-]+")
# A test is often named after the very thing that its error is about.
_SUBJECT = re.compile(
    r"(?:intrinsic %|(?:named|identifier|attribute|(?:call|reference) to|\bop) ['\"`\u2018])\Z"
)


def signature_of(line: str, name: str, category: Category) -> str:
    if "VUID-" in line and (named := _NAMED_RULE.search(line)):
        return f"Validation Error: {named[0]}"
    return _mask(_NUMBER.sub("N", miss_signature(line) or _without_name(line, name)), category)


def _without_name(line: str, name: str) -> str:
    path = name.rpartition("::")[2].strip()
    file = path.rpartition("/")[2].rpartition("@")[2]
    stem, _, ending = file.rpartition(".")
    for part in (name, path, file, stem, ending):
        # A name that is a plain word, such as "load", may be in the line by chance.
        if len(part) > 3 and part in line and not part.isalpha() and not part.isdigit():
            line = _without_word(line, part)
    return line


def _without_word(line: str, word: str) -> str:
    before, _, after = line.partition(word)
    if before[-1:].isalnum() or after[:1].isalnum() or _SUBJECT.search(before[-20:]):
        return line
    return line.replace(word, "<test>")


@cache
def _masks(category: Category) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(mask.find), mask.put) for mask in masks() if mask.category in (None, category)]


@lru_cache(maxsize=1 << 12)
def _mask(line: str, category: Category) -> str:
    for pattern, mask in _masks(category):
        line = pattern.sub(mask, line)
    return line.strip()
