"""A run's failures, grouped by what their names share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.paging import CountedPage, Paging
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import NamedTest
from app.analysis.triage.kin import FEWEST_KIN
from app.analysis.triage.name_tree import Branch, NameTree, after_groups, after_words, family_name
from app.diagnosis.failures import says_nothing
from app.selection.expected import failing_statuses
from app.store.name_index import NameIndex

# A family in which this share of the tests fail is not divided, unless the whole run fails like that.
WHOLE = 0.9
# Any other is divided if its parts' names have, on average, this many times as many words as its own,
LONGER = 1.5
# or if the failures gather in one part, by this much in the logarithm of their likelihood.
GATHERED = 7
# So is one that mostly works, if its failures are a few whole parts.
FEW_PARTS = 4
LISTED_WORDS = 4
COMPARED_NAMES = 50

_WORD = re.compile(r"[^\W_]+")


@dataclass
class Family:
    name: str
    count: int
    directory: str | None  # the filter that gives its results; null for a test that stands alone
    executed: int  # its tests that ran, failing or not
    words: list[str]  # further on in the name of each that fails, and of few that work
    example: NamedTest


class _Found(NamedTuple):
    prefix: str | None
    first: int


def list_families(view: RunView, paging: Paging, expected: bool = False) -> CountedPage[Family]:
    """Largest first. Each failure is in one."""
    tests, results = view.tests, view.results
    failing = results.having(failing_statuses(expected))

    def work_out() -> list[_Found]:
        tree = NameTree(tests.catalog.names, failing, after_groups)
        branches = _divide(
            tree, tests.catalog.names, tests.catalog.index.near(results.executed), results.executed
        )
        largest_first = sorted(branches, key=lambda one: (-one.size, one.start))
        return [
            _Found(one.prefix if one.size > 1 else None, tree.numbers[one.start]) for one in largest_first
        ]

    page = paging.cut(view.db.remember(tests.suite, ("families", view.run.id, expected), work_out))
    return CountedPage([_describe(view, found, failing) for found in page.items], page.next, page.total)


def has_silent_failures(view: RunView) -> bool:
    """Those have no cause to be grouped by."""
    return any(says_nothing(signature) for signature, _ in view.causes)


def _divide(tree: NameTree, names: Sequence[str], index: NameIndex, executed: BitMap) -> Iterator[Branch]:
    def rate(branch: Branch) -> float:
        return branch.size / executed.intersection_cardinality(index.under(branch.prefix))

    def narrowest(branch: Branch) -> Branch:
        return max(tree.narrowed(branch)) if branch.size > 1 else branch

    def gain(branch: Branch, parts: Iterable[Branch]) -> int:
        """The words that its parts' names add to its own. A test's own name says nothing of a family."""
        own = _words_in(branch)
        return sum(one.size * (_words_in(narrowest(one)) - own) for one in parts if not tree.is_leaf(one))

    def gain_in_main_part(branch: Branch, parts: list[Branch]) -> int:
        """A part with most of the failures may branch again at once, into families with far longer names."""
        main = narrowest(max(parts, key=lambda one: one.size))
        if 2 * main.size <= branch.size or tree.is_leaf(main) or has_words(branch):
            return 0
        return gain(main, (one for one in tree.branches_of(main) if one.size >= FEWEST_KIN))

    def gathers(part: Branch, usual: float) -> bool:
        if part.size == 1 or _surprise(part.size, 1 / usual) <= GATHERED:  # spares a search of the names
            return False
        return (ratio := rate(part) / usual) > 1 and _surprise(part.size, ratio) > GATHERED

    def are_few_and_whole(parts: list[Branch]) -> bool:
        return len(parts) <= FEW_PARTS and all(one.size >= FEWEST_KIN and rate(one) >= WHOLE for one in parts)

    def has_words(branch: Branch) -> bool:
        """Such as a typed test's name, which follows the number of its type."""
        own = BitMap(tree.numbers[branch.start : branch.stop])
        return bool(
            _telling_words(names, len(branch.prefix), own, (executed & index.under(branch.prefix)) - own)
        )

    def is_divided(branch: Branch, parts: list[Branch]) -> bool:
        if not branch.prefix:
            return True
        if (usual := rate(branch)) >= WHOLE > overall or (
            len(parts) == branch.size >= FEWEST_KIN and has_words(branch)
        ):
            return False
        lacking = (LONGER - 1) * _words_in(branch) * branch.size - gain(branch, parts)
        return (
            lacking <= 0
            or (usual < 1 / 2 and are_few_and_whole(parts))
            or any(gathers(one, usual) for one in parts)
            or gain_in_main_part(branch, parts) >= lacking
        )

    waiting = [tree.root] if tree.names else []
    overall = len(tree.names) / (len(executed) or 1)
    while waiting:
        branch = narrowest(waiting.pop())
        parts = [] if branch.size == 1 or tree.is_leaf(branch) else list(tree.branches_of(branch))
        if parts and is_divided(branch, parts):
            waiting += parts
        else:
            yield branch


def _words_in(branch: Branch) -> int:
    return sum(1 for _ in after_words(branch.prefix, 0))


def _surprise(failures: int, ratio: float) -> float:
    """Poisson's log-likelihood ratio, of failures that are `ratio` times as many as usual."""
    return failures * (log(ratio) - 1 + 1 / ratio)


def _describe(view: RunView, found: _Found, failing: BitMap) -> Family:
    catalog, example = view.tests.catalog, NamedTest(*view.tests.named(found.first))
    if found.prefix is None:
        return Family(example.name, 1, None, 1, [], example)
    inside = catalog.index.under(found.prefix) & view.results.executed
    own = inside & failing
    words = _telling_words(catalog.names, len(found.prefix), own, inside & view.results.works)
    return Family(family_name(found.prefix), len(own), found.prefix, len(inside), words, example)


def _telling_words(names: Sequence[str], start: int, failing: BitMap, working: BitMap) -> list[str]:
    words = list(dict.fromkeys(_WORD.findall(names[failing.min()], start))) if working else []
    for number in failing:
        own = _WORD.findall(names[number], start)
        if not (words := [word for word in words if word in own]):
            return []
    places = range(0, len(working), len(working) // COMPARED_NAMES + 1)
    others = [_WORD.findall(names[working[place]], start) for place in places]
    return [word for word in words if 2 * sum(word in other for other in others) < len(others)][:LISTED_WORDS]
