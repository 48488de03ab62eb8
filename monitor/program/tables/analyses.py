"""Stored refits."""

import datetime as dt
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from monitor.program.tables.base import Base, now
from monitor.program.tables.rounds import new_stamp


class Scope(StrEnum):
    PROVISIONAL = "provisional"  # every round that has opened; replaced by the next refit
    PUBLISHED = "published"  # fitted on published rounds alone, and kept for good


PROVISIONAL = text("scope = 'provisional'")


class Analysis(Base):
    __tablename__ = "analyses"
    __table_args__ = (
        Index(None, "marker_id", "scope"),
        Index(None, "marker_id", unique=True, sqlite_where=PROVISIONAL, postgresql_where=PROVISIONAL),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    marker_id: Mapped[int] = mapped_column(ForeignKey("markers.id"))
    scope: Mapped[Scope]
    revision: Mapped[int]
    stamp: Mapped[str] = mapped_column(default=new_stamp)  # names the content in caches
    created_at: Mapped[dt.datetime] = mapped_column(default=now)
    content: Mapped[bytes] = mapped_column(deferred=True)
    refit_state: Mapped[bytes | None] = mapped_column(deferred=True)  # of a provisional one, for the next
