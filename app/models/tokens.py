"""Access tokens, and the browsers that are signed in with them."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.models.base import IDS_NEVER_REUSED, Base, now


class Token(Base):
    __tablename__ = "tokens"
    __table_args__ = (IDS_NEVER_REUSED,)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[bytes] = mapped_column(unique=True)
    scope: Mapped[str]
    # By name, since a project exists only from its first upload.
    project: Mapped[str | None]
    barred_from_main: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"), index=True)
    # The code of a sign-in link is good for nothing but to be traded, once, for a session.
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]
