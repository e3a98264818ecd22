"""Finds a suite's tests by text or directory, and puts them in alphabetical order."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import TypeVar, cast

import numpy as np
import xxhash
from pyroaring import BitMap

from app.store.names import Head, Names

T = TypeVar("T")

SORT_NATURALLY = 700  # x2 before x16, which costs ten times as much
FIRST_PAGES = 500  # tests
BYTES_AN_ANSWER = 1024  # with its question

# A name's parameters may hold any character, so directories end where those begin. A path must fit a URL.
_PATH = re.compile(r"[^\[(<,]{0,1000}")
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


@lru_cache(4 * SORT_NATURALLY)  # the same tests fail in run after run
def _with_numbers_in_order(name: str) -> str:
    parts = _NUMBER.split(name)
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return "\0".join(parts)


class NameIndex:
    """An upload's new names are numbered in alphabetical order, so a suite's are a few sorted stretches.

    A search of each of those reads only the blocks in which its answer begins and ends.
    """

    def __init__(self, names: Names, heads: Sequence[Head] | None = None) -> None:
        self.names, self._heads = names, names.heads if heads is None else heads
        self._cache = names.db.database.caches.names

    def near(self, tests: BitMap) -> "NameIndex":
        """Answers as this one does for these tests, and may leave out any other."""
        return NameIndex(self.names, self._holding(tests))

    def containing(self, text: str) -> BitMap:
        return self._remembered(("containing", text), lambda: self._containing(text), sys.getsizeof)

    def directories_in(self, prefix: str) -> dict[str, BitMap]:
        return self._remembered(("directories", prefix), lambda: self._directories_in(prefix), _size_of)

    def under(self, prefix: str) -> BitMap:
        return self._remembered(("under", prefix), lambda: self._under(prefix), sys.getsizeof)

    def alphabetical(self, tests: BitMap, start: int, stop: int) -> list[int]:
        if len(tests) <= SORT_NATURALLY:
            stop_of_order, work_out = len(tests), partial(self._naturally, tests)
        else:  # far into a long list, as in an export, every page would sort all before it again
            stop_of_order = FIRST_PAGES if stop <= FIRST_PAGES else len(tests)
            work_out = partial(self._first, tests, stop_of_order)
        question = ("order", xxhash.xxh3_128_digest(tests.serialize()), stop_of_order)
        order = self._remembered(question, lambda: np.array(work_out(), np.uint32), sys.getsizeof)
        return cast(list[int], order[start:stop].tolist())

    def _remembered(self, question: Hashable, work_out: Callable[[], T], size_of: Callable[[T], int]) -> T:
        key = (self._identity, question)
        return self._cache.fetch(key, work_out, lambda answer: size_of(answer) + BYTES_AN_ANSWER)

    @cached_property
    def _identity(self) -> bytes:
        if len(self._heads) == len(self.names.heads):
            return self.names.digest
        return xxhash.xxh3_128_digest(b"".join([head.digest for head in self._heads]))

    def _holding(self, tests: BitMap) -> list[Head]:
        return [head for head in self._heads if tests.range_cardinality(head.start, head.stop)]

    def _naturally(self, tests: BitMap) -> list[int]:
        return sorted(tests, key=lambda number: _with_numbers_in_order(self.names[number]))

    def _first(self, tests: BitMap, most: int) -> list[int]:
        best: list[tuple[str, int]] = []
        for head in sorted(self._holding(tests), key=lambda head: head.first):
            if len(best) >= most:
                best = sorted(best)[:most]
                if head.first > best[-1][0]:
                    break
            names, before = self.names.block(head), tests.range_cardinality(0, head.start)
            count = min(most, tests.range_cardinality(head.start, head.stop))
            best += [(names[number - head.start], number) for number in tests[before : before + count]]
        return [number for _, number in sorted(best)[:most]]

    @cached_property
    def _stretches(self) -> list[list[Head]]:
        stretches: list[list[Head]] = []
        for head in self._heads:
            if stretches and (before := stretches[-1][-1]).stop == head.start and before.last < head.first:
                stretches[-1].append(head)
            else:
                stretches.append([head])
        return stretches

    def _under(self, prefix: str) -> BitMap:
        found = BitMap()
        for stretch in self._stretches:
            found.add_range(*self._span(prefix, stretch))
        return found

    def _span(self, prefix: str, stretch: list[Head]) -> tuple[int, int]:
        """The numbers in a stretch whose names begin with the prefix."""
        start = self._first_where(lambda name: name >= prefix, stretch)
        return start, self._first_where(lambda name: name[: len(prefix)] > prefix, stretch)

    def _first_where(self, holds: Callable[[str], bool], stretch: list[Head]) -> int:
        place = bisect_left(stretch, True, key=lambda head: holds(head.last))
        if place == len(stretch):
            return stretch[-1].stop
        head = stretch[place]
        return head.start + (0 if holds(head.first) else bisect_left(self.names.block(head), True, key=holds))

    def _containing(self, text: str) -> BitMap:
        text, found = text.casefold(), BitMap()
        for head, lowered in self._lowered():
            if text not in lowered:
                continue
            lines = lowered.split("\n")
            if len(lines) != head.stop - head.start:  # a name has a line break of its own
                lines = [name.casefold() for name in self.names[head.start : head.stop]]
            found.update([number for number, name in enumerate(lines, head.start) if text in name])
        return found

    def _lowered(self) -> Iterator[tuple[Head, str]]:
        unread = []
        for head in self._heads:
            if (lowered := self._cache.get((head.digest, "lowered"))) is None:
                unread.append(head)
            else:
                yield head, lowered
        for head, names in self.names.scan(unread):
            lowered = "\n".join(names).casefold()
            self._cache.put((head.digest, "lowered"), lowered, sys.getsizeof(lowered))
            yield head, lowered

    def _directories_in(self, prefix: str) -> dict[str, BitMap]:
        paths = set()
        for stretch in self._stretches:
            place, end = self._span(prefix, stretch)
            while place < end:
                head = self.names.head_of(place)
                name = head.first if place == head.start else self.names[place]
                if path := _next_directory(name, len(prefix)):
                    paths.add(path)
                    _, place = self._span(path, stretch)
                else:
                    place += 1
        return {path: self._under(path) for path in sorted(paths)}


def _size_of(directories: dict[str, BitMap]) -> int:
    return sum(len(path) + BYTES_AN_ANSWER + sys.getsizeof(tests) for path, tests in directories.items())
