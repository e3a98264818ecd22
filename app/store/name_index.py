"""Finds a suite's tests by text or directory, and puts them in alphabetical order."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache

import numpy as np
from pyroaring import BitMap

from app.store.packing import Numbers, bitmap_of, numbers_of

SEARCH_CHUNK = 2048
SORT_NATURALLY = 700  # x2 before x16, which costs ten times as much
SORT_DIRECTLY = 30_000

# A name's parameters may hold any character, so directories end where those begin.
_PATH = re.compile(r"[^\[(<,]*")
_SEPARATOR = re.compile(r" :: |::|[/@]")
_NUMBER = re.compile(r"([0-9]+)")
_CASE = re.compile(r"\.\w+:(?!:)")


def _next_directory(name: str, start: int) -> str | None:
    """The shortest directory of `name` that is longer than its first `start` characters."""
    path = _PATH.match(name)
    end = path.end() if path else 0
    ends = [found.end() for rule in (_SEPARATOR, _CASE) if (found := rule.search(name, start, end))]
    if ends:
        return name[: min(ends)]
    if _SEPARATOR.search(name, 0, end) is None and (dot := name.find(".", start, end)) >= 0:
        return name[: dot + 1]  # dEQP and GoogleTest; elsewhere a dot is a file's
    return None


def directories_of(name: str) -> list[str]:
    """The directories that lead to a name or to a directory, outermost first."""
    found: list[str] = []
    while directory := _next_directory(name, len(found[-1]) if found else 0):
        found.append(directory)
    return found


def _with_numbers_in_order(name: str) -> list[str]:
    parts = _NUMBER.split(name)
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return parts


class NameIndex:
    """Over a list of names that does not change. Each part is built when first needed."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.containing = lru_cache(16)(self._containing)
        self.under = lru_cache(64)(self._under)
        self.directories_in = lru_cache(64)(self._directories_in)

    @cached_property
    def _order(self) -> Numbers:
        return np.array(sorted(range(len(self.names)), key=self.names.__getitem__), np.uint32)

    @cached_property
    def _lowered_chunks(self) -> list[str]:
        starts = range(0, len(self.names), SEARCH_CHUNK)
        return ["\n".join(self.names[start : start + SEARCH_CHUNK]).casefold() for start in starts]

    def _place(self, text: str) -> int:
        return bisect_left(self._order, text, key=self.names.__getitem__)

    def _end_of(self, prefix: str) -> int:
        return bisect_right(self._order, prefix, key=lambda number: self.names[number][: len(prefix)])

    def alphabetical(self, tests: BitMap, start: int, stop: int) -> list[int]:
        if len(tests) <= SORT_NATURALLY:
            return sorted(tests, key=lambda number: _with_numbers_in_order(self.names[number]))[start:stop]
        if len(tests) <= SORT_DIRECTLY:
            return sorted(tests, key=self.names.__getitem__)[start:stop]
        wanted = np.zeros(len(self.names), np.bool_)
        wanted[numbers_of(tests)] = True
        found: list[int] = self._order[wanted[self._order]][start:stop].tolist()
        return found

    def _containing(self, text: str) -> BitMap:
        text = text.casefold()
        found = BitMap()
        for chunk, lowered in enumerate(self._lowered_chunks):
            if text in lowered:
                start = chunk * SEARCH_CHUNK
                names = enumerate(self.names[start : start + SEARCH_CHUNK], start)
                found.update([number for number, name in names if text in name.casefold()])
        return found

    def _under(self, prefix: str) -> BitMap:
        return bitmap_of(np.sort(self._order[self._place(prefix) : self._end_of(prefix)]))

    def _directories_in(self, prefix: str) -> dict[str, BitMap]:
        found = {}
        place, end = self._place(prefix), self._end_of(prefix)
        while place < end:
            if directory := _next_directory(self.names[self._order[place]], len(prefix)):
                found[directory] = self._under(directory)
                place = self._end_of(directory)
            else:
                place += 1
        return found
