"""Who is signed in, and where. A cookie only names a row here, so deleting the row ends every copy of it."""

import datetime as dt
import secrets

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from monitor.program.accounts.credentials import digest, record
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.tables.base import now
from monitor.program.tables.people import BrowserSession, User

LONGEST_IDLE = dt.timedelta(hours=12)
LONGEST_LIFE = dt.timedelta(days=7)
NOTED_EVERY = dt.timedelta(minutes=5)  # so that reading a page seldom has to write


def start(tx: Session, user_id: int, address: str) -> str:
    """Returns the token for the cookie, which is stored only as a digest."""
    tx.execute(delete(BrowserSession).where(~_is_live()))
    token = secrets.token_urlsafe(32)
    tx.add(BrowserSession(digest=digest(token), user_id=user_id, address=address))
    return token


def find(session: Session, token: str) -> BrowserSession | None:
    found = session.scalar(select(BrowserSession).filter_by(digest=digest(token)).where(_is_live()))
    return found if found and found.user.active else None


def of_user(session: Session, user_id: int) -> list[BrowserSession]:
    """The most recently used first."""
    query = select(BrowserSession).filter_by(user_id=user_id).where(_is_live())
    return list(session.scalars(query.order_by(BrowserSession.used_at.desc())))


def is_use_news(found: BrowserSession) -> bool:
    return now() - found.used_at > NOTED_EVERY


def mark_used(tx: Session, token: str) -> None:
    tx.execute(update(BrowserSession).filter_by(digest=digest(token)).values(used_at=now()))


def end(tx: Session, token: str) -> None:
    tx.execute(delete(BrowserSession).filter_by(digest=digest(token)))


def end_others(tx: Session, actor: Actor, token: str) -> None:
    """All of the actor's but the one with this token."""
    user = fetch(tx, User, actor.id or 0, lock=True)
    others = delete(BrowserSession).filter_by(user_id=user.id).where(BrowserSession.digest != digest(token))
    tx.execute(others)
    record(tx, actor, "signed out other browsers", user)


def _is_live() -> ColumnElement[bool]:
    in_use = BrowserSession.used_at > now() - LONGEST_IDLE
    return in_use & (BrowserSession.started_at > now() - LONGEST_LIFE)
