"""Looks for a pasted line that is no telling line, in one log of each of the latest causes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from pyroaring import BitMap
from sqlalchemy import ColumnElement, func, select

from app.db.database import Transaction
from app.models import Cause, Part, Run
from app.store.reading import Contribution, StoredPart, block_reader, load_parts

MOST_LOGS = 200
MOST_UPLOADS = 40  # each costs the unpacking of a block of logs


def signatures_by_log(
    db: Transaction, recent: ColumnElement[bool], holds: Callable[[str], bool]
) -> Iterator[str]:
    """The latest first."""
    newest = func.max(Cause.id)
    latest = select(newest).where(recent).group_by(Cause.signature).order_by(newest.desc()).limit(MOST_LOGS)
    causes = select(Run.suite_id, Run.id, Part.id, Cause.signature, Cause.tests).select_from(Cause)
    causes = causes.join(Part).join(Run).where(Cause.id.in_(latest)).order_by(Part.id.desc(), Cause.id)
    examples = defaultdict[tuple[int, int, int], dict[int, str]](dict)
    for suite_id, run_id, part_id, signature, tests in db.execute(causes):
        examples[suite_id, run_id, part_id][BitMap.deserialize(tests).min()] = signature
    parts: dict[int, StoredPart] = {}
    for (suite_id, run_id, part_id), signatures in islice(examples.items(), MOST_UPLOADS):
        if part_id not in parts:
            parts |= {part.id: part for part in load_parts(db, [run_id])[run_id]}
        logs = block_reader(db, suite_id, [Contribution(parts[part_id], BitMap(signatures))]).logs()
        yield from (signatures[number] for (_, number), log in sorted(logs.items()) if holds(log))
