"""The cohort that stands for a marker's patients, and what each lab's errors would mean for them."""

import datetime as dt
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from monitor.program.tables.base import Base, now
from monitor.program.tables.cohorts import CohortReport
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, new_stamp


def subjects(marker: ProgramMarker) -> dict[str, str]:
    """For each of its cut-offs, the marker as a sentence names it."""
    names = [cutoff.name for cutoff in marker.definition.cutoffs]
    return {name: f"{marker.name} ({name})" if len(names) > 1 else marker.name for name in names}


class MarkerLink(Base):
    __tablename__ = "marker_links"

    marker_id: Mapped[int] = mapped_column(ForeignKey("markers.id"), primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("cohort_reports.id"))
    cutoff: Mapped[str]  # the one whose accuracy is used
    options: Mapped[dict[str, Any]]
    # Other values for those three, and for `linked_by`. They take over once their figures are worked out.
    proposed: Mapped[dict[str, Any] | None]
    stamp: Mapped[str] = mapped_column(default=new_stamp)  # new whenever any of the above is asked to change
    linked_by: Mapped[str]
    linked_at: Mapped[dt.datetime] = mapped_column(default=now)
    # The worker fills in the rest.
    basis: Mapped[dict[str, Any] | None]
    problems: Mapped[list[Any]] = mapped_column(default=list)  # with what is `proposed`, if anything is
    revision: Mapped[int] = mapped_column(default=-1)  # of the analysis behind its impacts

    marker: Mapped[ProgramMarker] = relationship(lazy="joined", innerjoin=True)
    report: Mapped[CohortReport] = relationship(lazy="joined", innerjoin=True)

    @property
    def subject(self) -> str:
        return subjects(self.marker).get(self.cutoff, self.marker.name)

    @property
    def in_force(self) -> dict[str, Any]:
        return {"report_id": self.report_id, "cutoff": self.cutoff, "options": self.options}

    @property
    def wanted(self) -> dict[str, Any]:
        """What the link will be once the worker is through."""
        if self.proposed and not self.problems:
            return {name: self.proposed[name] for name in self.in_force}
        return self.in_force

    @property
    def outdated(self) -> bool:
        version = self.report.version
        return version.number < version.cohort.latest.number


class Impact(Base):
    """Derived from unpublished rounds. The figures beyond these two follow from `accuracy` at once."""

    __tablename__ = "impacts"

    marker_id: Mapped[int] = mapped_column(
        ForeignKey("marker_links.marker_id", ondelete="CASCADE"), primary_key=True
    )
    lab_id: Mapped[int] = mapped_column(
        ForeignKey("labs.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    missed_per_1000: Mapped[float | None]  # the abnormal result called normal
    wrong_per_1000: Mapped[float]  # missed and overcalled, as far as each is known
    accuracy: Mapped[dict[str, Any]]  # sensitivity and specificity with their limits, and their `period`

    link: Mapped[MarkerLink] = relationship()
    lab: Mapped[Lab] = relationship()
