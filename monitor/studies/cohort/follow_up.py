"""A row per patient: how long each was followed, and whether they died."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import lacks, read_numbers
from monitor.studies.cohort.events import ALIVE, DEAD
from monitor.studies.cohort.units import LONGEST_YEARS, PER_YEAR

STATUS = ("status", "vital_status", "death", "died", "dead", "os_status")
TIME = (
    *(
        f"{name}_{unit}"
        for unit in ("years", "months", "days")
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


@dataclass(frozen=True)
class FollowUpColumns:
    """Either `time`, or `start` with one or both of the other dates."""

    status: str | None
    time: str | None = None
    unit: str = "years"
    start: str | None = None
    end: str | None = None
    death_date: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.status, self.time, self.start, self.end, self.death_date) if name]


def read_follow_up(table: SheetTable, columns: FollowUpColumns) -> tuple[NDArray, NDArray]:
    """Years to death or last contact, and whether the patient died. NaN years if either is unknown."""
    died, unknown = np.zeros(len(table), bool), np.zeros(len(table), bool)
    if columns.status:
        unknown = lacks(table, columns.status)
        died[~unknown] = table.take(~unknown).flags(columns.status, yes=DEAD, no=ALIVE)
    if columns.time:
        years = _years_from_time(table, columns.time, columns.unit)
    else:
        years, death_dated = _years_from_dates(table, columns)
        if columns.status and columns.death_date:
            table.refuse(
                death_dated & ~died & ~unknown, columns.status, "Says alive, but there is a date of death."
            )
        died, unknown = died | death_dated, unknown & ~death_dated
    return np.where(unknown, np.nan, years), died


def _years_from_time(table: SheetTable, name: str, unit: str) -> NDArray:
    years = read_numbers(table, name, low=0) / PER_YEAR[unit]
    too_long = years > LONGEST_YEARS
    message = (
        f"Read as {unit}, this is over {LONGEST_YEARS} years of follow-up. Correct it, or give the unit of "
        "time."
    )
    table.refuse(np.flatnonzero(too_long)[:5], name, message)
    return years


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
