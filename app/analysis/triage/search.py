"""One search over tests, revisions and failure messages."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from pyroaring import BitMap
from sqlalchemy import func, select

from app.analysis.suite_tests import NamedTest, SuiteTests
from app.analysis.triage.found_failures import FoundFailure, find_failures
from app.db.database import Transaction
from app.diagnosis.pasted import guessed_names, name_parts, printed_names
from app.models import Revision, Run, Suite
from app.store.suites import find_suites

LISTED = 20
COMPARED_NAMES = 20_000
LONGEST_PATH = 12


@dataclass
class FoundTests:
    project: str
    suite: str
    count: int
    tests: list[NamedTest]


@dataclass
class FoundRevision:
    project: str
    suite: str
    revision: str
    subject: str | None
    time: datetime
    runs: int


@dataclass
class Found:
    tests: list[FoundTests]
    revisions: list[FoundRevision]
    failures: list[FoundFailure]


def search(db: Transaction, text: str, project: str | None = None, suite: str | None = None) -> Found:
    suites = {found.id: found for found in find_suites(db, project, suite)}
    revisions = _revisions(db, suites, text)
    tests, failures = _tests_and_failures(db, suites, text, loosely=False)
    if not (tests or failures or revisions):
        tests, failures = _tests_and_failures(db, suites, text, loosely=True)
    return Found(tests, revisions, failures)


def _tests_and_failures(
    db: Transaction, suites: Mapping[int, Suite], text: str, loosely: bool
) -> tuple[list[FoundTests], list[FoundFailure]]:
    tests, few, names = [], {}, list(guessed_names(text) if loosely else printed_names(text))
    for one in suites.values():
        own = SuiteTests(db, one)
        if matches := own.catalog.index.containing(text) or _named(own, names):
            tests.append(
                FoundTests(one.project.name, one.name, len(matches), own.sample(matches, LISTED).tests)
            )
            if len(matches) <= LISTED:
                few[one.id] = matches
    return tests, find_failures(db, suites, text, few, loosely)


def _named(tests: SuiteTests, printed: Iterable[list[str]]) -> BitMap:
    """The tests that the first name to fit any means. It may be a file's path."""
    names = tests.catalog.names
    for parts in printed:
        if not parts:
            continue
        candidates = tests.catalog.index.containing(max(parts[-2:], key=len))[:COMPARED_NAMES]
        joined = {number: "/".join(["", *name_parts(names[number])]) for number in candidates}
        # A path starts with directories that a test's name lacks.
        for start in range(max(len(parts) - LONGEST_PATH, 0), max(len(parts) - 1, 1)):
            wanted = "/".join(["", *parts[start:]])
            holding = [number for number, name in joined.items() if wanted in name]
            if 0 < start == len(parts) - 2:  # LLVM's targets have files of the same names
                holding = [one for one in holding if _is_suite(joined[one].partition(wanted)[0], names[one])]
            if holding:
                return BitMap([one for one in holding if joined[one].endswith(wanted)] or holding)
    return BitMap()


def _is_suite(beginning: str, name: str) -> bool:
    """A lit suite's name stands for its folder. In other formats, the first part may."""
    return beginning.count("/") <= max(1, len(name_parts(name.rpartition(" :: ")[0])))


def _revisions(db: Transaction, suites: Mapping[int, Suite], text: str) -> list[FoundRevision]:
    runs = select(func.count()).where(Run.suite_id == Revision.suite_id, Run.revision == Revision.name)
    says_it = Revision.name.icontains(text, autoescape=True) | Revision.subject.icontains(
        text, autoescape=True
    )
    query = select(Revision, runs.scalar_subquery()).where(Revision.suite_id.in_(suites), says_it)
    return [
        FoundRevision(
            suites[one.suite_id].project.name,
            suites[one.suite_id].name,
            one.name,
            one.subject,
            one.time,
            count,
        )
        for one, count in db.execute(query.order_by(Revision.time.desc()).limit(LISTED))
    ]
