"""Derives all that a run says from its parts."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select

from app.db.database import Transaction
from app.ingest.part_builder import BuiltPart
from app.models import Part, Run, RunResults
from app.store.breakdown import Breakdown, add_to, count_by_type_tag, pack_breakdown, unpack_breakdown
from app.store.lineage import Lineage, shards_reported
from app.store.merge import merge_run, side_by_side
from app.store.packing import TypeTags
from app.store.reading import load_parts, origin_of
from app.store.result_set import ResultSet

MAX_WARNINGS = 20
SEVERAL_JOBS = (
    "Several jobs ran the same shard. The worst result stands, and only its own job's retry replaces it. "
    "Give each job its own `variant` or `key`."
)
OTHER_SOFTWARE = "A full attempt replaces only the results that were got with its own driver and toolchain."


def describe(run: Run, parts: Sequence[Part]) -> None:
    """Sets the run's environment, and whether it is whole."""
    # The run is described by its first full attempt: a rerun's command and job are not the run's.
    parts = sorted(parts, key=lambda part: (part.partial, part.attempt, part.shard, part.digest))
    run.partial = all(part.partial for part in parts)
    # A rerun of a few tests neither stands in for a shard nor says what the run was tested with.
    own = [part for part in parts if part.partial == run.partial]
    lineage, reported = Lineage(list(map(origin_of, parts))), shards_reported(list(map(origin_of, own)))
    broken = {place: part for place, part in enumerate(parts) if part.error}
    final = [
        part for at, part in broken.items() if part.partial == run.partial and not lineage.is_made_good(at)
    ]

    run.error = "; ".join(_distinct(part.error for part in final)) or None
    run.missing_shards = [shard for shard in range(1, (run.shard_count or 1) + 1) if shard not in reported]
    run.complete = run.error is None and not run.missing_shards
    run.attempt = max(part.attempt for part in parts)
    run.repeated = any(part.repeat for part in parts)
    run.device = _the_only(part.device for part in parts)
    run.host = _the_only(part.host for part in parts)
    run.branch = next(iter(_distinct(part.branch for part in parts)), None)
    run.base_revision = next(iter(_distinct(part.base_revision for part in parts)), None)
    run.base_revision_time = next(filter(None, (part.base_revision_time for part in parts)), None)
    run.url = next(iter(_distinct(part.url for part in parts)), None)
    run.labels = {name: value for part in reversed(parts) for name, value in part.labels.items()}
    warnings = _distinct(warning for part in parts for warning in part.warnings)
    warnings += [
        f"Attempt {part.attempt}: {part.error}" for part in parts if part.error and part not in final
    ]
    if lineage.is_matrix and run.shard_count:
        warnings.insert(0, SEVERAL_JOBS)
    elif not lineage.is_matrix and len(lineage.jobs()) > 1 and any(part.attempt > 1 for part in own):
        warnings.insert(0, OTHER_SOFTWARE)
    for name in ("driver", "toolchain"):
        values = sorted(_distinct(getattr(part, name) for part in own))
        setattr(run, name, _the_only(values))
        if len(values) > 1:
            warnings.insert(0, f"The uploads of this run name different {name}s: {', '.join(values)}.")
    run.warnings = warnings[:MAX_WARNINGS]


def _distinct(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value]


def _the_only(values: Iterable[str | None]) -> str | None:
    distinct = _distinct(values)
    return distinct[0] if len(distinct) == 1 else None


def add_results(db: Transaction, run: Run, stored: RunResults, device: str | None, part: BuiltPart) -> None:
    """Takes a new part in. A shard of new tests costs the same however many are in already."""
    earlier = ResultSet.unpack(stored.results)
    if earlier.tests.intersect(part.results.tests) or _regroups(db, run):
        rebuild_results(db, run, stored, part.numbering.type_tags)
        return
    breakdown = unpack_breakdown(stored.breakdown)
    add_to(breakdown, device, part.counts)
    set_results(run, stored, side_by_side([earlier, part.results]), breakdown)


def _regroups(db: Transaction, run: Run) -> bool:
    """Whether the newest part shows that earlier ones are of other jobs than it seemed."""
    if run.attempt == 1 and not run.repeated:
        return False
    *earlier, newest = map(origin_of, db.scalars(select(Part).where(Part.run_id == run.id).order_by(Part.id)))
    now = ([place for place in job if place < len(earlier)] for job in Lineage([*earlier, newest]).jobs())
    return list(filter(None, now)) != Lineage(earlier).jobs()


def rebuild_results(db: Transaction, run: Run, stored: RunResults, named: TypeTags) -> None:
    parts = load_parts(db, [run.id])[run.id]
    results, won = merge_run([(origin_of(part), part.results) for part in parts])
    breakdown: Breakdown = {}
    for part, tests in zip(parts, won, strict=True):
        add_to(breakdown, part.device, count_by_type_tag(results.only(tests), named))
    set_results(run, stored, results, breakdown)


def set_results(run: Run, stored: RunResults, results: ResultSet, breakdown: Breakdown) -> None:
    run.counts = results.counts()
    stored.results, stored.breakdown = results.pack(), pack_breakdown(breakdown)
