"""A weak stain loses the weak expressers, so it lowers the log odds most where they are low already.

A strong stain is its mirror image. The size of either is the strata's mean move, each weighted by what its
patients tell of it.
"""

import numpy as np
from scipy.special import log_expit

from monitor.stats.arrays import Floats
from monitor.stats.rates.states import LEANS, STEP, STRETCHES, UNEVEN

# How much less a stratum moves for each SD of contrast. For a weak ER stain, the first spares grade 1, and
# the second spares grade 2 as well.
USUAL_SLANT, STEEPEST_SLANT = 0.4, 0.9

# None is stretched below the smallest, which is hard enough to tell from a lean.
_SIZES = np.maximum(np.outer(STRETCHES, UNEVEN), UNEVEN[0])
_STEPS = np.round(_SIZES / STEP).astype(np.intp)[:, :, None]


def moves(contrast: Floats, way: int, slant: float = USUAL_SLANT) -> Floats:
    """By stratum, for each unit of size. `way` is -1 for a weak stain, and 1 for a strong one."""
    return way * np.maximum(1 + way * slant * contrast, 0)


def best_log_likelihood(
    tested: Floats, positive: Floats, baseline: Floats, contrast: Floats, if_sound: Floats, way: int
) -> Floats:
    """Labs x rungs x leans: of the size near each rung, and the shape, that fit a report best.

    A stain that fitted badly would drag the lab's lean along, and the lab would seem at fault after its fix.
    One shape is that of a sound lab with another lean, so that no such lab fits better and ends the spell.
    """
    other_leans = np.clip(np.arange(len(LEANS)) + way * _STEPS, 0, len(LEANS) - 1)
    shapes = np.column_stack([moves(contrast, way, slant) for slant in (USUAL_SLANT, STEEPEST_SLANT)])
    moved = baseline[:, None, None] + shapes[:, :, None] * _SIZES.ravel()
    log_odds = (moved[..., None] + LEANS).reshape(len(baseline), -1)
    slanted = tested @ log_expit(-log_odds) + positive @ log_odds
    usual, steepest = slanted.reshape(len(tested), 2, *other_leans.shape).swapaxes(0, 1)
    like_a_lean = if_sound.max(axis=1)[:, other_leans]
    return np.max([usual, steepest, like_a_lean], axis=(0, 2))
