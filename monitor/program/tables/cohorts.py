"""Cohorts of patients, their files, and the reports made from them."""

import datetime as dt
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.program.tables.base import Base, now


class ReportState(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"  # for a reason in the data or the options


class Cohort(Base):
    """A deleted one keeps its row, emptied: its reports still say whose outcomes have been seen."""

    __tablename__ = "cohorts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    deleted_at: Mapped[dt.datetime | None]

    versions: Mapped[list["CohortVersion"]] = relationship(
        back_populates="cohort", order_by="CohortVersion.number"
    )
    seal: Mapped["Seal | None"] = relationship()

    @property
    def latest(self) -> "CohortVersion":
        return self.versions[-1]


class CohortVersion(Base):
    __tablename__ = "cohort_versions"
    __table_args__ = (
        UniqueConstraint("cohort_id", "number"),
        CheckConstraint("(content IS NULL) = (erased_at IS NOT NULL)", name="erased"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    cohort_id: Mapped[int] = mapped_column(ForeignKey("cohorts.id"))
    number: Mapped[int]
    file_name: Mapped[str]
    sheet: Mapped[str | None]
    sha256: Mapped[str]
    id_column: Mapped[str]
    rows: Mapped[int]
    patients: Mapped[int]
    uploaded_by: Mapped[str]
    uploaded_at: Mapped[dt.datetime] = mapped_column(default=now)
    erased_at: Mapped[dt.datetime | None]
    columns: Mapped[list[Any]] = mapped_column(deferred=True)
    content: Mapped[bytes | None] = mapped_column(deferred=True)

    cohort: Mapped[Cohort] = relationship(back_populates="versions")


class Seal(Base):
    """A cohort's held-out patients, in all its versions. Nobody ever leaves the set."""

    __tablename__ = "cohort_seals"
    __table_args__ = (CheckConstraint("(by_column IS NULL) = (by_value IS NULL)", name="rule"),)

    cohort_id: Mapped[int] = mapped_column(ForeignKey("cohorts.id"), primary_key=True)
    by_column: Mapped[str | None]  # none if they were drawn at random
    by_value: Mapped[str | None]
    size: Mapped[int]  # how many of them the latest version has
    sealed_by: Mapped[str]
    sealed_at: Mapped[dt.datetime] = mapped_column(default=now)
    patients: Mapped[list[Any]] = mapped_column(deferred=True)


class CohortReport(Base):
    """The record of whose outcomes have been seen. Once done, only deleting its cohort changes it."""

    __tablename__ = "cohort_reports"
    __table_args__ = (CheckConstraint("(state = 'pending') = (finished_at IS NULL)", name="finished"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("cohort_versions.id"), index=True)
    kind: Mapped[str]
    options: Mapped[dict[str, Any]]
    held_out: Mapped[bool]  # whether it is a use of the sealed patients
    requested_by: Mapped[str]
    requested_at: Mapped[dt.datetime] = mapped_column(default=now)
    state: Mapped[ReportState] = mapped_column(default=ReportState.PENDING)
    step: Mapped[str | None]
    finished_at: Mapped[dt.datetime | None]
    problems: Mapped[list[Any]] = mapped_column(default=list)
    independence: Mapped[list[Any]] = mapped_column(default=list)
    identities: Mapped[list[Any]] = mapped_column(
        default=list
    )  # of its models that do not depend on the data
    patients: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    fingerprint: Mapped[list[Any] | None] = mapped_column(
        deferred=True
    )  # of `patients`; it outlives the file
    result: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    document: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    workbook: Mapped[bytes] = mapped_column(default=b"", deferred=True)

    version: Mapped[CohortVersion] = relationship(lazy="joined", innerjoin=True)
