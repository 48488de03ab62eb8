"""What a lab can be: sound or at fault, on top of a harmless lean; and how that changes with time."""

from functools import lru_cache

import numpy as np
from scipy.special import expit, logit

from monitor.stats.arrays import Floats

STEP = 0.1
LEANS = STEP * np.arange(-25, 26)  # a lab's lasting difference from the baseline, in log odds

# A fault's size is how far it moves the overall rate, in log odds. So one ladder suits a common positive
# and a rare one: 0.4 calls 29% of ER's negatives positive, but 5% of HER2's. The last is a total failure.
FEWER = np.array([0.3, 0.55, 0.9, 1.5, 2.4, 4.0, 8.0])
MORE = np.array([0.4, 0.8, 1.4, 2.5, 5.0])
# Those strike every stratum alike. A weak or strong stain does not, and one under these is like a lean.
UNEVEN = np.array([0.8, 1.4, 2.4])
SOUND = slice(0, 3)  # with the program's pattern over the strata, a flatter one or a steeper one
EVEN_LOSS = slice(SOUND.stop, SOUND.stop + len(FEWER))
WEAK_STAIN = slice(EVEN_LOSS.stop, EVEN_LOSS.stop + len(UNEVEN))
TOO_FEW = slice(EVEN_LOSS.start, WEAK_STAIN.stop)
EVEN_GAIN = slice(TOO_FEW.stop, TOO_FEW.stop + len(MORE))
STRONG_STAIN = slice(EVEN_GAIN.stop, EVEN_GAIN.stop + len(UNEVEN))
# Every stratum's log odds rise alike. No other gain has a lean's shape, so this would pass for a high lean.
RAISED = slice(STRONG_STAIN.stop, STRONG_STAIN.stop + len(UNEVEN))
TOO_MANY = slice(EVEN_GAIN.start, RAISED.stop)
AT_FAULT = slice(TOO_FEW.start, TOO_MANY.stop)
STATES = TOO_MANY.stop
UNEVEN_STAINS = ((WEAK_STAIN, -1), (STRONG_STAIN, 1))  # with the way that each moves the log odds

SIZES = np.r_[0, 0, 0, FEWER, UNEVEN, MORE, UNEVEN, UNEVEN]
WIDE_RUNGS = SIZES > 0.75  # too far apart for a lean to bridge
STRETCHES = (1, 0.84, 1.19)  # a third of the way to the next rung

USUALLY_TILTED = 0.12
SOUND_MIX = np.array([1 - USUALLY_TILTED, USUALLY_TILTED / 2, USUALLY_TILTED / 2])
# Of new faults: each kind, by size. Most stains that fail give too few positives.
FAULT_MIX = np.r_[
    [0.23, 0.24, 0.18, 0.07, 0.025, 0.01, 0.005],
    [0.03, 0.02, 0.005],
    [0.034, 0.065, 0.043, 0.012, 0.004],
    [0.008, 0.006, 0.001],
    [0.006, 0.005, 0.001],
]
USUAL_SIZE = 0.7  # about their mean. A gamma distribution of shape 2 stands in for them between the rungs.
AT_FAULT_AT_FIRST = 0.03
# Against a published rate, the allowance for a lean is so wide that a gross fault would pass for one.
AT_FAULT_AT_FIRST_ALONE = 0.07
ONSET = 0.003  # a month, as are the next three
RECOVERY = 0.02
RESIZING = 0.01
LEAN_DRIFT = 0.015  # an SD
# For each rung that a shrinking fault skips. A lab that was at fault from the start has an unknown lean, so
# without this its fix would look much like a small fault on a high lean, for ever.
SKIPPING = 0.2


def starting(at_fault: float) -> Floats:
    return np.r_[(1 - at_fault) * SOUND_MIX, at_fault * FAULT_MIX]


STARTING = starting(AT_FAULT_AT_FIRST)


def wrong_shares(overall: float, stretch: float = 1) -> tuple[Floats, Floats]:
    """By state: the share of true positives that is missed, and of true negatives that is called positive."""
    missed, added = np.zeros(STATES), np.zeros(STATES)
    missed[EVEN_LOSS] = 1 - expit(logit(overall) - stretch * FEWER) / overall
    added[EVEN_GAIN] = 1 - expit(-logit(overall) - stretch * MORE) / (1 - overall)
    return missed, added


@lru_cache(maxsize=256)
def transition(months: int) -> Floats:
    """From state x to state."""
    monthly = np.zeros((STATES, STATES))
    monthly[SOUND, AT_FAULT] = ONSET * FAULT_MIX
    monthly[AT_FAULT, SOUND] = RECOVERY * SOUND_MIX
    for side, other, ladder in ((TOO_FEW, TOO_MANY, FEWER), (TOO_MANY, TOO_FEW, MORE)):
        # A fix can overshoot, with no sound period between. It is as likely to be faulty as a new assay.
        monthly[side, other] = RECOVERY * STARTING[other]
        rungs = np.searchsorted(ladder, SIZES[side])
        skipped = np.maximum(rungs[:, None] - rungs - 1, 0)
        monthly[side, side] = RESIZING * SKIPPING**skipped * STARTING[side] / STARTING[side].sum()
    monthly += np.diag(1 - monthly.sum(axis=1))
    return np.linalg.matrix_power(monthly, months)


def bell(points: Floats, sd: Floats | float) -> Floats:
    """A normal distribution about 0, over the last axis. Its far tails are cut, as tiny floats are slow."""
    density = np.exp(-0.5 * np.minimum((points / sd) ** 2, 200))
    return density / density.sum(axis=-1, keepdims=True)


@lru_cache(maxsize=256)
def blur(sd: float) -> Floats:
    """Leans x leans: a random step. Diffusion on the grid keeps its variance, however small."""
    size = len(LEANS)
    neighbours = np.eye(size, k=1) + np.eye(size, k=-1)
    rates, modes = np.linalg.eigh(neighbours - np.diag(neighbours.sum(axis=1)))
    spread = (modes * np.exp(rates * 0.5 * (sd / STEP) ** 2)) @ modes.T
    return np.where(spread > 1e-13, spread, 0)


def shifted(table: Floats, steps: np.ndarray) -> Floats:
    """Labs x states x leans, each lab's read that many steps further along the leans."""
    places = (np.arange(len(LEANS)) + steps[:, None, None]).clip(0, len(LEANS) - 1)
    return np.take_along_axis(table, places, axis=2)
