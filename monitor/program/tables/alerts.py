"""Alerts, the flags that they gather, and what people did about them."""

import datetime as dt
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, RootModel
from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.analysis.rules.kinds import Level, Urgency
from monitor.program.tables.base import Base, ModelJson, now
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import ProgramMarker, Round


class AlertState(StrEnum):
    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    AWAITING_LAB = "awaiting_lab"
    ANSWERED = "answered"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"
    CLEARED = "cleared"  # closed by a refit, which can open it again
    MERGED = "merged"  # part of another alert, to which its address leads


class Standing(StrEnum):
    CURRENT = "current"
    RECOVERED = "recovered"  # the flags stand, but a later round was judged and found sound
    WATCHED = "watched"  # the flags that are left would raise no alert
    GONE = "gone"  # a refit took every flag away


class EventKind(StrEnum):
    EVIDENCE = "evidence"
    RATES = "rates"
    JOINED = "joined"  # a round came into an alert that patients' rates had raised
    ACKNOWLEDGED = "acknowledged"
    ASSIGNED = "assigned"
    COMMENT = "comment"
    WARNING = "warning"
    REQUEST = "request"
    ANSWER = "answer"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"
    CLEARED = "cleared"
    REOPENED = "reopened"
    MERGED = "merged"


BY_REFITS = (
    EventKind.EVIDENCE,
    EventKind.RATES,
    EventKind.JOINED,
    EventKind.CLEARED,
    EventKind.REOPENED,
    EventKind.MERGED,
)
_OPEN = text("closed_at IS NULL")
_CLOSED_HAS_TIME = "(state IN ('resolved', 'dismissed', 'cleared', 'merged')) = (closed_at IS NOT NULL)"


def lab_subject(code: str) -> str:
    return f"lab:{code}"


class Alert(Base):
    __tablename__ = "alerts"
    __table_args__ = (
        Index(None, "marker_id", "subject", unique=True, sqlite_where=_OPEN, postgresql_where=_OPEN),
        CheckConstraint(_CLOSED_HAS_TIME, "closed_has_time"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    marker_id: Mapped[int] = mapped_column(ForeignKey("markers.id"))
    subject: Mapped[str]  # "lab:CODE" or "group:NAME"
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    title: Mapped[str]
    summary: Mapped[str] = mapped_column(default="")  # what happened, in the latest round with a concern
    state: Mapped[AlertState] = mapped_column(default=AlertState.NEW)
    urgency: Mapped[Urgency] = mapped_column(default=Urgency.ROUTINE)
    standing: Mapped[Standing] = mapped_column(default=Standing.CURRENT)
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    raised_at: Mapped[dt.datetime] = mapped_column(default=now)
    mailed_at: Mapped[dt.datetime | None]
    closed_at: Mapped[dt.datetime | None]
    # Deferred, since a restore copies a row before the later one that it points to.
    merged_into_id: Mapped[int | None] = mapped_column(
        ForeignKey("alerts.id", deferrable=True, initially="DEFERRED"), index=True
    )

    marker: Mapped[ProgramMarker] = relationship()
    lab: Mapped[Lab | None] = relationship()
    assignee: Mapped[User | None] = relationship()
    merged_into: Mapped["Alert | None"] = relationship(remote_side=id, viewonly=True)
    parts: Mapped[list["Alert"]] = relationship(viewonly=True)  # those that were merged into it
    slides: Mapped[list["AlertSlide"]] = relationship(cascade="all, delete-orphan", passive_deletes=True)
    flags: Mapped[list["AlertFlag"]] = relationship(order_by="AlertFlag.id", passive_deletes=True)
    events: Mapped[list["AlertEvent"]] = relationship(order_by="AlertEvent.id", passive_deletes=True)
    published: Mapped["PublishedAlert | None"] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )
    rates: Mapped["AlertRates | None"] = relationship(cascade="all, delete-orphan", passive_deletes=True)

    @property
    def is_cleared_unseen(self) -> bool:
        """By results that are not published, so that staff from a lab still see it open."""
        return self.state == AlertState.CLEARED and bool(self.published and not self.published.closed_at)


class AlertSlide(Base):
    """One lab's results in one round, as they were when the alert last spoke of them."""

    __tablename__ = "alert_slides"

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), primary_key=True)
    lab_id: Mapped[int] = mapped_column(
        ForeignKey("labs.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    kind: Mapped[str]  # of that round's concern
    digest: Mapped[str]  # of the lab's calls
    errors: Mapped[int]  # cases that were wrong or withheld
    major_errors: Mapped[int]

    round: Mapped[Round] = relationship()
    lab: Mapped[Lab] = relationship()


class AlertFlag(Base):
    __tablename__ = "alert_flags"
    __table_args__ = (UniqueConstraint("alert_id", "round_id", "lab", "cutoff", "rule"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"))
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), index=True)
    lab: Mapped[str]  # its code; empty for a flag on a group
    cutoff: Mapped[str]
    rule: Mapped[str]
    level: Mapped[Level] = mapped_column(default=Level.ACT)
    message: Mapped[str]
    evidence: Mapped[dict[str, Any]]
    gone_at: Mapped[dt.datetime | None]

    round: Mapped[Round] = relationship()


class Findings(BaseModel, from_attributes=True, frozen=True):
    """What an alert says."""

    kind: str
    title: str
    summary: str
    urgency: Urgency
    standing: Standing


class AlertRates(Base):
    """The spells in its patients' rates that a lab's alert holds, as they were when it last spoke of them.

    The alert's own columns then say what its rounds and its rates say together: see alerts/joining.py.
    """

    __tablename__ = "alert_rates"
    OF_SPELLS = (
        *("findings", "onset", "review_from", "through"),
        *("patients", "patients_low", "patients_high", "evidence"),
    )

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True)
    findings: Mapped[Findings] = mapped_column(ModelJson(Findings))
    onset: Mapped[dt.date]
    review_from: Mapped[dt.date]
    through: Mapped[dt.date]  # the last day that it covers
    patients: Mapped[float]
    patients_low: Mapped[float]
    patients_high: Mapped[float]
    evidence: Mapped[float]  # of the latest spell. See `Review.rebase` for a closed alert's.
    # What the rounds alone say. None if they have never raised this alert.
    of_rounds: Mapped[Findings | None] = mapped_column(ModelJson(Findings))
    rounds_cleared_at: Mapped[dt.datetime | None]  # when the alert would have closed, but for the rates

    @property
    def stand_alone(self) -> bool:
        return self.of_rounds is None or self.rounds_cleared_at is not None


class AlertEvent(Base):
    __tablename__ = "alert_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), index=True)
    kind: Mapped[EventKind]
    text: Mapped[str] = mapped_column(default="")
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none: a refit
    # The lab that was warned or asked, or that answered. It alone may read the event.
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id", ondelete="CASCADE"), index=True)
    at: Mapped[dt.datetime] = mapped_column(default=now)

    alert: Mapped[Alert] = relationship(viewonly=True)
    lab: Mapped[Lab | None] = relationship(lazy="joined")
    author: Mapped[User | None] = relationship(lazy="joined")


class PublishedFlag(BaseModel, from_attributes=True):
    round_id: int
    lab: str
    cutoff: str
    rule: str
    level: Level
    message: str
    evidence: dict[str, Any]
    gone_at: dt.datetime | None


class PublishedFlags(RootModel[list[PublishedFlag]]):
    pass


class PublishedAlert(Base):
    """An alert as published results alone make it, with people's changes."""

    __tablename__ = "published_alerts"
    COPIED = ("kind", "title", "summary", "state", "urgency", "standing", "closed_at", "merged_into_id")

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str]
    title: Mapped[str]
    summary: Mapped[str]
    state: Mapped[AlertState]
    urgency: Mapped[Urgency]
    standing: Mapped[Standing]
    closed_at: Mapped[dt.datetime | None]
    merged_into_id: Mapped[int | None] = mapped_column(index=True)
    flags: Mapped[PublishedFlags] = mapped_column(ModelJson(PublishedFlags))

    slides: Mapped[list["PublishedAlertSlide"]] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )


class PublishedAlertSlide(Base):
    __tablename__ = "published_alert_slides"

    alert_id: Mapped[int] = mapped_column(
        ForeignKey("published_alerts.alert_id", ondelete="CASCADE"), primary_key=True
    )
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), primary_key=True)
    lab_id: Mapped[int] = mapped_column(ForeignKey("labs.id", ondelete="CASCADE"), primary_key=True)

    round: Mapped[Round] = relationship()
    lab: Mapped[Lab] = relationship()


WORK_OF_PEOPLE = AlertEvent.author_id.is_not(None) | AlertEvent.kind.not_in(BY_REFITS)
