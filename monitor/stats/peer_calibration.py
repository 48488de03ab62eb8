"""Cox's (1958) calibration of each lab's calls against its peers' rates, for all labs at once.

A thousand logistic fits through statsmodels, the oracle of the tests, would take seconds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from monitor.stats.arrays import Floats

STEP = 0.05  # log odds are grouped this finely, so that every lab shares one design
MOST_STEPS = 40


@dataclass(frozen=True)
class Tally:
    """Labs x groups of cores with the same peer rate."""

    log_odds: Floats  # per group
    cores: Floats
    positive: Floats


def peer_rates(calls: Floats) -> Floats:
    """Cores x labs: how often the other labs called the core positive, kept off 0 and 1 by half a vote.

    Half a vote overstates the doubt about unanimous cores, and would give every lab a slope above 1.
    They get the rate at which labs in this round did dissent alone, if that is lower.
    """
    peers = (~np.isnan(calls)).sum(axis=1, keepdims=True) - 1
    others = np.where(peers > 0, (calls == 1).sum(axis=1, keepdims=True) - calls, np.nan)
    rates = (others + 0.5) / (peers + 1).clip(1)
    none, every = others == 0, others == peers
    alone = ((none & (calls == 1)).sum() + (every & (calls == 0)).sum() + 0.5) / ((none | every).sum() + 1)
    return np.select([none, every], [rates.clip(max=alone), rates.clip(min=1 - alone)], rates)


def tally(labs: np.ndarray, rates: Floats, calls: Floats, weights: Floats) -> Tally:
    """The arguments hold a value per call; `labs` are numbers from 0."""
    steps = np.rint(logit(rates) / STEP).astype(np.intp)
    lowest = steps.min()
    shape = labs.max() + 1, steps.max() - lowest + 1
    cell = labs * shape[1] + steps - lowest
    cores, positive = (
        np.bincount(cell, w, shape[0] * shape[1]).reshape(shape).astype(float)
        for w in (weights, weights * calls)
    )
    used = cores.any(axis=0)
    return Tally(STEP * (lowest + np.flatnonzero(used)), cores[:, used], positive[:, used])


def intercepts(counts: Tally) -> tuple[Floats, Floats]:
    """The shift in log odds with the slope held at 1, and its standard error. NaN if all calls are alike."""
    positive = counts.positive.sum(axis=1)
    mixed = (positive > 0) & (positive < counts.cores.sum(axis=1))
    coef, se = _fit(counts, mixed, np.ones((1, len(counts.log_odds))))
    return coef[:, 0], se[:, 0]


def lines(counts: Tally) -> tuple[Floats, Floats]:
    """Intercept and slope fitted together, and their standard errors. NaN where the calls are separated."""
    x = counts.log_odds
    ones, zeros = counts.positive > 0, counts.positive < counts.cores

    def reaches_below(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where(first, x, np.inf).min(axis=1) < np.where(second, x, -np.inf).max(axis=1)

    coef, se = _fit(counts, reaches_below(ones, zeros) & reaches_below(zeros, ones), np.array([x**0, x]))
    return coef + np.array([0, 1]), se


def _fit(counts: Tally, estimable: np.ndarray, design: Floats) -> tuple[Floats, Floats]:
    """Newton's method from perfect calibration, each lab until it has converged."""
    coef, se = np.full((2, len(estimable), len(design)), np.nan)
    coef[estimable] = 0
    products = (design[:, None] * design).reshape(-1, design.shape[1]).T
    active = np.flatnonzero(estimable)
    for _ in range(MOST_STEPS):
        fitted, cores = expit(counts.log_odds + coef[active] @ design), counts.cores[active]
        information = (cores * fitted * (1 - fitted) + 1e-12) @ products
        covariance = np.linalg.inv(information.reshape(-1, len(design), len(design)))
        step = np.matvec(covariance, (counts.positive[active] - cores * fitted) @ design.T)
        # Far from the answer a full step overshoots: limit the change in the largest log odds.
        reach = np.abs(step @ design).max(axis=1, keepdims=True)
        allowed = np.abs(coef[active] @ design).max(axis=1, keepdims=True) / 2 + 1.5
        coef[active] += step / (reach / allowed).clip(1)
        se[active] = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
        if not (active := active[reach[:, 0] > 1e-6]).size:
            break
    coef[active] = np.nan
    return coef, np.where(np.isnan(coef), np.nan, se)
