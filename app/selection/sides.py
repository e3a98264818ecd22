"""Pairs the runs of two revisions, drivers or toolchains."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from app.db.database import Transaction
from app.errors import NotFound
from app.models import Run
from app.selection.base import closest
from app.selection.filters import Selection, at_revision, ran_with
from app.selection.revisions import full_name
from app.selection.runs import UNFILTERED, RunRef, by_point, by_target, find_refs, in_time
from app.selection.standing import in_order, is_same_job, number_jobs, of_same_job, standing

Axis = Literal["revision", "driver", "toolchain"]
# A device's jobs need not share a revision, so on each side so many near the other are looked at.
NEAREST = 12


class Pair(NamedTuple):
    head: RunRef
    bases: list[RunRef]  # the closest first
    newest: RunRef  # on the head's side, of the same job


class Sides(NamedTuple):
    pairs: list[Pair]
    only_base: list[RunRef]  # the latest run of each device and job that is in no pair
    only_head: list[RunRef]
    unfinished: list[RunRef]  # the head's runs that broke off, where no whole one has followed


def pair_sides(selection: Selection, by: Axis, base: str, head: str) -> Sides:
    db, before, after = selection.db, _side(selection, by, base), _side(selection, by, head)
    # A run whose shards have both values is no side of its own.
    mixed = [run for run in after if by != "revision" and getattr(run, by) is None]
    bases, heads = (
        by_target(run for run in side if run.complete and getattr(run, by) is not None)
        for side in (before, after)
    )
    pairs, only_base = list[Pair](), list[RunRef]()
    only_head = [own[-1] for own in _by_device(mixed).values()]
    for target_id in selection.targets:
        sides = [_by_device(side.get(target_id, [])) for side in (bases, heads)]
        own = [
            pair
            for device in (sides[0].keys() & sides[1].keys() if by != "revision" else ())
            for pair in _pair(db, by, sides[0][device], sides[1][device])
        ]
        # Nodes that take turns, and runners that never come back, have no other side of their own.
        by_any = not own
        own = own or _pair(db, by, bases.get(target_id, []), heads.get(target_id, []))
        pairs += sorted(own, key=lambda pair: pair.head.order)
        for side, left in zip(sides, (only_base, only_head), strict=True):
            for (_, device), runs in side.items():
                compared = [
                    pair.head for pair in own if pair.head.device == device or (by_any and left is only_base)
                ]
                left += [run for run in _latest_of_each_job(db, runs) if not of_same_job(db, [run], compared)]
    unfinished = [run for own in _by_device(after).values() for run in _unfinished(db, own)]
    return Sides(pairs, *(in_order(runs, selection.targets) for runs in (only_base, only_head, unfinished)))


def _side(selection: Selection, by: Axis, value: str) -> list[RunRef]:
    db, fitting = selection.db, (*selection.listed, UNFILTERED)
    if by == "revision":
        runs = find_refs(db, *fitting, at_revision(full_name(db, [selection.suite.id], value)))
    else:
        with_it = (*fitting, ran_with(by, value))
        runs = find_refs(db, *with_it, selection.line)
        # An update is often tried on a branch first. That speaks for a device until main does.
        on_main = _by_device(runs)
        elsewhere = find_refs(db, *with_it, ~selection.line, *([~Run.barred] if runs else []))
        runs = in_time(runs + [run for run in elsewhere if (run.target_id, run.device) not in on_main])
    if not runs:
        raise NotFound(f"Suite {selection.suite.name!r} has no unfiltered run with {by} {value!r}.")
    return runs


def _by_device(runs: Sequence[RunRef]) -> dict[tuple[int, str | None], list[RunRef]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.target_id, run.device].append(run)
    return dict(grouped)


def _latest_of_each_job(db: Transaction, runs: Sequence[RunRef]) -> list[RunRef]:
    recent = [run for point in by_point(runs)[-NEAREST:] for run in point]
    jobs = number_jobs(db, recent)
    return list({jobs[run.id]: run for run in recent}.values())


def _unfinished(db: Transaction, runs: Sequence[RunRef]) -> list[RunRef]:
    """Of one device: for each job, its latest run if that broke off."""
    left: list[RunRef] = []
    for run in sorted(runs[-NEAREST * 2 :], key=lambda run: (run.revision_time, run.id)):
        left = [one for one in left if any(one.counts.values()) and not is_same_job(db, one, run)]
        left += [] if run.complete else [run]
    return left


def _pair(db: Transaction, by: Axis, bases: Sequence[RunRef], heads: Sequence[RunRef]) -> list[Pair]:
    """For each job, at the latest revision that has both sides; else at the two nearest in time.

    Without revisions no code can have changed in between, so there the latest runs are taken.
    """
    if not bases or not heads:
        return []
    base_points, candidates = by_point(bases), []
    times = [point[0].revision_time for point in base_points]
    for after in reversed(by_point(heads)):
        place = bisect_left(times, after[0].revision_time) if after[0].revision else len(times)
        near = base_points[max(place - NEAREST // 2, 0) : place + NEAREST // 2][::-1]
        candidates += [(before, after) for before in near]
    if heads[-1].revision:
        candidates.sort(key=lambda sides: abs(sides[0][0].revision_time - sides[1][0].revision_time))

    # Two toolchains under one driver are two jobs, if the other side has both too.
    other = "toolchain" if by == "driver" else "driver"
    known, newest = {getattr(run, other) for run in bases}, _latest_of_each_job(db, heads)
    pairs: list[Pair] = []
    for before, after in candidates[: NEAREST * NEAREST // 2]:
        earlier = [pair.head for pair in pairs]
        for head in standing(db, after):
            value = getattr(head, other)
            alike = [run for run in earlier if value not in known or getattr(run, other) == value]
            if not of_same_job(db, [head], alike) and (found := closest(db, head, before)):
                pairs.append(Pair(head, found, next(iter(of_same_job(db, newest, [head])), head)))
    return pairs
