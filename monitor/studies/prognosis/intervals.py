"""Follow-up with recurrences: a row per interval, which ends in a recurrence, a death or neither."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.sheets.table import BLANK, SheetTable
from monitor.stats.frailty.intervals import Intervals
from monitor.studies.cohort import events
from monitor.studies.cohort.columns import optional_column, require_column
from monitor.studies.cohort.covariates import read_covariates
from monitor.studies.cohort.ids import INTERVALS_PATIENT, read_patients
from monitor.studies.cohort.units import LONGEST_YEARS, PER_YEAR, Unit, days_in, unit_doubt, unit_of

# The usual headers of each column, the likeliest first.
START = ("t.start", "start", "start_time", "time_start", "start_date", "from")
STOP = ("t.stop", "stop", "stop_time", "time_stop", "stop_date", "end", "end_date", "to")
RECURRENCE = ("event", "recurrence", "recurred", "relapse")
DEATH = ("death", "died", "dead")
AT_RISK = ("at_risk",)
USUAL_HEADERS = (*INTERVALS_PATIENT, *START, *STOP, *RECURRENCE, *DEATH, *AT_RISK)

SHORT_YEARS = 0.5  # a longest follow-up below this suggests a larger unit
FEWEST_TO_NOTE = 20  # patients
MOST = 0.75  # of last rows, which seldom end in a recurrence
LARGEST = 1e15  # beyond any real time or measurement; powers of larger numbers overflow
ROUNDING = 1e-9  # of times that went through a change of unit


@dataclass(frozen=True)
class IntervalColumns:
    patient: str
    start: str
    stop: str
    recurrence: str
    death: str | None
    at_risk: str | None

    @classmethod
    def find(cls, table: SheetTable, chosen: Mapping[str, Any]) -> "IntervalColumns":
        """Each column as `chosen` names it, or else under a usual header."""
        return cls(
            patient=require_column(table, chosen.get("patient"), INTERVALS_PATIENT, "Patient id", "patient"),
            start=require_column(table, chosen.get("start"), START, "Start of interval", "start"),
            stop=require_column(table, chosen.get("stop"), STOP, "End of interval", "stop"),
            recurrence=require_column(
                table, chosen.get("recurrence"), RECURRENCE, "Recurrence", "recurrence"
            ),
            death=optional_column(table, chosen.get("death"), DEATH, "Death", "death"),
            at_risk=optional_column(table, chosen.get("at_risk"), AT_RISK, "At risk"),
        )


@dataclass(frozen=True, eq=False)
class FollowUp:
    ids: np.ndarray  # per patient
    intervals: Intervals  # without covariates
    order: np.ndarray  # the table's row for each of its rows
    unit: Unit | None
    notes: tuple[str, ...]  # on how the columns were read


def read_intervals(
    table: SheetTable,
    columns: IntervalColumns,
    unit: Unit | None,
    death_values: str = "",
    recurrence_values: str = "",
) -> FollowUp:
    """Patients come in the order of their ids, so nothing depends on the order of the file."""
    everyone = np.ones(len(table), bool)
    dated = not table.is_numeric(columns.start) and not table.is_numeric(columns.stop)
    with table.checking():
        patient, ids = pd.factorize(read_patients(table, columns.patient), sort=True)
        start, stop = (_times(table, name, dated) for name in (columns.start, columns.stop))
        recurred, notes = _events(table, columns.recurrence, events.RECURRENCE, recurrence_values)
        died, death_notes = _events(table, columns.death, events.DEATH, death_values)
        at_risk = table.flags(columns.at_risk) if columns.at_risk else everyone
    if dated:
        entry = pd.Series(start).groupby(patient).transform("min").to_numpy()
        unit = unit or "days"
        start, stop = (start - entry) / days_in(unit), (stop - entry) / days_in(unit)
    else:
        notes += _check_unit(table, columns, stop, unit, len(ids))
    order = np.lexsort((stop, start, patient))
    patient, start, stop, recurred, at_risk = (
        one[order] for one in (patient, start, stop, recurred, at_risk)
    )
    dead = np.bincount(patient, died[order]) > 0
    intervals = Intervals(patient, start, stop, recurred, at_risk, np.empty((len(order), 0)), dead)
    follow_up = FollowUp(ids, intervals, order, unit, (*notes, *death_notes))
    if not recurrence_values:
        _check_direction(intervals, recurred, columns.recurrence, events.RECURRENCE)
    if columns.death and not death_values:
        _check_direction(intervals, died[order], columns.death, events.DEATH)
    _check(table, columns, follow_up, died[order])
    return follow_up


def read_complete_covariates(table: SheetTable, names: Sequence[str]) -> pd.DataFrame:
    covariates = read_covariates(table, names)
    with table.checking():
        for name, values in covariates.select_dtypes("number").items():
            table.refuse(values.abs() > LARGEST, name, "This number is too large.")
        for name, values in covariates.items():
            table.refuse(
                values.isna(),
                name,
                "The value is missing. Fill it in, or leave out the patient or the covariate.",
            )
    return covariates


def _events(
    table: SheetTable, name: str | None, event: events.Event, stated: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    if name is None:
        return np.zeros(len(table), bool), ()
    read = events.read_events(table, name, event, stated)
    table.refuse(~read.known, name, BLANK)
    return read.happened, read.notes


def _check_direction(rows: Intervals, happened: np.ndarray, name: str, event: events.Event) -> None:
    """A patient's earlier rows end in recurrences and never in death, unless the column is reversed."""
    earlier = np.delete(happened, rows.last)
    if len(earlier) < events.FEWEST_TO_DOUBT:
        return
    if event is events.DEATH:
        # A patient's status, copied to each of their rows, is another fault: its cells are named.
        backwards = earlier.all() and (happened != happened[rows.last][rows.patient]).any()
    else:
        backwards = not earlier.any() and happened[rows.last].mean() > MOST
    if backwards:
        message = (
            f"As read, {'every' if earlier.all() else 'no'} earlier row of a patient ends in {event.noun}. "
            f"If 0 or no means {event.noun}, give {setting(event.option, '0')}. Otherwise give "
            f"{setting(event.option, '1')}."
        )
        raise InputError(Problem(message, f"column {name}"))


def _check_unit(
    table: SheetTable, columns: IntervalColumns, stop: np.ndarray, unit: Unit | None, patients: int
) -> tuple[str, ...]:
    """Times need no unit, so only one that was given can be wrong."""
    of_start = unit_of(columns.start)
    of_stop = unit_of(columns.stop)
    if of_start and of_stop and of_start != of_stop:
        raise InputError(
            f"'{columns.start}' is in {of_start} and '{columns.stop}' in {of_stop}. Put both in one unit."
        )
    if unit is None:
        return ()
    years = stop / PER_YEAR[unit]
    impossible = years > LONGEST_YEARS
    if impossible.sum() > 1:
        raise unit_doubt(columns.stop, f"Read as {unit}, follow-up reaches {years.max():,.0f} years.")
    table.refuse(
        impossible, columns.stop, f"Read as {unit}, this is over {LONGEST_YEARS} years of follow-up."
    )
    if of_stop and of_stop != unit:
        return (f"'{columns.stop}' was read as {unit}, though its header says {of_stop}.",)
    if patients >= FEWEST_TO_NOTE and years.max() < SHORT_YEARS:
        return (f"Nobody was followed for more than {stop.max():g} {unit}. Check the unit of time.",)
    return ()


def _times(table: SheetTable, name: str, dated: bool) -> np.ndarray:
    return table.dates(name).astype(float) if dated else table.numbers(name, low=0, high=LARGEST)


def _check(table: SheetTable, columns: IntervalColumns, follow_up: FollowUp, died: np.ndarray) -> None:
    rows, order = follow_up.intervals, follow_up.order
    first, last = np.zeros((2, len(order)), bool)
    first[rows.first] = last[rows.last] = True
    faults = [
        (
            rows.stop <= rows.start,
            columns.stop,
            "The interval does not end after it starts. A recurrence on the day of death goes in the same "
            "row as the death.",
        ),
        (
            ~first & (rows.start < np.roll(rows.stop, 1) * (1 - ROUNDING)),
            columns.start,
            "This row overlaps another of the same patient: it starts before that one stops.",
        ),
        (
            first & (rows.start > 0),
            columns.start,
            "The patient's first row starts after 0. Count time from their entry; delayed entry is not "
            "modelled.",
        ),
        (
            died & ~last,
            columns.death,
            "A death is recorded before the patient's last row. Mark only the last row, or remove those "
            "after it.",
        ),
        (
            rows.recurred & ~rows.at_risk,
            columns.at_risk,
            "The row ends in a recurrence, yet says that the patient was not at risk of one.",
        ),
    ]
    with table.checking():
        for wrong, name, message in faults:
            if name:
                table.refuse(order[wrong], name, message)
