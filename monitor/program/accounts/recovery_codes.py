"""Codes on paper that stand in for a lost authenticator app, once each."""

import secrets

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from monitor.errors import Conflict
from monitor.program.accounts.credentials import digest, record
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.tables.people import RecoveryCode, User

HOW_MANY = 10
CHARACTERS = "acdefhjkmnprtuvwxy3479"  # none is mistaken for another
GROUPS = 4
GROUP_LENGTH = 4  # 71 bits in all, which is too many to search from a stolen digest


def replace(tx: Session, actor: Actor) -> list[str]:
    """Returns the actor's new codes, which are stored only as digests. The old ones stop working."""
    user = fetch(tx, User, actor.id or 0, lock=True)
    if user.totp_secret is None:
        raise Conflict("Recovery codes are for two-step sign-in. Turn that on first.")
    tx.execute(delete(RecoveryCode).filter_by(user_id=user.id))
    codes = [_new_code() for _ in range(HOW_MANY)]
    tx.add_all(RecoveryCode(user_id=user.id, digest=_digest(code)) for code in codes)
    record(tx, actor, "made recovery codes", user)
    return codes


def spend(tx: Session, user_id: int, code: str) -> bool:
    user = fetch(tx, User, user_id, lock=True)
    found = tx.get(RecoveryCode, (user.id, _digest(code)))
    if found is None:
        return False
    tx.delete(found)
    record(tx, Actor.of(user), "signed in with a recovery code", user)
    return True


def left(session: Session, user_id: int) -> int:
    return session.scalar(select(func.count()).where(RecoveryCode.user_id == user_id)) or 0


def _new_code() -> str:
    groups = ["".join(secrets.choice(CHARACTERS) for _ in range(GROUP_LENGTH)) for _ in range(GROUPS)]
    return "-".join(groups)


def _digest(code: str) -> str:
    """Letter case, spaces and hyphens do not matter."""
    return digest("".join(filter(str.isalnum, code.lower())))
