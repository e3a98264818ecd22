"""The simplest factors that tell failing from passing. Pure set logic, for explain."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from pyroaring import BitMap

from app.store.packing import union

Factors = tuple[tuple[str, str], ...]
MOST_FACTORS = 3

# A type or width is blamed only if its tests fail this many times as often as the others,
RATE_RATIO = 10
# if so many failures would fall on it by chance this rarely,
CHANCE = 0.02
# and if enough of the tests are of other types to show the contrast.
LARGEST_SHARE = 0.7


class Rule(NamedTuple):
    factors: Factors
    places: int  # a bit for each place where they hold


class Separator:
    """Over the places where a revision ran, each described by its factors in order of preference."""

    def __init__(self, places: Sequence[Mapping[str, str]]) -> None:
        holds: dict[Factors, int] = {}
        for size in range(MOST_FACTORS + 1):
            for names in combinations(places[0] if places else (), size):
                for bit, place in enumerate(places):
                    factors = tuple((name, place[name]) for name in names)
                    holds[factors] = holds.get(factors, 0) | 1 << bit
        # A factor that narrows nothing down makes a rule longer and no better.
        self._rules = [
            Rule(factors, bits)
            for factors, bits in holds.items()
            if all(holds[factors[:at] + factors[at + 1 :]] != bits for at in range(len(factors)))
        ]

    def cover(self, failing: int, passing: int) -> list[tuple[Rule, list[Factors]]]:
        """Rules that together hold in the failing places and in no passing one, each with its equals."""
        pure = [rule for rule in self._rules if rule.places & failing and not rule.places & passing]
        chosen, left = [], failing
        while left and pure:
            best = max(pure, key=lambda rule: (rule.places & left).bit_count())  # the first is the simplest
            if not best.places & left:
                break
            equals = [
                rule.factors
                for rule in pure
                if rule.places & failing == best.places & failing
                and len(rule.factors) == len(best.factors)
                and rule is not best
            ]
            chosen.append((best, equals))
            left &= ~best.places
        return chosen


def blame(failing: BitMap, executed: BitMap, members: Mapping[str, BitMap]) -> list[tuple[list[str], BitMap]]:
    """Splits failing tests by the values, such as types, that they gather in; the rest come under none.

    Several values for one piece cannot be told apart: the same tests have them all.
    """
    rates = {}
    for value, tests in members.items():
        failed, ran = tests.intersection_cardinality(failing), tests.intersection_cardinality(executed)
        if (
            failed >= 2
            and ran <= LARGEST_SHARE * len(executed)
            and (2 * failed >= ran or failed >= 0.8 * len(failing))
        ):
            rates[value] = failed / ran
    pieces: list[tuple[list[str], BitMap]] = []
    rest = failing
    for value in sorted(
        rates, key=lambda value: (-rates[value], -members[value].intersection_cardinality(failing))
    ):
        if piece := members[value] & rest:
            twins = [other for other in rates if members[other] & executed == members[value] & executed]
            pieces.append((twins, piece))
            rest = rest - piece
    if not pieces:
        return [([], failing)]
    blamed = union(members[values[0]] for values, _ in pieces) & executed
    share = len(blamed) / len(executed)
    convincing = (
        share <= LARGEST_SHARE
        and share ** (len(failing) - len(rest) - len(pieces)) <= CHANCE
        and min(rates[values[0]] for values, _ in pieces) >= RATE_RATIO * len(rest) / len(executed - blamed)
    )
    if not convincing:
        return [([], failing)]
    return [*pieces, ([], rest)] if rest else pieces
