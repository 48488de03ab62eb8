"""Predicted against observed survival in one group of patients, and Cox's (1958) test of the difference."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from monitor.stats.chi_square import NO_TEST, ChiSquare
from monitor.stats.estimate import Estimate
from monitor.stats.exact import clopper_pearson
from monitor.stats.logistic import deviance_of, fit_logistic
from monitor.stats.sparse import RARE, WARIER, confirmed, is_thin, too_few
from monitor.stats.survival import censoring_weights, kaplan_meier, status_at

CLIP = 1e-6  # a prediction of 0 or 1 has no log odds
SAME = 1e-4  # log odds this close are one prediction
FEW_FOLLOWED = 10


@dataclass(frozen=True, eq=False)
class Patients:
    predicted: NDArray  # chance of being alive at the horizon, strictly between 0 and 1
    time: NDArray
    died: NDArray
    horizon: float

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: NDArray) -> "Patients":
        return Patients(self.predicted[rows], self.time[rows], self.died[rows], self.horizon)

    @cached_property
    def log_odds(self) -> NDArray:
        return logit(self.predicted)

    @cached_property
    def alive(self) -> NDArray:
        return status_at(self.time, self.died, self.horizon)[0]

    @cached_property
    def known(self) -> NDArray:
        return self.alive | self.died

    @property
    def followed(self) -> bool:
        """Whether the follow-up says anything about survival at the horizon."""
        return bool(self.alive.any() or (len(self) and self.died[self.time == self.time.max()].all()))


@dataclass(frozen=True)
class GroupCalibration:
    """The line relates observed to predicted log odds. A perfect tool has intercept 0 and slope 1."""

    n: int
    alive: int  # known to be, at the horizon
    unknown: int
    predicted: float
    observed: Estimate
    test: ChiSquare = NO_TEST
    intercept: Estimate = field(default_factory=Estimate)
    slope: Estimate = field(default_factory=Estimate)
    notes: tuple[str, ...] = ()


def observed_survival(patients: Patients) -> Estimate:
    """Kaplan-Meier. It has no interval at 0 or 1; there, exact limits on the patients of known status."""
    estimate = kaplan_meier(patients.time, patients.died).at(patients.horizon)
    return share_alive(patients) if estimate.estimate in (0, 1) else estimate


def share_alive(patients: Patients) -> Estimate:
    if not patients.known.any():
        return Estimate(note="nobody's status at the horizon is known")
    alive, known = int(patients.alive.sum()), int(patients.known.sum())
    low, high = clopper_pearson(alive, known)
    return Estimate(alive / known, float(low), float(high))


def complete_case_calibration(everyone: Patients) -> GroupCalibration:
    """Drops patients of unknown status. The likelihood ratio test, or the score test if no line fits."""
    patients = everyone[everyone.known]
    predicted = float(patients.predicted.mean()) if len(patients) else math.nan
    unknown = len(everyone) - len(patients)
    group = GroupCalibration(
        len(patients), int(patients.alive.sum()), unknown, predicted, share_alive(patients)
    )
    if not len(patients):
        return _without_line(group, str(group.observed.note))
    if len(everyone) <= RARE:
        return _without_line(group, too_few(len(everyone)))
    fit = fit_logistic(_line(patients), patients.alive, offset=patients.log_odds)
    score = score_test(patients)
    ratio = ChiSquare(
        "likelihood ratio", deviance_of(patients.log_odds, patients.alive) - fit.deviance, score.df
    )
    if _no_line(patients):
        return _tested(group, patients, score, ratio, fit.coef, fit.cov)
    return _tested(group, patients, ratio, score, fit.coef, fit.cov)


def censoring_aware_calibration(patients: Patients) -> GroupCalibration:
    """Everyone counts. Censoring is estimated within this group, since it often differs between groups."""
    alive = int(patients.alive.sum())
    unknown = int((~patients.known).sum())
    predicted = float(patients.predicted.mean())
    group = GroupCalibration(len(patients), alive, unknown, predicted, observed_survival(patients))
    if not patients.followed:
        return _without_line(group, "nobody was followed to the horizon")
    if len(patients) <= RARE:
        return _without_line(group, too_few(len(patients)))
    if unknown and alive < FEW_FOLLOWED:
        group = replace(group, notes=(f"only {alive} followed to the horizon",))
    weights = censoring_weights(patients.time, patients.died, patients.horizon)
    score = score_test(patients, weights)
    known = patients[patients.known]
    weights = weights[patients.known]
    fit = fit_logistic(_line(known), known.alive, offset=known.log_odds, weights=weights)
    # Weights stretch the deviance by about as much as they inflate the variance (Rao and Scott 1981).
    stretch = float(variance_inflation(patients.predicted, known.alive, weights).mean())
    fall = deviance_of(known.log_odds, known.alive, weights) - fit.deviance
    ratio = ChiSquare("likelihood ratio", fall / stretch, score.df)
    return _tested(group, known, score, ratio, fit.coef, fit.robust_cov)


def score_test(patients: Patients, weights: NDArray | None = None) -> ChiSquare:
    """Tests intercept 0 and slope 1 with no fit."""
    x, p = _line(patients)[:, : 1 + _varies(patients)], patients.predicted
    residual, variance = patients.alive - p, p * (1 - p)
    if weights is not None:
        residual = residual * weights
        variance = variance * variance_inflation(p, patients.alive, weights)
    score = residual @ x
    return ChiSquare("score", float(score @ np.linalg.solve((x.T * variance) @ x, score)), x.shape[1])


def variance_inflation(chance: NDArray, alive: NDArray, weights: NDArray) -> NDArray:
    """How much a group's censoring weights inflate the variance of an outcome with each `chance`."""
    of_survivor = weights.max()  # weights only grow with follow-up
    of_dead = weights[~alive]
    of_death = of_dead @ of_dead / of_dead.sum() if of_dead.any() else of_survivor
    return (1 - chance) * of_survivor + chance * of_death


def _without_line(group: GroupCalibration, why: str) -> GroupCalibration:
    return replace(group, intercept=Estimate(note=why), slope=Estimate(note=why), notes=(*group.notes, why))


def _tested(
    group: GroupCalibration, known: Patients, usual: ChiSquare, check: ChiSquare, coef: NDArray, cov: NDArray
) -> GroupCalibration:
    test = confirmed(usual, check) if is_thin(known.predicted) else usual
    group = replace(group, test=test, notes=group.notes if test is usual else (*group.notes, WARIER))
    obstacle = _no_line(known)
    if obstacle or not np.isfinite(coef).all():
        return _without_line(group, obstacle or "the predictions all but separate survivors from deaths")
    intercept, slope = _coefficients(coef, cov)
    return replace(group, intercept=intercept, slope=slope)


def _line(patients: Patients) -> NDArray:
    return np.column_stack([np.ones(len(patients)), patients.log_odds])


def _varies(patients: Patients) -> bool:
    return bool(np.ptp(patients.log_odds) > SAME)


def _no_line(known: Patients) -> str | None:
    """Why the calibration line has no finite estimate, if it has none."""
    survivors, dead = known.log_odds[known.alive], known.log_odds[~known.alive]
    if not (len(survivors) and len(dead)):
        return f"no {'deaths' if len(survivors) else 'survivors'}, so no calibration line"
    if not _varies(known):
        return "one prediction for everyone, so no calibration line"
    if survivors.min() >= dead.max() or dead.min() >= survivors.max():
        return "complete separation of survivors from deaths by the predictions, so no calibration line"
    return None


def _coefficients(coef: NDArray, cov: NDArray) -> tuple[Estimate, Estimate]:
    """The fit has the predictions as its offset, and so estimates the slope less 1."""
    intercept, slope = map(Estimate.wald, np.add(coef, (0, 1)).tolist(), np.sqrt(cov.diagonal()).tolist())
    # A test of the slope against 0 would be read as a test of calibration.
    return replace(intercept, p=None), replace(slope, p=None)
