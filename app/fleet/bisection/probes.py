"""Takes in what a bisection's jobs send, and gives it to the search as trials."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import zip_longest
from typing import NamedTuple

import xxhash
from sqlalchemy import select

from app.access.visibility import visible
from app.analysis.timing.metrics import reported_as
from app.analysis.wording import clip
from app.db.database import Transaction
from app.diagnosis.failures import Category, diagnose
from app.domain.metrics import numbers_of
from app.domain.status import BY_CODE, FAILING, TIMED, Status
from app.domain.tries import Tries, tries_of
from app.errors import Conflict
from app.fleet.bisection.jobs import lock_bisection
from app.fleet.bisection.levels import Levels, Reading
from app.fleet.bisection.trials import Trial
from app.fleet.messages import CommitList
from app.formats.report import Report
from app.ingest.upload import Upload
from app.models import UNDER_WAY, Bisection, Job, JobState, Probe, Purpose


def leased_job(db: Transaction, lease: str | None, purpose: Purpose, lock: bool = False) -> Job:
    query = visible(db, Job).filter_by(lease=lease or "", purpose=purpose).where(Job.state.in_(UNDER_WAY))
    job = db.scalar(query.with_for_update() if lock else query)
    if job is None:
        raise Conflict("This comes too late: its job has ended, or has been given out again.")
    return job


def take_commits(db: Transaction, listed: CommitList) -> None:
    """The first list stands, since probes go by their places in it."""
    bisection = lock_bisection(db, leased_job(db, listed.lease, Purpose.LIST).bisection_id or 0)
    if bisection and not bisection.commits:
        bisection.commits = [commit.model_dump() for commit in listed.commits]


class Attempt(NamedTuple):
    """What one try of a probe says of its tests."""

    tries: list[Tries]
    # The places, in that list, of those that failed with a compile error.
    uncompiled: list[int]
    causes: list[int]  # as a probe keeps them
    message: str | None
    error: str | None
    # Empty unless a metric was asked for.
    values: list[float | None]


def read_attempt(upload: Upload, report: Report, names: Sequence[str], metric: str | None) -> Attempt:
    """A command may run more than it was asked for. The rest is passed over."""
    places = {name: place for place, name in enumerate(names)}
    tries, uncompiled, message = [Tries()] * len(names), [], None
    causes = [0] * len(names)
    values: list[float | None] = [None] * len(names) if metric else []
    for row, name in enumerate(report.names):
        if (place := places.get(name)) is None:
            continue
        status = BY_CODE[report.statuses[row]]
        tries[place] = tries_of(status, report.metrics_of(row))
        if metric and status in TIMED:
            values[place] = _value(report, row, reported_as(metric))
        if status in FAILING:
            found = diagnose(status, report.logs.get(row, ""), report.messages.get(row, ""), name)
            message = message or found.message
            causes[place] = xxhash.xxh32_intdigest(found.signature.encode(errors="replace"))
            uncompiled += [place] * (found.category is Category.COMPILE_ERROR)
    error = upload.error or _why_unfinished(upload, report, places)
    return Attempt(tries, uncompiled, causes, message, error, values)


def _value(report: Report, row: int, reported: str | None) -> float | None:
    value = numbers_of(report.metrics_of(row)).get(reported) if reported else report.durations[row]
    return None if value is None or math.isnan(value) else value


def _why_unfinished(upload: Upload, report: Report, asked: Container[str]) -> str | None:
    """Only a command that ran to its end shows that a test is not there."""
    if report.cut_short:
        return "The result file was cut short."
    statuses = [BY_CODE[code] for code in report.statuses]
    for name, status in zip(report.names, statuses, strict=True):
        # As pytest reports a file that it could not import.
        if status in (Status.ERROR, Status.CRASH) and name not in asked:
            return f"{clip(name)} ended with {status}, which may have kept other tests from running."
    # With no results at all, that is how some runners say that no test matched.
    if upload.exit_status and statuses and not set(statuses) & {*FAILING, Status.XPASS}:
        return f"The command exited with status {upload.exit_status}, though none of its results fails."
    return None


def take_attempt(db: Transaction, upload: Upload, attempt: Attempt) -> None:
    job = leased_job(db, upload.lease, Purpose.PROBE, lock=True)
    probe = db.get_one(Probe, job.id)
    if probe.lease != job.lease:  # what a lost worker sent does not count
        probe.lease, probe.attempts, probe.error, probe.message = job.lease, [], None, None
        probe.tries = probe.failed_tries = [0] * len(probe.tests)
        probe.uncompiled, probe.causes, probe.measured = [], [], []
    if upload.attempt in probe.attempts:
        return
    probe.attempts = [*probe.attempts, upload.attempt]
    probe.tries = [old + new.total for old, new in zip(probe.tries, attempt.tries, strict=True)]
    probe.failed_tries = [
        old + new.failed for old, new in zip(probe.failed_tries, attempt.tries, strict=True)
    ]
    probe.uncompiled = sorted({*probe.uncompiled, *(probe.tests[place] for place in attempt.uncompiled)})
    probe.causes = [old or new for old, new in zip_longest(probe.causes, attempt.causes, fillvalue=0)]
    probe.measured = [*probe.measured, attempt.values] if attempt.values else []
    probe.error, probe.driver = probe.error or attempt.error, upload.driver
    probe.message = probe.message or (attempt.message or "").replace("\0", "") or None


def outcomes_of(db: Transaction, bisection: Bisection) -> list[tuple[Probe, list[Tries | None]]]:
    """Its probes, oldest first, each with its tests' tries as a `Trial` has them: none until it has ended."""
    probes = _probes_of(db, bisection)
    if bisection.metric:
        trials = {test: iter(own.trials()) for test, own in _levels(bisection, probes).items()}
        return [
            (probe, [] if probe.job.state in UNDER_WAY else [next(trials[one]).tries for one in probe.tests])
            for probe in probes
        ]
    # A test that builds itself also fails where the code does not build. That is not the failure looked for,
    # unless the bad end has it too.
    at_bad_end = (probe for probe in probes if probe.position == len(bisection.commits) - 1)
    looked_for = {test for probe in at_bad_end for test in probe.uncompiled}
    return [(probe, _outcomes(probe, set(probe.uncompiled) - looked_for)) for probe in probes]


def _probes_of(db: Transaction, bisection: Bisection) -> list[Probe]:
    query = select(Probe).filter_by(bisection_id=bisection.id).order_by(Probe.job_id)
    return [probe for probe in db.scalars(query) if probe.job.state != JobState.CANCELLED]


def _is_whole(probe: Probe) -> bool:
    return probe.job.state == JobState.DONE and probe.lease == probe.job.lease


def values_of(probe: Probe, place: int) -> list[float]:
    """Of the test at that place among its own."""
    tried = (values[place] for values in probe.measured if _is_whole(probe))
    return [value for value in tried if value is not None]


def levels_of(db: Transaction, bisection: Bisection) -> dict[int, Levels]:
    """Of a slowdown's tests, by their numbers."""
    return _levels(bisection, _probes_of(db, bisection))


def _levels(bisection: Bisection, probes: Sequence[Probe]) -> dict[int, Levels]:
    readings: dict[int, list[Reading]] = {test: [] for test in bisection.tests}
    for probe in (probe for probe in probes if probe.job.state not in UNDER_WAY):
        for place, test in enumerate(probe.tests):
            readings[test].append(Reading(probe.position, probe.job.device or "", values_of(probe, place)))
    how = len(bisection.commits) - 1, bisection.slower or 0, bool(bisection.higher_is_better)
    return {test: Levels(own, *how) for test, own in readings.items()}


def _outcomes(probe: Probe, unbuilt: set[int]) -> list[Tries | None]:
    if probe.job.state in UNDER_WAY:
        return []
    if not _is_whole(probe):
        return [None] * len(probe.tests)
    shows_absence = not (probe.error or unbuilt)
    return [
        Tries(failed, total) if (total or shows_absence) and test not in unbuilt else None
        for test, failed, total in zip(probe.tests, probe.failed_tries, probe.tries, strict=True)
    ]


def histories_of(db: Transaction, bisection: Bisection) -> list[list[Trial]]:
    """In the order of its tests."""
    trials: dict[int, list[Trial]] = {test: [] for test in bisection.tests}
    looked_for = defaultdict[int, set[int]](set)  # the bad end is probed first
    for probe, outcomes in outcomes_of(db, bisection):
        causes = dict(zip(probe.tests, probe.causes, strict=False))
        for test, tries in zip(probe.tests, outcomes, strict=False):
            if (cause := causes.get(test)) and probe.position == len(bisection.commits) - 1:
                looked_for[test].add(cause)
            differs = bool(cause and looked_for[test]) and cause not in looked_for[test]
            trials[test].append(Trial(probe.position, probe.job.device or "", tries, differs))
    return list(trials.values())
