"""Risks of death for a table of patients, from a stored model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.jsonable import jsonable, with_reasons
from monitor.sheets.sheet import listed
from monitor.sheets.source import FILE_LIMITS, Limits, Source
from monitor.sheets.table import SheetTable, read_table
from monitor.stats.estimate import Estimate
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.prediction import KINDS, RiskKind, death_risk, followed, require_followed
from monitor.studies.cohort.columns import find_column
from monitor.studies.cohort.ids import INTERVALS_PATIENT
from monitor.studies.prognosis.intervals import STOP, USUAL_HEADERS, IntervalColumns, read_intervals
from monitor.studies.prognosis.options import Window
from monitor.studies.prognosis.patients import (
    NO_UNIT,
    RECURRENCES,
    check_times_suit,
    read_known_covariates,
    read_recurrences,
    refuse_fractions,
    to_model_unit,
)
from monitor.studies.prognosis.report.wording import duration
from monitor.studies.prognosis.result import PrognosisModel
from monitor.wording import counted

AUDIT_ONLY = "This is an audit tool. It is not for treatment decisions."
CURVE_POINTS = 40
BATCH = 20_000  # patients whose gradients are held at once

# The patients' ids, their follow-up, the times to predict from, and how many recurrences come after those.
Histories = tuple[np.ndarray, Intervals, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Predictions:
    model: PrognosisModel
    intervals: Intervals
    horizon: float
    # id, at, recurrences, each kind of risk with its _low and _high, note, later_recurrences
    patients: pd.DataFrame
    warnings: list[str]

    def risk(self, patient: int, kind: RiskKind) -> Estimate:
        return Estimate(*self.patients.loc[patient, [kind, f"{kind}_low", f"{kind}_high"]])

    def recurrences(self, patient: int) -> np.ndarray:
        """The times of those that count."""
        rows = self.intervals
        return rows.stop[
            (rows.patient == patient) & rows.recurred & (rows.stop <= self.patients["at"][patient])
        ]

    def looking_ahead(self, patient: int) -> tuple[np.ndarray, dict[RiskKind, np.ndarray]]:
        """Times up to the horizon, and the risk (with limits) of dying by each."""
        at, ahead = self.patients["at"][patient], np.linspace(0, self.horizon, CURVE_POINTS + 1)
        return at + ahead, self._curves(patient, np.full_like(ahead, at), ahead)

    def looking_back(self, patient: int) -> tuple[np.ndarray, dict[RiskKind, np.ndarray]]:
        """Times since entry, and the risk over one horizon as it would have been judged at each."""
        at, jumps = self.patients["at"][patient], self.recurrences(patient)
        times = np.unique([*np.linspace(0, at, CURVE_POINTS + 1), *jumps, *(jumps * (1 - 1e-6))])
        return times, self._curves(patient, times, np.full_like(times, self.horizon))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"predictions": self.patients}

    def to_dict(self) -> dict[str, Any]:
        patients = [
            {name: row[name] for name in ("id", "at", "recurrences", "later_recurrences")}
            | {
                kind: Estimate(row[kind], row[f"{kind}_low"], row[f"{kind}_high"], note=_why_none(row, kind))
                for kind in KINDS
            }
            for row in self.patients.to_dict("records")
        ]
        context = {"horizon": self.horizon, "unit": self.model.unit, "notice": AUDIT_ONLY}
        found = jsonable(context | {"warnings": self.warnings, "patients": patients})
        return with_reasons(found, unit="the cohort's unit of time was not given")

    def _curves(self, patient: int, at: np.ndarray, ahead: np.ndarray) -> dict[RiskKind, np.ndarray]:
        copies = self.intervals.take(np.full(len(at), patient))
        return {kind: death_risk(self.model.joint, copies, at, ahead, kind) for kind in KINDS}


def _why_none(row: dict[Any, Any], kind: RiskKind) -> str:
    unbounded = "the cohort had no deaths in this window, so it sets no upper limit"
    return row["note"] or (unbounded if np.isnan(row[f"{kind}_high"]) else "")


def read_patient_table(
    model: PrognosisModel, source: Source, *, sheet: str | None = None, limits: Limits = FILE_LIMITS
) -> SheetTable:
    return read_table(source, list(model.levels), [*RECURRENCES, *USUAL_HEADERS], sheet=sheet, limits=limits)


def predict_patients(model: PrognosisModel, table: SheetTable, window: Window) -> Predictions:
    """The table has a row per patient, with a list of recurrences; or a cohort's row per interval."""
    horizon = window.horizon or model.horizon
    default_at = model.at if window.at is None else window.at
    covariates = read_known_covariates(table, model.levels, model.ranges)
    refuse_fractions(table, covariates, model.codes)
    x = model.design.matrix(covariates)
    by_interval = find_column(table, *STOP) and not find_column(table, *RECURRENCES)
    ids, intervals, at, later = (_from_intervals if by_interval else _from_lists)(
        model, table, x, default_at, window
    )
    if model.first_only:
        intervals = intervals.until_first_recurrence()
    require_followed(at.min() + horizon, model.joint.follow_up)
    notes = np.select(
        [
            intervals.died & (intervals.follow_up <= at),
            intervals.follow_up < at,
            ~followed(at + horizon, model.joint.follow_up),
        ],
        [
            "died before this time",
            "not followed to this time",
            "the horizon ends past the cohort's follow-up",
        ],
        "",
    )
    recurrences = intervals.count(intervals.recurred & (intervals.stop <= at[intervals.patient]))
    risks = _risks(model, intervals, at, horizon, np.flatnonzero(notes == ""))
    patients = pd.DataFrame({"id": ids, "at": at, "recurrences": recurrences, **risks, "note": notes})
    patients["later_recurrences"] = later
    warnings = [*_uncounted(patients, model), *_extrapolated(covariates, model), *_rare(covariates, model)]
    return Predictions(model, intervals, horizon, patients, warnings)


def _uncounted(patients: pd.DataFrame, model: PrognosisModel) -> list[str]:
    later = patients[patients["later_recurrences"] > 0]
    if later.empty:
        return []
    if len(patients) > 1:
        return [
            f"For {counted(len(later), 'patient')}, a recurrence comes after the time predicted from and is "
            f"not counted: {listed(list(later['id']))}. For their present risk, predict from when they were "
            "last known alive."
        ]
    at = duration(later["at"].iloc[0], model.unit)
    return [
        f"A recurrence after {at} is not counted, so this is the risk as it stood then. For the present "
        "risk, predict from when the patient was last known alive."
    ]


def _extrapolated(covariates: pd.DataFrame, model: PrognosisModel) -> list[str]:
    return [
        f"A value of '{name}' lies outside the cohort's range, {low:g} to {high:g}. Check it: the model was "
        "fitted on nobody like that."
        for name, (low, high) in model.ranges.items()
        if not covariates[name].between(low, high).all()
    ]


def _rare(covariates: pd.DataFrame, model: PrognosisModel) -> list[str]:
    return [
        f"Too few patients in the cohort had '{level}' for '{name}'. Do not rely on such a patient's risk."
        for name, levels in model.rare.items()
        for level in levels
        if (covariates[name] == level).any()
    ]


def _risks(
    model: PrognosisModel, intervals: Intervals, at: np.ndarray, horizon: float, patients: np.ndarray
) -> dict[str, np.ndarray]:
    risks = np.full((len(KINDS), 3, len(intervals)), np.nan)
    for start in range(0, len(patients), BATCH):
        batch = patients[start : start + BATCH]
        some = intervals.take(batch)
        risks[:, :, batch] = [death_risk(model.joint, some, at[batch], horizon, kind) for kind in KINDS]
    names = [kind + limit for kind in KINDS for limit in ("", "_low", "_high")]
    return dict(zip(names, risks.reshape(len(names), -1), strict=True))


def _from_lists(
    model: PrognosisModel, table: SheetTable, x: np.ndarray, default_at: float, window: Window
) -> Histories:
    recurrences, at = read_recurrences(table, model.unit, window.unit)
    if window.unit is None:
        latest = np.fmax(at, [max(times, default=np.nan) for times in recurrences])
        check_times_suit(RECURRENCES[0], latest, model.unit, model.joint.follow_up)
    at = np.where(np.isnan(at), default_at, at)
    later = np.array([sum(time > end for time in times) for times, end in zip(recurrences, at, strict=True)])
    id_column = find_column(table, *INTERVALS_PATIENT)
    ids = table.text(id_column) if id_column else np.arange(1, len(table) + 1).astype(str)
    return ids, Intervals.of_survivors(x, recurrences, at), at, later


def _from_intervals(
    model: PrognosisModel, table: SheetTable, x: np.ndarray, default_at: float, window: Window
) -> Histories:
    columns = IntervalColumns.find(table, {})
    factor = to_model_unit(window.unit, model.unit)
    unit = window.unit or model.unit
    follow_up = read_intervals(table, columns, unit, window.died, window.recurred)
    if follow_up.unit != unit:
        raise InputError(NO_UNIT)
    rows = follow_up.intervals
    if window.unit is None:
        check_times_suit(columns.stop, rows.follow_up, model.unit, model.joint.follow_up)
    intervals = replace(rows, start=rows.start * factor, stop=rows.stop * factor, x=x[follow_up.order])
    later = intervals.count(intervals.recurred & (intervals.stop > default_at))
    return follow_up.ids, intervals, np.full(len(intervals), default_at), later
