"""Cox's proportional hazards model, and the survival that it predicts."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.stats.chi_square import ChiSquare
from monitor.stats.design import require_full_rank
from monitor.stats.estimate import Estimate
from monitor.stats.sparse import Support

LAST_STEP = 1e-4  # Newton's error is about the square of it
MOST_STEPS = 50
CHEAP_STEPS = 4
LAST_CHEAP_STEP = 1e-5  # the error left is a small fraction of it
UNBOUNDED_SE = 20.0  # of a log hazard ratio per standard deviation
NO_MAXIMUM = (
    "The Cox model did not converge: {} all but decides who dies first. Merge rare levels or leave it out."
)


@dataclass(frozen=True, eq=False)
class CoxFit:
    terms: dict[str, Estimate]  # log hazard ratios
    centre: NDArray
    time: NDArray
    hazard: NDArray  # Breslow's cumulative hazard at `time`, for a patient at `centre`
    covariance: NDArray  # of the log hazard ratios
    deaths: int

    @property
    def coef(self) -> NDArray:
        return np.array([term.estimate for term in self.terms.values()])

    def survival(self, x: NDArray, time: float) -> NDArray:
        hazard = np.append(0.0, self.hazard)[np.searchsorted(self.time, time, side="right")]
        return np.exp(-hazard * np.exp((x - self.centre) @ self.coef))


def fit_cox(
    x: NDArray, time: NDArray, died: NDArray, terms: Sequence[str], near: CoxFit | None = None
) -> CoxFit:
    """Ties are handled by Efron's method.

    A fit on most of the same patients, `near`, saves steps, and may lend its standard errors, rescaled.
    """
    died = np.asarray(died, bool)
    if not died.any():
        raise InputError("Nobody died among the patients that the Cox model is to be fitted on.")
    require_full_rank(x, terms)
    centre, spread = x.mean(axis=0), x.std(axis=0)
    standard = (x - centre) / spread
    scale = np.outer(spread, spread)
    guess = (near.coef * spread, near.covariance * scale * near.deaths / died.sum()) if near else None
    coef, covariance = _maximise(standard, time, died, guess)
    se = np.sqrt(covariance.diagonal())
    if unbounded := [f"'{term}'" for term, one in zip(terms, se, strict=True) if not one < UNBOUNDED_SE]:
        raise InputError(NO_MAXIMUM.format(" or ".join(unbounded)))
    times, index = np.unique(time, return_inverse=True)
    at_risk = np.bincount(index, np.exp(standard @ coef))[::-1].cumsum()[::-1]
    estimates = map(Estimate.wald, (coef / spread).tolist(), (se / spread).tolist())
    hazard = np.cumsum(np.bincount(index, died) / at_risk)
    return CoxFit(
        dict(zip(terms, estimates, strict=True)), centre, times, hazard, covariance / scale, int(died.sum())
    )


def reportable_terms(
    fit: CoxFit, x: NDArray, time: NDArray, died: NDArray, support: Mapping[str, Support]
) -> dict[str, Estimate]:
    """The fit's log hazard ratios, with none for a rare term and the warier test for a thin one."""
    return {
        term: support[term].judge(wald, died.mean(), partial(_likelihood_ratio, fit, x, time, died, column))
        for column, (term, wald) in enumerate(fit.terms.items())
    }


def _likelihood_ratio(fit: CoxFit, x: NDArray, time: NDArray, died: NDArray, column: int) -> ChiSquare:
    from statsmodels.duration.hazard_regression import PHReg

    spread = x.std(axis=0)
    standard = (x - fit.centre) / spread
    others = np.arange(x.shape[1]) != column
    without = np.zeros(x.shape[1])
    if others.any():
        without[others] = _maximise(standard[:, others], time, died, None)[0]
    model = PHReg(time, standard, status=died.astype(int), ties="efron")
    return ChiSquare("likelihood ratio", 2 * (model.loglike(fit.coef * spread) - model.loglike(without)), 1)


def _maximise(
    x: NDArray, time: NDArray, died: NDArray, guess: tuple[NDArray, NDArray] | None
) -> tuple[NDArray, NDArray]:
    """The coefficients and their covariance, given perhaps a guess at both."""
    # Loaded here because it takes seconds, and most reports fit no Cox model.
    from statsmodels.duration.hazard_regression import PHReg

    model = PHReg(time, x, status=died.astype(int), ties="efron")
    # A fit that runs away overflows and warns; its standard errors tell the caller so.
    with warnings.catch_warnings(action="ignore"):
        if guess and (coef := _follow_score(model.score, *guess)) is not None:
            return coef, guess[1]
        start = guess[0] if guess else None
        for method in ("newton", "bfgs"):  # plain Newton steps overshoot on a rare, strong covariate
            try:
                fit = model.fit(
                    method=method, start_params=start, tol=LAST_STEP, maxiter=MOST_STEPS, full_output=False
                )
            except (np.linalg.LinAlgError, ValueError):  # ValueError: the Hessian has no inverse
                continue
            if np.isfinite(fit.bse).all():
                return fit.params, fit.cov_params()
    return np.full(x.shape[1], np.nan), np.full((x.shape[1],) * 2, np.nan)


def _follow_score(score: Callable[[NDArray], NDArray], coef: NDArray, covariance: NDArray) -> NDArray | None:
    """Newton's steps with a borrowed curvature, as statsmodels' Hessian costs twice what its score does."""
    for _ in range(CHEAP_STEPS):
        step = covariance @ score(coef)
        coef = coef + step
        if np.abs(step).max() < LAST_CHEAP_STEP:
            return coef
    return None
