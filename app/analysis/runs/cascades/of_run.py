"""A run's cascades, over all its shards and attempts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pyroaring import BitMap

from app.analysis.runs.cascades.burst import FEWEST_FAILURES
from app.analysis.runs.cascades.harms import symptom_of
from app.analysis.runs.cascades.search import FEWEST_UNEXPLAINED, find_cascades
from app.analysis.runs.cascades.trace import Trace
from app.analysis.suite_tests import NamedTest, SuiteTests
from app.db.database import Transaction
from app.domain.status import Status
from app.selection.runs import RunRef
from app.selection.standing import whole_results
from app.store.order import execution_order
from app.store.packing import union
from app.store.reading import Causes, Contribution, StoredPart, load_causes, load_contributions, load_parts
from app.store.result_set import ResultSet
from app.store.tries import causes_of_any_try

MOST_ATTEMPTS = 10  # a job may repeat its tests a thousand times


@dataclass(frozen=True)
class Chain:
    """A cascade, in test numbers."""

    suspect: int
    status: Status  # the suspect's, when it began this
    message: str | None  # the suspect's, or the first victim's if the suspect did not fail
    victims: BitMap  # those that still fail so in the run
    first_victim: int


@dataclass
class Cascade:
    run_id: int
    suspect: NamedTest
    status: Status  # the suspect's. One that does not wait for its kernel passes
    message: str | None
    victim_count: int
    first_victim: NamedTest


def describe_chain(tests: SuiteTests, run_id: int, chain: Chain) -> Cascade:
    suspect, first_victim = (
        NamedTest(*tests.named(number)) for number in (chain.suspect, chain.first_victim)
    )
    return Cascade(run_id, suspect, chain.status, chain.message, len(chain.victims), first_victim)


def chains_of(
    db: Transaction, tests: SuiteTests, run_id: int, results: ResultSet, causes: Causes | None = None
) -> list[Chain]:
    """Largest first. No test is the victim of two, and no suspect is a victim.

    A caller that has the run's `causes` in hand spares a query.
    """

    def work_out() -> list[Chain]:
        known = causes_of_any_try(db, [run_id])[run_id] if causes is None else causes
        standing = {cause: own for cause, failing in known.items() if (own := failing & results.failing)}
        return _in_run(db, tests, run_id, results) if _may_cascade(standing) else []

    return db.remember(tests.suite, ("cascades", run_id), work_out) if results.failing else []


def victims_in(db: Transaction, tests: SuiteTests, runs: Sequence[RunRef]) -> dict[int, BitMap]:
    """By run id."""
    failed = {key: one for key, one in whole_results(db, runs).items() if one.failing}
    causes = causes_of_any_try(db, failed)
    chains = {key: chains_of(db, tests, key, one, causes[key]) for key, one in failed.items()}
    return {run.id: union(chain.victims for chain in chains.get(run.id, ())) for run in runs}


def _may_cascade(causes: Causes) -> bool:
    """Most runs are settled here, without reading their order."""
    symptoms = ((symptom_of(*cause), failing) for cause, failing in causes.items())
    return any(
        symptom.harm or (symptom.may_be_poison and len(failing) >= FEWEST_UNEXPLAINED)
        for symptom, failing in symptoms
    )


def _telling_first(part: StoredPart) -> tuple[bool, int, int]:
    """A full retry replaces the attempt before it. A rerun of the failures begins with the suspect."""
    is_full_retry = not (part.partial or part.repeat)
    return part.partial, -part.attempt if is_full_retry else part.attempt, part.id


def _in_run(db: Transaction, tests: SuiteTests, run_id: int, results: ResultSet) -> list[Chain]:
    parts = sorted(load_parts(db, [run_id])[run_id], key=_telling_first)
    attempts = list(dict.fromkeys(part.attempt for part in parts))[:MOST_ATTEMPTS]
    parts = [one for one in parts if one.attempt in attempts and len(one.results.failing) >= FEWEST_FAILURES]
    causes = load_causes(db, {part.id: [Contribution(part, part.results.failing)] for part in parts})
    parts = [part for part in parts if _may_cascade(causes[part.id])]
    found = [(part, chain) for part in parts for chain in _in_part(db, tests, part, causes[part.id])]
    if not found:
        return []
    standing = load_causes(db, load_contributions(db, {run_id: results}, results.failing))[run_id]
    unchanged = {
        key: union(failing & standing[cause] for cause, failing in own.items() if cause in standing)
        for key, own in causes.items()
    }
    chains, taken = [], BitMap()
    for part, chain in found:
        if chain.suspect not in taken and (victims := (chain.victims & unchanged[part.id]) - taken):
            chains.append(replace(chain, victims=victims))
            taken.update(victims, [chain.suspect])
    return sorted(chains, key=lambda chain: (-len(chain.victims), tests.named(chain.suspect)[1]))


def _in_part(db: Transaction, tests: SuiteTests, part: StoredPart, causes: Causes) -> Iterator[Chain]:
    symptoms = {}
    for cause, failing in causes.items():
        symptoms.update(dict.fromkeys(failing, symptom_of(*cause)))
    for order in execution_order(db, tests.suite.id, part.id):
        trace = Trace(db, tests, part, order, symptoms)
        for found in find_cascades(trace):
            suspect, victims = trace.number(found.suspect), list(map(trace.number, found.victims))
            message = trace.message(found.suspect if found.suspect in trace.symptoms else found.victims[0])
            status = part.results.status_of(suspect) or Status.PASS
            yield Chain(suspect, status, message or None, BitMap(victims), victims[0])
