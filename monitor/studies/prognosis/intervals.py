"""Follow-up with recurrences: a row per interval, which ends in a recurrence, a death or neither."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from monitor.sheets.table import SheetTable
from monitor.stats.frailty.intervals import Intervals
from monitor.studies.cohort.columns import optional_column, require_column
from monitor.studies.cohort.covariates import read_covariates
from monitor.studies.cohort.events import ALIVE, DEAD
from monitor.studies.cohort.ids import INTERVALS_PATIENT, read_patients
from monitor.studies.cohort.units import PER_YEAR

# The usual headers of each column, the likeliest first.
START = ("t.start", "start", "start_time", "time_start", "start_date", "from")
STOP = ("t.stop", "stop", "stop_time", "time_stop", "stop_date", "end", "end_date", "to")
RECURRENCE = ("event", "recurrence", "recurred", "relapse")
DEATH = ("death", "died", "dead")
AT_RISK = ("at_risk",)
USUAL_HEADERS = (*INTERVALS_PATIENT, *START, *STOP, *RECURRENCE, *DEATH, *AT_RISK)

Unit = Literal["days", "months", "years"]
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
            patient=require_column(table, chosen.get("patient"), INTERVALS_PATIENT, "Patient id"),
            start=require_column(table, chosen.get("start"), START, "Start of interval"),
            stop=require_column(table, chosen.get("stop"), STOP, "End of interval"),
            recurrence=require_column(table, chosen.get("recurrence"), RECURRENCE, "Recurrence"),
            death=optional_column(table, chosen.get("death"), DEATH, "Death"),
            at_risk=optional_column(table, chosen.get("at_risk"), AT_RISK, "At risk"),
        )


@dataclass(frozen=True, eq=False)
class FollowUp:
    ids: np.ndarray  # per patient
    intervals: Intervals  # without covariates
    order: np.ndarray  # the table's row for each of its rows
    unit: Unit | None


def read_intervals(table: SheetTable, columns: IntervalColumns, unit: Unit | None) -> FollowUp:
    """Patients come in the order of their ids, so nothing depends on the order of the file."""
    everyone = np.ones(len(table), bool)
    dated = not table.is_numeric(columns.start) and not table.is_numeric(columns.stop)
    with table.checking():
        patient, ids = pd.factorize(read_patients(table, columns.patient), sort=True)
        start, stop = (_times(table, name, dated) for name in (columns.start, columns.stop))
        recurred = table.flags(columns.recurrence, yes=RECURRENCE[1:], no=("none", "censored"))
        died = table.flags(columns.death, yes=DEAD, no=ALIVE) if columns.death else ~everyone
        at_risk = table.flags(columns.at_risk) if columns.at_risk else everyone
    if dated:
        entry = pd.Series(start).groupby(patient).transform("min").to_numpy()
        unit = unit or "days"
        start, stop = (start - entry) / days_in(unit), (stop - entry) / days_in(unit)
    order = np.lexsort((stop, start, patient))
    patient, start, stop, recurred, at_risk = (
        one[order] for one in (patient, start, stop, recurred, at_risk)
    )
    dead = np.bincount(patient, died[order]) > 0
    intervals = Intervals(patient, start, stop, recurred, at_risk, np.empty((len(order), 0)), dead)
    follow_up = FollowUp(ids, intervals, order, unit)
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


def days_in(unit: Unit) -> float:
    return PER_YEAR["days"] / PER_YEAR[unit]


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
