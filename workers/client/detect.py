"""Describes a run from its surroundings: the checkout, the CI job and the scheduler."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from workers.bundle import RunInfo
from workers.client.ci import Job, current_job, slurm_task
from workers.client.git import Checkout


def detect(folder: Path, environ: Mapping[str, str], given: RunInfo | None = None) -> RunInfo:
    """Fills in what `given`, the user's own word, leaves open."""
    given = given or RunInfo()
    job = current_job(environ)
    info = given.filled_from(slurm_task(environ))
    if given.shard and not job.info.shard:
        info = info.filled_from(RunInfo(key=job.family_key))
    info = info.filled_from(_from_checkout(Checkout(folder), given, job))
    # The CI system's time and base hold only for the commit that it means.
    if info.revision and info.revision.removesuffix("-dirty") != job.info.revision:
        return info.filled_from(replace(job.info, revision_time=None, base_revision=None))
    return info.filled_from(job.info)


def _from_checkout(checkout: Checkout, given: RunInfo, job: Job) -> RunInfo:
    head = checkout.commit("HEAD")
    if not head:
        return RunInfo()
    commit = checkout.commit(given.revision) if given.revision else head
    if not commit:  # The user names something else, such as a driver build, which this checkout cannot place.
        return RunInfo()
    branch = given.branch or job.info.branch or checkout.branch(commit)
    dirty = not given.revision and checkout.is_dirty()
    target = job.target_branch or checkout.main_branch()
    base = None
    if job.is_merge and commit == job.info.revision:
        base = checkout.merged_into(commit)
    elif target and branch != target:
        base = checkout.merge_base(commit, target)
    elif dirty:
        base = commit
    # A pull request's head may be checked out in place of the merge that the CI system names.
    if not base and job.target_branch:
        base = job.info.base_revision
    return RunInfo(
        revision=f"{commit}-dirty" if dirty else commit,
        revision_time=checkout.time(commit),
        branch=branch,
        base_revision=base,
    )
