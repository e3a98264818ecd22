"""Searches for the commit that broke or slowed some tests, and what each of their probes saw."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, CheckConstraint, Float, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.models.base import IDS_NEVER_REUSED, Base, now
from app.models.fleet import Job, JobState
from app.models.suites import Suite


class Bisection(Base):
    """It has its own copy of what it needs from its run, and so outlives that."""

    __tablename__ = "bisections"
    __table_args__ = (
        CheckConstraint("state IN ('queued', 'running', 'done', 'failed', 'cancelled')", name="known_state"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    suite_id: Mapped[int] = mapped_column(ForeignKey("suites.id", ondelete="CASCADE"), index=True)
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"), index=True)
    kind: Mapped[str]
    chipset: Mapped[str | None]
    variant: Mapped[str | None]
    branch: Mapped[str | None]
    host: Mapped[str | None]
    device: Mapped[str | None]
    driver: Mapped[str | None]
    good: Mapped[str]
    good_time: Mapped[datetime | None]
    bad: Mapped[str]
    bad_time: Mapped[datetime]
    # Their numbers in the suite.
    tests: Mapped[list[int]]
    # The new failures that were too many to take.
    left_out: Mapped[int]
    # For a slowdown: what is measured, the least share by which it is worse, and which way that is.
    metric: Mapped[str | None]
    slower: Mapped[float | None] = mapped_column(Float)
    higher_is_better: Mapped[bool | None]
    automatic: Mapped[bool]
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    state: Mapped[str] = mapped_column(default=JobState.QUEUED)
    # Each one's `revision`, `subject` and `author`, from the good end on. Empty until a worker lists them.
    commits: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)
    # What the search last made of the probes: groups of `tests`, each with a `span` or a `reason`.
    groups: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    # The search is over. It ends once the hosts have their checkouts back.
    is_settled: Mapped[bool] = mapped_column(default=False)
    error: Mapped[str | None]
    ended_at: Mapped[datetime | None]

    suite: Mapped[Suite] = relationship(lazy="joined", innerjoin=True)


class Probe(Base):
    """Some tests at one commit. It is no run, so nothing that reads runs can be misled by it."""

    __tablename__ = "probes"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    bisection_id: Mapped[int] = mapped_column(ForeignKey("bisections.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]
    # Where the culprits were thought to be when it was queued: pairs of positions.
    spans: Mapped[list[list[int]]] = mapped_column(JSON)
    # Their numbers, in the order of the job's names and of the two counts below.
    tests: Mapped[list[int]]

    # The rest came with this lease.
    lease: Mapped[str | None]
    attempts: Mapped[list[int]] = mapped_column(default=list)
    tries: Mapped[list[int]] = mapped_column(default=list)
    failed_tries: Mapped[list[int]] = mapped_column(default=list)
    # The numbers of those that failed with a compile error.
    uncompiled: Mapped[list[int]] = mapped_column(default=list, server_default="[]")
    # A hash of each one's first failure's signature, or 0.
    causes: Mapped[list[int]] = mapped_column(default=list, server_default="[]")
    # For a slowdown: each attempt's value of each test, null where it did not pass or has none.
    measured: Mapped[list[list[float | None]]] = mapped_column(JSON, default=list, server_default="[]")
    # Why an attempt did not finish.
    error: Mapped[str | None]
    # The telling line of a failure.
    message: Mapped[str | None]
    driver: Mapped[str | None]

    job: Mapped[Job] = relationship(lazy="joined", innerjoin=True)
