"""Read a cohort's table as the joint model needs it, and fit it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sheets.table import SheetTable
from monitor.stats.design import Design
from monitor.stats.frailty.fit import JointFit, fit_joint
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.problem import Specification
from monitor.studies.cohort.columns import require_column
from monitor.studies.cohort.units import PER_YEAR, Unit
from monitor.studies.factors import as_factors, per_factor, suspected_typos
from monitor.studies.prognosis.intervals import (
    DEATH,
    IntervalColumns,
    read_complete_covariates,
    read_intervals,
)
from monitor.studies.prognosis.options import PrognosisOptions

MOST_TERMS = 60
# With no second recurrence where this many were due, the registry cannot have been recording them.
REPEATS_MISSED = 7


@dataclass(frozen=True, eq=False)
class PreparedCohort:
    ids: np.ndarray
    intervals: Intervals
    covariates: pd.DataFrame  # a row for each row of the intervals
    order: np.ndarray  # and the table's row for each
    unit: Unit | None
    first_only: bool
    notes: tuple[str, ...] = ()  # on how the columns were read

    @property
    def design(self) -> Design:
        return Design.learn(self.covariates, self.intervals.patient)

    def with_covariates(self, covariates: pd.DataFrame) -> "PreparedCohort":
        design = Design.learn(covariates, self.intervals.patient)
        if len(design.terms) > MOST_TERMS:
            raise InputError(f"The covariates make {len(design.terms)} terms; the most is {MOST_TERMS}.")
        return replace(
            self, covariates=covariates, intervals=replace(self.intervals, x=design.matrix(covariates))
        )


def read_cohort(table: SheetTable, options: PrognosisOptions, id_column: str | None = None) -> PreparedCohort:
    columns = IntervalColumns.find(table, options.model_dump() | {"patient": id_column})
    require_column(table, columns.death, DEATH, "Death", option="death")
    follow_up = read_intervals(table, columns, options.unit, options.died, options.recurred)
    covariates = read_complete_covariates(table, options.covariates)
    if outcomes := [name for name in covariates if name in vars(columns).values()]:
        raise InputError(f"'{outcomes[0]}' describes the follow-up, so it cannot also be a covariate.")
    if references := per_factor(table, list(covariates), options.references):
        covariates[list(references)] = as_factors(covariates[list(references)], {}, references)
    intervals = follow_up.intervals
    first_only = options.recorded == "first" or (
        options.recorded == "auto" and _repeats_unrecorded(intervals)
    )
    if first_only:
        intervals = intervals.until_first_recurrence()
    cohort = PreparedCohort(
        follow_up.ids, intervals, pd.DataFrame(), follow_up.order, follow_up.unit, first_only, follow_up.notes
    )
    return cohort.with_covariates(covariates.iloc[follow_up.order].reset_index(drop=True))


def specification(options: PrognosisOptions) -> Specification:
    recurrence, death = options.recurrence_kappa, options.death_kappa
    smoothing = None if recurrence is None or death is None else (recurrence, death)
    return Specification(options.baseline, options.timescale, options.knots, smoothing, options.alpha)


def fit_cohort(cohort: PreparedCohort, options: PrognosisOptions) -> JointFit:
    _require_events_at_each_level(cohort)
    return fit_joint(cohort.intervals, cohort.design.terms, specification(options))


def suitable_time(cohort: PreparedCohort, share: float) -> float:
    """A round time near this share of the follow-up that a quarter of the patients reach."""
    time = share * float(np.quantile(cohort.intervals.follow_up, 0.75))
    year = math.floor(PER_YEAR[cohort.unit]) if cohort.unit else math.inf
    step = year if time >= 0.9 * year else 10 ** math.floor(math.log10(time))
    return float(f"{max(1, math.floor(time / step + 0.1)) * step:.6g}")


def _repeats_unrecorded(intervals: Intervals) -> bool:
    later = intervals.earlier_recurrences > 0
    if (intervals.recurred & later).any() or not intervals.recurred.any():
        return False
    exposure = (intervals.stop - intervals.start) * intervals.at_risk
    due = intervals.recurred.sum() * exposure[later].sum() / exposure[~later].sum()
    return bool(due == 0 or due > REPEATS_MISSED)


def _require_events_at_each_level(cohort: PreparedCohort) -> None:
    """Otherwise a hazard ratio runs off to zero or infinity. The fit would find out, but not why."""
    rows = cohort.intervals
    events = {"recurrences": np.flatnonzero(rows.recurred), "deaths": rows.last[rows.died]}
    problems = [
        f"There are no {event} among the patients whose '{name}' is '{level}', so no hazard ratio can be "
        "estimated for it. Merge that level with another, or leave the covariate out."
        for name, values in cohort.covariates.select_dtypes("category").items()
        for event, found in events.items()
        for level, count in values.iloc[found].value_counts(sort=False).items()
        if len(found) and not count
    ]
    if problems:
        raise InputError(*suspected_typos(cohort.covariates, rows.patient), *problems)
