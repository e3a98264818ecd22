"""What a run made again says of each test: is it flaky, or broken?"""

from dataclasses import dataclass
from typing import Literal

from pyroaring import BitMap

from app.access.visibility import visible
from app.db.database import Transaction
from app.domain.status import Status
from app.models import Job, JobState, Run
from app.selection.filters import ENVIRONMENT
from app.selection.revisions import DIRTY
from app.store.catalog import catalog_of, test_id_of
from app.store.reading import results_of
from app.store.result_set import ResultSet

# Where conditions differ, a change is no proof of chance: the test only `passes` or `fails` there.
Conclusion = Literal["broken", "fails", "flaky", "passes", "not_run"]


@dataclass
class Finding:
    test_id: int
    name: str
    conclusion: Conclusion
    before: Status | None
    now: Status | None


@dataclass
class Findings:
    run_id: int
    # What is known to differ from the earlier run: revision, chipset, variant, device, driver, toolchain.
    differs: list[str]
    counts: dict[Conclusion, int]
    tests: list[Finding]


def findings_of(db: Transaction, job: Job, limit: int) -> list[Findings]:
    """For each of the job's runs, the tests that fail in it or in the run that it makes again."""
    if not (job.earlier_run_id and job.state == JobState.DONE):  # Some of the tries may be missing.
        return []
    wanted = visible(db, Run).where(Run.id.in_([job.earlier_run_id, *job.run_ids]))
    runs = {run.id: run for run in db.scalars(wanted.order_by(Run.id))}
    earlier = runs.pop(job.earlier_run_id, None)
    return [_findings(db, job, earlier, run, limit) for run in runs.values()] if earlier else []


def _findings(db: Transaction, job: Job, earlier: Run, run: Run, limit: int) -> Findings:
    before, now = results_of(db, earlier.id), results_of(db, run.id)
    names, differs = catalog_of(db, run.target.suite).index.names, differences_of(earlier, run, job)
    concluded = _conclude(before, now, are_alike=not differs)
    if asked := set(job.tests):
        concluded["not_run"] = BitMap(number for number in concluded["not_run"] if names[number] in asked)
    tests: list[Finding] = []
    for conclusion, numbers in concluded.items():
        tests += [
            Finding(
                test_id_of(run.suite_id, number),
                names[number],
                conclusion,
                before.status_of(number),
                now.status_of(number),
            )
            for number in sorted(numbers, key=names.__getitem__)[: limit - len(tests)]
        ]
    counts = {conclusion: len(numbers) for conclusion, numbers in concluded.items()}
    return Findings(run.id, differs, counts, tests)


def _conclude(before: ResultSet, now: ResultSet, are_alike: bool) -> dict[Conclusion, BitMap]:
    flaky = now[Status.FLAKY]
    if are_alike:
        flaky = flaky | (before.failing & now.works) | (before.works & now.failing)
    return {
        "broken": before.failing & (now.executed - now.works),
        "fails": now.failing - before.failing - flaky,
        "flaky": flaky,
        "passes": (before.failing & now.works) - flaky,
        "not_run": before.failing - now.executed,
    }


def differences_of(earlier: Run, run: Run, job: Job) -> list[str]:
    pairs = {
        # The job's, since a worker may spell it out. Uncommitted changes are never known to be the same.
        "revision": (earlier.revision or "", (job.revision or run.revision or "").removesuffix(DIRTY)),
        "chipset": (earlier.target.chipset or None, run.target.chipset),
        "variant": (earlier.target.variant, run.target.variant),
        **{name: (getattr(earlier, name), getattr(run, name)) for name in ENVIRONMENT},
    }
    return [name for name, pair in pairs.items() if None not in pair and pair[0] != pair[1]]
