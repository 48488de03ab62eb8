"""A row per patient: how long each was followed, and whether they died."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import read_numbers
from monitor.studies.cohort.events import DEATH, Events, read_events
from monitor.studies.cohort.units import LONGEST_YEARS, PER_YEAR, Unit, unit_doubt, unit_of

STATUS = ("status", "vital_status", "death", "died", "dead", "os_status")
TIME = (
    *(
        f"{name}_{unit}"
        for unit in ("years", "months", "days", "weeks")
        for name in ("time", "follow_up", "os", "survival")
    ),
    *("time", "follow_up", "follow_up_time", "survival_time"),
)
START = ("diagnosis_date", "date_of_diagnosis", "surgery_date", "date_of_surgery", "start_date", "entry_date")
END = (
    *("last_contact", "last_contact_date", "date_of_last_contact", "last_seen", "end_date", "exit_date"),
    *("last_follow_up", "last_follow_up_date", "date_of_last_follow_up", "follow_up_date"),
)
DEATH_DATE = ("death_date", "date_of_death")

# Follow-up beyond these is likelier to be months than years.
LONG_MEDIAN_YEARS = 20
LONG_TOP_TENTH_YEARS = 36
FEWEST_AT_CLOSE = 10  # patients who share the longest follow-up, as when a study closes


@dataclass(frozen=True)
class FollowUpColumns:
    """Either `time`, or `start` with one or both of the other dates."""

    status: str | None
    time: str | None = None
    stated_unit: Unit | None = None
    start: str | None = None
    end: str | None = None
    death_date: str | None = None

    @property
    def named_unit(self) -> Unit | None:
        return unit_of(self.time or "")

    @property
    def unit(self) -> Unit:
        return self.stated_unit or self.named_unit or "years"

    @property
    def names(self) -> list[str]:
        return [name for name in (self.status, self.time, self.start, self.end, self.death_date) if name]


@dataclass(frozen=True, eq=False)
class FollowUp:
    columns: FollowUpColumns
    years: NDArray  # to death or last contact; NaN if that or the status is unknown
    died: NDArray
    other: NDArray  # censored by a third outcome, such as death from another cause
    coded: bool  # 1 was taken for death, and nobody has said that it is
    notes: tuple[str, ...]


def read_follow_up(table: SheetTable, columns: FollowUpColumns, death_values: str = "") -> FollowUp:
    nobody = np.zeros(len(table), bool)
    status = Events(known=~nobody, happened=nobody, other=nobody)
    if columns.status:
        status = read_events(table, columns.status, DEATH, death_values)
    died = status.happened
    known = status.known
    if columns.time:
        years = _years_from_time(table, columns.time, columns)
    else:
        years, death_dated = _years_from_dates(table, columns)
        if columns.status:
            alive = known & ~died & ~status.other
            table.refuse(death_dated & alive, columns.status, "Says alive, but there is a date of death.")
        # Where only some causes count, a date does not say whether this death does.
        if not status.other.any():
            died = died | death_dated
            known = known | death_dated
    years = np.where(known, years, np.nan)
    if status.coded:
        _require_survivors_at_close(columns, years, died)
    return FollowUp(columns, years, died, status.other, status.coded, (*status.notes, *_unit_notes(columns)))


def seems_too_long(years: NDArray) -> bool:
    known = years[np.isfinite(years)]
    if not len(known):
        return False
    median, top_tenth = np.quantile(known, [0.5, 0.9])
    return bool(median > LONG_MEDIAN_YEARS or top_tenth > LONG_TOP_TENTH_YEARS)


def _years_from_time(table: SheetTable, name: str, columns: FollowUpColumns) -> NDArray:
    years = read_numbers(table, name, low=0) / PER_YEAR[columns.unit]
    impossible = years > LONGEST_YEARS
    unlabelled = not (columns.stated_unit or columns.named_unit)
    if seems_too_long(years) and (unlabelled or impossible.any()):
        cause = (
            f"Read as {columns.unit}, half of the patients were followed for {np.nanmedian(years):,.0f} "
            f"years or more, and one for {np.nanmax(years):,.0f}."
        )
        raise unit_doubt(name, cause, None if impossible.any() else columns.unit)
    message = (
        f"Read as {columns.unit}, this is over {LONGEST_YEARS} years of follow-up. Correct it, or give the "
        f"unit of time, such as {setting('unit', 'days' if columns.unit == 'months' else 'months')}."
    )
    table.refuse(impossible, name, message)
    return years


def _unit_notes(columns: FollowUpColumns) -> list[str]:
    if columns.time is None or columns.unit == columns.named_unit:
        return []
    if columns.named_unit:
        return [f"'{columns.time}' was read as {columns.unit}, though its header says {columns.named_unit}."]
    return [] if columns.stated_unit else [f"'{columns.time}' names no unit, and was read as years."]


def _require_survivors_at_close(columns: FollowUpColumns, years: NDArray, died: NDArray) -> None:
    last = years == np.nanmax(years, initial=0)
    if last.sum() >= FEWEST_AT_CLOSE and died[last].all():
        message = (
            f"All {last.sum():,} patients with the longest follow-up have 1, as if they died at the close of "
            f"the study. If 1 means alive, give {setting('died', '0')}. If it means dead, give "
            f"{setting('died', '1')}."
        )
        raise InputError(Problem(message, f"column {columns.status}"))


def _years_from_dates(table: SheetTable, columns: FollowUpColumns) -> tuple[NDArray, NDArray]:
    start, last, death = (
        table.dates(name, blank_ok=True) if name else np.full(len(table), np.datetime64("NaT", "D"))
        for name in (columns.start, columns.end, columns.death_date)
    )
    dated = ~np.isnat(death)
    years = (np.where(dated, death, last) - start) / np.timedelta64(1, "D") / PER_YEAR["days"]
    for name, rows in ((columns.death_date, dated), (columns.end, ~dated)):
        if name:
            table.refuse(rows & (years < 0), name, f"This date is before the one in '{columns.start}'.")
            table.refuse(
                rows & (years > LONGEST_YEARS), name, f"This is over {LONGEST_YEARS} years of follow-up."
            )
    return years, dated
