"""Results as they were sent. Drafts aside, rows here are added and never changed."""

import datetime as dt
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, SmallInteger, UniqueConstraint
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.program.tables.base import Base, now
from monitor.program.tables.people import User
from monitor.program.tables.rounds import Slide


class Source(StrEnum):
    OWN = "own"
    CENTRAL = "central"  # an assessor's read of the lab's slide


# The `reader_id` of a lab's own results, which all its people share. A central read has its assessor's id.
THE_LAB = 0
FIRST_RECEIPT = 10_000_000  # above the ids that the first release counted up
VERSIONS_PER_SOURCE = 200


def receipt_number(context: DefaultExecutionContext) -> int:
    """A submission's id, from its slide and version. A counter would tell a lab how much others had sent."""
    row = context.get_current_parameters()
    series = 2 * row["slide_id"] + (row.get("source") == Source.CENTRAL)
    return int(FIRST_RECEIPT + series * VERSIONS_PER_SOURCE + (row.get("version") or 1))


class Withdrawal(Base):
    __tablename__ = "withdrawals"

    submission_id: Mapped[int] = mapped_column(
        ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True
    )
    reason: Mapped[str]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    at: Mapped[dt.datetime] = mapped_column(default=now)


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("slide_id", "source", "version"),
        UniqueConstraint("slide_id", "source", "idempotency_key"),
    )

    id: Mapped[int] = mapped_column(primary_key=True, default=receipt_number)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id", ondelete="CASCADE"))
    source: Mapped[Source] = mapped_column(default=Source.OWN)
    reader_id: Mapped[int] = mapped_column(server_default=str(THE_LAB))  # replaces only the same reader's
    version: Mapped[int] = mapped_column(default=1)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    received_at: Mapped[dt.datetime] = mapped_column(default=now)
    late: Mapped[bool] = mapped_column(default=False)
    reason: Mapped[str | None]  # why staff entered it for the lab
    protocol: Mapped[dict[str, Any]] = mapped_column(default=dict)
    idempotency_key: Mapped[str | None]

    slide: Mapped[Slide] = relationship()
    author: Mapped[User | None] = relationship()
    withdrawal: Mapped[Withdrawal | None] = relationship(passive_deletes=True)


class StoredCall(Base):
    """A core left blank has no row."""

    __tablename__ = "calls"
    __table_args__ = ({"sqlite_with_rowid": False},)

    submission_id: Mapped[int] = mapped_column(
        ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True
    )
    # Deliberately no foreign key: checking and indexing one doubles the cost of an import. Cores can
    # change only in a draft round, which has no calls, and otherwise go only with their whole round.
    core_id: Mapped[int] = mapped_column(primary_key=True)
    raw: Mapped[str]
    level: Mapped[int] = mapped_column(SmallInteger)
    percent: Mapped[float | None]
    intensity: Mapped[float | None]
    score: Mapped[float | None]
    low: Mapped[float | None]  # the ends of a range
    high: Mapped[float | None]


class Draft(Base):
    """What someone has typed and not yet sent. It counts for nothing."""

    __tablename__ = "drafts"

    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id", ondelete="CASCADE"), primary_key=True)
    source: Mapped[Source] = mapped_column(primary_key=True)
    reader_id: Mapped[int] = mapped_column(primary_key=True, server_default=str(THE_LAB))
    entries: Mapped[dict[str, Any]]  # core label -> text
    # Only the fields that differ from the protocol that is carried forward. A blank one was cleared.
    protocol: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    saved_at: Mapped[dt.datetime] = mapped_column(default=now)
