"""The first administrator, and the way back in for one who is locked out.

Both take a link that only someone who can run commands on the server, or read their output, gets to see.
"""

import datetime as dt

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from monitor.errors import InputError, NotFound
from monitor.program.accounts import credentials, password_links, people
from monitor.program.core import audit_trail
from monitor.program.core.access import OPERATOR, Actor
from monitor.program.core.database import fetch
from monitor.program.core.service import settings_of
from monitor.program.tables.people import PasswordLink, Role, User
from monitor.program.tables.rounds import Program

SPENT = (
    "This set-up link has been used or has expired. If there is no administrator yet, "
    "restart `stainwatch serve` for a new one."
)


def is_due(session: Session) -> bool:
    return session.scalar(select(User.id).filter_by(role=Role.ADMINISTRATOR).limit(1)) is None


def setup_link(tx: Session) -> str | None:
    """Each web process makes its own. All of them work until one is used."""
    if not is_due(tx):
        return None
    token = password_links.new_token(tx, None, dt.timedelta(days=password_links.DAYS_FROM_STAFF))
    return settings_of(tx).link(f"/setup/{token}")


def require_setup_link(session: Session, token: str) -> None:
    link = password_links.live(session, token)
    if link is None or link.user_id is not None or not is_due(session):
        raise NotFound(SPENT)


def create_administrator(tx: Session, token: str, email: str, name: str, password: str) -> User:
    fetch(tx, Program, 1, lock=True)
    require_setup_link(tx, token)
    user = User(email=credentials.email_address(email), name=name, role=Role.ADMINISTRATOR)
    tx.add(user)
    tx.flush()
    tx.execute(delete(PasswordLink).filter_by(user_id=None))
    credentials.record(tx, Actor.of(user), "became the first administrator", user, name=name)
    return credentials.set_password(tx, Actor.of(user), user.id, password)


def recover(tx: Session, email: str, *, promote: bool) -> str:
    """Returns a password link. `promote` makes the person an administrator, adding them if need be."""
    address = credentials.email_address(email)
    user = tx.scalar(select(User).filter_by(email=address))
    if user is None and not promote:
        known = ", ".join(tx.scalars(select(User.email).filter_by(role=Role.ADMINISTRATOR))) or "none yet"
        raise InputError(f"Nobody has the address {address}. Administrators: {known}.")
    if user is None:
        user = User(email=address, name=address.partition("@")[0], role=Role.ADMINISTRATOR)
        tx.add(user)
        tx.flush()
        credentials.record(tx, OPERATOR, "invited", user, role=user.role)
    values = {"active": True} | ({"role": Role.ADMINISTRATOR, "lab_id": None} if promote else {})
    audit_trail.change(tx, OPERATOR, "restored access", user.email, user, values)
    people.revoke_access(tx, OPERATOR, user)
    return password_links.hand_over(tx, OPERATOR, user)
