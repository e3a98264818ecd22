"""Keeps known issues in step with a list of flakes."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from app.analysis.expectations.flakes_list import FlakesList
from app.analysis.expectations.list_file import ListFile
from app.analysis.issues.editing import check_chipsets, suite_to_edit
from app.analysis.wording import clip
from app.db.database import Transaction
from app.domain.fields import Chipset, Name
from app.domain.patterns import compile_pattern
from app.models import KnownIssue

LONGEST_TITLE = 120
LONGEST_NOTE = 2000

_LINK = re.compile(r"https?://[^\s<>()]{1,1900}(?<![.,;:])")


class FlakesImport(BaseModel):
    model_config = ConfigDict(extra="forbid")

    suite: Name
    project: Name | None = None
    chipsets: list[Chipset] = Field([], max_length=100, description="Empty for a list that holds on all.")
    flakes: ListFile = Field(description="Its name, less any folders, tells it from other lists.")


@dataclass
class Imported:
    added: int
    kept: int
    removed: int  # imported before from this list for these chipsets, and no longer in it
    warnings: list[str]


def import_flakes(db: Transaction, wanted: FlakesImport, flakes: FlakesList, author: str) -> Imported:
    """One issue for each pattern. One that is there already stays as people have edited it."""
    suite, source = suite_to_edit(db, wanted.project, wanted.suite), PurePosixPath(wanted.flakes.name).name
    chipsets = sorted(set(wanted.chipsets))
    check_chipsets(db, suite, chipsets)
    stored = db.scalars(select(KnownIssue).filter_by(suite_id=suite.id, slower=None))
    alike = [issue for issue in stored if sorted(set(issue.chipsets)) == chipsets]
    gone = [issue for issue in alike if issue.source == source and issue.pattern not in flakes.comments]
    there = {
        issue.pattern
        for issue in alike
        if issue.source == source or not (issue.signature or issue.dtypes or issue.drivers)
    }
    new = {pattern: comment for pattern, comment in flakes.comments.items() if pattern not in there}
    for issue in gone:
        db.delete(issue)
    for pattern, comment in new.items():
        note = "\n".join(comment).strip()
        link = _LINK.search(note)
        db.add(
            KnownIssue(
                suite_id=suite.id,
                title=f"Flaky: {clip(pattern, LONGEST_TITLE)}",
                url=link and link[0],
                pattern=pattern,
                chipsets=chipsets,
                dtypes=[],
                drivers=[],
                note=note[:LONGEST_NOTE] or None,
                source=source,
                created_by=author,
            )
        )
    warnings = [
        f"The pattern {pattern!r} fits any name, so it excuses every failure."
        for pattern in flakes.comments
        if all(map(compile_pattern(pattern).search, ("a", "0")))
    ]
    return Imported(len(new), len(flakes.comments) - len(new), len(gone), warnings)
