"""What labs were given, what it was computed from, and their appeals against it."""

import datetime as dt
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.program.tables.analyses import Analysis
from monitor.program.tables.base import Base, ModelJson, now
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import Round, Slide
from monitor.reports.publication.facts import Facts


class FrozenCalls(Base):
    """A challenge's inputs at one moment, known by the digest of their content."""

    __tablename__ = "frozen_panels"

    digest: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class PublishedChallenge(Base):
    """A challenge as it was last published. Staff's later changes reach labs only by moving this."""

    __tablename__ = "published_challenges"

    challenge_id: Mapped[int] = mapped_column(
        ForeignKey("challenges.id", ondelete="CASCADE"), primary_key=True
    )
    stamp: Mapped[str]
    digest: Mapped[str] = mapped_column(ForeignKey("frozen_panels.digest"))
    sent: Mapped[bytes | None] = mapped_column(deferred=True)  # see `publishing/sent_copies.py`


class Publication(Base):
    """One issue of a round's reports. Nothing of it shows until `published_at` is set."""

    __tablename__ = "publications"
    __table_args__ = (UniqueConstraint("round_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    number: Mapped[int]
    reason: Mapped[str] = mapped_column(default="")  # only an amendment has one
    on_appeal: Mapped[bool] = mapped_column(default=False)  # it was requested by upholding an appeal
    authoriser_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    authoriser: Mapped[str]
    authorised_at: Mapped[dt.datetime]
    signed_words: Mapped[str | None]  # the digest of the commentary, comments and pictures authorised
    build: Mapped[str | None]  # the one run that may write its reports
    halted: Mapped[str | None]  # why the worker could not publish it
    published_at: Mapped[dt.datetime | None]
    facts: Mapped[Facts | None] = mapped_column(ModelJson(Facts), deferred=True)

    round: Mapped[Round] = relationship(lazy="joined", innerjoin=True)

    @property
    def code(self) -> str:
        return f"SW-{self.id:04d}"


class CommentaryPart(Base):
    """One part of a round's commentary, as typed. The round's lock keeps it to one row."""

    __tablename__ = "commentary"

    id: Mapped[int] = mapped_column(primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), index=True)
    part: Mapped[str]  # "round", "homogeneity" or "lab"
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id", ondelete="CASCADE"))
    text: Mapped[str]


class Snapshot(Base):
    """The frozen challenges that a published analysis was fitted on."""

    __tablename__ = "snapshots"

    analysis_id: Mapped[int] = mapped_column(ForeignKey("analyses.id", ondelete="CASCADE"), primary_key=True)
    publication_id: Mapped[int | None] = mapped_column(ForeignKey("publications.id"), index=True)
    inputs: Mapped[dict[str, Any]]

    analysis: Mapped[Analysis] = relationship(lazy="joined", innerjoin=True)


class Report(Base):
    """A lab's report or, with no lab, the round's summary."""

    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("publication_id", "lab_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id", ondelete="CASCADE"))
    lab_id: Mapped[int | None] = mapped_column(ForeignKey("labs.id"), index=True)
    verdicts: Mapped[dict[str, Any]]  # by marker name, for lists
    certified: Mapped[bool]
    checksum: Mapped[str]
    findings: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # table name -> rows
    page: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    pdf: Mapped[bytes] = mapped_column(deferred=True)
    certificate: Mapped[bytes | None] = mapped_column(deferred=True)

    publication: Mapped[Publication] = relationship()
    lab: Mapped[Lab | None] = relationship(lazy="joined")


class PublicationPart(Base):
    """A few reports that wait for their PDFs. The row goes when they are stored."""

    __tablename__ = "publication_parts"

    id: Mapped[int] = mapped_column(primary_key=True)
    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id", ondelete="CASCADE"))
    content: Mapped[bytes]  # compressed JSON

    publication: Mapped[Publication] = relationship()


class FrozenPicture(Base):
    """A core as a round's reports show it. They share it, and it outlasts its scan."""

    __tablename__ = "frozen_pictures"

    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id", ondelete="CASCADE"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)  # of the core's picture and its way up
    checksum: Mapped[str]
    small: Mapped[bytes] = mapped_column(deferred=True)  # for the page and the PDF
    large: Mapped[bytes] = mapped_column(deferred=True)


class AppealState(StrEnum):
    OPEN = "open"
    UPHELD = "upheld"
    REJECTED = "rejected"


UNDECIDED = text("state = 'open'")


class Appeal(Base):
    __tablename__ = "appeals"
    __table_args__ = (
        UniqueConstraint("slide_id", "publication_id"),
        Index(None, "slide_id", unique=True, sqlite_where=UNDECIDED, postgresql_where=UNDECIDED),
        CheckConstraint("(state = 'open') = (decided_at IS NULL)", "decided_has_time"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"))
    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id"))
    verdict: Mapped[str]  # the one appealed against
    grounds: Mapped[str]
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    filed_at: Mapped[dt.datetime] = mapped_column(default=now)
    state: Mapped[AppealState] = mapped_column(default=AppealState.OPEN)
    explanation: Mapped[str | None]
    corrected_verdict: Mapped[str | None]  # none: whatever the corrected results give
    decider_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    decided_at: Mapped[dt.datetime | None]

    slide: Mapped[Slide] = relationship()
    publication: Mapped[Publication] = relationship()
    decider: Mapped[User | None] = relationship(foreign_keys=decider_id)
