"""The runs that a suite's series are made of. Those that were read before are not read again."""

from functools import partial
from typing import Any

import msgspec
from sqlalchemy import Integer, Select, SQLColumnExpression, cast, func, select

from app.analysis.timing.windows import METHOD
from app.db.database import Transaction
from app.models import Part, Run, Suite
from app.selection.lanes import Lane, Timed, in_series, lanes_among, timed_of
from app.selection.runs import find_refs

IDS_AT_ONCE = 256
_BYTES_A_RUN = 1500


def _figures(suite: Suite, by: SQLColumnExpression[int]) -> Select[*tuple[Any, ...]]:
    """Parts never change, and their ids only grow. A revision moves only when it is first given a time."""
    figures = (
        func.count(),
        func.sum(Part.id),
        func.max(Part.id),
        func.sum(cast(Run.revision_time_given, Integer)),
    )
    return select(by, *figures).select_from(Run).join(Part).where(*in_series(suite)).group_by(by)


def summaries(db: Transaction, suite: Suite) -> dict[int, bytes]:
    """By target. While one is the same, so are the target's windows."""
    settings = (METHOD, suite.project.main_branch, suite.metric_directions)
    return {
        target_id: msgspec.msgpack.encode((settings, list(map(int, own))), order="sorted")
        for target_id, *own in db.connection().execute(_figures(suite, Run.target_id))
    }


def lanes_on(db: Transaction, suite: Suite, target_id: int) -> list[Lane]:
    def read(stretch: int) -> list[Timed]:
        ids = Run.id.between(stretch * IDS_AT_ONCE, (stretch + 1) * IDS_AT_ONCE - 1)
        return timed_of(db, find_refs(db, ids, Run.target_id == target_id, *in_series(suite)))

    # With a time, since ids repeat when a database steps back.
    query = (
        _figures(suite, Run.id // IDS_AT_ONCE)
        .add_columns(func.max(Part.created_at))
        .where(Run.target_id == target_id)
    )
    timed: list[Timed] = []
    for row in db.connection().execute(query).all():
        key = (target_id, suite.project.main_branch, *row)
        timed += db.database.caches.timings.fetch(
            key, partial(read, row[0]), lambda own: _BYTES_A_RUN * len(own)
        )
    return lanes_among(timed)
