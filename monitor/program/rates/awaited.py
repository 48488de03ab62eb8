"""Whose counts the program waits for, and for which periods.

A lab is expected to report a marker once its own people have, or once staff ask for that marker and the lab
takes it. So a program that collects no counts waits for none.
"""

import datetime as dt
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, select, union
from sqlalchemy.orm import Session, aliased

from monitor.intake.rates.periods import Length, ReportingPeriod, month_number
from monitor.program.core.access import Actor, require_impartial, require_rates
from monitor.program.core.calendar import Calendar
from monitor.program.rates import tallies
from monitor.program.tables.people import Lab
from monitor.program.tables.post import StandingEnrolment
from monitor.program.tables.rates import CountReminder, CountRequest, TallyVersion
from monitor.program.tables.rounds import ProgramMarker
from monitor.wording import month_in_words

DAYS_ALLOWED = 21  # after a period ends. It is under a month, so a monthly lab's two mails never meet.
USUAL_LENGTH = Length.QUARTER


@dataclass(frozen=True)
class Reporting:
    """Where one lab stands with one marker's counts."""

    lab_id: int
    lab: str
    marker_id: int
    marker: str
    latest: ReportingPeriod | None  # that has counts
    is_expected: bool
    is_stopped: bool
    length: int  # its rhythm: that of its latest counts, or else the one that staff asked for
    asked_from: int | None  # a `month_number`; None until the scheduler has noticed that it is expected
    due_told: int
    overdue_told: int

    def next_period(self, today: dt.date) -> ReportingPeriod:
        """The first that is wanted. It may not have ended."""
        start = month_number(today) if self.asked_from is None else self.asked_from
        if self.latest:
            start = max(start, self.latest.last_month + 1)
        return ReportingPeriod(start - start % self.length, self.length)

    def due(self, today: dt.date) -> list[ReportingPeriod]:
        """Those since its latest counts that have ended, the overdue ones included."""
        return self._through(last_month_due(today), today)

    def overdue(self, today: dt.date) -> list[ReportingPeriod]:
        return self._through(last_month_overdue(today), today)

    def _through(self, last_month: int, today: dt.date) -> list[ReportingPeriod]:
        if not self.is_expected:
            return []
        first = self.next_period(today)
        ended = (last_month + 1 - first.first_month) // self.length
        return [first.later(step) for step in range(ended)]


@dataclass(frozen=True)
class Overdue:
    lab_id: int
    lab: str
    periods: dict[str, list[ReportingPeriod]]  # by marker, oldest first

    @property
    def oldest(self) -> ReportingPeriod:
        return min(periods[0] for periods in self.periods.values())


def last_month_due(today: dt.date) -> int:
    return month_number(today) - 1


def last_month_overdue(today: dt.date) -> int:
    return last_month_due(today - dt.timedelta(days=DAYS_ALLOWED))


def deadline(period: ReportingPeriod) -> dt.date:
    return period.last_day + dt.timedelta(days=DAYS_ALLOWED)


def span_in_words(periods: list[ReportingPeriod]) -> str:
    """Of periods in a row."""
    if len(periods) == 1:
        return periods[0].in_words
    return f"{month_in_words(periods[0].first_day)} to {month_in_words(periods[-1].last_day)}"


def overdue_labs(session: Session, actor: Actor) -> list[Overdue]:
    """The active labs whose counts are overdue, the longest overdue first."""
    today = Calendar.of(session).today
    labs: dict[int, Overdue] = {}
    for one in of_all_labs(session, actor):
        if periods := one.overdue(today):
            labs.setdefault(one.lab_id, Overdue(one.lab_id, one.lab, {})).periods[one.marker] = periods
    return sorted(labs.values(), key=lambda lab: lab.oldest.first_month)


def of_all_labs(session: Session, actor: Actor) -> list[Reporting]:
    require_impartial(actor)
    return reportings(session)


def of_lab(session: Session, actor: Actor, lab_id: int) -> list[Reporting]:
    require_rates(actor, lab_id)
    return reportings(session, lab_id)


def reportings(session: Session, lab_id: int | None = None) -> list[Reporting]:
    """For each lab and marker with counts, or of which they are asked. It does not check who asks."""
    query = _reportings_query()
    if lab_id is not None:
        query = query.where(Lab.id == lab_id)
    return [_reporting(row) for row in session.execute(query)]


def _reportings_query() -> Select[Any]:
    enrolled = select(StandingEnrolment.lab_id, StandingEnrolment.marker_id)
    asked = enrolled.join(CountRequest, CountRequest.marker_id == StandingEnrolment.marker_id)
    pairs = union(select(CountReminder.lab_id, CountReminder.marker_id), asked).subquery()
    own = select(TallyVersion.id).filter_by(marker_id=pairs.c.marker_id, lab_id=pairs.c.lab_id)
    latest_id = own.where(tallies.IN_FORCE).order_by(TallyVersion.first_month.desc()).limit(1)
    latest = aliased(TallyVersion)

    def of_pair(table: type[CountReminder | StandingEnrolment]) -> Any:
        return (table.lab_id == pairs.c.lab_id) & (table.marker_id == pairs.c.marker_id)

    return (
        select(
            pairs,
            Lab.code,
            Lab.active,
            ProgramMarker.name,
            latest.first_month,
            latest.months,
            CountRequest.months.label("asked_months"),
            StandingEnrolment.lab_id.is_not(None).label("is_enrolled"),
            CountReminder.wanted,
            CountReminder.asked_from,
            CountReminder.due_told,
            CountReminder.overdue_told,
        )
        .join_from(pairs, Lab, Lab.id == pairs.c.lab_id)
        .join(ProgramMarker, ProgramMarker.id == pairs.c.marker_id)
        .outerjoin(CountRequest, CountRequest.marker_id == pairs.c.marker_id)
        .outerjoin(CountReminder, of_pair(CountReminder))
        .outerjoin(StandingEnrolment, of_pair(StandingEnrolment))
        .outerjoin(latest, latest.id == latest_id.correlate(pairs).scalar_subquery())
        .order_by(Lab.id, ProgramMarker.id)
    )


def _reporting(row: Any) -> Reporting:
    latest = ReportingPeriod(row.first_month, row.months) if row.months else None
    is_asked = row.asked_months is not None and (bool(row.is_enrolled) or latest is not None)
    has_rhythm = row.months in (Length.MONTH, Length.QUARTER)  # years are only for history
    return Reporting(
        lab_id=row.lab_id,
        lab=row.code,
        marker_id=row.marker_id,
        marker=row.name,
        latest=latest,
        is_expected=row.active and (is_asked if row.wanted is None else row.wanted),
        is_stopped=row.wanted is False,
        length=row.months if has_rhythm else row.asked_months or USUAL_LENGTH.value,
        asked_from=row.asked_from,
        due_told=row.due_told or 0,
        overdue_told=row.overdue_told or 0,
    )
