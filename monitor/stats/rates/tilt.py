"""Sound labs whose strata differ more, or less, than the program's, as when they grade tumours otherwise.

A flatter pattern looks like a small fault. But tilts go both ways and are there from the start, so the
program's labs show how common they are.
"""

import numpy as np
from scipy.special import expit

from monitor.stats.arrays import Floats
from monitor.stats.rates import uneven_stain
from monitor.stats.rates.states import RAISED, SOUND, STATES, UNEVEN, UNEVEN_STAINS

TILT = 0.28  # the SD over the strata of a tilted lab's difference from the baseline, in log odds
LEAST_CONTRAST = 0.5  # strata that are more alike than this SD have little to tilt


def contrasts(baseline: Floats, patients: Floats) -> Floats:
    """How far each stratum lies above the strata's mean, in their SDs."""
    weights = (patients + 1e-9) * expit(baseline) * expit(-baseline)
    weights /= weights.sum()
    contrast = baseline - weights @ baseline
    return contrast / max(np.sqrt(weights @ contrast**2), LEAST_CONTRAST)


def tilted(baseline: Floats, contrast: Floats) -> Floats:
    """Strata x states: the baseline of each. Two sound states tilt it, and an uneven stain moves it."""
    by_state = np.tile(baseline[:, None], STATES)
    by_state[:, SOUND] += TILT * contrast[:, None] * [0, -1, 1]
    for stain, way in UNEVEN_STAINS:
        by_state[:, stain] += uneven_stain.moves(contrast, way)[:, None] * UNEVEN
    by_state[:, RAISED] += UNEVEN
    return by_state
