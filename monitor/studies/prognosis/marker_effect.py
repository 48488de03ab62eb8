"""How much a marker matters to prognosis in a cohort: the basis of patient impact."""

from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sheets.sheet import listed
from monitor.sheets.table import YES, SheetTable
from monitor.stats.estimate import Estimate
from monitor.stats.exact import clopper_pearson
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.model import JointModel
from monitor.stats.frailty.prediction import require_followed, window_hazard
from monitor.stats.impact import MarkerEffect, TrueStatus
from monitor.stats.sparse import RARE
from monitor.stats.survival import kaplan_meier
from monitor.studies.cohort.columns import header_words
from monitor.studies.factors import suspected_typos
from monitor.studies.prognosis.fitting import PreparedCohort, fit_cohort, read_cohort, suitable_time
from monitor.studies.prognosis.impact import ImpactBasis
from monitor.studies.prognosis.intervals import read_complete_covariates
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions
from monitor.wording import counted

POSITIVE = ("positive", "pos", "+", *YES)
# In a header, these make 1 or yes the negative result.
NEGATIVE_WORDS = {"negative", "neg", "loss", "lost", "absent", "deficient", "not", "non"}


def impact_basis(
    table: SheetTable, options: PrognosisOptions, marker: MarkerStatusOptions, id_column: str | None = None
) -> ImpactBasis:
    """Refits the model with the marker as positive or negative, which is all that a call says."""
    cohort = read_cohort(table, options, id_column)
    status = read_marker(table, marker)
    column, rows, positive = str(status.name), cohort.intervals, status.to_numpy()[cohort.order]
    changed = positive != positive[rows.first][rows.patient]
    table.refuse(cohort.order[changed], column, "The patient's marker status differs from their first row.")
    _require_both_sides(column, positive[rows.first])
    others = cohort.covariates.drop(columns=column, errors="ignore")
    marked = others.assign(
        **{column: pd.Categorical.from_codes(positive.astype(int), ["negative", "positive"])}
    )
    cohort = cohort.with_covariates(marked)
    horizon = marker.horizon or suitable_time(cohort, 0.55)
    return ImpactBasis(
        effect=_effect(cohort, fit_cohort(cohort, options).model, positive[rows.first], horizon),
        column=column,
        patients=len(rows),
        horizon=horizon,
        unit=cohort.unit,
        adjusted_for=tuple(others),
    )


def read_marker(table: SheetTable, marker: MarkerStatusOptions) -> pd.Series:
    """Whether each row is positive."""
    values = read_complete_covariates(table, [marker.column]).iloc[:, 0]
    if not marker.positive.strip() and NEGATIVE_WORDS.intersection(header_words(str(values.name))):
        example = "=0" if pd.api.types.is_numeric_dtype(values) else "no"
        raise InputError(
            f"Under the header '{values.name}', 1 or yes may mean that the marker is negative. Say which "
            f"value is positive, such as {example}."
        )
    read = _positive_values if pd.api.types.is_numeric_dtype(values) else _positive_levels
    positive = read(values, marker.positive.strip())
    if positive.nunique() < 2:
        raise InputError(f"By '{values.name}', every patient is {'positive' if positive[0] else 'negative'}.")
    return positive


def _require_both_sides(column: str, positive: np.ndarray) -> None:
    for side, patients in (("positive", int(positive.sum())), ("negative", int((~positive).sum()))):
        if patients <= RARE:
            raise InputError(
                f"By '{column}', the {side} side has only {counted(patients, 'patient')}. That is too few to "
                f"tell how the marker bears on survival: each side needs more than {RARE}."
            )


def _positive_values(values: pd.Series, lowest: str) -> pd.Series:
    if not lowest and values.isin([0, 1]).all():
        return values == 1
    try:
        if lowest.startswith("="):
            return values == float(lowest[1:])
        return values >= float(lowest.removeprefix(">=").strip("≥% "))
    except ValueError:
        raise InputError(
            f"'{values.name}' holds numbers. Give the lowest value that is positive, or one code as =1."
        ) from None


def _positive_levels(values: pd.Series, named: str) -> pd.Series:
    levels = {level.casefold(): level for level in values.cat.categories}
    wanted = [one.strip().casefold() for one in named.split(",")] if named else []
    if not wanted and len(levels) <= 2:
        wanted = [level for level in levels if level in POSITIVE]
    if not wanted or not set(wanted) <= set(levels):
        raise InputError(
            f"Say which levels of '{values.name}' are positive. It has: {listed(list(levels.values()))}.",
            *suspected_typos(values.to_frame()),
        )
    return values.isin([levels[level] for level in wanted])


def _effect(cohort: PreparedCohort, model: JointModel, positive: np.ndarray, horizon: float) -> MarkerEffect:
    low, high = clopper_pearson([positive.sum()], [len(positive)])
    groups = (cohort.intervals.take(np.flatnonzero(group)) for group in (positive, ~positive))
    prevalence = Estimate(float(positive.mean()), float(low[0]), float(high[0]))
    return MarkerEffect(prevalence, *(_true_status(model, group, horizon) for group in groups))


def _true_status(model: JointModel, patients: Intervals, horizon: float) -> TrueStatus:
    def average_survival(x: np.ndarray) -> tuple[float, np.ndarray]:
        hazard, gradient = window_hazard(model, replace(patients, x=x), 0, horizon, "ignored")
        survival = np.exp(-hazard)
        return float(survival.mean()), -(gradient * survival).mean(axis=1, keepdims=True)

    miscalled = patients.x.copy()
    miscalled[:, -1] = 1 - miscalled[:, -1]  # the marker is the last term
    (right, right_gradient), (wrong, wrong_gradient) = (
        average_survival(patients.x),
        average_survival(miscalled),
    )
    shift = Estimate.wald(wrong - right, float(model.standard_errors(wrong_gradient - right_gradient)[0]))
    require_followed(horizon, patients.follow_up.max())
    return TrueStatus(right, float(kaplan_meier(patients.follow_up, patients.died).value(horizon)), shift)
