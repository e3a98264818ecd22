"""Which revision a name, or the start of one, stands for."""

import re
from collections.abc import Collection

from sqlalchemy import func, select

from app.db.database import Transaction
from app.errors import BadInput
from app.models import Revision, Run, Suite

LISTED = 5
# The client ends a revision so if its checkout has changes.
DIRTY = "-dirty"
_HASH = re.compile("[0-9a-f]{4,64}")
SHORTEST_HASH = 7


def find_revision(db: Transaction, suite: Suite, text: str) -> Revision | None:
    return db.get(Revision, (suite.id, full_name(db, [suite.id], text)))


def full_name(db: Transaction, suite_ids: Collection[int], text: str) -> str:
    """The name of the one revision that starts with the text; with none, the text."""
    in_suites = select(Revision.name).where(Revision.suite_id.in_(suite_ids))
    if db.scalar(in_suites.where(Revision.name == text).limit(1)):
        return text
    starting = in_suites.where(func.substr(Revision.name, 1, len(text)) == text)
    names = db.scalars(starting.distinct().order_by(Revision.name).limit(LISTED + 1)).all()
    # A checkout with changes is not its commit, though the commit's hash starts its name.
    names = [
        name for name in names if name == (clean := name.removesuffix(DIRTY)) or clean not in (text, *names)
    ]
    if len(names) > 1:
        listed = ", ".join(names[:LISTED]) + (", …" if names[LISTED:] else "")
        raise BadInput(f"Several revisions start with {text!r}: {listed}.")
    return names[0] if names else text


def full_hash(db: Transaction, suite: Suite, text: str) -> str:
    """For a name that may be new. Only a short hash is lengthened: build 12 is not build 123."""
    if not _HASH.fullmatch(text) or db.get(Revision, (suite.id, text)) is not None:
        return text
    trusted = select(Run.id).where(Run.suite_id == suite.id, Run.revision == Revision.name, ~Run.barred)
    starting = select(Revision.name).where(
        Revision.suite_id == suite.id, Revision.name.between(text, text + "g"), trusted.exists()
    )
    hashes = [name for name in db.scalars(starting) if is_hash(name) and len(name) > len(text) + 2]
    return hashes[0] if len(hashes) == 1 and hashes[0].startswith(text) else text


def is_same_commit(name: str | None, other: str | None) -> bool:
    """A short hash that came before the full one made a revision of its own."""
    shorter, longer = sorted((name or "", other or ""), key=len)
    return len(shorter) >= SHORTEST_HASH and is_hash(longer) and longer.startswith(shorter)


def is_hash(name: str) -> bool:
    return len(name) >= SHORTEST_HASH and _HASH.fullmatch(name) is not None and not name.isdigit()
