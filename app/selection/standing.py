"""Runs under the same conditions add up: of those that hold a test, the latest stands for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from pyroaring import BitMap

from app.db.database import Transaction
from app.domain.drift import lasting_part
from app.models import Target
from app.selection.runs import RunRef, by_conditions
from app.store.catalog import catalog_of
from app.store.merge import Attempt, deciding
from app.store.packing import union
from app.store.reading import load_contributions, load_results
from app.store.result_set import ResultSet

REMEMBERED_RUNS = 2000


class Portion(NamedTuple):
    """The results that a run got under one device, driver and toolchain."""

    run: RunRef  # with those three filled in
    results: ResultSet


def results_of_runs(db: Transaction, runs: Collection[RunRef]) -> dict[int, ResultSet]:
    """By run id, each with the tests that it counts for."""
    whole = whole_results(db, runs)
    return {run.id: whole[run.id] if run.only is None else whole[run.id].only(run.only) for run in runs}


def whole_results(db: Transaction, runs: Collection[RunRef]) -> dict[int, ResultSet]:
    # Choosing runs reads some of the results that the view then reads too.
    read: dict[int, ResultSet] = db.info.setdefault("results", {})
    if len(read) > REMEMBERED_RUNS:  # as in an export, which goes through any number
        read.clear()
    if unread := {run.id for run in runs if run.id not in read}:
        read |= load_results(db, unread)
    return {run.id: read[run.id] for run in runs}


def standing(db: Transaction, runs: Sequence[RunRef]) -> list[RunRef]:
    """Without the runs that others replace, and with `only` set on those that are replaced in part."""
    if len({run.conditions for run in runs}) == len(runs):
        return list(runs)
    groups = [group for group in by_conditions(runs) if len(group) > 1]
    whole_results(db, [run for group in groups for run in group])
    replaced = {run.id for group in groups for run in group}
    # A run that broke off does not hide a whole one.
    ranked = (sorted(group, key=lambda run: (run.complete, run.id)) for group in groups)
    kept = {run.id: run for group in ranked for run in overlaid(db, group)}
    return [kept.get(run.id, run) for run in runs if run.id in kept or run.id not in replaced]


def overlaid(db: Transaction, runs: Sequence[RunRef]) -> list[RunRef]:
    """Each run replaces those before it for the tests that it holds, but a skip hides no result."""
    results = results_of_runs(db, runs)
    won = deciding([Attempt(place, results[run.id]) for place, run in enumerate(runs)])
    kept = [narrowed(run, results[run.id], tests) for run, tests in zip(runs, won, strict=True) if tests]
    return kept or [runs[-1]]


def narrowed(run: RunRef, results: ResultSet, tests: BitMap) -> RunRef:
    return run if results.tests <= tests else run._replace(only=tests, counts=results.counts(tests))


def is_same_job(db: Transaction, run: RunRef, other: RunRef) -> bool:
    """They share most of the smaller one's tests. A set-up test that every job has makes no two the same."""
    results = whole_results(db, [run, other])
    own, theirs = results[run.id].tests, results[other.id].tests
    if 2 * own.intersection_cardinality(theirs) > min(len(own), len(theirs)):
        return True
    names = catalog_of(db, db.get_one(Target, run.target_id).suite).names
    return not _if_all_drift(names, own - theirs).isdisjoint(_if_all_drift(names, theirs - own))


def of_same_job(db: Transaction, runs: Sequence[RunRef], others: Sequence[RunRef]) -> list[RunRef]:
    """Those of the runs that are of the same job as any of the others."""
    whole_results(db, [*runs, *others])
    return [run for run in runs if any(is_same_job(db, run, other) for other in others)]


def is_made_good(db: Transaction, earlier: RunRef, full: Sequence[RunRef]) -> bool:
    """Its job has since run in full under the same conditions."""
    return is_run_again(db, earlier, [run for run in full if run.id > earlier.id])


def is_run_again(db: Transaction, earlier: RunRef, later: Sequence[RunRef]) -> bool:
    """One of the later runs is of its job, under the same conditions."""
    again = [run for run in later if run.conditions == earlier.conditions]
    return bool(again and (not any(earlier.counts.values()) or of_same_job(db, again, [earlier])))


def number_jobs(db: Transaction, runs: Sequence[RunRef]) -> dict[int, int]:
    """For one target's runs, oldest first: a number for each one's job, by run id."""
    whole_results(db, runs)
    latest: dict[int, RunRef] = {}
    jobs = {}
    for run in runs:
        known = (job for job, last in reversed(latest.items()) if is_same_job(db, run, last))
        jobs[run.id] = next(known, len(latest))
        latest[jobs[run.id]] = run
    return jobs


def _if_all_drift(names: Sequence[str], tests: BitMap) -> set[str]:
    """Runs of one job may have no name in common. Any other job is told by its first name."""
    return set(takewhile(bool, (lasting_part(names[number]) or "" for number in tests)))


def portions(db: Transaction, runs: Collection[RunRef]) -> list[Portion]:
    """One for each run, or several if its uploads differ in device, driver or toolchain."""
    whole, counted = whole_results(db, runs), results_of_runs(db, runs)
    unsure = {run.id: whole[run.id] for run in runs if None in (run.device, run.driver, run.toolchain)}
    contributions = load_contributions(db, unsure, union(one.tests for one in unsure.values()))
    found = []
    for run in runs:
        won: dict[tuple[str | None, ...], BitMap] = {}
        for part, tests in contributions.get(run.id, ()):
            under = (part.device, run.driver or part.driver, run.toolchain or part.toolchain)
            won[under] = won[under] | tests if under in won else tests
        if len(won) < 2:
            found.append(Portion(run, counted[run.id]))
            continue
        found += [
            Portion(
                run._replace(device=device, driver=driver, toolchain=toolchain), counted[run.id].only(tests)
            )
            for (device, driver, toolchain), tests in won.items()
        ]
    return found


def tests_under(db: Transaction, runs: Collection[RunRef], asked: Mapping[str, str]) -> dict[int, BitMap]:
    """By run id, the tests that ran under that device, driver or toolchain."""
    fitting = {run.id: BitMap() for run in runs}
    for run, results in portions(db, runs):
        if all(getattr(run, name) == value for name, value in asked.items()):
            fitting[run.id] |= results.tests
    return fitting


def in_order(runs: Iterable[RunRef], target_ids: Iterable[int]) -> list[RunRef]:
    """By target and conditions, so that no list depends on which of them reported first."""
    places = {target_id: place for place, target_id in enumerate(target_ids)}
    return sorted(runs, key=lambda run: (places[run.target_id], run.order))
