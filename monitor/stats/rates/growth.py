"""A wider chain, in which a fault can also grow month by month. It dates faults, and flags none.

Its states are the filter's, and then one for each speed and age of a fault that is still growing.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from monitor.stats.arrays import Floats, Indices, Mask
from monitor.stats.rates import states
from monitor.stats.rates.states import SOUND, SOUND_MIX, STATES

SPEEDS = (0.0125, 0.025, 0.05, 0.1, 0.2)  # of a fault's size, in log odds a month
SHORTEST, LONGEST = 3, 24  # months of growth
LARGEST = 1.5  # a larger size is reached by the filter's own steps
LEVELLING = 0.1  # the monthly chance that growth stops, once the fault is near a rung
GROWING = 0.5  # faults that grow, for each that comes at once
LEAST_CHANCE = 1e-100  # so that nothing underflows
# In log likelihood, over the best rung. A parabola through rungs that fit very unequally peaks far above
# them, and a sudden fault would then seem to have been growing for months.
MOST_OVERSHOOT = 0.5


@dataclass(frozen=True, eq=False)
class Chain:
    """For one kind of fault."""

    monthly: Floats  # from state x to state
    starting: Floats
    at_fault: Mask
    ladder: slice  # the filter's states of that kind through which a fault grows
    between: Floats  # sound and each rung x growing states: weights that interpolate in size

    def transition(self, months: int) -> Floats:
        return _transition(self, months)

    def likelihoods(self, gaps: Indices, chances: Floats) -> Floats:
        """Rows x states. A report's is how far it moved the filter's chances, so leans are allowed for."""
        before = np.tile(states.STARTING, (len(gaps), 1))
        for gap in np.unique(gaps[gaps > 0]).tolist():
            rows = np.flatnonzero(gaps == gap)
            before[rows] = chances[rows - 1] @ states.transition(gap)
        moved = np.maximum(chances, LEAST_CHANCE) / before
        sound = chances[:, SOUND].sum(axis=1) / before[:, SOUND].sum(axis=1)
        by_size = np.log(np.column_stack([np.maximum(sound, LEAST_CHANCE), moved[:, self.ladder]]))
        growing = np.minimum(by_size @ self.between, by_size.max(axis=1, keepdims=True) + MOST_OVERSHOOT)
        return np.hstack([moved, np.exp(growing)])


@cache
def chain(*, too_few: bool) -> Chain:
    side, ladder = (states.TOO_FEW, states.EVEN_LOSS) if too_few else (states.TOO_MANY, states.EVEN_GAIN)
    rungs = states.SIZES[ladder]
    ages = [np.arange(1, min(LONGEST, round(LARGEST / speed)) + 1) for speed in SPEEDS]
    age = np.concatenate(ages)
    size: Floats = np.concatenate([speed * months for speed, months in zip(SPEEDS, ages, strict=True)])
    growing = STATES + np.arange(len(age))
    is_last = np.r_[age[1:] == 1, True]
    stops = np.where(is_last, 1, LEVELLING * ((age >= SHORTEST) & (size > 0.75 * rungs[0])))
    nearest = ladder.start + np.abs(np.log(size[:, None] / rungs)).argmin(axis=1)
    beginning = GROWING * states.ONSET * states.STARTING[side].sum() / states.AT_FAULT_AT_FIRST / len(SPEEDS)

    monthly = np.pad(states.transition(1), (0, len(age)))
    monthly[SOUND, growing[age == 1]] = beginning
    monthly[growing, SOUND] = states.RECOVERY * SOUND_MIX
    monthly[growing, nearest] = (1 - states.RECOVERY) * stops
    monthly[growing[:-1], growing[1:]] = (1 - states.RECOVERY) * (1 - stops[:-1])
    monthly /= monthly.sum(axis=1, keepdims=True)

    at_fault = np.zeros(len(monthly), dtype=bool)
    at_fault[side] = at_fault[growing] = True
    starting = np.r_[states.STARTING, beginning * (age <= LONGEST / 2)]
    return Chain(monthly, starting / starting.sum(), at_fault, ladder, _parabolas(np.r_[0, rungs], size))


@cache
def _transition(chain: Chain, months: int) -> Floats:
    return np.linalg.matrix_power(chain.monthly, months)


def _parabolas(known: Floats, wanted: Floats) -> Floats:
    """Known x wanted points: the weights that read each off a parabola through its three nearest."""
    weights = np.zeros((len(known), len(wanted)))
    for place, point in enumerate(wanted):
        near = np.argsort(np.abs(known - point))[:3]
        weights[near, place] = np.linalg.inv(np.vander(known[near] - point))[-1]
    return weights
