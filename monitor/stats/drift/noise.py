"""How much healthy labs differ beyond chance, estimated from the program's own history by moments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.stats.arrays import Floats, Mask

# Until the data say otherwise each variance is 0.15 squared, give or take 0.1.
GUESS, GUESS_WEIGHT = 0.15**2, 1 / 0.1**2
LARGEST_Z = 4.0  # limits the pull of a fault that has not been found yet
ITERATIONS = 3


@dataclass(frozen=True)
class Noise:
    """Variances of a healthy lab's shift."""

    lasting: float  # between labs, in their calls
    run: float  # from round to round, in calls
    amounts: float  # from round to round, in amounts
    shared: float  # the covariance of those two


def estimate_noise(calls: Floats, amounts: Floats, unflagged: Mask) -> Noise:
    """`calls` and `amounts` hold scores and information, each rounds x labs, and zeros for a lab left out.

    Calls say so little that a few faulty labs swamp them, so their variances use `unflagged` alone.
    """
    lasting, total = _call_variances(*calls * unflagged)
    variance = _amount_variance(amounts)
    residual, weight = discounted(calls, total)
    about_habit, about_weight, _ = _about_habit(amounts, variance)
    shared = _improve(0, 2 * (residual * about_habit).sum(), 2 * (weight * about_weight).sum(), GUESS)
    return Noise(lasting, max(total - lasting, 0), variance, shared)


def discounted(totals: Floats, variance: float | NDArray[np.floating]) -> Floats:
    """Score and information once the shift itself wobbles by `variance`."""
    return totals / (1 + totals[1] * variance)


def _call_variances(score: Floats, information: Floats) -> tuple[float, float]:
    total = 2 * GUESS
    for _ in range(ITERATIONS):
        residual, weight = discounted(np.array([score, information]), total)
        residual = _capped(residual, weight)
        total = _improve(total, (residual**2 - weight).sum(), (weight**2).sum(), 2 * GUESS)
    # Only a lasting difference makes one lab's rounds agree with each other.
    return _improve(0, _cross_products(residual), _cross_products(weight), GUESS), total


def _amount_variance(amounts: Floats) -> float:
    variance = GUESS
    for _ in range(ITERATIONS):
        residual, expected, weight = _about_habit(amounts, variance)
        variance = _improve(variance, (residual**2 - expected).sum(), (weight * expected).sum(), GUESS)
    return variance


def _about_habit(amounts: Floats, variance: float) -> tuple[Floats, Floats, Floats]:
    """Weighted residuals about each lab's own mean, their variances, and the weights."""
    score, weight = discounted(amounts, variance)
    share = weight / weight.sum(axis=0).clip(1e-9)
    expected = weight * (1 - share)
    return _capped(score - share * score.sum(axis=0), expected), expected, weight


def _capped(residual: Floats, variance: Floats) -> Floats:
    largest = LARGEST_Z * np.sqrt(variance)
    return residual.clip(-largest, largest)


def _cross_products(values: Floats) -> float:
    return float((values.sum(axis=0) ** 2).sum() - (values**2).sum())


def _improve(variance: float, excess: float, weight: float, guess: float) -> float:
    """One step of Fisher scoring, pulled towards the guess."""
    pull = 2 * GUESS_WEIGHT
    return max(float((variance * weight + excess + pull * guess) / (weight + pull)), 0)
