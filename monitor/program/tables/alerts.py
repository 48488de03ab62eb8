"""Alerts, the flags that they gather, and what people did about them."""

import datetime as dt
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.analysis.rules.kinds import Urgency
from monitor.program.tables.base import Base, now
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import ProgramMarker, Round


class AlertState(StrEnum):
    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    AWAITING_LAB = "awaiting_lab"
    ANSWERED = "answered"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"


class Standing(StrEnum):
    CURRENT = "current"
    RECOVERED = "recovered"  # the flags stand, but the subject's latest round has none
    GONE = "gone"  # a refit took every flag away


class EventKind(StrEnum):
    EVIDENCE = "evidence"
    ACKNOWLEDGED = "acknowledged"
    ASSIGNED = "assigned"
    COMMENT = "comment"
    WARNING = "warning"
    REQUEST = "request"
    ANSWER = "answer"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"


_OPEN = text("closed_at IS NULL")


class Alert(Base):
    __tablename__ = "alerts"
    __table_args__ = (
        Index(None, "marker_id", "subject", "kind", unique=True, sqlite_where=_OPEN, postgresql_where=_OPEN),
        CheckConstraint("(state IN ('resolved', 'dismissed')) = (closed_at IS NOT NULL)", "closed_has_time"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    marker_id: Mapped[int] = mapped_column(ForeignKey("markers.id"))
    subject: Mapped[str]  # "lab:CODE" or "group:NAME"
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    title: Mapped[str]
    state: Mapped[AlertState] = mapped_column(default=AlertState.NEW)
    urgency: Mapped[Urgency] = mapped_column(default=Urgency.ROUTINE)
    standing: Mapped[Standing] = mapped_column(default=Standing.CURRENT)
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    raised_at: Mapped[dt.datetime] = mapped_column(default=now)
    mailed_at: Mapped[dt.datetime | None]
    closed_at: Mapped[dt.datetime | None]

    marker: Mapped[ProgramMarker] = relationship()
    lab: Mapped[Lab | None] = relationship()
    assignee: Mapped[User | None] = relationship()
    flags: Mapped[list["AlertFlag"]] = relationship(order_by="AlertFlag.id", passive_deletes=True)
    events: Mapped[list["AlertEvent"]] = relationship(order_by="AlertEvent.id", passive_deletes=True)


class AlertFlag(Base):
    __tablename__ = "alert_flags"
    __table_args__ = (UniqueConstraint("alert_id", "round_id", "cutoff", "rule"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"))
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), index=True)
    cutoff: Mapped[str]
    rule: Mapped[str]
    message: Mapped[str]
    evidence: Mapped[dict[str, Any]]
    gone_at: Mapped[dt.datetime | None]

    round: Mapped[Round] = relationship()


class AlertEvent(Base):
    __tablename__ = "alert_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), index=True)
    kind: Mapped[EventKind]
    text: Mapped[str] = mapped_column(default="")
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none: a refit
    at: Mapped[dt.datetime] = mapped_column(default=now)

    author: Mapped[User | None] = relationship(lazy="joined")
