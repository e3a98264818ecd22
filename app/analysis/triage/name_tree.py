"""Some tests as a tree of the beginnings that their names share."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.runs.parents import BEGINS_CASE

# The places after `start` at which a name may be cut, the likeliest first.
Cuts = Callable[[str, int], Iterator[int]]

_WORD_END = re.compile(r"[\W_]+")
_GROUP_END = re.compile(r" :: |:+|[/@\[<(]")
# As in dEQP and GoogleTest. In lit's and piglit's names, a dot is a file's or a version's.
_DOTTED_GROUP_END = re.compile(rf"{_GROUP_END.pattern}|\.")
_BEGINS_SUBTEST = re.compile(rf"@|{BEGINS_CASE.pattern}")
_MERE_TEST = re.compile(r"(?<=[:.])test_$")


def after_words(name: str, start: int) -> Iterator[int]:
    return (found.end() for found in _WORD_END.finditer(name, start))


def after_groups(name: str, start: int) -> Iterator[int]:
    """After directories, classes and the like; inside the last of those, after words."""
    for found in (_GROUP_END if "@" in name or " :: " in name else _DOTTED_GROUP_END).finditer(name, start):
        yield (start := found.end())
    yield from after_words(name, start)


def family_name(prefix: str) -> str:
    """Without the `test_` that begins every function, and with a mark where parameters are cut short."""
    name = _MERE_TEST.sub("", prefix).rstrip(" .:/@[<(,_-") or prefix
    return f"{name}…]" if name.rfind("[") > name.rfind("]") else name


class Branch(NamedTuple):
    """All of a tree's tests whose names begin with the prefix."""

    prefix: str
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


class NameTree:
    def __init__(self, all_names: Sequence[str], tests: BitMap, cuts: Cuts) -> None:
        self.numbers = sorted(tests, key=all_names.__getitem__)
        self.names = [all_names[number] for number in self.numbers]
        self.root = Branch("", 0, len(tests))
        self._cuts = cuts

    def is_leaf(self, branch: Branch) -> bool:
        """Its prefix is a test's whole name. Any others in it are that test's cases or subtests."""
        return self.names[branch.start] == branch.prefix

    def branches_of(self, branch: Branch) -> Iterator[Branch]:
        """One step further into the names. No two hold the same test."""
        start = branch.start
        while start < branch.stop:
            yield (found := self._branch_at(start, branch))
            start = found.stop

    def _branch_at(self, start: int, parent: Branch) -> Branch:
        names, name = self.names, self.names[start]
        before = names[start - 1] if start else ""
        prefixes = (name[:end] for end in self._cuts(name, len(parent.prefix)))
        prefix = next((one for one in prefixes if not before.startswith(one)), name)
        if start + 1 == parent.stop or not names[start + 1].startswith(prefix):
            return Branch(prefix, start, start + 1)
        stop = bisect_right(names, prefix, start, parent.stop, key=lambda other: other[: len(prefix)])
        # case1 is no parent of case10.
        if prefix == name and not _BEGINS_SUBTEST.match(names[stop - 1], len(name)):
            stop = start + 1
        return Branch(prefix, start, stop)

    def narrowed(self, branch: Branch) -> Iterator[Branch]:
        """The same tests under ever longer prefixes, beginning with its own."""
        yield branch
        first, last = self.names[branch.start], self.names[branch.stop - 1]
        for end in self._cuts(first, len(branch.prefix)):
            if not last.startswith(prefix := first[:end]):
                return
            yield branch._replace(prefix=prefix)
        if last.startswith(first) and _BEGINS_SUBTEST.match(last, len(first)):
            yield branch._replace(prefix=first)
