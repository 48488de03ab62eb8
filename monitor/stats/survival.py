"""Kaplan-Meier curves, and the weights that make up for censoring."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.stats.estimate import Z95, Estimate


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """A step function that starts at 1 and drops at each of `time`."""

    time: NDArray
    survival: NDArray
    greenwood: NDArray  # variance of log survival
    at_risk: NDArray
    last_seen: float

    def value(self, time: ArrayLike) -> NDArray:
        return np.append(1.0, self.survival)[np.searchsorted(self.time, time, side="right")]

    def before(self, time: ArrayLike) -> NDArray:
        return np.append(1.0, self.survival)[np.searchsorted(self.time, time, side="left")]

    def at(self, time: float) -> Estimate:
        """Survival with Greenwood's standard error and log(-log) limits. Never extrapolates."""
        step = np.searchsorted(self.time, time, side="right") - 1
        survival = float(self.survival[step]) if step >= 0 else 1.0
        if survival > 0 and time > self.last_seen:
            return Estimate(note="nobody was followed this long")
        if survival in (0, 1):
            return Estimate(survival, note="no deaths" if survival else "no survivors")
        spread = math.sqrt(self.greenwood[step])
        power = math.exp(Z95 * spread / -math.log(survival))
        return Estimate(survival, survival**power, survival ** (1 / power), survival * spread)


def kaplan_meier(time: ArrayLike, died: ArrayLike) -> SurvivalCurve:
    times, deaths, _, at_risk = _life_table(time, died)
    return _product_limit(times, deaths, at_risk)


def censoring_curve(time: ArrayLike, died: ArrayLike) -> SurvivalCurve:
    """The chance of still being followed. At a tied time, deaths come before censorings."""
    times, deaths, censored, at_risk = _life_table(time, died)
    return _product_limit(times, censored, at_risk - deaths)


def status_at(time: NDArray, died: NDArray, horizon: float) -> tuple[NDArray, NDArray]:
    """Who is known to be alive at the horizon, and who dead. The rest were lost before it."""
    dead = died & (time <= horizon)
    return ~dead & (time >= horizon), dead


class CensoringWeights:
    """1 / G(just before min(time, horizon)) for the patients whose status at the horizon is `known`.

    G is the censoring curve (Graf et al. 1999). The patients are put in order once, for all bootstrap draws.
    """

    def __init__(self, time: NDArray, died: NDArray, horizon: float) -> None:
        self.known = np.logical_or(*status_at(time, died, horizon))
        self._order = np.lexsort((~died, time))
        self._lost = ~self.known[self._order]
        lost_before = np.empty_like(self._order)
        lost_before[self._order] = self._lost.cumsum()
        self._lost_before = lost_before[self.known]

    def __call__(self, counts: NDArray) -> NDArray:
        """`counts` (draws x patients) says how often each patient is in each draw.

        G is estimated anew per draw, and the weights include the counts. They sum to the number of patients,
        unless the longest follow-up is censored before the horizon.
        """
        ordered = counts.take(self._order, axis=-1)
        gone = ordered.cumsum(axis=-1, dtype=np.int32)
        later = gone[..., -1:] - gone.compress(self._lost, axis=-1)
        # Each lost patient hands their weight on, in equal parts, to those followed for longer.
        handed_on = ordered.compress(self._lost, axis=-1) / np.maximum(later, 1)
        growth = np.ones((*later.shape[:-1], later.shape[-1] + 1))
        np.cumprod(1 + handed_on, axis=-1, out=growth[..., 1:])
        return growth.take(self._lost_before, axis=-1) * counts.compress(self.known, axis=-1)


def censoring_weights(time: NDArray, died: NDArray, horizon: float) -> NDArray:
    """Every patient's weight, which is 0 where the status at the horizon is unknown."""
    weigh = CensoringWeights(time, died, horizon)
    weights = np.zeros(len(time))
    weights[weigh.known] = weigh(np.ones(len(time), int))
    return weights


def _life_table(time: ArrayLike, died: ArrayLike) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    times, index, leaving = np.unique(np.asarray(time, float), return_inverse=True, return_counts=True)
    deaths = np.bincount(index, np.asarray(died, float), len(times))
    return times, deaths, leaving - deaths, leaving[::-1].cumsum()[::-1]


def _product_limit(times: NDArray, events: NDArray, at_risk: NDArray) -> SurvivalCurve:
    drops = events > 0
    events, at_risk = events[drops], at_risk[drops]
    with np.errstate(divide="ignore"):
        greenwood = np.cumsum(events / (at_risk * (at_risk - events)))
    survival = np.cumprod(1 - events / at_risk)
    return SurvivalCurve(times[drops], survival, greenwood, at_risk, float(times.max(initial=0)))
