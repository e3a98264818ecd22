"""The known issues that are about slowdowns. They excuse no failure, and the others excuse no slowdown."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from app.analysis.issues.matching import IssueLink, applies, is_expired
from app.db.database import Transaction
from app.domain.dtypes import TypeTag
from app.domain.patterns import compile_patterns
from app.models import KnownIssue, Revision, Suite, Target

# A value may miss an issue's limit by so many standard deviations of its series.
LEEWAY = 3


class KnownSlowdown(NamedTuple):
    issue: KnownIssue
    # It is measured from a series' level before this, so that a second slowdown does not start afresh.
    since: datetime

    @property
    def link(self) -> IssueLink:
        return IssueLink(self.issue.id, self.issue.title, self.issue.url)

    def allows(self, worse_by: float, noise: float | None) -> bool:
        return 1 + worse_by <= (1 + (self.issue.slower or 0)) * (1.001 + LEEWAY * (noise or 0))


class KnownSlowdowns:
    def __init__(self, db: Transaction, suite: Suite) -> None:
        its_revision = (Revision.suite_id == KnownIssue.suite_id) & (Revision.name == KnownIssue.revision)
        query = select(KnownIssue, Revision.time).join(Revision, its_revision).order_by(KnownIssue.id)
        rows = db.execute(query.where(KnownIssue.suite_id == suite.id, KnownIssue.slower.is_not(None)))
        self._known = [KnownSlowdown(issue, time) for issue, time in rows if not is_expired(issue)]
        self._patterns = compile_patterns(frozenset(one.issue.pattern or "" for one in self._known))

    def __bool__(self) -> bool:
        return bool(self._known)

    @property
    def times(self) -> list[datetime]:
        return [known.since for known in self._known]

    def about(
        self, name: str, metric: str, type_tag: TypeTag, target: Target, driver: str | None
    ) -> Iterator[KnownSlowdown]:
        """Oldest first, whatever the size of the slowdown."""
        patterns = set(self._patterns.matching(name)) if self._known else set()
        for known in self._known:
            issue = known.issue
            is_of_type = not issue.dtypes or not set(issue.dtypes).isdisjoint(type_tag.dtypes)
            if (
                issue.pattern in patterns
                and issue.metric in (None, metric)
                and is_of_type
                and applies(issue, target, driver)
            ):
                yield known
