"""The stored failures that a search means, on every target that has them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pyroaring import BitMap
from sqlalchemy import ColumnElement, func, select

from app.analysis.issues.matching import IssueLink
from app.analysis.runs.view import RunView
from app.analysis.suite_tests import NamedTest
from app.analysis.triage.in_logs import signatures_by_log
from app.db.database import Transaction
from app.diagnosis.pasted import PastedError
from app.diagnosis.rules import rules_version
from app.models import Cause, Part, Run
from app.store.reading import with_signature

LISTED_CAUSES = 20
MOST_RUNS = 60
SEARCHED_UPLOADS = 2000
SEARCHED_CAUSES = 20_000


@dataclass
class FoundFailure:
    """In a target's latest run that has it."""

    project: str
    suite: str
    chipset: str | None
    variant: str | None
    signature: str
    category: str
    message: str
    run_id: int
    revision: str | None
    count: int  # 0 if they all passed in another try
    known_issue: IssueLink | None  # if one covers them all
    test: NamedTest | None  # if it was found by this test's name


class _Hit(NamedTuple):
    suite_id: int
    target_id: int
    run_id: int
    signature: str
    cause_id: int
    test: int | None = None


_WITH_RUNS = select(Run.suite_id, Run.target_id).select_from(Cause).join(Part).join(Run)


def find_failures(
    db: Transaction, suite_ids: Collection[int], text: str, named: Mapping[int, BitMap], loosely: bool
) -> list[FoundFailure]:
    """`named` has the tests that the text names, by suite. The targets of one cause stand together."""
    parts = select(Part.id).join(Run).where(Run.suite_id.in_(suite_ids)).order_by(Part.id.desc())
    recent = Cause.part_id.in_(parts.limit(SEARCHED_UPLOADS))
    by_cause: dict[tuple[int, str], dict[int, _Hit]] = {}
    for hit in (*_by_name(db, recent, named), *_by_error(db, recent, text, loosely)):
        by_cause.setdefault((hit.suite_id, hit.signature), {}).setdefault(hit.target_id, hit)
    views: dict[int, RunView] = {}
    found = []
    for targets in list(by_cause.values())[:LISTED_CAUSES]:
        if len(views) >= MOST_RUNS:
            break
        for hit in targets.values():
            view = views[hit.run_id] = views.get(hit.run_id) or RunView(db, hit.run_id)
            found.append(_failure(view, hit, text))
    return found


def _by_name(db: Transaction, recent: ColumnElement[bool], named: Mapping[int, BitMap]) -> Iterator[_Hit]:
    if not named:
        return
    causes = _WITH_RUNS.add_columns(Run.id, Cause.signature, Cause.id, Cause.tests)
    causes = causes.where(recent, Run.suite_id.in_(named)).order_by(Cause.part_id.desc())
    for *head, packed in db.execute(causes.limit(SEARCHED_CAUSES)):
        if tests := BitMap.deserialize(packed) & named[head[0]]:
            yield _Hit._make((*head, tests.min()))


def _meant(db: Transaction, recent: ColumnElement[bool], pasted: PastedError, loosely: bool) -> list[str]:
    latest = select(Cause.signature).where(recent).group_by(Cause.signature)
    signatures = db.scalars(latest.order_by(func.max(Cause.part_id).desc()).limit(SEARCHED_CAUSES)).all()
    if not loosely:
        return pasted.meant(signatures)
    return (
        pasted.worded_the_same(signatures)
        or (list(signatures_by_log(db, recent, pasted.is_in)) if pasted.has_phrase else [])
        or pasted.alike(signatures)
    )


def _by_error(db: Transaction, recent: ColumnElement[bool], text: str, loosely: bool) -> list[_Hit]:
    """The closest first, then the latest."""
    pasted = PastedError(text)
    meant = _meant(db, recent, pasted, loosely)[:LISTED_CAUSES] if pasted.has_words or loosely else []
    says_it = Cause.signature.in_(meant) | Cause.signature.icontains(text, autoescape=True)
    for needle in {text, pasted.line or text}:
        says_it |= Cause.messages.icontains(needle, autoescape=True)
    causes = _WITH_RUNS.add_columns(Run.id, Cause.signature, Cause.id).where(recent, says_it)
    hits = [_Hit(*row) for row in db.execute(causes.order_by(Cause.part_id.desc()).limit(SEARCHED_CAUSES))]
    closeness = {signature: place for place, signature in enumerate(meant)}
    return sorted(hits, key=lambda hit: closeness.get(hit.signature, len(meant)))


def _failure(view: RunView, hit: _Hit, text: str) -> FoundFailure:
    cause, target = view.db.get_one(Cause, hit.cause_id), view.run.target
    lines, stored = cause.messages.split("\n"), BitMap.deserialize(cause.tests)
    message = next((line for line in lines if text.casefold() in line.casefold()), lines[0])
    signature, category = cause.signature, cause.category
    if cause.rules_version < rules_version():  # the run is read by today's rules already
        today = (found for found, tests in view.causes.items() if tests.intersect(stored))
        signature, category = next(today, (signature, category))
    if hit.test is not None and hit.test in view.results.failing:
        message = view.messages(BitMap([hit.test])).get(hit.test) or message
    tests = with_signature(view.causes, signature)
    return FoundFailure(
        project=view.tests.suite.project.name,
        suite=view.tests.suite.name,
        chipset=target.chipset or None,
        variant=target.variant or None,
        signature=signature,
        category=category,
        message=message,
        run_id=view.run.id,
        revision=view.run.revision,
        count=len(tests),
        known_issue=view.known.covering(tests),
        test=None if hit.test is None else NamedTest(*view.tests.named(hit.test)),
    )
