"""Logistic regression with an offset and weights.

A calibration report needs some sixty small fits and thousands of bootstrap refits, and an answer under
separation. statsmodels' GLM, the oracle of the tests, is too slow for the first and warns at the second.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from monitor.stats.design import independent_columns

MOST_STEPS = 100
LONGEST_STEP = 5.0  # in any patient's log odds
CONVERGED = 1e-10  # fall in deviance that the next step promises
# Under separation the information about a coefficient vanishes with the fall in deviance.
UNBOUNDED_VARIANCE = 1e8


@dataclass(frozen=True, eq=False)
class LogisticFit:
    coef: NDArray  # NaN for a column that repeats others, or whose estimate is infinite
    cov: NDArray
    robust_cov: NDArray  # the sandwich, for weights that are not counts
    deviance: float
    rank: int
    fitted: NDArray


def fit_logistic(
    x: NDArray, y: NDArray, *, offset: NDArray | float = 0.0, weights: NDArray | None = None
) -> LogisticFit:
    """`x` holds the intercept's column, if there is to be one. Weights must be positive."""
    weights = np.ones(len(y)) if weights is None else weights
    kept = independent_columns(x)
    used = x[:, kept]
    coef, log_odds, deviance = _maximise(used, y, offset + np.zeros(len(y)), weights)
    fitted = expit(log_odds)
    cov = np.linalg.inv(_information(used, weights * fitted * (1 - fitted)))
    influence = (used * (weights * (y - fitted))[:, None]) @ cov
    # Scaled by a column's largest value: its mean would hide the separation of a rare level.
    coef[cov.diagonal() * (used**2).max(axis=0) > UNBOUNDED_VARIANCE] = np.nan
    robust_cov = influence.T @ influence
    if kept.all():
        return LogisticFit(coef, cov, robust_cov, deviance, len(coef), fitted)
    place = np.eye(len(kept))[:, kept]
    every_coef = np.full(len(kept), np.nan)
    every_coef[kept] = coef
    return LogisticFit(
        every_coef, place @ cov @ place.T, place @ robust_cov @ place.T, deviance, len(coef), fitted
    )


def deviance_of(log_odds: NDArray, y: NDArray, weights: NDArray | float = 1.0) -> float:
    return 2 * float((weights * np.log1p(np.exp(np.where(y, -log_odds, log_odds)))).sum())


def refit_intercept(offset: NDArray, y: NDArray, weights: NDArray, tolerance: float = 1e-8) -> NDArray:
    """Fitted values of `intercept + offset`, for each row of weights (draws x patients) at once.

    A lone intercept allows a step that mostly lands within a bootstrap's tolerance at once. The plain Newton
    steps that `peer_calibration` needs for its slopes take twice as long here.
    """
    odds_against, fitted = np.exp(-offset), expit(offset)
    survivors, deaths, expected, squares = np.array([y, ~y, fitted, fitted**2]) @ weights.T
    total, mixed = survivors + deaths, (survivors > 0) & (deaths > 0)
    intercept, low, high = (np.full(len(weights), start) for start in (0.0, -np.inf, np.inf))
    fitted = np.empty(weights.shape)

    def newton_step() -> NDArray:
        """On the logit of the mean, which is nearly linear in the intercept."""
        return np.where(mixed, np.log(survivors * (total - expected) / (expected * deaths)) * stretch, 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(MOST_STEPS):
            stretch = expected * (1 - expected / total) / (expected - squares)
            step = newton_step()
            low, high = np.where(step > 0, intercept, low), np.where(step < 0, intercept, high)
            intercept = intercept + step.clip(-LONGEST_STEP, LONGEST_STEP)
            intercept = np.where((intercept < low) | (intercept > high), (low + high) / 2, intercept)
            # 1 / (1 + exp(-intercept) * odds_against) in place: this is most of a bootstrap's work.
            scale = np.exp(intercept)[:, None]
            np.divide(scale, np.add(scale, odds_against, out=fitted), out=fitted)
            expected = np.vecdot(weights, fitted)
            if np.abs(newton_step()).max(initial=0) < tolerance:
                break
            squares = np.einsum("dp,dp,dp->d", weights, fitted, fitted)
    fitted[~mixed] = survivors[~mixed, None] > 0
    return fitted


@np.errstate(over="ignore")  # a step that overflows is halved
def _maximise(x: NDArray, y: NDArray, log_odds: NDArray, weights: NDArray) -> tuple[NDArray, NDArray, float]:
    """Newton's method with step halving."""
    coef, deviance, observed = np.zeros(x.shape[1]), deviance_of(log_odds, y, weights), weights * y
    for _ in range(MOST_STEPS):
        fitted = expit(log_odds)
        expected = weights * fitted
        score = (observed - expected) @ x
        step = np.linalg.solve(_information(x, expected * (1 - fitted)), score)
        if step @ score < CONVERGED:
            return coef + step, log_odds + x @ step, deviance
        move = x @ step
        longest = np.abs(move).max()
        size = (
            1.0 if longest < LONGEST_STEP else min(1.0, max(LONGEST_STEP, np.abs(log_odds).max()) / longest)
        )
        while (reached := deviance_of(moved := log_odds + size * move, y, weights)) > deviance * (1 + 1e-12):
            size /= 2
        coef, log_odds, deviance = coef + size * step, moved, reached
    return coef, log_odds, deviance


def _information(x: NDArray, variance: NDArray) -> NDArray:
    """The floor keeps it invertible when fitted values reach 0 or 1."""
    information = (x.T * (variance + 1e-18)) @ x
    information.flat[:: len(information) + 1] *= 1 + 1e-14
    return information
