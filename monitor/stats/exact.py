"""Exact intervals and tests for counts, on whole arrays at once."""

from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, betaincinv, gammaln

from monitor.stats.arrays import Floats


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where the whole is zero."""
    return np.asarray(part) / np.where(np.equal(whole, 0), np.nan, whole)


def clopper_pearson(successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Exact 95% limits (Clopper and Pearson, 1934). Counts may be fractional. NaN without trials."""
    # Inverting the beta function is slow, and a program's counts repeat.
    pairs, where = np.unique(np.add(successes, np.multiply(trials, 1j)), return_inverse=True)
    y, n = pairs.real, pairs.imag
    low = np.where(y > 0, betaincinv(y, n - y + 1, 0.025), 0)
    high = np.where(y < n, betaincinv(y + 1, n - y, 0.975), 1)
    return np.where(n > 0, low, np.nan)[where], np.where(n > 0, high, np.nan)[where]


def clustered_limits(successes: ArrayLike, trials: ArrayLike, pairs: ArrayLike) -> tuple[Floats, Floats]:
    """Exact limits on an effective sample size, where `pairs` pairs of the trials share a cluster.

    The design effect is the largest that the clusters' sizes allow, sum(m^2) / sum(m), as if each cluster's
    trials always agreed. One estimated from a few failures would often be 1, so that a series with
    one failure could get a higher lower limit than a faultless one.
    """
    design_effect = 1 + 2 * np.asarray(pairs) / np.maximum(trials, 1)
    return clopper_pearson(successes / design_effect, trials / design_effect)


def sign_test(ups: NDArray[np.integer], downs: NDArray[np.integer]) -> Floats:
    """Two-sided p-value that differences go up as often as down: the exact McNemar test."""
    return np.minimum(2 * bdtr(np.minimum(ups, downs), ups + downs, 0.5), 1)


def fisher_upper_tail(both: int, first: int, second: int, total: int) -> float:
    """The chance that two groups of these sizes, drawn from `total`, have at least `both` in common."""
    # scipy.stats has this, and takes a refit worker half a second to import.
    ways = sum(comb(first, k) * comb(total - first, second - k) for k in range(both, min(first, second) + 1))
    return ways / comb(total, second)


def overlap_chances(first: int, second: int, total: int) -> Floats:
    """The chances that two such groups have 0, 1, ... `first` in common: the hypergeometric distribution."""
    both = np.arange(max(0, first + second - total), min(first, second) + 1)
    cells = np.array([both, first - both, second - both, total - first - second + both])
    log_ways = -gammaln(cells + 1).sum(axis=0)
    chances = np.zeros(first + 1)
    chances[both] = np.exp(log_ways - log_ways.max())
    return chances / chances.sum()


def upper_tail(probabilities: Floats, counts: NDArray[np.integer]) -> Floats:
    """Per column, the chance of at least `counts` events among independent rows (Poisson-binomial)."""
    at_least = np.zeros((counts.max(initial=0) + 1, len(counts)))
    at_least[0] = 1
    for chance in probabilities:
        at_least[1:] += chance * (at_least[:-1] - at_least[1:])
    return at_least[counts, np.arange(len(counts))]
