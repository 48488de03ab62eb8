"""Tokens with which a program acts as the person who made them."""

import secrets

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from monitor.errors import Conflict, NotFound
from monitor.program.accounts.credentials import digest, record
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.tables.base import now
from monitor.program.tables.people import ApiToken, User

MOST_TOKENS = 20


def of_user(session: Session, user_id: int) -> list[ApiToken]:
    return list(session.scalars(select(ApiToken).filter_by(user_id=user_id).order_by(ApiToken.id)))


def create(tx: Session, actor: Actor, name: str) -> str:
    """Returns the token, which is stored only as a digest."""
    user = fetch(tx, User, actor.id or 0, lock=True)
    if len(of_user(tx, user.id)) >= MOST_TOKENS:
        raise Conflict(f"You have {MOST_TOKENS} tokens already. Revoke one first.")
    token = "sw_" + secrets.token_urlsafe(32)
    tx.add(ApiToken(user=user, name=name, digest=digest(token)))
    record(tx, actor, "created API token", user, token=name)
    return token


def revoke(tx: Session, actor: Actor, token_id: int) -> None:
    token = fetch(tx, ApiToken, token_id)
    if token.user_id != actor.id:
        raise NotFound
    _remove(tx, actor, token)


def revoke_all(tx: Session, actor: Actor, user: User) -> None:
    """The caller has established that the actor may."""
    for token in of_user(tx, user.id):
        _remove(tx, actor, token)


def find(session: Session, token: str) -> ApiToken | None:
    found = session.scalar(select(ApiToken).filter_by(digest=digest(token)))
    return found if found and found.user.active else None


def mark_used(tx: Session, token_id: int) -> None:
    tx.execute(update(ApiToken).filter_by(id=token_id).values(used_on=now().date()))


def _remove(tx: Session, actor: Actor, token: ApiToken) -> None:
    record(tx, actor, "revoked API token", token.user, token=token.name)
    tx.delete(token)
