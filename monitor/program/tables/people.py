"""Labs, and the people who sign in."""

import datetime as dt
import secrets
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.program.tables.base import Base, now


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    COORDINATOR = "coordinator"
    ASSESSOR = "assessor"
    LAB = "lab"


def new_session_key() -> str:
    return secrets.token_hex(16)


class Lab(Base):
    __tablename__ = "labs"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")  # known only to staff and the lab itself
    active: Mapped[bool] = mapped_column(default=True)
    caseload: Mapped[dict[str, Any]] = mapped_column(default=dict)  # marker name -> patients a year
    # What the lab said the columns of its own sheets hold, as `Known.tables`.
    column_choices: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}", deferred=True)


class User(Base):
    __tablename__ = "users"
    __table_args__ = (CheckConstraint("role != 'lab' OR lab_id IS NOT NULL", "lab_user_has_lab"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)  # lower case
    name: Mapped[str]
    role: Mapped[Role]
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id"), index=True)  # staff may have one too
    active: Mapped[bool] = mapped_column(default=True)
    password_hash: Mapped[str | None]
    # A sign-in that awaits its second step names this key, so replacing it cancels that sign-in.
    session_key: Mapped[str] = mapped_column(unique=True, default=new_session_key)
    totp_secret: Mapped[str | None]
    totp_step: Mapped[int | None]  # the 30-second step of the last code accepted, so that none works twice
    created_at: Mapped[dt.datetime] = mapped_column(default=now)

    lab: Mapped[Lab | None] = relationship()


class BrowserSession(Base):
    """One browser's sign-in. Ending it deletes it."""

    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    address: Mapped[str]  # on the network, at sign-in
    started_at: Mapped[dt.datetime] = mapped_column(default=now)
    used_at: Mapped[dt.datetime] = mapped_column(default=now)

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class RecoveryCode(Base):
    """Using one deletes it."""

    __tablename__ = "recovery_codes"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


class ApiToken(Base):
    """Revoking one deletes it."""

    __tablename__ = "api_tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[dt.datetime] = mapped_column(default=now)
    used_on: Mapped[dt.date | None]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class PasswordLink(Base):
    """Lets its holder choose a password, once. One with no user creates the first administrator."""

    __tablename__ = "password_links"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    shown_to_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    expires_at: Mapped[dt.datetime]
