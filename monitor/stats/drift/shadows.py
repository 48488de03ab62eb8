"""Healthy labs made by resampling, which sit every round beside the real ones and set the threshold.

On each case a shadow lab copies the result of a peer drawn at random, so the slide's difficulty, lost cores,
repeated cores and the number of peers all carry over. It also gets a harmless shift of the estimated size.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from monitor.stats.arrays import Floats
from monitor.stats.drift.beliefs import Beliefs, Singles
from monitor.stats.drift.noise import GUESS, Noise
from monitor.stats.drift.scores import LEAST_INFORMATION, Scores

SHADOWS = 2000
QUANTILES = ndtri((np.arange(SHADOWS) + 0.5) / SHADOWS)
BLOCK = 256  # cases drawn at a time, which bounds the memory
WARM_UP = 4
# The threshold averages recent rounds. A steady threshold spends its false alarms where slides tell most.
LATEST_WEIGHT = 0.25
LEAST_MARGIN = np.log(10)  # a flag needs ten times a typical lab's odds, however easy the slides


class Shadows(NamedTuple):
    """The same shadow labs twice: first without their amounts, then with them."""

    beliefs: Beliefs
    spread: Floats  # of their log odds, as `_describe` gives it x side x without and with amounts
    precision: float  # of their amounts, averaged over the same rounds

    @classmethod
    def fresh(cls) -> "Shadows":
        return cls(Beliefs.fresh(2 * SHADOWS), np.zeros((3, 2, 2)), 0)

    def after_round(
        self, number: int, calls: Scores, amounts: Scores, noise: Noise, false_alarms: float
    ) -> "Shadows":
        """`number` counts from 1. The shadows sit the first round several times, to start out settled."""
        rng = np.random.default_rng(number)
        shadows = self
        for _ in range(WARM_UP if number == 1 else 1):
            totals = _totals(rng, calls, amounts, noise)
            shadows = shadows._sit(totals, noise, false_alarms, max(1 / number, LATEST_WEIGHT))
        return shadows

    def limits(self, false_alarms: float) -> Floats:
        """The median log odds and the threshold x side x without and with amounts."""
        median, intercept, slope = self.spread
        threshold = intercept + slope * ndtri(1 - false_alarms / 2)
        return np.array([median, np.maximum(threshold, median + LEAST_MARGIN)])

    def _sit(self, totals: Floats, noise: Noise, false_alarms: float, weight: float) -> "Shadows":
        beliefs = self.beliefs.after_round(totals, noise)
        log_odds = beliefs.log_odds().reshape(2, 2, SHADOWS)
        spread = (1 - weight) * self.spread + weight * _describe(log_odds, false_alarms)
        precision = float(self.beliefs.precision(totals, noise)[SHADOWS:].mean())
        moved = Shadows(beliefs, spread, (1 - weight) * self.precision + weight * precision)
        flagged = log_odds > moved.limits(false_alarms)[1, ..., None]
        return moved._replace(beliefs=beliefs.after_flags(flagged.reshape(2, -1), totals))


def _totals(rng: np.random.Generator, calls: Scores, amounts: Scores, noise: Noise) -> Floats:
    """Calls and amounts x score and information x shadows."""
    wobble = rng.permutation(QUANTILES)
    shift = np.sqrt(noise.lasting) * QUANTILES + np.sqrt(noise.run) * wobble
    by_call = _resample(rng, calls, shift)
    by_amount = _resample(rng, amounts, np.sqrt(noise.amounts) * wobble)
    # The peers' results already hold part of the wobble, but drawing calls and amounts apart unties it.
    missing = max(noise.shared - np.sqrt(noise.run * noise.amounts), 0)
    untied = missing * np.sqrt(noise.amounts) / max(noise.amounts, GUESS / 2)
    tied = by_call + by_call[1] * untied * wobble * [[1], [0]]
    return np.array([np.hstack([by_call, tied]), np.hstack([0 * by_amount, by_amount])])


def _resample(rng: np.random.Generator, scores: Scores, shift: Floats) -> Floats:
    useful = scores.information[:, scores.peers].any(axis=1)
    if not useful.any():
        return np.zeros((2, SHADOWS))
    # As one complex number, a score and its information are drawn and added in a single pass.
    pool = (scores.score + 1j * scores.information)[np.ix_(useful, scores.peers)].astype(np.complex64)
    total = np.sum([_draw(rng, pool[at : at + BLOCK]) for at in range(0, len(pool), BLOCK)], axis=0)
    # Scores are skewed, so a shift changes their spread as well as their mean (exponential tilting).
    skew = (pool.real**3).mean(axis=1).sum() / max(total.imag.mean(), LEAST_INFORMATION)
    moved = total.imag * (shift + skew * (shift**2 - shift.var()) / 2)
    return np.array([total.real * np.exp(skew * shift / 2) + moved, total.imag])


def _draw(rng: np.random.Generator, pool: np.ndarray) -> np.ndarray:
    cases, peers = pool.shape
    drawn = rng.integers(peers, size=(cases, SHADOWS), dtype=np.uint16) + peers * np.arange(cases)[:, None]
    return pool.take(drawn).sum(axis=0)


def _describe(log_odds: Singles, false_alarms: float) -> Floats:
    """The median over the last axis, and the intercept and slope of its normal plot's upper tail.

    A line through the tail is steadier than one quantile, and reaches rarer rates.
    """
    ranked = np.sort(log_odds, axis=-1).astype(float)
    tail = slice(-int(SHADOWS * max(0.02, 1.5 * false_alarms)), -2)
    x = QUANTILES[tail] - QUANTILES[tail].mean()
    slope = ranked[..., tail] @ x / (x @ x)
    intercept = ranked[..., tail].mean(axis=-1) - slope * QUANTILES[tail].mean()
    return np.array([ranked[..., SHADOWS // 2], intercept, slope])
