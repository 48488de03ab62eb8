"""A lab's patients a year: from its counts where it has sent any, or else as it typed them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from monitor.intake.rates.periods import MONTHS_IN_YEAR, ReportingPeriod
from monitor.program.core.access import Actor, require_own_or_manager
from monitor.program.rates import tallies
from monitor.program.rounds import defaults
from monitor.program.tables.people import Lab
from monitor.program.tables.rates import TallyVersion
from monitor.program.tables.rounds import ProgramMarker
from monitor.wording import counted, month_in_words


@dataclass(frozen=True)
class Caseload:
    patients: int  # a year
    months: int = 0  # of counts that it rests on; none if it was typed
    latest: ReportingPeriod | None = None

    @property
    def source(self) -> str:
        return "counts" if self.latest else "typed"

    @property
    def source_in_words(self) -> str:
        if self.latest is None:
            return "as typed"
        scaled = "" if self.months == MONTHS_IN_YEAR else ", scaled to a year"
        last = month_in_words(self.latest.last_day)
        return f"from {counted(self.months, 'month')} of counts up to {last}{scaled}"


def of_lab(session: Session, actor: Actor, lab: Lab) -> dict[str, Caseload]:
    """By marker name. Staff from a lab get only what was typed, and cannot tell that there are counts."""
    require_own_or_manager(actor, lab.id)
    if actor.manages and not actor.sees_rates:
        return {name: Caseload(patients) for name, patients in lab.caseload.items()}
    found = {marker.name: of_marker(session, marker, [lab]) for marker in defaults.markers(session)}
    return {name: by_lab[lab.id] for name, by_lab in found.items() if by_lab}


def of_marker(session: Session, marker: ProgramMarker, labs: Collection[Lab]) -> dict[int, Caseload]:
    """By lab id, for those that have one. It does not check who asks."""
    typed = {lab.id: Caseload(lab.caseload[marker.name]) for lab in labs if marker.name in lab.caseload}
    return typed | _from_counts(session, marker.id, [lab.id for lab in labs])


def _from_counts(session: Session, marker_id: int, lab_ids: list[int]) -> dict[int, Caseload]:
    """From the periods that lie within the twelve months up to each lab's latest."""
    row = TallyVersion
    own = tallies.IN_FORCE & (row.marker_id == marker_id)
    ends = select(row.lab_id, func.max(row.first_month + row.months).label("month"))
    end = ends.where(own, row.lab_id.in_(lab_ids)).group_by(row.lab_id).subquery()
    recent = select(row.lab_id, row.first_month, row.months, row.counts).join(end, end.c.lab_id == row.lab_id)
    recent = recent.where(own, row.first_month >= end.c.month - MONTHS_IN_YEAR)
    tested: dict[int, dict[ReportingPeriod, int]] = defaultdict(dict)
    for lab_id, first_month, months, counts in session.execute(recent):
        tested[lab_id][ReportingPeriod(first_month, months)], _ = tallies.totals(counts or ())
    return {lab_id: _scaled(by_period) for lab_id, by_period in tested.items()}


def _scaled(tested: dict[ReportingPeriod, int]) -> Caseload:
    months = sum(period.months for period in tested)
    return Caseload(round(sum(tested.values()) * MONTHS_IN_YEAR / months), months, max(tested))
