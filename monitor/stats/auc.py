"""The area under the ROC curve: the chance that a positive outscores a negative, ties counting half."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.stats.estimate import Z95, Estimate

TIE_DECIMALS = 12  # scores that differ only by rounding error are tied
NEEDS_TWO = "an interval needs two patients with each outcome"


class Ranking:
    """Where each of `scores` lies among `others`. It is found once, and serves any weights."""

    def __init__(self, scores: NDArray, others: NDArray) -> None:
        self._order = np.argsort(others)
        ordered = others[self._order]
        # Searching for scores in ascending order is many times faster on a large cohort.
        ascending = np.argsort(scores)
        self._first, self._last = np.empty((2, len(scores)), int)
        self._first[ascending] = np.searchsorted(ordered, scores[ascending], side="left")
        self._last[ascending] = np.searchsorted(ordered, scores[ascending], side="right")

    def share_below(self, weights: NDArray) -> NDArray:
        """For each score, the weighted share of the others that lies below it."""
        running = np.zeros((*weights.shape[:-1], len(self._order) + 1))
        np.cumsum(weights.take(self._order, axis=-1), axis=-1, out=running[..., 1:])
        twice_below = running.take(self._first, axis=-1) + running.take(self._last, axis=-1)
        with np.errstate(invalid="ignore"):
            return twice_below / (2 * running[..., -1:])


class WeightedAuc:
    """The AUC of fixed scores, as a function of the patients' weights."""

    def __init__(self, score: ArrayLike, positive: ArrayLike) -> None:
        score, self._positive = np.asarray(score, float).round(TIE_DECIMALS), np.asarray(positive, bool)
        self._ranking = Ranking(score[self._positive], score[~self._positive])

    def __call__(self, weights: NDArray) -> NDArray:
        """A pair counts by the product of its weights. Weights of draws x patients give an AUC per draw."""
        of_positives = weights.compress(self._positive, axis=-1)
        below = self._ranking.share_below(weights.compress(~self._positive, axis=-1))
        with np.errstate(invalid="ignore"):
            return np.vecdot(of_positives, below) / of_positives.sum(axis=-1)


def auc(score: ArrayLike, positive: ArrayLike, weights: NDArray | None = None) -> NDArray:
    return WeightedAuc(score, positive)(np.ones(np.size(score)) if weights is None else weights)


def delong(score: ArrayLike, positive: ArrayLike) -> Estimate:
    """The AUC with the interval of DeLong, DeLong and Clarke-Pearson (1988)."""
    score, positive = np.asarray(score, float).round(TIE_DECIMALS), np.asarray(positive, bool)
    high, low = score[positive], score[~positive]
    if not (len(high) and len(low)):
        return Estimate(note="an AUC needs both outcomes")
    beaten = Ranking(high, low).share_below(np.ones(len(low)))
    if min(len(high), len(low)) < 2:
        return Estimate(float(beaten.mean()), note=NEEDS_TWO)
    beating = Ranking(low, high).share_below(np.ones(len(high)))
    variance = beaten.var(ddof=1) / len(high) + beating.var(ddof=1) / len(low)
    return share_with_limits(float(beaten.mean()), math.sqrt(variance))


def share_with_limits(share: float, se: float) -> Estimate:
    """Normal limits, kept between 0 and 1."""
    low, high = np.clip([share - Z95 * se, share + Z95 * se], 0, 1)
    return Estimate(share, float(low), float(high), se)
