"""The calibration report of a cohort's table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.options import Progress, no_progress
from monitor.sheets.table import SheetTable
from monitor.stats.survival import status_at
from monitor.studies.calibration.baseline import Comparison, compare_groups
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.calibration.patients import ScoredPatients, read_scored_patients
from monitor.studies.calibration.plausibility import competing_risk_note
from monitor.studies.calibration.predictors import predict
from monitor.studies.calibration.result import Calibration
from monitor.studies.calibration.validation import calibrate_predictions
from monitor.studies.cohort.columns import require_column
from monitor.studies.cohort.covariates import read_covariates
from monitor.studies.factors import as_factors, per_factor, spelled_like, suspected_typos
from monitor.studies.independence import ModelUse


def calibrate_cohort(
    table: SheetTable,
    options: CalibrationOptions,
    *,
    id_column: str | None = None,
    development: SheetTable | None = None,
    progress: Progress = no_progress,
) -> Calibration:
    """`development` holds patients to fit a Cox model on. Only `id_column` can tell them from the rest."""
    progress(0.1, "Reading the patients")
    patients = read_scored_patients(table, options, id_column)
    others = None if development is None else read_scored_patients(development, options, id_column)
    factors, (in_tool, added, compared) = _read_factors(patients, options)
    progress(0.2, "Predicting survival")
    predictions = predict(patients, others, options)
    used = np.isfinite(patients.years) & np.isfinite(predictions.survival)
    result = calibrate_predictions(
        predictions.survival[used],
        patients.years[used],
        patients.died[used],
        options.horizon,
        in_tool=factors.loc[used, in_tool],
        added=factors.loc[used, added],
        subgroups=factors.loc[used, [name for name in compared if name not in (*in_tool, *added)]],
        seed=options.seed,
        progress=progress,
    )
    scored = patients.ids[used].tolist()
    offset_models = [ModelUse("Offset models (odds ratios, explained variation)", scored, fitted_on=scored)]
    baseline = [_included(patients, used, factors, options.horizon)]
    baseline += [
        compare_groups(f"By {name}", factors[name].array, factors.drop(columns=name)) for name in compared
    ]
    if others and in_tool:
        baseline.append(
            _against_development(patients, others, per_factor(table, list(factors), options.cuts))
        )
    return replace(
        result,
        notes=(
            *_exclusions(patients, used),
            *patients.follow_up.notes,
            *competing_risk_note(patients.follow_up, used, options.horizon),
            *suspected_typos(factors),
            *predictions.notes,
            *result.notes,
        ),
        predictor=predictions.name,
        hazard_ratios=predictions.hazard_ratios,
        baseline=baseline,
        models=[
            replace(predictions.model, evaluated_on=scored),
            *(offset_models if in_tool or added else []),
        ],
    )


def _read_factors(
    patients: ScoredPatients, options: CalibrationOptions
) -> tuple[pd.DataFrame, list[list[str]]]:
    """Every factor, and the headers of those in the tool, those added and the one that names cohorts."""
    table = patients.table
    roles = [
        list(dict.fromkeys(require_column(table, name, (), "Factor") for name in names))
        for names in (options.in_tool, options.added, filter(None, [options.compare]))
    ]
    if both := [name for name in roles[1] if name in roles[0]]:
        raise InputError(
            f"'{both[0]}' is given both as a factor of the tool and as a new marker. Choose one."
        )
    covariates = patients.in_tool.join(
        read_covariates(table, [n for n in roles[1] + roles[2] if n not in roles[0]])
    )
    cuts, references = (
        per_factor(table, list(covariates), text) for text in (options.cuts, options.references)
    )
    return as_factors(covariates, cuts, references), roles


def _included(patients: ScoredPatients, used: NDArray, factors: pd.DataFrame, horizon: float) -> Comparison:
    known = np.any(status_at(patients.years, patients.died, horizon), axis=0)
    codes = np.select([~used, known], [2, 0], 1)
    group = pd.Categorical.from_codes(codes, ["Status known", "Status unknown", "Data missing"])
    return compare_groups("Included and excluded patients", group, factors)


def _against_development(
    patients: ScoredPatients, development: ScoredPatients, cuts: dict[str, str]
) -> Comparison:
    fitted = spelled_like(patients.in_tool, development.in_tool)
    sizes = [len(development.ids), len(patients.ids)]
    group = pd.Categorical.from_codes(np.repeat([0, 1], sizes), ["Development", "Validation"])
    factors = as_factors(pd.concat([fitted, patients.in_tool], ignore_index=True), cuts, {})
    return compare_groups("Development and validation patients", group, factors)


def _exclusions(patients: ScoredPatients, used: NDArray) -> list[str]:
    unfollowed = int(np.isnan(patients.years).sum())
    reasons = {"no follow-up or no status": unfollowed, "no prediction": int((~used).sum()) - unfollowed}
    return [
        f"Left out of both analyses: {count:,} of {len(used):,} patients, who have {reason}."
        for reason, count in reasons.items()
        if count
    ]
