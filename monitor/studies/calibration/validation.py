"""Both analyses of one set of predictions: censoring-aware, and of the patients whose status is known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from monitor.errors import InputError
from monitor.options import Progress, no_progress
from monitor.stats.accuracy import accuracy, draw_counts
from monitor.stats.calibration import (
    CLIP,
    Patients,
    censoring_aware_calibration,
    complete_case_calibration,
    observed_survival,
)
from monitor.stats.offset_models import Factor, FactorEffect, marker_alone, offset_model
from monitor.stats.survival import censoring_weights
from monitor.studies.calibration.result import Bin, Calibration, MarkerModel, Subgroup, Validation

BINS = 20


def calibrate_predictions(
    predicted_survival: ArrayLike,
    time: ArrayLike,
    died: ArrayLike,
    horizon: float,
    *,
    in_tool: pd.DataFrame | None = None,
    added: pd.DataFrame | None = None,
    subgroups: pd.DataFrame | None = None,
    unit: str = "years",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Calibration:
    """Factors are categorical columns, with the reference level first.

    Every factor gets a table of subgroups. Those `in_tool` also enter one offset model together, and each
    `added` one gets a model of its own.
    """
    predicted = np.asarray(predicted_survival, float)
    patients = Patients(
        predicted.clip(CLIP, 1 - CLIP), np.asarray(time, float), np.asarray(died, bool), horizon
    )
    _check(predicted, patients, unit)
    factors = [_factors(frame) for frame in (in_tool, added, subgroups)]
    # One order whatever the file's, so that the bootstrap draws the same patients.
    codes = [factor.codes for kind in factors for factor in kind]
    order = np.lexsort((*codes, patients.predicted, ~patients.died, patients.time))
    patients, factors = patients[order], [[factor[order] for factor in kind] for kind in factors]
    counts = draw_counts(len(patients), seed)
    progress(0.3, "Censoring-aware analysis")
    aware = _validate(patients, factors, counts, weighted=True)
    progress(0.7, "Analysis of patients whose status is known")
    complete = _validate(patients, factors, counts, weighted=False)
    return Calibration(horizon, unit, seed, aware, complete, notes=_clipping_note(predicted))


def _check(predicted: NDArray, patients: Patients, unit: str) -> None:
    if len(patients) < 2:
        raise InputError(
            "Calibration needs at least two patients with a prediction, a follow-up and a status."
        )
    if not ((predicted >= 0) & (predicted <= 1)).all():
        raise InputError("Every predicted survival must lie between 0 and 1.")
    if not patients.followed:
        raise InputError(
            f"Nobody was followed for {patients.horizon:g} {unit}; the longest follow-up is "
            f"{patients.time.max():.3g} {unit}. Use predictions for a shorter horizon, or check the unit of "
            "time."
        )


def _clipping_note(predicted: NDArray) -> tuple[str, ...]:
    certain = int(((predicted < CLIP) | (predicted > 1 - CLIP)).sum())
    note = f"Predictions of 0% or 100% ({certain:,}) were moved inward by one in a million, to have log odds."
    return (note,) if certain else ()


def _factors(frame: pd.DataFrame | None) -> list[Factor]:
    columns = [] if frame is None else [(str(name), pd.Categorical(values)) for name, values in frame.items()]
    return [Factor.of(name, list(map(str, values.categories)), values.codes) for name, values in columns]


def _validate(
    patients: Patients, factors: list[list[Factor]], counts: NDArray, *, weighted: bool
) -> Validation:
    in_tool, added, others = factors
    calibrate = censoring_aware_calibration if weighted else complete_case_calibration
    counted = patients if weighted else patients[patients.known]
    return Validation(
        overall=calibrate(patients),
        subgroups=[
            Subgroup(factor.name, level, calibrate(patients[rows]))
            for factor in (*others, *in_tool, *added)
            for level, rows in factor.groups().items()
        ],
        bins=_bins(counted),
        in_tool=_joint_model(patients, in_tool, weighted) if in_tool else [],
        accuracy=accuracy(patients, [np.arange(len(patients))], counts, weighted=weighted),
        added=[_marker_model(patients, factor, counts, weighted) for factor in added],
    )


def _bins(patients: Patients) -> list[Bin]:
    index = np.minimum(BINS - 1, np.floor(BINS * patients.predicted + 1e-9)).astype(int)
    groups = {one: patients[index == one] for one in np.unique(index).tolist()}
    return [
        Bin(one / BINS, (one + 1) / BINS, len(group), float(group.predicted.mean()), observed_survival(group))
        for one, group in groups.items()
    ]


def _joint_model(patients: Patients, factors: Sequence[Factor], weighted: bool) -> list[FactorEffect]:
    rows = np.flatnonzero(patients.known & np.all([factor.codes >= 0 for factor in factors], axis=0))
    weights = censoring_weights(patients.time, patients.died, patients.horizon)[rows] if weighted else None
    return offset_model(patients[rows], [factor[rows] for factor in factors], weights)


def _marker_model(patients: Patients, factor: Factor, counts: NDArray, weighted: bool) -> MarkerModel:
    effect, unfollowed = marker_alone(patients, factor, weighted=weighted)
    # An intercept of their own would fit a few patients all but perfectly, and flatter the marker.
    groups = [rows for level, rows in factor.groups().items() if level not in (*unfollowed, *factor.rare)]
    scores = accuracy(patients, groups, counts, weighted=weighted) if groups else None
    return MarkerModel(effect, scores, unfollowed, list(factor.rare))
