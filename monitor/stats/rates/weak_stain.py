"""A weak stain loses the weak expressers, so it lowers the log odds most where they are low already.

Its size is the strata's mean fall, each weighted by what its patients tell of it.
"""

import numpy as np
from scipy.special import log_expit

from monitor.stats.arrays import Floats
from monitor.stats.rates.states import LEANS, STEP, STRETCHES, WEAKER

# How much less a stratum falls for each SD of contrast. For ER, the first spares grade 1, and the second
# spares grade 2 as well.
USUAL_SLANT, STEEPEST_SLANT = 0.4, 0.9

# None is stretched below the smallest, which is hard enough to tell from a lean.
_SIZES = np.maximum(np.outer(STRETCHES, WEAKER), WEAKER[0])
_LOWER_LEANS = np.maximum(np.arange(len(LEANS)) - np.round(_SIZES / STEP).astype(np.intp)[:, :, None], 0)


def falls(contrast: Floats, slant: float = USUAL_SLANT) -> Floats:
    """By stratum, for each unit of size."""
    return np.maximum(1 - slant * contrast, 0)


def best_log_likelihood(
    tested: Floats, positive: Floats, baseline: Floats, contrast: Floats, if_sound: Floats
) -> Floats:
    """Labs x rungs x leans: of the size near each rung, and the shape, that fit a report best.

    A stain that fitted badly would drag the lab's lean along, and the lab would seem at fault after its fix.
    One shape is that of a sound lab with a lower lean, so that no such lab fits better and ends the spell.
    """
    shapes = np.column_stack([falls(contrast, slant) for slant in (USUAL_SLANT, STEEPEST_SLANT)])
    lowered = baseline[:, None, None] - shapes[:, :, None] * _SIZES.ravel()
    log_odds = (lowered[..., None] + LEANS).reshape(len(baseline), -1)
    slanted = tested @ log_expit(-log_odds) + positive @ log_odds
    usual, steepest = slanted.reshape(len(tested), 2, *_LOWER_LEANS.shape).swapaxes(0, 1)
    like_a_lean = if_sound.max(axis=1)[:, _LOWER_LEANS]
    return np.max([usual, steepest, like_a_lean], axis=(0, 2))
