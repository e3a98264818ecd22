"""Reads the data types of a suite's stored tests again."""

from sqlalchemy import select

from app.models import NameBlock, Run, RunResults
from app.store.database import Transaction
from app.store.derive import rebuild_results
from app.store.packing import Typings, joined, pack, pack_typings, unpack
from app.store.suites import lock_suite
from app.store.type_rules import TypeRules, typings_of


def relabel(db: Transaction, suite_id: int, rules: TypeRules | None = None) -> None:
    """With new rules, or with the suite's own after the built-in ones have changed."""
    suite = lock_suite(db, suite_id)
    if rules is not None:
        suite.type_rules = rules.model_dump()
    suite.typing_version += 1
    read_typing = TypeRules(**suite.type_rules).reader()
    named: Typings = {}
    for block in db.scalars(select(NameBlock).where(NameBlock.suite_id == suite.id)).all():
        typings = typings_of(unpack(block.names, list[str]), block.first_number, read_typing)
        block.typings = pack(pack_typings(typings))
        named = joined(named, typings)
    for run in db.scalars(select(Run).where(Run.suite_id == suite.id)).all():
        rebuild_results(db, run, db.get_one(RunResults, run.id), named)
