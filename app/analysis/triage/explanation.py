"""What some failing tests have in common, as counts and as a sentence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from app.analysis.suite_tests import NamedTest
from app.analysis.wording import plural
from app.selection.filters import NO_VALUE

LISTED_FAMILIES = 3

_PHRASES = {
    "chipset": "on {}",
    "variant": "in variant {}",
    "driver": "with driver {}",
    "toolchain": "with toolchain {}",
    "device": "on device {}",
    "dtype": "in {}",
    "width": "at width {}",
}


@dataclass
class Contrast:
    """The counts that show a type or width to be the cause."""

    families: list[str]  # the beginnings of the names among which they are taken; empty for the whole suite
    such_tests: int  # of that type and width, the failing ones included
    others: int
    others_failing: int

    @property
    def shows_a_difference(self) -> bool:
        return not self.others or self.others_failing < self.others


@dataclass
class Explanation:
    id: str  # opens its tests in the matrix
    factors: dict[str, str]
    tests: int
    alternatives: list[dict[str, str]]  # factors that fit the results just as well
    only_there: bool  # false if some of the tests fail elsewhere too, under another explanation
    failed: int  # results of these tests where the factors hold
    passed_elsewhere: int
    others_passing: int  # other tests that the factors fit, and that work
    twins: list[str]  # of a device: those with its chipset, on which all these tests work
    known: int  # how many of the tests a known issue covers
    examples: list[NamedTest]
    run_ids: list[int]
    older: list[str]  # the chipsets whose results of these tests are of an earlier revision
    contrast: Contrast | None  # where the factors have a type or a width
    summary: str = ""

    def __post_init__(self) -> None:
        self.summary = self.sentence()

    def sentence(self, quote: Callable[[str], str] = str) -> str:
        """`quote` is applied to every value that a user gave."""
        subject, they = ("1 test fails", "it") if self.tests == 1 else (f"{self.tests:,} tests fail", "they")
        where = _phrase(self.factors, quote)
        if has_place := self.factors.keys() - {"dtype", "width"}:
            text = f"{subject} only {where}" if self.only_there else f"{subject} {where}"
        else:
            text = f"{subject} {where and where + ', '}wherever {they} ran"
        if twins := len(self.twins):
            text += ", while its twin passes" if twins == 1 else f", while its {twins} twins pass"
        if self.contrast and (self.contrast.families or not has_place):
            text += f": {_counts(self.tests, self.contrast, quote)}"
        if self.alternatives:
            others = " or ".join(
                _phrase(
                    {name: value for name, value in other.items() if self.factors.get(name) != value}, quote
                )
                for other in self.alternatives
            )
            text += f" (or {others}: these results cannot tell which)"
        if self.older:
            behind = ", ".join(
                "runs with no chipset" if name == NO_VALUE else quote(name) for name in self.older[:3]
            )
            text += f" (older results for {behind}{', …' if self.older[3:] else ''})"
        return text


def _counts(failing: int, contrast: Contrast, quote: Callable[[str], str]) -> str:
    if failing < contrast.such_tests:
        text = f"{failing:,} of the {contrast.such_tests:,} such tests"
    else:
        text = {1: "the only such test", 2: "both such tests"}.get(failing, f"all {failing:,} such tests")
    if families := contrast.families:
        listed = [*map(quote, families[:LISTED_FAMILIES])]
        listed += [f"{len(families) - len(listed)} more"] if families[LISTED_FAMILIES:] else []
        text += " in " + " and ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))
    return f"{text}, against {contrast.others_failing:,} of {plural(contrast.others, 'other')}"


def _phrase(factors: Mapping[str, str], quote: Callable[[str], str]) -> str:
    return " ".join(
        f"in runs that name no {name}" if value == NO_VALUE else _PHRASES[name].format(quote(value))
        for name, value in factors.items()
    )
