"""Where each target's expectations are out of date, as far as its runs show without the files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.analysis.expectations.outcomes import Flake, Outcome, Seen, outcomes_of, warnings_about
from app.analysis.runs.parents import possible_parents
from app.analysis.runs.summaries import get_runs
from app.analysis.runs.view import RunView
from app.analysis.wording import plural
from app.db.database import Transaction
from app.errors import BadInput
from app.models import Run, Target
from app.selection.filters import NO_VALUE, RunFilter, Selection, run_ids_of
from app.selection.runs import find_refs
from app.selection.window import latest_to_triage

LIT_NAME = " :: "  # stands between a suite and a test's path in it
LIT_SEPARATOR = ";"


class _Place(NamedTuple):
    """The runs that share their marks."""

    target: Target
    toolchain: str | None  # only where it tells the target's runs apart


@dataclass
class Change:
    name: str
    status: Seen | None  # how it fails; null for a mark that is no longer needed
    differs_on: list[str]  # the other targets where the opposite holds, so that a mark must name this one


@dataclass
class TargetChanges:
    project: str
    suite: str
    kind: str
    chipset: str | None
    variant: str | None
    toolchain: str | None  # null unless the target's latest runs have several
    run_ids: list[int]
    is_lit: bool
    needless: list[Change]
    needed: list[Change]
    flakes: list[Flake]
    lit_xfail: str | None  # the values for lit's variables of these names
    lit_xfail_not: str | None
    warnings: list[str]


def list_changes(db: Transaction, where: RunFilter, expected: bool = False) -> list[TargetChanges]:
    """With `expected`, the tests that are marked already, and still fail, are among those that need it."""
    views = [RunView(db, run_id) for run_id in _run_ids(db, where)]
    places = _places(views, by_toolchain=not where.ids)
    outcomes = _without_cases(outcomes_of(views), views)
    run_ids = {place: [view.run.id for view in own] for place, own in places.items()}
    return [_changes(place, own, run_ids, outcomes, expected) for place, own in places.items()]


def _places(views: Sequence[RunView], by_toolchain: bool) -> dict[_Place, list[RunView]]:
    """A test that only one of two compilers gets wrong needs a mark, and is no flake."""
    toolchains, places = defaultdict[Target, set[str | None]](set), defaultdict[_Place, list[RunView]](list)
    for view in views:
        toolchains[view.run.target].add(view.run.toolchain)
    for view in views:
        is_apart = by_toolchain and len(toolchains[view.run.target]) > 1
        places[_Place(view.run.target, view.run.toolchain if is_apart else None)].append(view)
    return places


def _run_ids(db: Transaction, where: RunFilter) -> list[int]:
    if where.ids:
        get_runs(db, run_ids_of(where.ids))  # a run that is not there is an error
        return [run.id for run in find_refs(db, *Selection(db, where).listed)]
    if not where.suite:
        raise BadInput("Give the `ids` of runs, or a `suite`.")
    return [run.id for run in latest_to_triage(Selection.of_suite(db, where)).runs]


def _without_cases(outcomes: dict[str, Outcome], views: Sequence[RunView]) -> dict[str, Outcome]:
    """lit marks a whole test, and knows nothing of its cases."""
    parents = sorted({parent for name in outcomes if LIT_NAME in name for parent in possible_parents(name)})
    known = {
        parent
        for view in {view.run.suite_id: view for view in views}.values()
        for parent, number in zip(parents, view.tests.catalog.look_up(parents), strict=True)
        if number >= 0
    }
    return {
        name: one for name, one in outcomes.items() if not known or known.isdisjoint(possible_parents(name))
    }


def _changes(
    place: _Place,
    views: Sequence[RunView],
    run_ids: Mapping[_Place, list[int]],
    outcomes: Mapping[str, Outcome],
    expected: bool,
) -> TargetChanges:
    target, runs = place.target, {view.run.id: view.run for view in views}
    own = {name: found for name, outcome in outcomes.items() if (found := outcome.among(run_ids[place]))}

    def change(name: str, status: Seen | None) -> Change:
        others = ((other, outcomes[name].among(ids)) for other, ids in run_ids.items() if other != place)
        return Change(
            name, status, [_label(other) for other, one in others if (one.works if status else one.fails)]
        )

    needless = [
        change(name, None) for name, one in own.items() if one.works and Seen.IMPROVEMENT in one.values()
    ]
    needed = [
        change(name, one.failure or Seen.EXPECTED)
        for name, one in own.items()
        if one.fails and (expected or not _is_marked(one, runs))
    ]
    flakes = [Flake(name, one) for name, one in own.items() if one.is_new_flake]
    warnings = warnings_about(views, bool(flakes))
    if is_lit := any(
        LIT_NAME in view.tests.named(number)[1] for view in views for number in view.results.tests[:1]
    ):
        warnings += _beyond_lit(needed, needless)
        needed = [one for one in needed if one.status is not Seen.TIMEOUT]
    return TargetChanges(
        target.suite.project.name,
        target.suite.name,
        target.kind,
        target.chipset or None,
        target.variant or None,
        place.toolchain,
        run_ids[place],
        is_lit,
        needless,
        needed,
        flakes,
        _for_lit(needed) if is_lit else None,
        _for_lit(needless) if is_lit else None,
        warnings,
    )


def _is_marked(outcome: Outcome, runs: Mapping[int, Run]) -> bool:
    """At the test's latest revision, each card's last run expected its failure."""
    revision = runs[next(reversed(outcome))].revision
    latest = ((runs[run_id], seen) for run_id, seen in outcome.items() if runs[run_id].revision == revision)
    last = {(run.device, run.driver, run.toolchain): seen for run, seen in latest}
    return set(last.values()) == {Seen.EXPECTED}


def _label(place: _Place) -> str:
    return " ".join(filter(None, [place.target.chipset or NO_VALUE, place.target.variant, place.toolchain]))


def _for_lit(changes: Sequence[Change]) -> str:
    return LIT_SEPARATOR.join(one.name for one in changes if LIT_SEPARATOR not in one.name)


def _beyond_lit(needed: Sequence[Change], needless: Sequence[Change]) -> Iterator[str]:
    if slow := [one.name for one in needed if one.status is Seen.TIMEOUT]:
        yield f"XFAIL does not cover {plural(len(slow), 'timeout')}, such as that of {slow[0]}"
    if odd := [one.name for one in (*needed, *needless) if LIT_SEPARATOR in one.name]:
        yield f"lit's variables cannot hold a name with a semicolon, such as {odd[0]}"
