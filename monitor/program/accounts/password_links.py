"""One-time links with which someone chooses a password: invitations and resets."""

import datetime as dt
import secrets

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from monitor.errors import NotFound
from monitor.program.accounts import credentials
from monitor.program.core import mail
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.core.service import settings_of
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import PasswordLink, User
from monitor.program.tables.rounds import Program

DAYS_FROM_STAFF = 7
HOURS_FROM_REQUEST = 2
SPENT = "This link has been used or has expired. Ask for a new one."


def new_token(tx: Session, user_id: int | None, life: dt.timedelta, shown_to_id: int | None = None) -> str:
    token = secrets.token_urlsafe(32)
    key = credentials.digest(token)
    tx.add(PasswordLink(digest=key, user_id=user_id, shown_to_id=shown_to_id, expires_at=now() + life))
    return token


def live(session: Session, token: str) -> PasswordLink | None:
    query = select(PasswordLink).filter_by(digest=credentials.digest(token))
    return session.scalar(query.where(PasswordLink.expires_at > now()))


def issue(tx: Session, actor: Actor, user: User) -> str | None:
    """Mail a link that replaces any earlier one; with no mail server, return it for the actor to pass on.

    The caller has established that the actor may.
    """
    if not settings_of(tx).smtp_host:
        return hand_over(tx, actor, user)
    link = _replace_link(tx, user, shown_to_id=None)
    opening = (
        f"{actor.name} sent you a link to choose a new password."
        if user.password_hash
        else f"{actor.name} has invited you. To accept, choose a password."
    )
    _mail(tx, user, f"{opening}\n\n{link}\n\nThe link works once, within {DAYS_FROM_STAFF} days.")
    credentials.record(tx, actor, "asked to mail a password link", user)
    return None


def hand_over(tx: Session, actor: Actor, user: User) -> str:
    credentials.record(tx, actor, "was shown a password link", user)
    return _replace_link(tx, user, shown_to_id=actor.id)


def request_reset(tx: Session, email: str) -> None:
    """Anyone can ask, so this cancels no earlier link and says nothing of whether the account exists."""
    user = credentials.active_user(tx, email)
    if user is None or not settings_of(tx).smtp_host:
        return
    tx.execute(delete(PasswordLink).filter_by(user_id=user.id).where(PasswordLink.expires_at <= now()))
    link = _url(tx, new_token(tx, user.id, dt.timedelta(hours=HOURS_FROM_REQUEST)))
    body = (
        f"Someone asked to reset your password. To choose a new one, open this link:\n\n{link}\n\n"
        f"It works once, within {HOURS_FROM_REQUEST} hours. If you did not ask, you need do nothing."
    )
    _mail(tx, user, body)


def holder(session: Session, token: str) -> User:
    link = live(session, token)
    if link is None or link.user_id is None:
        raise NotFound(SPENT)
    return fetch(session, User, link.user_id)


def redeem(tx: Session, token: str, password: str) -> User:
    fetch(tx, User, holder(tx, token).id, lock=True)
    user = holder(tx, token)  # again under the lock: another request may have spent it meanwhile
    return credentials.set_password(tx, Actor.of(user), user.id, password)


def cancel_shown_to(tx: Session, user: User) -> None:
    """Someone who loses a right must not keep it through links that they copied earlier."""
    tx.execute(delete(PasswordLink).filter_by(shown_to_id=user.id))


def _replace_link(tx: Session, user: User, shown_to_id: int | None) -> str:
    tx.execute(delete(PasswordLink).filter_by(user_id=user.id))
    return _url(tx, new_token(tx, user.id, dt.timedelta(days=DAYS_FROM_STAFF), shown_to_id))


def _url(session: Session, token: str) -> str:
    return settings_of(session).link(f"/password/{token}")


def _mail(tx: Session, user: User, text: str) -> None:
    purpose = "Choose a new password" if user.password_hash else "Your invitation"
    subject = f"{purpose}: {tx.get_one(Program, 1).name}"
    # The person's page tells of the latest link alone.
    tx.execute(update(Mail).filter_by(topic=mail.topic_of(user)).values(topic=None))
    mail.send(tx, [user.email], subject, f"Dear {user.name},\n\n{text}\n", private=True, about=user)
