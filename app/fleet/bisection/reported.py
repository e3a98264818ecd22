"""A period's report, with the culprits that bisections have found for it."""

from dataclasses import dataclass

from pyroaring import BitMap
from sqlalchemy import select

from app.analysis.report.changes import changes_in
from app.analysis.report.period import Period
from app.analysis.report.slowdowns import Slowdowns, slowdowns_in
from app.analysis.report.summary import Summary, summarise
from app.analysis.report.topics import BAD_NEWS, Topic
from app.fleet.bisection.finding import SEARCHED
from app.fleet.bisection.views import Culprit, summary_of
from app.models import Bisection
from app.selection.branches import is_main
from app.store.catalog import split_test_id
from app.store.packing import union

LISTED_TESTS = 3


@dataclass
class ReportedCulprit(Culprit):
    bisection_id: int
    chipset: str | None
    variant: str | None
    mended: bool  # all of its tests work at the period's end


@dataclass
class PeriodReport(Summary):
    culprits: list[ReportedCulprit]
    slowdowns: Slowdowns


def report_on(period: Period) -> PeriodReport:
    return PeriodReport(**vars(summarise(period)), culprits=_culprits(period), slowdowns=slowdowns_in(period))


def _culprits(period: Period) -> list[ReportedCulprit]:
    """Of the tests that failed anew in the period, where they did. The oldest first."""
    changes, found = changes_in(period), dict[tuple[str, int], ReportedCulprit]()
    targets = {(one.kind, one.chipset, one.variant): key for key, one in period.targets.items()}
    branches = {run.branch for exhibits in changes.exhibits.values() for run, _ in exhibits}
    on_main = any(is_main(period.suite.project, branch) for branch in branches)
    for bisection in _bisections(period):
        key = targets.get((bisection.kind, bisection.chipset or "", bisection.variant or ""))
        followed = (
            on_main if is_main(period.suite.project, bisection.branch) else bisection.branch in branches
        )
        if key is None or not followed:
            continue
        recovered = changes.tests(Topic.RECOVERED, key)
        failed = union([recovered, *(changes.tests(topic, key) for topic in (*BAD_NEWS, Topic.EXCUSED))])
        for culprit in summary_of(period.db, bisection).culprits:
            tests = BitMap(split_test_id(test_id)[1] for test_id in culprit.test_ids)
            if tests.intersect(failed):
                del culprit.tests[LISTED_TESTS:], culprit.test_ids[LISTED_TESTS:]
                found[culprit.revision, key] = ReportedCulprit(
                    **vars(culprit),
                    bisection_id=bisection.id,
                    chipset=bisection.chipset,
                    variant=bisection.variant,
                    mended=tests <= recovered,
                )
    return list(found.values())


def _bisections(period: Period) -> list[Bisection]:
    """Those whose range reaches into the period."""
    query = select(Bisection).where(
        Bisection.suite_id == period.suite.id, Bisection.metric.is_(None), Bisection.bad_time >= period.begins
    )
    if end := summarise(period).end:
        query = query.where(Bisection.good_time.is_(None) | (Bisection.good_time < end.time))
    newest_first = query.order_by(Bisection.bad_time.desc(), Bisection.id.desc()).limit(SEARCHED)
    return list(period.db.scalars(newest_first))[::-1]
