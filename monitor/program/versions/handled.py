"""Requests that have made their change, and the answers that they got, so that a repeat acts once.

An answer can hold a sign-in link or a token. It is encrypted with the request's key, which is not stored.
"""

import base64
import datetime as dt
from hashlib import sha256

from cryptography.fernet import Fernet
from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from monitor.program.core.database import upsert
from monitor.program.tables.base import now
from monitor.program.tables.operations import HandledRequest

KEPT_FOR = dt.timedelta(days=1)


def claim(tx: Session, key: str, user_id: int | None) -> bool:
    """False for a repeat. One that arrives while the first is under way waits for its outcome."""
    row = upsert(tx, HandledRequest).values(digest=_digest(key), user_id=user_id)
    return tx.scalar(row.on_conflict_do_nothing().returning(HandledRequest.digest)) is not None


def keep_answer(tx: Session, key: str, answer: bytes) -> None:
    tx.execute(
        update(HandledRequest).filter_by(digest=_digest(key)).values(answer=_cipher(key).encrypt(answer))
    )


def find(session: Session, key: str, user_id: int | None) -> HandledRequest | None:
    row = session.get(HandledRequest, _digest(key))
    return row if row and row.user_id == user_id else None


def answer_of(row: HandledRequest, key: str) -> bytes | None:
    return row.answer and _cipher(key).decrypt(row.answer)


def forget_old(tx: Session) -> None:
    tx.execute(delete(HandledRequest).where(HandledRequest.at < now() - KEPT_FOR))


def _digest(key: str) -> str:
    return sha256(f"row {key}".encode()).hexdigest()


def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(sha256(f"answer {key}".encode()).digest()))
