"""Projects, their suites, and the names of each suite's tests."""

import secrets
from datetime import date
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint, false, func
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.models.base import IDS_NEVER_REUSED, Base


def new_stamp() -> int:
    return secrets.randbits(63)


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    chosen_branch: Mapped[str | None]
    guessed_branch: Mapped[str | None]
    commit_range_url: Mapped[str | None]

    @property
    def main_branch(self) -> str | None:
        return self.chosen_branch or self.guessed_branch


# The same, in a query.
MAIN_BRANCH = func.coalesce(Project.chosen_branch, Project.guessed_branch)


class Suite(Base):
    """Its row is the lock under which everything in the suite is written."""

    __tablename__ = "suites"
    __table_args__ = (UniqueConstraint("project_id", "name"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    test_count: Mapped[int] = mapped_column(default=0)
    type_rules: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # By a metric's name: whether `higher`, `lower` or `neither` is better, where someone has said.
    metric_directions: Mapped[dict[str, str]] = mapped_column(default=dict, server_default="{}")
    # A worker has asked for its regressions to be bisected. It is here so that an upload need not look.
    auto_bisect: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Caches are keyed by these two. Neither is a counter, which would repeat if the database stepped back.
    stamp: Mapped[int] = mapped_column(BigInteger, default=new_stamp)
    names_digest: Mapped[bytes] = mapped_column(default=b"")  # its last block's

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)


class NameBlock(Base):
    """The names of consecutively numbered tests, in alphabetical order, and the data types read from them."""

    __tablename__ = "name_blocks"

    suite_id: Mapped[int] = mapped_column(ForeignKey("suites.id"), primary_key=True)
    first_number: Mapped[int] = mapped_column(primary_key=True)
    # Of its names and types, and of all the blocks before it.
    digest: Mapped[bytes]
    bounds: Mapped[bytes]  # its first and last name
    type_tags: Mapped[bytes] = mapped_column("typings", key="type_tags")
    names: Mapped[bytes]


class Overview(Base):
    """A suite's state as the overview shows it. It holds while all that it was made from is the same."""

    __tablename__ = "overviews"

    suite_id: Mapped[int] = mapped_column(ForeignKey("suites.id", ondelete="CASCADE"), primary_key=True)
    stamp: Mapped[int] = mapped_column(BigInteger)
    main_branch: Mapped[str | None]
    made_by: Mapped[str]  # a digest of the code
    last_day: Mapped[date | None]  # of the known issue that expires first
    state: Mapped[bytes]
