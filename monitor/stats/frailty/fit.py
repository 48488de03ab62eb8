"""Maximum penalised likelihood, with standard errors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from monitor.errors import InputError
from monitor.stats.chi_square import NO_TEST, ChiSquare
from monitor.stats.design import require_full_rank
from monitor.stats.estimate import Z95, Estimate
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.likelihood import ALPHA, LOG_THETA, Likelihood
from monitor.stats.frailty.model import EVENTS, JointModel
from monitor.stats.frailty.newton import Box, Point, maximise
from monitor.stats.frailty.problem import LOG_THETA_RANGE, FitProblem, Specification, inverse_information

UNBOUNDED_SE = 20.0  # of a log hazard ratio per standard deviation

TOO_WEAK = "patients differ too little in their recurrence rates for the association with death to be read"


@dataclass(frozen=True)
class JointFit:
    model: JointModel  # its covariance is H⁻¹, the inverse of the penalised information
    reference: tuple[float, ...]  # the covariates of the patient whose hazards are reported
    theta: Estimate
    alpha: Estimate
    weak_heterogeneity: bool
    log_likelihood: float
    penalised_log_likelihood: float
    effective_parameters: float
    smoothing: tuple[float, float]
    sandwich_se: np.ndarray  # from H⁻¹·I·H⁻¹, with I the unpenalised information
    robust_se: np.ndarray  # from H⁻¹·(Σ score·scoreᵀ)·H⁻¹
    likelihood_ratio: Callable[[int], ChiSquare]  # refits, to test the parameter at this index against 0


def fit_joint(intervals: Intervals, terms: Sequence[str], specification: Specification) -> JointFit:
    """Raises InputError rather than return a fit that did not converge."""
    problem = FitProblem(intervals, specification)
    for process in problem.likelihood.processes:
        require_full_rank(process.spells.x, terms)
    top, box = problem.solve()
    covariance = inverse_information(top, box)
    model = problem.model(top, covariance)
    _require_bounded(model, intervals, terms)
    likelihood = problem.likelihood
    information = -top.hessian - likelihood.penalty_hessian
    theta = _theta(model) if box.inside(top.parameters)[LOG_THETA] else _zero_theta(likelihood, top, box)
    weak = theta.se is None or theta.estimate < Z95 * theta.se
    return JointFit(
        model=model,
        reference=tuple(problem.reference.tolist()),
        theta=theta,
        alpha=_alpha(model, specification.alpha, weak),
        weak_heterogeneity=weak,
        log_likelihood=float(top.value + likelihood.penalties(top.parameters).sum()),
        penalised_log_likelihood=top.value,
        effective_parameters=float((covariance * information).sum()),
        smoothing=problem.smoothing,
        sandwich_se=np.sqrt(np.maximum((covariance @ information * covariance).sum(axis=1), 0)),
        robust_se=np.linalg.norm(covariance @ likelihood.scores(top.parameters), axis=1),
        likelihood_ratio=partial(_likelihood_ratio, likelihood, top, box),
    )


def fit_for_prediction(intervals: Intervals, specification: Specification) -> JointModel:
    """Estimates alone. A rare level may lack events here: predictions stay finite where its effect is not."""
    problem = FitProblem(intervals, specification)
    top, _ = problem.solve()
    return problem.model(top, np.zeros_like(top.hessian))


def _likelihood_ratio(likelihood: Likelihood, top: Point, box: Box, index: int) -> ChiSquare:
    held = maximise(likelihood, top.parameters, box.holding(index, 0.0))
    return ChiSquare("likelihood ratio", 2 * (top.value - held.value), 1) if held else NO_TEST


def _require_bounded(model: JointModel, intervals: Intervals, terms: Sequence[str]) -> None:
    problems = [
        f"The hazard ratio of '{term}' for {event} is zero or infinite: one side of it has no {event}s. "
        "Merge rare levels or leave it out."
        for event in EVENTS
        for term, index, spread in zip(
            terms, model.coefficient_indices(event), intervals.x.std(axis=0), strict=True
        )
        if model.covariance[index][index] * spread**2 > UNBOUNDED_SE**2
    ]
    if problems:
        raise InputError(*problems)


def _theta(model: JointModel) -> Estimate:
    """Limits on the log scale, unless θ cannot be told from 0. The test against 0 is one-sided."""
    log = model.wald(LOG_THETA)
    plain = Estimate.wald(model.theta, model.theta * (log.se or 0))
    low, high = (math.exp(log.low), math.exp(log.high)) if plain.low > 0 else (0.0, plain.high)
    return Estimate(model.theta, low, high, plain.se, (plain.p or 0) / 2)


def _zero_theta(likelihood: Likelihood, top: Point, box: Box) -> Estimate:
    """On the boundary there is no standard error, so the upper limit comes from the profile likelihood."""

    def margin(log_theta: float) -> float:
        held = maximise(likelihood, top.parameters, box.holding(LOG_THETA, log_theta))
        return held.value - top.value + Z95**2 / 2 if held else -1.0

    rungs = pairwise(np.linspace(*LOG_THETA_RANGE, 8))
    bracket = next((pair for pair in rungs if margin(pair[1]) < 0), None)
    high = math.exp(brentq(margin, *bracket, xtol=0.01)) if bracket else math.nan
    return Estimate(0.0, 0.0, high, note="patients differ no more than their covariates and chance explain")


def _alpha(model: JointModel, fixed: float | None, weak: bool) -> Estimate:
    if fixed is not None:
        return Estimate(fixed, note="fixed, not estimated")
    if not model.covariance[ALPHA][ALPHA]:
        return Estimate(note=f"{TOO_WEAK}; the model holds it at 1")
    return replace(model.wald(ALPHA), note=TOO_WEAK if weak else None)
