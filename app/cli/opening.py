"""Opens the database for a command, and turns what goes wrong into a message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from app.errors import Refusal
from workers.errors import WorkerError

if TYPE_CHECKING:
    from app.db.database import Database
    from app.settings import Settings


@contextmanager
def opened(migrate: bool = True, **overrides: Any) -> Iterator[tuple["Settings", "Database"]]:
    from pydantic import ValidationError
    from sqlalchemy.exc import DBAPIError

    from app.db.database import Database
    from app.db.schema import open_database
    from app.settings import Settings

    try:
        settings = Settings(**overrides)
        database = open_database(settings.db) if migrate else Database(settings.db)
        try:
            yield settings, database
        finally:
            database.close()
    except ValidationError as error:
        fault = error.errors()[0]
        name = "".join(map(str, fault["loc"][:1]))
        name = f"CHIPBOARD_{name.upper()}" if error.title == Settings.__name__ else name
        raise WorkerError(f"{name or 'a value'}: {fault['msg'].removeprefix('Value error, ')}") from None
    except DBAPIError as error:
        raise WorkerError(f"The database cannot be used: {' '.join(str(error.orig).split())}") from None
    except Refusal as refusal:
        if missing := re.search(r'database ".*" does not exist', str(refusal.__cause__)):
            raise WorkerError(f"The {missing[0]}. Make it first, as with `createdb`.") from None
        cause = f" ({' '.join(str(refusal.__cause__).split())})" if refusal.__cause__ else ""
        raise WorkerError(f"{refusal}{cause}") from None
