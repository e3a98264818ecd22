"""How the parts of a run become its results, whatever order they arrived in."""

from collections.abc import Sequence
from typing import NamedTuple

from pyroaring import BitMap

from app.domain.status import FAILING, STATUSES, WORKS, Status
from app.store.lineage import Lineage, Origin
from app.store.packing import joined, union
from app.store.result_set import ResultSet


class Attempt(NamedTuple):
    number: int
    results: ResultSet
    repeat: bool = False


class Merged(NamedTuple):
    results: ResultSet
    won: list[BitMap]  # for each part, the tests whose result it decides


class MatrixJob(NamedTuple):
    origins: list[Origin]
    results: ResultSet


def jobs_of(parts: Sequence[tuple[Origin, ResultSet]]) -> list[MatrixJob]:
    return [
        MatrixJob([parts[place][0] for place in job], one.results)
        for job, one in zip(*_by_job(parts), strict=True)
    ]


def _by_job(parts: Sequence[tuple[Origin, ResultSet]]) -> tuple[list[list[int]], list[Merged]]:
    attempts = [Attempt(origin.attempt, results, origin.repeat) for origin, results in parts]
    jobs = Lineage([origin for origin, _ in parts]).jobs()
    return jobs, [merge_tries([attempts[place] for place in job]) for job in jobs]


def merge_run(parts: Sequence[tuple[Origin, ResultSet]]) -> Merged:
    """Each job's tries become one result, and between jobs the worse stands."""
    jobs, merged = _by_job(parts)
    if len(merged) == 1:
        return merged[0]
    won, pieces = [BitMap() for _ in parts], []
    worst = deciding([Attempt(1, one.results) for one in merged])
    for job, one, tests in zip(jobs, merged, worst, strict=True):
        pieces.append(one.results.only(tests))
        for place, own in zip(job, one.won, strict=True):
            won[place] |= own & tests
    return Merged(side_by_side(pieces), won)


def deciding(parts: Sequence[Attempt]) -> list[BitMap]:
    """For each part, the tests whose result it decides. A full tie goes to the part listed first."""
    # No repeat outranks another, so a failing one stands, with its message.
    repeats = max((part.number for part in parts if part.repeat), default=0)
    claims = sorted(
        (status is Status.SKIP, -(repeats if part.repeat else part.number), severity, place)
        for place, part in enumerate(parts)
        for severity, status in enumerate(STATUSES)
        if part.results[status]
    )
    decided = BitMap()
    won = [BitMap() for _ in parts]
    for _, _, severity, place in claims:
        tests = parts[place].results[STATUSES[severity]] - decided
        won[place] |= tests
        decided |= tests
    return won


def merge_tries(parts: Sequence[Attempt]) -> Merged:
    won = deciding(parts)
    pieces = [part.results.only(tests) for part, tests in zip(parts, won, strict=True)]
    merged = side_by_side(pieces)
    # Within one attempt a failure beats a pass, so any failure of a test that passed is an earlier one.
    flaky = merged[Status.PASS] & union(part.results.failing for part in parts)
    if any(part.repeat for part in parts):
        flaky |= merged.failing & union(part.results.works for part in parts)
    by_status = {status: tests - flaky for status, tests in merged.by_status.items()}
    by_status[Status.FLAKY] = merged[Status.FLAKY] | flaky
    return Merged(ResultSet(by_status, merged.reported, merged.logged), won)


def side_by_side(pieces: Sequence[ResultSet]) -> ResultSet:
    """Joins results that have no test in common."""
    return ResultSet(
        {status: union(piece[status] for piece in pieces) for status in STATUSES},
        joined(*(piece.reported for piece in pieces)),
        joined(*(piece.logged for piece in pieces)),
    )


def worst_of(several: Sequence[ResultSet]) -> ResultSet:
    if len(several) == 1:
        return several[0]
    won = deciding([Attempt(1, results) for results in several])
    return side_by_side([results.only(tests) for results, tests in zip(several, won, strict=True)])


def best_of(several: Sequence[ResultSet]) -> ResultSet:
    """A test works if it works in any, and is skipped only if none executed it."""
    if len(several) == 1:
        return several[0]
    by_status, decided = {}, BitMap()
    for status in (*reversed(WORKS), Status.XFAIL, *reversed(FAILING), Status.SKIP):
        by_status[status] = union(results[status] for results in several) - decided
        decided |= by_status[status]
    return ResultSet({status: by_status[status] for status in STATUSES})
