"""Read the audit trail and the outbox. Both tell of unpublished rounds, so staff of a lab see neither."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from monitor.program.core import searching
from monitor.program.core.access import Actor, require_impartial
from monitor.program.tables.operations import AuditEntry, Mail
from monitor.program.tables.people import User


@dataclass(frozen=True)
class Sought:
    words: str = ""
    lab_id: int | None = None
    round_id: int | None = None
    first_day: dt.date | None = None
    last_day: dt.date | None = None


def audit_trail(actor: Actor, sought: Sought, time_zone: str) -> Select[AuditEntry]:
    """Newest first. The days are those of the time zone."""
    require_impartial(actor)
    ids = {"lab_id": sought.lab_id, "round_id": sought.round_id}
    query = select(AuditEntry).filter_by(**{name: value for name, value in ids.items() if value})
    zone = ZoneInfo(time_zone)
    if sought.first_day:
        query = query.where(AuditEntry.at >= dt.datetime.combine(sought.first_day, dt.time.min, zone))
    if sought.last_day:
        query = query.where(AuditEntry.at <= dt.datetime.combine(sought.last_day, dt.time.max, zone))
    return query.where(*map(_mentions, searching.words_of(sought.words))).order_by(AuditEntry.id.desc())


def addresses(session: Session, entries: Iterable[AuditEntry]) -> dict[int, str]:
    """Of those who acted, by id: a name alone proves little, since people choose their own."""
    ids = {entry.actor_id for entry in entries}
    return dict(session.execute(select(User.id, User.email).where(User.id.in_(ids))).all())


def outbox(actor: Actor, words: str = "") -> Select[Mail]:
    """Newest first, without mail that holds a password link."""
    require_impartial(actor)
    found = searching.matches(words, Mail.recipient, Mail.subject)
    return select(Mail).where(~Mail.private, *found).order_by(Mail.id.desc())


def _mentions(word: str) -> ColumnElement[bool]:
    plain = searching.holds(word, AuditEntry.actor, AuditEntry.action, AuditEntry.subject)
    return plain | searching.holds_in_json(word, AuditEntry.before, AuditEntry.after)
