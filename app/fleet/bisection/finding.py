"""The bisections that the caller may see: all, a test's and a run's."""

from collections.abc import Sequence

from app.access.visibility import visible
from app.db.database import Transaction
from app.models import Bisection, Run
from app.store.catalog import split_test_id
from app.store.reading import results_of
from app.store.suites import visible_suites

# A suite's latest so many are searched for a test or a revision.
SEARCHED = 200


def find_bisections(
    db: Transaction,
    limit: int,
    before: int = 0,
    project: str | None = None,
    suite: str | None = None,
    **equal: object,
) -> Sequence[Bisection]:
    """Newest first."""
    query = visible(db, Bisection).filter_by(**{name: one for name, one in equal.items() if one is not None})
    if project or suite:
        query = query.where(
            Bisection.suite_id.in_([one.id for one in db.scalars(visible_suites(db, project, suite))])
        )
    if before:
        query = query.where(Bisection.id < before)
    return db.scalars(query.order_by(Bisection.id.desc()).limit(limit)).all()


def bisections_of_test(db: Transaction, test_id: int) -> list[Bisection]:
    suite_id, number = split_test_id(test_id)
    return [one for one in find_bisections(db, SEARCHED, suite_id=suite_id) if number in one.tests]


def bisections_of_run(db: Transaction, run: Run) -> list[Bisection]:
    """Its own, and those of the same failures in other runs of its revision."""
    failing = results_of(db, run.id).failing
    same_revision = find_bisections(db, SEARCHED, suite_id=run.suite_id, bad=run.revision or "")
    return [
        one
        for one in same_revision
        if one.run_id == run.id or (not one.metric and any(test in failing for test in one.tests))
    ]
