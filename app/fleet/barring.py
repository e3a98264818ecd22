"""A token that is barred from main neither starts nor stops main's jobs and bisections."""

from app.db.database import Transaction
from app.errors import Forbidden
from app.selection.branches import could_be_main
from app.store.suites import ensure_project


def refuse_if_barred(db: Transaction, project: str, branch: str | None, advice: str = "") -> None:
    if db.barred_from_main and could_be_main(ensure_project(db, project), branch):
        raise Forbidden(f"This token is barred from the main branch. {advice}".strip())
