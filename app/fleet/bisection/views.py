"""Bisections as the API, the pages and the webhook show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Literal

from sqlalchemy import select

from app.analysis.suite_tests import SuiteTests
from app.analysis.timing.metrics import reported_as, unit_in_run
from app.db.database import Transaction
from app.domain.fields import RunKind
from app.domain.tries import Tries
from app.fleet.bisection.jobs import begins_at_fork
from app.fleet.bisection.probes import outcomes_of, values_of
from app.fleet.bisection.reasons import text_of
from app.fleet.bisection.trials import Reason, Span
from app.fleet.requests import MAX_TESTS
from app.fleet.views import Fleet, JobSummary, view_of
from app.models import UNDER_WAY, Bisection, Job, JobState, Probe

ProbeOutcome = Literal["fail", "pass", "mixed", "flaky", "skip"]

LISTED_COMMITS = 50


@dataclass
class Measured:
    """A test's median at the two ends of an answer. Null at one that could not be tested."""

    before: float | None
    after: float | None


@dataclass
class Commit:
    revision: str
    subject: str | None
    author: str | None


@dataclass
class Group:
    """Tests that share an answer. A list of bisections names only the first."""

    tests: list[str]
    test_ids: list[int]
    test_count: int
    # For a slowdown that was found, in the order of `tests`.
    measured: list[Measured]


@dataclass
class Culprit(Group, Commit):
    # Where the tests were confirmed not to fail, or not to be slow.
    parent: str
    position: int
    # How many of the tests the parent does not run: they are new or renamed, or it skips them.
    added_count: int


@dataclass
class Range(Group):
    """One of the commits after `good`, up to `bad`, broke the tests."""

    good: str
    bad: str
    commit_count: int
    # The first 50, oldest first.
    commits: list[Commit]
    # Of `good` and `bad`, counted from the bisection's good end.
    positions: tuple[int, int]
    # No one commit could be shown to make much of the slowdown.
    is_gradual: bool


@dataclass
class Unexplained(Group):
    reason: Reason
    text: str


@dataclass
class BisectionSummary:
    id: int
    project: str
    suite: str
    kind: RunKind
    chipset: str | None
    variant: str | None
    branch: str | None
    # Null once the run is deleted.
    run_id: int | None
    good: str
    bad: str
    # After `good`, up to `bad`. Null until a worker has listed them.
    commit_count: int | None
    test_count: int
    left_out: int
    # For a slowdown, else null.
    metric: str | None
    unit: str | None
    slower: float | None
    state: JobState
    error: str | None
    culprits: list[Culprit]
    # Where commits that could not be tested hide the culprit.
    ranges: list[Range]
    unexplained: list[Unexplained]
    # Where the search stands for the other tests.
    open: list[Range]
    automatic: bool
    created_by: str
    created_at: datetime
    ended_at: datetime | None


@dataclass
class ProbeSummary(Commit):
    job_id: int
    state: JobState
    position: int
    # The open ranges when it was queued, as positions.
    spans: list[list[int]]
    device: str | None
    driver: str | None
    # Of its tests together. Null until it has ended.
    outcome: ProbeOutcome | None
    # How many tests failed every try, some or none, were not there, and have no result.
    failing: int
    flaky: int
    passing: int
    absent: int
    untested: int
    # Of all its tests together.
    tries: int
    failed_tries: int
    # For a slowdown, where a try that is slow counts as failed: the median, if one test has values.
    value: float | None
    message: str | None
    error: str | None


@dataclass
class BisectionDetail(BisectionSummary):
    probes: list[ProbeSummary]
    # The job that runs or waits now.
    job: JobSummary | None


def summary_of(
    db: Transaction, bisection: Bisection, most_tests: int = MAX_TESTS, only_test: int | None = None
) -> BisectionSummary:
    """With `only_test`, a number, it has only the answer for that test."""
    tests, commits = SuiteTests(db, bisection.suite), bisection.commits
    culprits, unexplained, ranges, still_open = [], [], list[Range](), list[Range]()
    for group in sorted(bisection.groups, key=lambda group: group.get("span", [])):
        if only_test is not None and only_test not in group["tests"]:
            continue
        named = [tests.named(number) for number in group["tests"][:most_tests]]
        levels = dict(zip(group["tests"], group.get("levels", ()), strict=False))
        shown = group["tests"][:most_tests] if only_test is None else [only_test]
        measured = [Measured(*levels[number]) for number in shown if levels]
        shared = [name for _, name in named], [one for one, _ in named], len(group["tests"]), measured
        if reason := group.get("reason"):
            text = text_of(Reason(reason), bool(bisection.metric), begins_at_fork(bisection))
            unexplained.append(Unexplained(*shared, Reason(reason), text))
            continue
        span = Span(*group["span"])
        good, bad = (Commit(**commits[end]) for end in span[:2])
        if group["is_final"] and span.names_culprit:
            added = sum(only_test in (None, test) for test in group.get("added", ()))
            culprits.append(
                Culprit(bad.revision, bad.subject, bad.author, *shared, good.revision, span.bad, added)
            )
            continue
        listed = [Commit(**one) for one in commits[span.good + 1 : span.bad + 1][:LISTED_COMMITS]]
        found = Range(
            *shared,
            good.revision,
            bad.revision,
            span.bad - span.good,
            listed,
            span[:2],
            group.get("is_gradual", False),
        )
        (ranges if group["is_final"] else still_open).append(found)
    return view_of(
        BisectionSummary,
        bisection,
        project=bisection.suite.project.name,
        suite=bisection.suite.name,
        commit_count=len(commits) - 1 if commits else None,
        test_count=len(bisection.tests),
        unit=bisection.metric
        and unit_in_run(
            db, bisection.suite_id, bisection.run_id, bisection.tests[0], reported_as(bisection.metric)
        ),
        state=JobState(bisection.state),
        culprits=culprits,
        ranges=ranges,
        unexplained=unexplained,
        open=still_open,
    )


def detail_of(
    db: Transaction, bisection: Bisection, lease: timedelta, most_tests: int = MAX_TESTS
) -> BisectionDetail:
    under_way = select(Job).filter_by(bisection_id=bisection.id).where(Job.state.in_(UNDER_WAY))
    jobs = Fleet(db, lease).jobs(db.scalars(under_way.order_by(Job.id).limit(1)).all())
    return BisectionDetail(
        **vars(summary_of(db, bisection, most_tests)),
        probes=[_probe(bisection, *found) for found in outcomes_of(db, bisection)],
        job=next(iter(jobs), None),
    )


def _probe(bisection: Bisection, probe: Probe, outcomes: list[Tries | None]) -> ProbeSummary:
    job = probe.job
    ran = [tries for tries in outcomes if tries and tries.total]
    values = values_of(probe, 0) if len(probe.tests) == 1 else []
    return ProbeSummary(
        **bisection.commits[probe.position],
        job_id=job.id,
        state=JobState(job.state),
        position=probe.position,
        spans=probe.spans,
        device=job.device,
        driver=probe.driver,
        outcome=_outcome(ran) if outcomes else None,
        failing=sum(tries.failed == tries.total for tries in ran),
        flaky=sum(0 < tries.failed < tries.total for tries in ran),
        passing=sum(not tries.failed for tries in ran),
        absent=outcomes.count(Tries()),
        untested=outcomes.count(None),
        tries=sum(tries.total for tries in ran),
        failed_tries=sum(tries.failed for tries in ran),
        value=median(values) if values else None,
        message=probe.message if outcomes else None,
        error=job.error or probe.error,
    )


def _outcome(ran: Sequence[Tries]) -> ProbeOutcome:
    if any(0 < tries.failed < tries.total for tries in ran):
        return "flaky"
    failed = {bool(tries.failed) for tries in ran}
    return "mixed" if len(failed) > 1 else "fail" if True in failed else "pass" if failed else "skip"
