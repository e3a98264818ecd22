"""Splits failing tests by the types and widths that explain them, in their suite or within a family."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pyroaring import BitMap

from app.analysis.runs.parents import BEGINS_CASE
from app.analysis.triage.explanation import Contrast
from app.analysis.triage.kin import FEWEST_KIN, alike_in_words, kin_of
from app.analysis.triage.name_tree import Branch, NameTree, after_words, family_name
from app.analysis.triage.separation import (
    Blamed,
    Members,
    close_together,
    exact_fit,
    is_no_coincidence,
    split_by_values,
    values_shared,
)
from app.store.catalog import Catalog
from app.store.packing import TypeTags, union

FAMILIES_SEARCHED = 200  # in all, those with the most failures first
# Among more failures than this, names are read only where failures of one type stand close together.
SEARCHED_BY_NAME = 48
KIN_SEARCHED = 6  # each may take a search of all names
LONGEST_ROW = 16
FAMILIES_NAMED = 8
# Among more things that go wrong than this, a type that fits only a test or two is a coincidence.
FEW_FAULTS = 2

_HAS_INSTANCES = re.compile(rf"{BEGINS_CASE.pattern}|[\[<(]| - ")
# A single failure tells of its type only among the cases of one test, or all of one test's parameters.
_HOLDS_INSTANCES = re.compile(rf"{BEGINS_CASE.pattern}|^[^\[<(]*(?:[\[<(]\W*| - )$")


class Piece(NamedTuple):
    blamed: Blamed  # empty for the failures that no type explains
    tests: BitMap
    contrast: Contrast | None


class _Lead(NamedTuple):
    """Failures that gather in a type within one family."""

    blamed: Blamed
    tests: BitMap
    alike: int  # the family's tests of that type


class TypeSplitter:
    def __init__(self, catalog: Catalog, type_tags: TypeTags, all_failing: BitMap) -> None:
        self._all_failing = all_failing  # those that are not to be explained too
        self._catalog, self._members, self._typed = catalog, _members(type_tags), union(type_tags.values())
        self._vectors = [tests for type_tag, tests in type_tags.items() if type_tag.width]
        self._searches_left, self._kin_left = FAMILIES_SEARCHED, KIN_SEARCHED

    def split(self, failing: BitMap, executed: BitMap, victims: Callable[[], BitMap]) -> list[Piece]:
        """The `victims` of cascades fail whatever their types. Few failures are worth looking for them."""
        pieces = self._typed_pieces(failing, executed)
        if pieces and (untelling := victims() & failing):
            pieces = self._typed_pieces(failing - untelling, executed - untelling)
        if rest := failing - union(piece.tests for piece in pieces):
            pieces.append(Piece({}, rest, None))
        return pieces

    def _typed_pieces(self, failing: BitMap, executed: BitMap) -> list[Piece]:
        in_suite = list(split_by_values(failing, executed, self._members))
        rest = failing - union(tests for _, tests in in_suite)
        leads = self._in_families(rest, executed - (failing - rest), is_only_fault=not in_suite)
        found = _joined([*in_suite, *((lead.blamed, lead.tests) for lead in leads)])
        found = _joined(self._sharpened(blamed, tests, failing, executed) for blamed, tests in found)
        found = _joined(self._blunted(blamed, tests, failing, executed) for blamed, tests in found)
        pieces = (self._piece(blamed, tests, failing, executed) for blamed, tests in found)
        return [piece for piece in pieces if piece.contrast and piece.contrast.shows_a_difference]

    def _in_families(self, failing: BitMap, executed: BitMap, is_only_fault: bool) -> list[_Lead]:
        if not (typed := failing & self._typed) or len(failing) == len(executed):
            return []
        population = executed.intersection_cardinality(self._typed)
        starts = typed if len(typed) <= SEARCHED_BY_NAME else self._gathered(typed, executed, population)
        leads, whole_families = self._search(starts, failing, executed)
        left = typed - union([whole_families, *(lead.tests for lead in leads if lead.alike > 1)])
        if len(typed) <= SEARCHED_BY_NAME and (
            by_words := self._among_kin(left, executed - (failing - left))
        ):
            claimed = union(lead.tests for lead in by_words)
            leads = [lead for lead in leads if not lead.tests.intersect(claimed)] + by_words
            left -= claimed
        scattered = len(left)
        sure: list[_Lead] = []
        unsure: list[_Lead] = []
        for lead in leads:
            is_sure = is_no_coincidence(len(lead.tests), lead.alike, scattered, population)
            (sure if is_sure else unsure).append(lead)
        exact = [lead for lead in unsure if len(lead.tests) == lead.alike]
        unexplained = typed - union([whole_families, *(lead.tests for lead in sure + exact)])
        faults = len({_key(lead.blamed) for lead in exact}) + len(unexplained)
        if faults > FEW_FAULTS:
            return sure
        # Beside another fault a lone failure is more often a stray, unless its test is there to try types.
        is_only_fault = is_only_fault and not sure and faults == 1
        names = self._catalog.names
        return sure + [
            lead
            for lead in exact
            if is_only_fault or lead.alike > 1 or BEGINS_CASE.search(names[lead.tests[0]])
        ]

    def _among_kin(self, failing: BitMap, executed: BitMap) -> list[_Lead]:
        """The failures choose these families themselves, so a type counts only if all its tests fail."""
        leads, claimed = list[_Lead](), BitMap()
        kinds = [tests for by_value in self._members.values() for tests in by_value.values()]
        for group in alike_in_words(self._catalog, failing):
            gathered = union(own for kind in kinds if len(own := group & kind) >= FEWEST_KIN)
            if not self._kin_left or group != gathered or group.intersect(claimed):
                continue
            self._kin_left -= 1
            family = kin_of(self._catalog, group, executed)
            for blamed, tests in split_by_values(failing & family, family, self._members) if family else ():
                if len(tests) >= FEWEST_KIN and tests == self._alike(blamed, family):
                    leads.append(_Lead(blamed, tests, len(tests)))
                    claimed |= tests
        return leads

    def _gathered(self, failing: BitMap, executed: BitMap, population: int) -> BitMap:
        """The failures too close among their type's tests for chance. A family's numbers are near."""
        sizes = range(2, LONGEST_ROW)
        row = next(
            (size for size in sizes if is_no_coincidence(size, size, len(failing) - size, population)),
            LONGEST_ROW,
        )
        kinds = [
            *self._vectors,
            *(tests for by_value in self._members.values() for tests in by_value.values()),
        ]
        return union(
            close_together(failing, executed & kind, row)
            for kind in kinds
            if kind.intersection_cardinality(failing) >= row
        )

    def _search(self, starts: BitMap, failing: BitMap, executed: BitMap) -> tuple[list[_Lead], BitMap]:
        """The leads, and the tests of families that fail whatever the type."""
        tree = NameTree(self._catalog.names, starts, after_words)
        leads, whole_families, claimed = list[_Lead](), BitMap(), BitMap()
        waiting = [(0, tree.root, len(executed))]
        while waiting and starts and self._searches_left:
            _, widest, in_parent = heapq.heappop(waiting)
            if widest.size == 1 and len((failing - claimed - whole_families) & self._typed) > FAMILIES_NAMED:
                break  # only lone failures are left, and too many to mean anything
            self._searches_left -= 1
            for branch in tree.narrowed(widest):
                family = (executed & self._under(branch)) - claimed
                if not (own := family & failing):
                    break
                if len(own) == len(family) or _is_edge_of_outage(family, failing, executed):
                    whole_families |= own if len(own) > 1 else BitMap()
                    break
                if len(family) < in_parent or len(own) <= FEW_FAULTS:
                    for lead in self._leads(branch, own, family):
                        leads.append(lead)
                        claimed |= lead.tests
                in_parent = len(family)
            else:
                for inner in tree.branches_of(branch):
                    if inner != branch and (inner.size > 1 or _HAS_INSTANCES.search(tree.names[inner.start])):
                        heapq.heappush(waiting, (-inner.size, inner, in_parent))
        return leads, whole_families

    def _leads(self, branch: Branch, failing: BitMap, family: BitMap) -> Iterator[_Lead]:
        found = list(split_by_values(failing, family, self._members))
        rest = failing - union(tests for _, tests in found)
        if len(rest) <= FEW_FAULTS and _HOLDS_INSTANCES.search(branch.prefix):
            alone, ran = (
                (BitMap([number]) for number in rest),
                family | self._all_failing & self._under(branch),
            )
            found += [(blamed, one) for one in alone if (blamed := exact_fit(one, ran, self._members))]
        for blamed, tests in found:
            yield _Lead(blamed, tests, len(self._alike(blamed, family - (failing - rest - tests))))

    def _sharpened(
        self, blamed: Blamed, tests: BitMap, failing: BitMap, executed: BitMap
    ) -> tuple[Blamed, BitMap]:
        """Adds the width to a type, or the type to a width, if that leaves just the failing tests."""
        others = {name: values for name, values in self._members.items() if name not in blamed}
        if not (shared := {name: found for name in others if (found := values_shared(tests, others[name]))}):
            return blamed, tests
        alike = self._alike(blamed, executed - (failing - tests))
        tree = NameTree(self._catalog.names, tests, after_words)
        near = union(map(self._under, self._families(tree, self._alike(shared, alike), alike))) & alike
        return blamed | exact_fit(tests, near, others), tests

    def _blunted(
        self, blamed: Blamed, tests: BitMap, failing: BitMap, executed: BitMap
    ) -> tuple[Blamed, BitMap]:
        """Drops the width, or else the type, where the family fails at every other one too."""
        if len(blamed) > 1:
            _, near = self._surroundings(blamed, tests, failing, executed)
            for name in self._members:
                if tests < self._alike(alone := {name: blamed[name]}, near) <= failing:
                    return alone, tests
        return blamed, tests

    def _surroundings(
        self, blamed: Blamed, tests: BitMap, failing: BitMap, executed: BitMap
    ) -> tuple[list[Branch], BitMap]:
        """The families that show the tests' type to matter, and all that ran in them."""
        alike = self._alike(blamed, executed)
        telling = alike - (failing - tests)
        tree = NameTree(self._catalog.names, tests, after_words)
        families = self._families(tree, telling, telling | (executed - alike))
        return families, union(map(self._under, families)) & executed

    def _piece(self, blamed: Blamed, tests: BitMap, failing: BitMap, executed: BitMap) -> Piece:
        alike = self._alike(blamed, executed)
        telling, others = alike - (failing - tests), executed - alike
        families, near = self._surroundings(blamed, tests, failing, executed)
        contrast = Contrast(
            families=[] if executed & self._typed <= near else [family_name(one.prefix) for one in families],
            such_tests=near.intersection_cardinality(telling),
            others=near.intersection_cardinality(others),
            others_failing=len(near & others & failing),
        )
        in_order = {name: blamed[name] for name in self._members if name in blamed}
        return Piece(in_order, tests, contrast)

    def _families(self, tree: NameTree, alike: BitMap, executed: BitMap) -> list[Branch]:
        """The smallest that hold the tree's tests, mostly fail in their type, and have others to compare."""
        others = executed - alike

        def has_others(branch: Branch) -> bool:
            return others.intersect(self._under(branch))

        def smallest(branch: Branch) -> Branch:
            return max(filter(has_others, tree.narrowed(branch)), default=branch)

        found, waiting = list[Branch](), [tree.root]
        while waiting and len(found) + len(waiting) <= FAMILIES_NAMED:
            branch = smallest(waiting.pop())
            fails_mostly = 2 * branch.size > alike.intersection_cardinality(self._under(branch))
            inner = [] if fails_mostly else list(islice(tree.branches_of(branch), FAMILIES_NAMED + 1))
            if len(inner) > 1 and all(map(has_others, inner)):
                waiting += inner
            else:
                found.append(branch)
        return [smallest(tree.root)] if waiting else sorted(found)

    def _under(self, branch: Branch) -> BitMap:
        return self._catalog.index.under(branch.prefix)

    def _alike(self, blamed: Blamed, tests: BitMap) -> BitMap:
        for name, values in blamed.items():
            tests = tests & self._members[name][values[0]]
        return tests


def _is_edge_of_outage(family: BitMap, failing: BitMap, executed: BitMap) -> bool:
    """Its failures are the end of a longer, unbroken row of them, which may stop at any type."""
    own = family & failing
    first, stop = executed.rank(own.min()) - 1, executed.rank(own.max())
    if stop - first > len(own):
        return False
    beside = executed[max(first - len(family), 0) : first], executed[stop : stop + len(family)]
    return any(len(row) == len(family) and row <= failing for row in beside)


def _members(type_tags: TypeTags) -> Members:
    members: dict[str, dict[str, BitMap]] = {"dtype": defaultdict(BitMap), "width": defaultdict(BitMap)}
    for type_tag, typed in type_tags.items():
        for dtype in type_tag.dtypes:
            members["dtype"][dtype] |= typed
        if type_tag.width:
            members["width"][str(type_tag.width)] |= typed
    return members


def _key(blamed: Blamed) -> frozenset[tuple[str, str]]:
    return frozenset((name, values[0]) for name, values in blamed.items())


def _joined(pieces: Iterable[tuple[Blamed, BitMap]]) -> list[tuple[Blamed, BitMap]]:
    """One for each type and width. An alternative stays if it fits every part."""
    found: dict[frozenset[tuple[str, str]], tuple[Blamed, BitMap]] = {}
    for blamed, tests in pieces:
        earlier, more = found.get(_key(blamed), (blamed, tests))
        common = {name: [one for one in values if one in earlier[name]] for name, values in blamed.items()}
        found[_key(blamed)] = common, tests | more
    return list(found.values())
