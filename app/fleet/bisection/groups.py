"""A plan's answers, as a bisection stores them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from app.db.database import Transaction
from app.domain.tries import Tries
from app.fleet.bisection.levels import Rise
from app.fleet.bisection.probes import levels_of
from app.fleet.bisection.search import Plan
from app.fleet.bisection.trials import Reason, Span, Trial, at
from app.models import Bisection

_Group = dict[str, Any]


def groups_of(
    db: Transaction, bisection: Bisection, planned: Plan, histories: Sequence[Sequence[Trial]]
) -> list[_Group]:
    answers, still_open = (
        {answer: sorted(bisection.tests[test] for test in tests) for answer, tests in found}
        for found in (planned.answers.items(), planned.open.items())
    )
    trials = dict(zip(bisection.tests, histories, strict=True))
    final = (
        _measured(db, bisection, answers)
        if bisection.metric
        else [_group(answer, tests) | _added(answer, tests, trials) for answer, tests in answers.items()]
    )
    return final + [_group(span, tests, is_final=False) for span, tests in still_open.items()]


def _group(answer: Span | Reason, tests: list[int], is_final: bool = True) -> _Group:
    said = {"span": [*answer], "is_final": is_final} if isinstance(answer, Span) else {"reason": answer}
    return {**said, "tests": tests}


def _added(answer: Span | Reason, tests: list[int], trials: dict[int, Sequence[Trial]]) -> _Group:
    """Those that a span's good end does not run."""
    if isinstance(answer, Reason):
        return {}
    return {
        "added": [one for one in tests if {own.tries for own in at(answer.good, trials[one])} == {Tries()}]
    }


def _measured(db: Transaction, bisection: Bisection, answers: dict[Span | Reason, list[int]]) -> list[_Group]:
    """A span's group also has its tests' `levels` at both ends, and whether it `is_gradual`."""
    levels = levels_of(db, bisection)
    reasons, rises = (
        defaultdict[Reason, list[int]](list),
        defaultdict[tuple[Span, bool], dict[int, Rise]](dict),
    )
    for test, answer in sorted((test, answer) for answer, tests in answers.items() for test in tests):
        if isinstance(found := levels[test].checked(answer), Reason):
            reasons[found].append(test)
        else:
            rises[found.span, found.is_gradual][test] = found
    return [_group(*found) for found in reasons.items()] + [
        _group(span, [*own])
        | {"levels": [[rise.before, rise.after] for rise in own.values()], "is_gradual": is_gradual}
        for (span, is_gradual), own in rises.items()
    ]
