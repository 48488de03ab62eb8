"""Scans that wait to be cut. Processes share no disk, so they wait here."""

import datetime as dt

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from monitor.program.tables.base import Base, now


class ScanUpload(Base):
    """Deleted once it is cut. One that is refused stays without its bytes, to say why."""

    __tablename__ = "scan_uploads"

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id", ondelete="CASCADE"), index=True)
    slide_id: Mapped[int | None] = mapped_column(ForeignKey("slides.id", ondelete="CASCADE"))  # as in `Scan`
    on_repeat: Mapped[bool]
    core: Mapped[str | None]  # of a photograph that shows one core
    scanner: Mapped[str]
    size: Mapped[int]  # bytes
    attempts: Mapped[int] = mapped_column(default=0)  # those in which its worker died
    refusal: Mapped[str | None]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    at: Mapped[dt.datetime] = mapped_column(default=now)


class ScanUploadPart(Base):
    """A piece of the file, so that no process holds it whole. It can show a label, so no backup has it."""

    __tablename__ = "scan_upload_parts"

    upload_id: Mapped[int] = mapped_column(
        ForeignKey("scan_uploads.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]
