"""A proportion pooled over rounds, with an interval that stays finite for a faultless lab.

Round i has y ~ Binomial(n, expit(m + t u)), with u standard normal. The estimate is expit(m) at the
maximum likelihood, and the interval spans both the profile-likelihood limits of m and the exact
limits of the totals, which allow for trials that share a cluster.

A program's counts repeat, so each distinct (y, n) has its log-likelihood tabulated once on a grid of
(m, t). A lab's surface is the sum of its rounds' tables, and is interpolated between the nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, xlogy

from monitor.stats.arrays import Floats
from monitor.stats.estimate import Z95
from monitor.stats.exact import clustered_limits, ratio

LARGEST_SPREAD = 4.0
DISAGREEING_SPREAD = 1.5
M_STEP = 0.2
M_GRID = np.arange(-100, 101) * M_STEP
FINEST = 16  # integration points per step of m
QUARTIC = np.linalg.inv(np.vander(np.arange(-2.0, 3), increasing=True))  # five values to coefficients
BATCH = 512  # surfaces, and tables, held at once

Counts = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Pooled:
    """One value per series. All are NaN for a series without trials."""

    estimate: Floats
    low: Floats
    high: Floats
    spread: Floats  # t; NaN where the interval is the exact one alone


def pool(successes: Counts, trials: Counts, pairs: ArrayLike = 0) -> Pooled:
    """Pool each row of two series x rounds matrices. Rounds without trials are ignored.

    `pairs` counts each series' pairs of trials that share a cluster.
    """
    y, n = successes.sum(axis=1), trials.sum(axis=1)
    estimate, spread = ratio(y, n), np.full(len(n), np.nan)
    low, high = clustered_limits(y, n, pairs)
    modelled = ((trials > 0).sum(axis=1) > 1) & (y > 0) & (y < n)
    fineness = _fineness(trials.max(axis=1, initial=1))
    for fine in np.unique(fineness[modelled]).tolist():
        alike = np.flatnonzero(modelled & (fineness == fine))
        for rows in np.split(alike, range(BATCH, len(alike), BATCH)):
            m, lower, upper, spread[rows] = _profile(_surfaces(successes[rows], trials[rows], fine), fine)
            estimate[rows] = expit(m)
            low[rows], high[rows] = np.minimum(low[rows], expit(lower)), np.maximum(high[rows], expit(upper))
    return Pooled(estimate, low, high, spread)


def _fineness(largest: Counts) -> Counts:
    """The integration step must not exceed a round's standard error, which is at least 2 / sqrt(n)."""
    needed = M_STEP * np.sqrt(largest) / 2
    return (2 ** np.ceil(np.log2(needed.clip(1, FINEST)))).astype(int)


@cache
def _spreads(fine: int) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The grid of t, dense near 0 where the likelihood bends most, and t at a fractional index."""
    scale = 7 * M_STEP / fine
    top = np.arcsinh(LARGEST_SPREAD / scale)
    steps = int(np.ceil(top * 10))

    def at(index: Floats) -> Floats:
        return scale * np.sinh(index * top / steps)

    return at(np.arange(steps + 1.0)), at


def _tabulate(y: Floats, n: Floats, fine: int) -> Floats:
    """Log-likelihoods up to a constant: pairs x t x m."""
    step = M_STEP / fine
    # A study too large for the finest step counts as one whose standard error is that step.
    shrink = 1 / np.maximum(y * (n - y) / np.maximum(n, 1) * step**2, 1)
    right, wrong = (y * shrink)[:, None], ((n - y) * shrink)[:, None]
    total = np.maximum(right + wrong, 1)
    reach = 220 * fine  # logits to +-44: six of the largest t beyond the grid of m
    logits = np.arange(-reach, reach + 1) * step
    peak = xlogy(right, right / total) + xlogy(wrong, wrong / total)
    log_binomial = right * log_expit(logits) + wrong * log_expit(-logits) - peak
    binomial = np.exp(log_binomial.clip(min=-300))  # floors keep slow subnormal numbers out of the products
    offset = reach - len(M_GRID) // 2 * fine
    spreads, _ = _spreads(fine)
    tables = np.empty((len(y), len(spreads), len(M_GRID)))
    tables[:, 0] = log_binomial[:, offset:-offset:fine]
    distances = np.arange(-2 * reach + offset, 2 * reach - offset + 1) * step
    for column, t in enumerate(spreads[1:], 1):
        normal = np.exp((-0.5 * (distances / t) ** 2).clip(min=-300))
        kernel = sliding_window_view(normal / normal.sum(), len(logits))[::-fine]
        tables[:, column] = np.log(binomial @ np.ascontiguousarray(kernel).T)
    return tables


def _surfaces(successes: Counts, trials: Counts, fine: int) -> Floats:
    """Each series' log-likelihood: series x t x m."""
    series, rounds = np.nonzero(trials)
    pairs, which = np.unique(successes[series, rounds] + 1j * trials[series, rounds], return_inverse=True)
    surfaces = np.zeros((len(trials), len(_spreads(fine)[0]), len(M_GRID)))
    for start in range(0, len(pairs), BATCH):
        tables = _tabulate(pairs.real[start : start + BATCH], pairs.imag[start : start + BATCH], fine)
        for place in np.flatnonzero((start <= which) & (which < start + BATCH)):
            surfaces[series[place]] += tables[which[place] - start]
    return surfaces


def _profile(surfaces: Floats, fine: int) -> Floats:
    """The best m, its two limits, and the best t."""
    coarse, _ = _best_spread(surfaces)
    series = np.arange(len(surfaces))
    m = M_GRID[coarse.argmax(axis=1)]
    for width in (M_STEP, M_STEP / 8, M_STEP / 64):
        tried = m[:, None] + np.linspace(-width, width, 17)
        heights, indices = _best_spread(_interpolate(surfaces, tried))
        best = heights.argmax(axis=1)
        m = tried[series, best]
    cut = heights[series, best] - Z95**2 / 2
    inside = coarse >= cut[:, None]
    lowest = np.minimum(np.where(inside, M_GRID, np.inf).min(axis=1), m)
    highest = np.maximum(np.where(inside, M_GRID, -np.inf).max(axis=1), m)
    limits = _crossing(surfaces, cut, lowest, -M_STEP), _crossing(surfaces, cut, highest, M_STEP)
    return np.array([m, *limits, _spreads(fine)[1](indices[series, best])])


def _crossing(surfaces: Floats, cut: Floats, inside: Floats, outward: float) -> Floats:
    """Where the profile falls to `cut`, within one step from `inside`."""
    series = np.arange(len(surfaces))
    for width in (outward, outward / 12):
        tried = inside[:, None] + np.linspace(0, width, 13)
        above = _best_spread(_interpolate(surfaces, tried))[0] - cut[:, None]
        last = (above[:, 1:-1] >= 0).sum(axis=1)
        inside = tried[series, last]
    before, after = above[series, last], above[series, last + 1]
    return inside + width / 12 * (before / np.maximum(before - after, 1e-12)).clip(0, 1)


def _interpolate(surfaces: Floats, m: Floats) -> Floats:
    """Cubic interpolation along m: series x t x points."""
    position = (m.clip(M_GRID[0], M_GRID[-1]) - M_GRID[0]) / M_STEP
    left = position.astype(int).clip(1, len(M_GRID) - 3)
    x = (position - left)[..., None]
    weights = (
        -x * (x - 1) * (x - 2) / 6,
        (x + 1) * (x - 1) * (x - 2) / 2,
        -(x + 1) * x * (x - 2) / 2,
        (x + 1) * x * (x - 1) / 6,
    )
    series = np.arange(len(surfaces))[:, None]
    values = np.sum([weight * surfaces[series, :, left + k] for k, weight in enumerate(weights, -1)], axis=0)
    return values.transpose(0, 2, 1)


def _best_spread(values: Floats) -> tuple[Floats, Floats]:
    """The maximum over t and its fractional index, from a quartic through five nodes around the best."""
    best = values.argmax(axis=1)
    middle = best.clip(max=values.shape[1] - 3)
    series, points = np.ogrid[: len(values), : values.shape[2]]
    # The likelihood is even in t, so the nodes before 0 mirror those after it.
    nodes = np.array([values[series, np.abs(middle + k), points] for k in range(-2, 3)])
    c0, c1, c2, c3, c4 = np.tensordot(QUARTIC, nodes, 1)
    start = best - middle
    x = start + 0.25 * (best == 0)  # 0 is always a stationary point
    for _ in range(3):
        slope, bend = c1 + x * (2 * c2 + x * (3 * c3 + 4 * c4 * x)), 2 * c2 + x * (6 * c3 + 12 * c4 * x)
        x = (x - slope / np.minimum(bend, -1e-12)).clip(start - 1, np.minimum(start + 1, 2))
    height, at_node = c0 + x * (c1 + x * (c2 + x * (c3 + x * c4))), values[series, best, points]
    better = height > at_node + 1e-9
    return np.where(better, height, at_node), np.where(better, np.abs(middle + x), best)
