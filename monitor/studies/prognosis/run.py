"""Fit a cohort, compare the fit with simpler models, and validate its predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.options import Progress, no_progress
from monitor.sheets.table import SheetTable
from monitor.stats.frailty.baselines import Splines
from monitor.stats.frailty.fit import JointFit
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.model import EVENTS, JointModel
from monitor.stats.frailty.prediction import death_risk, require_followed
from monitor.stats.survival import kaplan_meier
from monitor.studies.factors import FEW_VALUES, rare_levels, suspected_typos
from monitor.studies.independence import ModelUse
from monitor.studies.prognosis.fitting import (
    PreparedCohort,
    fit_cohort,
    read_cohort,
    specification,
    suitable_time,
)
from monitor.studies.prognosis.hazard_ratios import cox_ratios, joint_ratios
from monitor.studies.prognosis.options import PrognosisOptions
from monitor.studies.prognosis.patients import read_known_covariates
from monitor.studies.prognosis.result import PatientCounts, Prognosis, PrognosisModel
from monitor.studies.prognosis.validation import cross_validation_folds, validate

CURVE_POINTS = 60
TYPICAL_PATIENTS = 200  # quantiles of risk that stand for the cohort in its average curve
EVENTS_PER_TERM = 5


def build_prognosis(
    table: SheetTable,
    options: PrognosisOptions,
    *,
    id_column: str | None = None,
    held_out: SheetTable | None = None,
    progress: Progress = no_progress,
) -> Prognosis:
    """Predictions are scored on `held_out` if it is given, and otherwise by cross-validation."""
    cohort = read_cohort(table, options, id_column)
    rows = cohort.intervals
    at = suitable_time(cohort, 0.25) if options.at is None else options.at
    horizon = options.horizon or suitable_time(cohort, 0.5)
    require_followed(at + horizon, rows.stop.max())
    progress(0.1, "Fitting the joint model")
    fit = fit_cohort(cohort, options)
    model = _stored(fit.model, cohort, at, horizon)
    unit = cohort.unit or "time units"
    if held_out is None:
        scored = cohort.ids
        validation = validate(
            rows, cross_validation_folds(rows, specification(options), progress), at, horizon, unit
        )
    else:
        scored, others = _held_out(held_out, options, id_column, model)
        validation = validate(others, [(fit.model, np.arange(len(others)))], at, horizon, unit, held_out=True)
    counts = PatientCounts(len(rows), len(rows.stop), int(rows.recurred.sum()), int(rows.died.sum()))
    use = ModelUse(
        "Joint model", list(scored) if validation.scores else (), list(cohort.ids), held_out is None
    )
    curves, notes = _curves(fit, rows), _notes(cohort, counts)
    joint = {event: joint_ratios(cohort, fit, event) for event in EVENTS}
    return Prognosis(options, counts, fit, model, joint, cox_ratios(cohort), curves, validation, notes, use)


def _stored(joint: JointModel, cohort: PreparedCohort, at: float, horizon: float) -> PrognosisModel:
    numbers = cohort.covariates.select_dtypes("number")
    return PrognosisModel(
        joint=joint,
        levels={
            name: None if levels is None else list(levels) for name, levels in cohort.design.levels.items()
        },
        ranges={name: (values.min(), values.max()) for name, values in numbers.items()},
        codes=[
            name
            for name, values in numbers.items()
            if values.nunique() <= FEW_VALUES and not (values % 1).any()
        ],
        rare=rare_levels(cohort.covariates, cohort.intervals.patient),
        unit=cohort.unit,
        first_only=cohort.first_only,
        at=at,
        horizon=horizon,
    )


def _held_out(
    table: SheetTable, options: PrognosisOptions, id_column: str | None, model: PrognosisModel
) -> tuple[np.ndarray, Intervals]:
    recorded = "first" if model.first_only else "all"
    bare = options.model_copy(update={"covariates": (), "references": "", "recorded": recorded})
    cohort = read_cohort(table, bare, id_column)
    x = model.design.matrix(read_known_covariates(table, model.levels, {}))
    return cohort.ids, replace(cohort.intervals, x=x[cohort.order])


def _curves(fit: JointFit, intervals: Intervals) -> pd.DataFrame:
    """The two baselines as cumulative hazards; survival by Kaplan-Meier, and as the model has it."""
    model = fit.model
    times = np.linspace(0, model.follow_up, CURVE_POINTS + 1)[1:]
    curves = {}
    for event in EVENTS:
        baseline = model.baseline(event)
        known = times[times <= baseline.knots[-1]] if isinstance(baseline, Splines) else times
        curves[f"{event}_baseline"] = (known, *model.baseline_curve(event, known, fit.reference))
    observed = map(kaplan_meier(intervals.follow_up, intervals.died).at, times)
    curves["kaplan_meier"] = (times, *np.array([(one.estimate, one.low, one.high) for one in observed]).T)
    curves["model_survival"] = (
        times,
        _average_survival(model, intervals, times),
        *np.full((2, len(times)), np.nan),
    )
    frames = [
        pd.DataFrame({"curve": name} | dict(zip(("time", "estimate", "low", "high"), columns, strict=True)))
        for name, columns in curves.items()
    ]
    return pd.concat(frames, ignore_index=True)


def _average_survival(model: JointModel, intervals: Intervals, times: np.ndarray) -> np.ndarray:
    coefficients = np.array(model.parameters)[model.coefficient_indices("death")]
    by_risk = np.argsort(intervals.x[intervals.first] @ coefficients)
    typical = by_risk[((np.arange(TYPICAL_PATIENTS) + 0.5) * len(by_risk) / TYPICAL_PATIENTS).astype(int)]
    each_time = intervals.take(np.tile(typical, len(times)))
    risk = death_risk(model, each_time, 0, np.repeat(times, TYPICAL_PATIENTS), "ignored")[0]
    return 1 - risk.reshape(len(times), -1).mean(axis=1)


def _notes(cohort: PreparedCohort, counts: PatientCounts) -> list[str]:
    rows = cohort.intervals
    notes = [*cohort.notes, *suspected_typos(cohort.covariates, rows.patient)]
    if cohort.first_only:
        notes.append(
            "Only each patient's first recurrence is counted, and time after it is not time at risk of "
            "another. The frailty variance then rests on the link with death and on the form of the model, "
            "so read it with care."
        )
    at_entry = cohort.covariates.iloc[rows.first[rows.patient]].reset_index(drop=True)
    if changing := [name for name in at_entry if (at_entry[name] != cohort.covariates[name]).any()]:
        notes.append(
            f"Within patients, {', '.join(changing)} changes over time. Hazard ratios for death use its last "
            "value, which was not known earlier; predictions use only the value known at the time."
        )
    fewest = min(counts.deaths, counts.recurrences)
    if fewest < EVENTS_PER_TERM * (rows.x.shape[1] + 2):
        notes.append(
            f"{fewest} events of one kind are few for this model, so its intervals are only a rough guide."
        )
    return notes
