"""Known issues, and the notices of regressions that wait to be sent."""

from datetime import datetime

from sqlalchemy import CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.models.base import IDS_NEVER_REUSED, Base, now


class KnownIssue(Base):
    __tablename__ = "known_issues"
    __table_args__ = (
        CheckConstraint("pattern IS NOT NULL OR signature IS NOT NULL", name="match_something"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    suite_id: Mapped[int] = mapped_column(ForeignKey("suites.id"), index=True)
    title: Mapped[str]
    url: Mapped[str | None]
    pattern: Mapped[str | None]
    signature: Mapped[str | None]
    chipsets: Mapped[list[str]]
    dtypes: Mapped[list[str]]
    drivers: Mapped[list[str]]
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Notice(Base):
    """Written with the upload that completes a run, so that no restart loses a webhook call."""

    __tablename__ = "notices"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    tries: Mapped[int] = mapped_column(default=0)
    # Null once it is sent, given up on, or found to have nothing to say.
    due_at: Mapped[datetime | None] = mapped_column(index=True, default=now)
