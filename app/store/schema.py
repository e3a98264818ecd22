"""Brings a database's schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from app.errors import Conflict
from app.store.database import Database

APP = Path(__file__).parent.parent
MIGRATION_LOCK = 0x43484950  # any number that no other program on the database uses


def alembic_config(connection: Connection) -> Config:
    # A wheel carries the migrations inside the package; a checkout has them beside it.
    folder = APP / "migrations" if (APP / "migrations").is_dir() else APP.parent / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    with database.write() as db:
        if not database.is_sqlite:
            db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))  # replicas may start together
        config = alembic_config(db.connection())
        current = MigrationContext.configure(db.connection()).get_current_revision()
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if current is not None and current not in known:
            raise Conflict(
                f"This database was written by a newer Chipboard (schema {current}). "
                "Upgrade Chipboard to open it; nothing was changed."
            )
        command.upgrade(config, "head")


def open_database(url: str) -> Database:
    database = Database(url)
    migrate(database)
    return database
