"""The base class and column types of every table."""

from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase

from app.domain.status import STATUSES, Counts

# SQLite would give a deleted row's id to the next one, and links and caches would point at a stranger.
IDS_NEVER_REUSED = {"sqlite_autoincrement": True}
_IN_ORDER = itemgetter(*(status.value for status in STATUSES))


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """Stored without a zone, since SQLite has none, and always UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and datetime.combine(value, value.time(), UTC)  # thrice as fast as `replace`


class StatusCounts(TypeDecorator[Counts]):
    impl = JSON
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Counts:
        return dict(zip(STATUSES, _IN_ORDER(value), strict=True))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_key",
            "fk": "%(table_name)s_%(column_0_name)s_exists",
            "uq": "%(table_name)s_unique_%(column_0_N_name)s",
            "ix": "%(table_name)s_by_%(column_0_N_name)s",
            "ck": "%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: UtcTime,
        Counts: StatusCounts,
        list[int]: JSON,
        list[str]: JSON,
        dict[str, str]: JSON,
        dict[str, Any]: JSON,
    }
