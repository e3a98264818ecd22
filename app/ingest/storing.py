"""Stores an upload: all of it or none, and once."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select

from app.db.database import Database, Transaction
from app.diagnosis.assistant import Diagnoser
from app.domain.status import Status
from app.errors import BadInput, Forbidden
from app.formats import ONLY_FAILURES
from app.formats.report import Report
from app.formats.source import LARGE_FILE
from app.ingest.derive import add_results, describe, set_results
from app.ingest.diagnosing import diagnose_failures
from app.ingest.files import ResultFile, read_files
from app.ingest.job_results import count_for_job
from app.ingest.joining import run_to_join
from app.ingest.part_builder import BuiltPart, build_part
from app.ingest.regressions import note_regressions
from app.ingest.revisions import place_revision
from app.ingest.upload import Upload
from app.models import Cause, Part, Run, RunResults, Target
from app.selection.branches import could_be_main, is_main, note_branch
from app.selection.revisions import full_hash
from app.store.blocks import write_blocks
from app.store.breakdown import Breakdown, add_to
from app.store.numbering import number_in_suite, number_upload
from app.store.result_set import ResultSet
from app.store.suites import lock_named_suite
from app.tasks.queue import TaskKind, request_task

CUT_SHORT = "The result file was cut short"
# The cards of one chipset tend to finish together, and are announced together.
SETTLING = timedelta(seconds=2)
RENUMBERED_LOCKED = 50_000  # tests
NUMBERINGS = 3  # without the lock

# Built once, since building takes longer than running.
_RUN_OF_DIGEST = select(Part.run_id).where(Part.digest == bindparam("digest"))
_TARGET = select(Target).filter_by(
    **{key: bindparam(key) for key in ("suite_id", "kind", "chipset", "variant")}
)
_NEW_CAUSES = insert(Cause)


@dataclass(frozen=True)
class Delivery:
    upload: Upload
    files: list[ResultFile]
    max_results: int
    barred_from_main: bool = False
    notify: bool = False


class Stored(NamedTuple):
    run: Run
    is_new: bool


def ingest(database: Database, delivery: Delivery, diagnoser: Diagnoser) -> Stored:
    upload, files = delivery.upload, delivery.files
    digest = upload.request_digest([file.digest for file in files])
    # A repeat is rare, and is worth a look of its own only where reading it again would take long.
    if sum(file.path.stat().st_size for file in files) >= LARGE_FILE:
        with database.read() as db:
            if repeated := _stored_before(db, digest):
                return repeated

    # The slow work is done before the lock is taken, and again if other new names came first.
    report = read_files(files, delivery.max_results, bool(upload.error), diagnoser.foresee)
    diagnoser.begin()
    diagnosed = cache(partial(diagnose_failures, report, diagnoser))
    for attempt in range(1, NUMBERINGS + 1):
        numbering = number_upload(database, upload.project_name, upload.suite, report, attempt > 1)
        part = build_part(report, diagnosed, numbering)
        with suppress(_Overtaken), database.write() as db:
            target = _target(db, lock_named_suite(db, upload.project_name, upload.suite), upload)
            if stored := _stored_before(db, digest):
                break
            if not numbering.holds_for(db, target.suite):
                if len(report.names) > RENUMBERED_LOCKED and attempt < NUMBERINGS:
                    raise _Overtaken
                part = build_part(report, diagnosed, number_in_suite(db, target.suite, report.names))
            stored = Stored(_write(db, target, delivery, _part_row(upload, report, digest, part), part), True)
            if upload.lease:  # last, so that the job's heartbeats do not wait for a large upload
                count_for_job(db, upload, stored.run.id)
            break
    assert stored
    return stored


class _Overtaken(Exception):
    """Other new names came first, and numbering so many again would hold the lock for too long."""


def _stored_before(db: Transaction, digest: bytes) -> Stored | None:
    run_id = db.connection().scalar(_RUN_OF_DIGEST, {"digest": digest})
    return None if run_id is None else Stored(db.get_one(Run, run_id), False)


def _part_row(upload: Upload, report: Report, digest: bytes, part: BuiltPart) -> Part:
    # A rerun of failures is meant to hold nothing else.
    warnings = [warning for warning in report.warnings if not (upload.partial and warning == ONLY_FAILURES)]
    if upload.key is None and ((upload.shard_count or 1) > 1 or upload.attempt > 1):
        warnings.append("Shards and attempts join one run only if they are sent with the same `key`.")
    return Part(
        digest=digest,
        attempt=upload.attempt,
        shard=upload.shard_number,
        partial=upload.partial,
        repeat=upload.repeat,
        error=_why_unfinished(upload, report, part.results),
        device=upload.device or (report.device and report.device.replace("\0", "")[:255]),
        host=upload.host,
        driver=upload.driver,
        toolchain=upload.toolchain,
        branch=upload.branch,
        base_revision=upload.base_revision,
        base_revision_time=upload.base_revision_time,
        url=upload.url,
        labels=upload.labels,
        warnings=warnings,
        results=part.results.pack(),
    )


def _why_unfinished(upload: Upload, report: Report, results: ResultSet) -> str | None:
    if upload.error or report.cut_short:
        return upload.error or report.error or CUT_SHORT
    # Test runners also exit non-zero for an unexpected pass.
    if upload.exit_status and not (results.failing or results[Status.XPASS]):
        return f"The command exited with status {upload.exit_status}, though none of its results fails."
    return None


def _write(db: Transaction, target: Target, delivery: Delivery, row: Part, part: BuiltPart) -> Run:
    upload, suite = delivery.upload, target.suite
    if upload.revision:
        upload = upload.model_copy(update={"revision": full_hash(db, suite, upload.revision)})
    identity, run = run_to_join(db, upload, target.id)
    if delivery.barred_from_main:
        if could_be_main(suite.project, upload.branch) or (run and could_be_main(suite.project, run.branch)):
            raise Forbidden("This token is barred from the main branch. Name another branch in `branch`.")
    else:
        if upload.branch:
            note_branch(db, suite.project, upload.branch)
        if run and run.barred and could_be_main(suite.project, upload.branch):
            run.identity, run = None, None  # a pull request took main's key first
    part.numbering.store(db, suite)

    time, time_given = place_revision(db, suite, upload, delivery.barred_from_main)
    if run is None:
        run = Run(identity=identity, suite_id=suite.id, target_id=target.id, revision=upload.revision)
        run.target = target
        run.key, run.shard_count, run.barred = upload.key, upload.shard_count, delivery.barred_from_main
        run.revision_time, run.revision_time_given = time, time_given
        _start_run(db, run, row, part)
    else:
        _join_run(db, run, upload, row, part)

    write_blocks(db, suite.id, row.id, part.blocks)
    if part.causes:
        db.connection().execute(_NEW_CAUSES, [cause | {"part_id": row.id} for cause in part.causes])
    note_regressions(db, suite, run)
    if delivery.notify and run.complete and not run.partial and is_main(suite.project, run.branch):
        point = {"suite_id": suite.id, "revision": run.revision, "run_id": run.id}
        request_task(db, TaskKind.ANNOUNCE, f"{suite.id} {run.revision or run.id}", point, after=SETTLING)
    return run


def _start_run(db: Transaction, run: Run, row: Part, part: BuiltPart) -> None:
    stored = RunResults()
    breakdown: Breakdown = {}
    add_to(breakdown, row.device, part.counts)
    set_results(run, stored, part.results, breakdown)
    describe(run, [row])
    db.flush()  # another run may have given up this identity
    db.add_at_once(run)
    stored.run_id = row.run_id = run.id
    db.add_at_once(stored)
    db.add_at_once(row)


def _join_run(db: Transaction, run: Run, upload: Upload, row: Part, part: BuiltPart) -> None:
    if upload.shard_count != run.shard_count:
        raise BadInput(
            f"Run {run.id}, which has this key, has {run.shard_count} shards, not {upload.shard_count}."
        )
    row.run_id = run.id
    db.add(row)
    describe(run, db.scalars(select(Part).where(Part.run_id == run.id)).all())
    add_results(db, run, db.get_one(RunResults, run.id), row.device, part)


def _target(db: Transaction, suite_id: int, upload: Upload) -> Target:
    """With its suite and project."""
    key: dict[str, object] = {"suite_id": suite_id, "kind": upload.kind}
    key |= {"chipset": upload.chipset or "", "variant": upload.variant or ""}
    if (target := db.scalar(_TARGET, key)) is None:
        db.add_at_once(Target(**key))
        target = db.scalars(_TARGET, key).one()
    return target
