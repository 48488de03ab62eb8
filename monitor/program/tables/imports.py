"""Imports of past rounds, and what each one added."""

import datetime as dt
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from monitor.program.tables.base import Base, now


class ImportState(StrEnum):
    READING = "reading"
    PREVIEWED = "previewed"
    IMPORTING = "importing"
    IMPORTED = "imported"
    UNDOING = "undoing"
    UNDONE = "undone"


class Import(Base):
    __tablename__ = "history_imports"

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[ImportState]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # of the last step asked for
    author: Mapped[str]
    started_by: Mapped[str] = mapped_column(server_default="")
    created_at: Mapped[dt.datetime] = mapped_column(default=now)
    file_names: Mapped[list[Any]]
    choices: Mapped[dict[str, Any]]
    preview: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    calls: Mapped[int] = mapped_column(default=0)  # stored so far
    # What undoing takes away besides its slides.
    lab_ids: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    reference_core_ids: Mapped[list[Any]] = mapped_column(default=list, deferred=True)


class ImportFile(Base):
    """An upload. Files that were imported by command are not kept."""

    __tablename__ = "history_files"

    id: Mapped[int] = mapped_column(primary_key=True)
    import_id: Mapped[int] = mapped_column(ForeignKey("history_imports.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    content: Mapped[bytes]


class ImportedSlide(Base):
    """An import lists this slide. It stays for as long as any import does."""

    __tablename__ = "imported_slides"

    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id", ondelete="CASCADE"), primary_key=True)
    import_id: Mapped[int] = mapped_column(ForeignKey("history_imports.id"), primary_key=True, index=True)
    digest: Mapped[int] = mapped_column(BigInteger)  # of its calls, to tell a repeat from a contradiction
