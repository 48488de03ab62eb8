"""A loss or gain of positives that has none of the chain's shapes, such as one that lies in grade 2 alone.

Some lean far from the lab's own would fit it least badly. It would be believed, and the lab would then seem
at fault after its fix. So such a report is judged by its total alone. Both ways have this freedom, or an odd
shape would itself pass for evidence of the one that had it.
"""

import numpy as np
from scipy.special import expit, log_expit, logit, xlogy

from monitor.stats.arrays import Floats
from monitor.stats.rates.states import EVEN_GAIN, EVEN_LOSS, LEANS, SIZES, STRETCHES, WIDE_RUNGS

_EVEN = np.r_[EVEN_LOSS, EVEN_GAIN]
RUNGS = _EVEN[WIDE_RUNGS[_EVEN]]
# In log likelihood. Each stratum that is left free gains a half by chance alone.
STRATUM_COST = 0.5
ODDNESS_COST = 2.0

_WAYS = np.where(np.isin(RUNGS, np.r_[EVEN_LOSS]), -1, 1)
_MOVES = np.outer(STRETCHES, _WAYS * SIZES[RUNGS])[:, :, None]


def log_likelihood(tested: Floats, positive: Floats, baseline: Floats) -> Floats:
    """Labs x `RUNGS` x leans: the total moves by about the rung's size, in whichever strata fit best."""
    all_tested, all_positive = tested.sum(axis=1, keepdims=True), positive.sum(axis=1, keepdims=True)
    mix = (tested + 1e-9) / (tested + 1e-9).sum(axis=1, keepdims=True)
    log_odds = logit(mix @ expit(baseline[:, None] + LEANS))[:, None, None] + _MOVES
    by_total = all_tested[..., None, None] * log_expit(-log_odds) + all_positive[..., None, None] * log_odds
    freed = _best_fit(tested, positive) - _best_fit(all_tested, all_positive)
    strata = (tested > 0).sum(axis=1)
    cost = np.where(strata > 1, ODDNESS_COST + STRATUM_COST * strata, np.inf)  # a bare total has no shape
    return by_total.max(axis=1) + (freed - cost)[:, None, None]


def _best_fit(tested: Floats, positive: Floats) -> Floats:
    """By lab: the log likelihood if each stratum has just the rate that it showed."""
    negative = np.maximum(tested - positive, 0)
    return (xlogy(positive, positive) + xlogy(negative, negative) - xlogy(tested, tested)).sum(axis=1)
