"""Passwords, and the codes of an authenticator app."""

import hashlib
import secrets
import threading
import unicodedata
from contextlib import suppress

import pyotp
from email_validator import SPECIAL_USE_DOMAIN_NAMES, validate_email
from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from monitor.errors import InputError
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.tables.base import now
from monitor.program.tables.people import BrowserSession, PasswordLink, RecoveryCode, User, new_session_key

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 200
LONGEST_ADDRESS = 254
HASH_METHOD = "scrypt"

# Many hospitals' own mail systems end in .local. The library's documented way to allow it is this list.
SPECIAL_USE_DOMAIN_NAMES.remove("local")

_hashing = threading.BoundedSemaphore(2)  # each scrypt takes 32 MB, and many people may sign in at once


def digest(secret: str) -> str:
    """For random tokens, which need no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def email_address(text: str) -> str:
    """The one spelling under which an address is stored."""
    if len(text) <= LONGEST_ADDRESS:
        with suppress(ValueError):
            # The test environment means no DNS look-up, which a closed network would fail.
            found = validate_email(text.strip(), allow_smtputf8=False, test_environment=True)
            return str(found.ascii_email).lower()
    raise InputError(f"“{text[:60]}” is not an email address.")


def account_name(text: str) -> str:
    """What was typed to sign in, spelled as it would be stored; empty if it is no address."""
    with suppress(InputError):
        return email_address(text)
    return ""


def active_user(session: Session, email: str) -> User | None:
    return session.scalar(select(User).filter_by(email=account_name(email), active=True))


def is_password(user: User | None, password: str) -> bool:
    """Takes as long with no account as with one, so its time does not tell who has an account."""
    if user is None or user.password_hash is None:
        _hash(password)
        return False
    with _hashing:
        return check_password_hash(user.password_hash, _normal(password))


def set_password(tx: Session, actor: Actor, user_id: int, password: str) -> User:
    """The caller has established that the actor may. Ends the person's sessions and links."""
    user = fetch(tx, User, user_id, lock=True)
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"A password needs from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters.")
    if len(set(password)) < 5 or password.strip().casefold() in (user.email, user.name.casefold()):
        raise InputError("That password is too easy to guess. Try three or four unrelated words.")
    user.password_hash = _hash(password)
    sign_out_everywhere(tx, user)
    record(tx, actor, "set password", user)
    return user


def sign_out_everywhere(tx: Session, user: User) -> None:
    user.session_key = new_session_key()
    tx.execute(delete(BrowserSession).filter_by(user_id=user.id))
    tx.execute(delete(PasswordLink).filter_by(user_id=user.id))


def start_totp(tx: Session, actor: Actor, secret: str, code: str) -> User:
    user = fetch(tx, User, actor.id or 0, lock=True)
    step = _step_of(secret, code)
    if step is None:
        raise InputError("That code is wrong. Check the clock on your phone, and type the newest code.")
    user.totp_secret = secret
    user.totp_step = step
    sign_out_everywhere(tx, user)
    record(tx, actor, "turned on two-step sign-in", user)
    return user


def stop_totp(tx: Session, actor: Actor, user: User) -> None:
    """The caller has established that the actor may."""
    if user.totp_secret:
        user.totp_secret = user.totp_step = None
        tx.execute(delete(RecoveryCode).filter_by(user_id=user.id))
        record(tx, actor, "turned off two-step sign-in", user)


def spend_code(tx: Session, user_id: int, code: str) -> bool:
    """True once for each right code: neither it nor an earlier one works again."""
    user = fetch(tx, User, user_id, lock=True)
    step = _step_of(user.totp_secret, code) if user.totp_secret else None
    if step is None or step <= (user.totp_step or 0):
        return False
    user.totp_step = step
    return True


def record(tx: Session, actor: Actor, action: str, user: User, **after: object) -> None:
    audit_trail.record(tx, actor, action, user.email, after=after or None, lab_id=user.lab_id)


def _step_of(secret: str, code: str) -> int | None:
    """A phone's clock may be a step ahead or behind."""
    totp = pyotp.TOTP(secret)
    typed = "".join(code.split()).encode(errors="replace")
    current = totp.timecode(now())
    steps = (current + 1, current, current - 1)
    return next(
        (one for one in steps if secrets.compare_digest(totp.generate_otp(one).encode(), typed)), None
    )


def _hash(password: str) -> str:
    with _hashing:
        return generate_password_hash(_normal(password), HASH_METHOD)


def _normal(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)
