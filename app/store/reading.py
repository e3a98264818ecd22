"""Reads stored results back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pyroaring import BitMap
from sqlalchemy import Executable, Select, select

from app.db.database import Transaction
from app.db.id_lists import among, listed
from app.domain.status import Status
from app.models import Cause, Part, RunResults
from app.store.blocks import BlockReader, Lookup
from app.store.breakdown import Breakdown, unpack_breakdown
from app.store.causes import CAUSE_COLUMNS, current_causes
from app.store.lineage import Lineage, Origin
from app.store.merge import merge_run
from app.store.packing import union
from app.store.result_set import ResultSet

SCANNED_AT_ONCE = 200

Causes = dict[tuple[str, str], BitMap]  # failing tests, by signature and category


class StoredPart(NamedTuple):
    id: int
    attempt: int
    repeat: bool
    shard: int
    partial: bool
    device: str | None
    driver: str | None
    toolchain: str | None
    results: ResultSet


def origin_of(part: Part | StoredPart) -> Origin:
    return Origin._make(getattr(part, name) for name in Origin._fields)


class Contribution(NamedTuple):
    """A part, and the tests whose result in the run is the part's."""

    part: StoredPart
    tests: BitMap


# Built once, since nearly every page runs them, and building takes longer than running.
_RESULTS = select(RunResults.run_id, RunResults.results).where(among(RunResults.run_id, "ids"))
_BREAKDOWNS = select(RunResults.run_id, RunResults.breakdown).where(among(RunResults.run_id, "ids"))
_PART_HEADS = select(Part.run_id, *(getattr(Part, name) for name in StoredPart._fields[:-1])).where(
    among(Part.run_id, "ids")
)
# The digest decides ties, and does not depend on the order of arrival.
_PARTS = _PART_HEADS.add_columns(Part.results).order_by(Part.digest)
_CAUSES = select(*CAUSE_COLUMNS).where(among(Cause.part_id, "ids"))


def _rows(db: Transaction, query: Executable, ids: Iterable[int]) -> Sequence[Any]:
    text = listed(ids)
    return db.connection().execute(query, {"ids": text}).all() if text else []


def load_results(db: Transaction, run_ids: Iterable[int]) -> dict[int, ResultSet]:
    return {run_id: ResultSet.unpack(packed) for run_id, packed in _rows(db, _RESULTS, run_ids)}


def load_statuses(db: Transaction, run_ids: Iterable[int], number: int) -> dict[int, Status]:
    """One test's, in the runs that hold it."""
    found = ((run_id, ResultSet.status_in(packed, number)) for run_id, packed in _rows(db, _RESULTS, run_ids))
    return {run_id: status for run_id, status in found if status}


def scan_statuses(db: Transaction, run_ids: Select[int], number: int) -> Iterator[tuple[int, Status | None]]:
    """One test's, in the order of a query of runs. No more is read than is taken."""
    query = (
        run_ids.add_columns(RunResults.results).join(RunResults).execution_options(yield_per=SCANNED_AT_ONCE)
    )
    with db.connection().execute(query) as rows:
        for run_id, packed in rows:
            yield run_id, ResultSet.status_in(packed, number)


def results_of(db: Transaction, run_id: int) -> ResultSet:
    return load_results(db, [run_id])[run_id]


def load_breakdowns(db: Transaction, run_ids: Iterable[int]) -> dict[int, Breakdown]:
    return {run_id: unpack_breakdown(packed) for run_id, packed in _rows(db, _BREAKDOWNS, run_ids)}


def load_parts(db: Transaction, run_ids: Collection[int]) -> dict[int, list[StoredPart]]:
    parts = defaultdict(list)
    for run_id, *head, packed in _rows(db, _PARTS, run_ids):
        parts[run_id].append(StoredPart._make((*head, ResultSet.unpack(packed))))
    return parts


def matrices_among(db: Transaction, run_ids: Iterable[int]) -> set[int]:
    """The runs that have parts of several jobs that ran side by side."""
    origins = defaultdict(list)
    for row in _rows(db, _PART_HEADS, run_ids):
        origins[row.run_id].append(origin_of(row))
    return {run_id for run_id, own in origins.items() if len(own) > 1 and Lineage(own).is_matrix}


def load_contributions(
    db: Transaction, results: Mapping[int, ResultSet], wanted: BitMap, most_parts: int | None = None
) -> dict[int, list[Contribution]]:
    """Which part each wanted result came from, by run. Runs past `most_parts` to be read are left out."""
    heads = defaultdict(list)
    for run_id, *head in _rows(db, _PART_HEADS, results):
        heads[run_id].append(head)
    contributions, to_read, parts_to_read = {}, [], 0
    for run_id, run_results in results.items():
        if len(heads[run_id]) == 1:  # the part's results are the run's, which are in hand
            part = StoredPart._make((*heads[run_id][0], run_results))
            contributions[run_id] = [Contribution(part, run_results.tests & wanted)]
        elif most_parts is None or parts_to_read < most_parts:
            to_read.append(run_id)
            parts_to_read += len(heads[run_id])
    for run_id, parts in load_parts(db, to_read).items():
        won = merge_run([(origin_of(part), part.results.only(wanted)) for part in parts]).won
        contributions[run_id] = [
            Contribution(part, tests) for part, tests in zip(parts, won, strict=True) if tests
        ]
    return contributions


def block_reader(db: Transaction, suite_id: int, contributions: Iterable[Contribution]) -> BlockReader:
    return BlockReader(
        db, suite_id, {part.id: Lookup(part.results.tests, tests) for part, tests in contributions}
    )


def load_causes(
    db: Transaction,
    contributions: Mapping[int, Sequence[Contribution]],
) -> dict[int, Causes]:
    """By run id."""
    parts = {part.id: (run_id, tests) for run_id, found in contributions.items() for part, tests in found}
    causes: dict[int, Causes] = {run_id: {} for run_id in contributions}
    for part_id, signature, category, failing in current_causes(db, _rows(db, _CAUSES, parts)):
        run_id, standing_tests = parts[part_id]
        if tests := failing & standing_tests:
            causes[run_id].setdefault((signature, category), BitMap()).update(tests)
    return causes


def with_signature(causes: Causes, signature: str) -> BitMap:
    return union(tests for (found, _), tests in causes.items() if found == signature)
