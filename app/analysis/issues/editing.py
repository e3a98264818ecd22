"""Makes, changes and removes known issues."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from app.access.visibility import visible
from app.analysis.issues.matching import is_too_vague
from app.db.database import Transaction
from app.domain.chipsets import likely_meant
from app.domain.dtypes import DType
from app.domain.fields import Chipset, LongText, Name, Share, WebLink
from app.domain.patterns import MAX_PATTERN_LENGTH, compile_pattern
from app.errors import BadInput, Forbidden, NotFound
from app.models import KnownIssue, Suite, Target
from app.selection.revisions import find_revision
from app.store.suites import lock_suite, one_suite

_OF_SLOWDOWN = ("slower", "revision", "metric", "signature")


class IssueChanges(BaseModel):
    """What is left out stays as it is; null clears it."""

    model_config = ConfigDict(extra="forbid")

    title: Name | None = None
    url: WebLink | None = Field(None, description="The bug in your tracker.")
    pattern: LongText | None = Field(None, description="An RE2 expression, searched for in test names.")
    signature: LongText | None = Field(None, description="A cluster's signature, exactly.")
    chipsets: list[Chipset] = Field([], max_length=100)
    dtypes: list[DType] = Field([], max_length=100)
    drivers: list[Name] = Field([], max_length=100)
    owner: Name | None = None
    note: LongText | None = None
    expires: date | None = Field(None, description="The last day, in UTC, on which it excuses anything.")
    slower: Share | None = Field(None, description="Makes it a slowdown of up to this share, such as 0.3.")
    revision: Name | None = Field(
        None, description="A slowdown's first. The share is of the level before it."
    )
    metric: Name | None = Field(None, description="The one that a slowdown is in. Default: any.")


class NewIssue(IssueChanges):
    """It covers the failures, or with `slower` the slowdowns, that fit all that is given."""

    suite: Name
    project: Name | None = None
    title: Name


class Saved(NamedTuple):
    issue: KnownIssue
    is_new: bool


def pattern_of_name(name: str) -> str:
    """A pattern for this name. Python's own escaping would also put a backslash before every space."""
    pieces = [
        f"\\x{ord(one):02x}" if one < " " else re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", one)
        for one in name[:MAX_PATTERN_LENGTH]
    ]
    whole = f"^{''.join(pieces)}$"
    return whole if len(whole) <= MAX_PATTERN_LENGTH else "^" + "".join(pieces[: MAX_PATTERN_LENGTH // 5])


def suite_to_edit(db: Transaction, project: str | None, name: str) -> Suite:
    _refuse_if_barred(db)
    return lock_suite(db, one_suite(db, project, name).id)


def create_issue(db: Transaction, new: NewIssue, author: str) -> Saved:
    suite = suite_to_edit(db, new.project, new.suite)
    fields = new.model_dump(exclude={"suite", "project"})
    _check(db, suite, fields)
    fields["revision"] = _checked_slowdown(db, suite, fields)
    for issue in db.scalars(select(KnownIssue).filter_by(suite_id=suite.id, title=new.title)):
        if all(_same(getattr(issue, name), value) for name, value in fields.items()):
            return Saved(issue, False)
    db.add(issue := KnownIssue(suite_id=suite.id, created_by=author, **fields))
    db.flush()
    return Saved(issue, True)


def change_issue(db: Transaction, issue_id: int, changes: IssueChanges) -> KnownIssue:
    _refuse_if_barred(db)
    issue = get_issue(db, issue_id)
    suite = lock_suite(db, issue.suite_id)
    db.refresh(issue)  # another change may have come before the lock
    fields = changes.model_dump(exclude_unset=True, exclude={"suite", "project"})
    if fields.get("title", issue.title) is None:
        raise BadInput("A known issue needs a `title`.")
    # Only what changes is checked, so that an issue from before a rule can still be given an owner.
    changed = {name: value for name, value in fields.items() if value != getattr(issue, name)}
    if changed.keys() & {"pattern", "signature"}:
        changed = {"pattern": issue.pattern, "signature": issue.signature} | changed
    _check(db, suite, changed)
    if changed.keys() & set(_OF_SLOWDOWN):
        whole = {name: getattr(issue, name) for name in _OF_SLOWDOWN} | changed
        changed["revision"] = _checked_slowdown(db, suite, whole)
    for name, value in changed.items():
        setattr(issue, name, value)
    db.flush()
    return issue


def delete_issue(db: Transaction, issue_id: int) -> None:
    _refuse_if_barred(db)
    issue = get_issue(db, issue_id)
    lock_suite(db, issue.suite_id)
    db.delete(issue)


def get_issue(db: Transaction, issue_id: int) -> KnownIssue:
    issue = db.scalar(visible(db, KnownIssue).where(KnownIssue.id == issue_id))
    if issue is None:
        raise NotFound(f"There is no known issue {issue_id}.")
    return issue


def _same(stored: object, given: object) -> bool:
    return (
        set(stored) == set(given) if isinstance(stored, list) and isinstance(given, list) else stored == given
    )


def _check(db: Transaction, suite: Suite, fields: dict[str, Any]) -> None:
    if fields.get("pattern") is not None:
        compile_pattern(fields["pattern"] if fields["pattern"].strip() else "")
    elif "pattern" in fields and fields["signature"] is None:
        raise BadInput("Give a pattern of tests, a signature, or both.")
    elif "pattern" in fields and is_too_vague(None, fields["signature"]):
        raise BadInput(
            "This signature names no cause, and would cover every such failure. Give a `pattern` too."
        )
    check_chipsets(db, suite, fields.get("chipsets", ()))


def _checked_slowdown(db: Transaction, suite: Suite, fields: dict[str, Any]) -> str | None:
    """Gives the full name of its revision."""
    if fields["slower"] is None:
        if fields["revision"] or fields["metric"]:
            raise BadInput("`revision` and `metric` are for a slowdown. Give `slower` too.")
        return None
    if fields["signature"] or not fields["revision"]:
        raise BadInput(
            "A slowdown needs a `pattern` of tests and its first `revision`, and has no `signature`."
        )
    if (revision := find_revision(db, suite, fields["revision"])) is None:
        raise BadInput(f"This suite has not run at a revision {fields['revision']!r}.")
    return revision.name


def check_chipsets(db: Transaction, suite: Suite, chipsets: Iterable[str]) -> None:
    seen = set(db.scalars(select(Target.chipset).where(Target.suite_id == suite.id)))
    for chipset in chipsets:
        if meant := likely_meant(chipset, seen):
            raise BadInput(f"This suite has not run on a chipset {chipset!r}. Is {meant!r} meant?")


def _refuse_if_barred(db: Transaction) -> None:
    if db.barred_from_main:
        raise Forbidden("This token is barred from the main branch, where known issues excuse failures too.")
