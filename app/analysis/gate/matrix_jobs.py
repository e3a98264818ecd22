"""A base run may hold several jobs of a CI matrix. One job's old failure must not hide another's new one."""

from collections.abc import Iterator, Sequence

from pyroaring import BitMap

from app.db.database import Transaction
from app.selection.runs import RunRef
from app.store.merge import MatrixJob, jobs_of
from app.store.reading import load_parts, origin_of
from app.store.result_set import ResultSet

_MOST_TELLING_FIRST = ("toolchain", "driver", "device")


def worked_in_own_job(
    db: Transaction, head: RunRef, bases: Sequence[RunRef], old: BitMap
) -> Iterator[ResultSet]:
    """Of the failures that seem old, the results at the base of the jobs in which they are new."""
    parts = load_parts(db, [head.id, *(run.id for run in bases)])

    def jobs_in(run: RunRef) -> list[MatrixJob]:
        return jobs_of([(origin_of(part), part.results.only(old)) for part in parts[run.id]])

    earlier = [job for run in bases for job in jobs_in(run)]
    for job in jobs_in(head):
        closest = max(_likeness(job, other) for other in earlier)
        for other in earlier:
            if _likeness(job, other) == closest:
                yield other.results.only(job.results.failing & other.results.works)


def _likeness(job: MatrixJob, other: MatrixJob) -> list[bool]:
    return [
        not {getattr(one, name) for one in job.origins}.isdisjoint(
            getattr(one, name) for one in other.origins
        )
        for name in _MOST_TELLING_FIRST
    ]
