"""The category that a telling line's own words give it, where the rule that found it does not settle that."""

from functools import cache
from typing import Any

from app.diagnosis.finder import any_of, set_of
from app.diagnosis.rules import Category, Kind, kinds


def _applies(kind: Kind, category: Category | None) -> bool:
    return category is kind.category if kind.only_keeps else category is None or category in kind.over


@cache
def _rules_over(category: Category | None) -> tuple[list[Category], Any]:
    rules = [kind for kind in kinds() if _applies(kind, category)]
    patterns = [any_of(kind.match) for kind in rules]
    return [kind.category for kind in rules], set_of(patterns).Match if rules else None


def kind_of(line: str, category: Category | None) -> Category | None:
    categories, match = _rules_over(category)
    fitting = match and match(line.encode(errors="replace"))
    return categories[min(fitting)] if fitting else category
