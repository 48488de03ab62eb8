"""Agreement beyond chance."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.stats.arrays import Floats
from monitor.stats.exact import clustered_limits, ratio


def kappa(tables: NDArray[np.integer], pairs: ArrayLike = 0) -> tuple[Floats, Floats, Floats]:
    """Kappa and its 95% limits. `tables` is cut-offs x (tp, fn, fp, tn) x raters.

    One cut-off gives Cohen's kappa. Several give the linearly weighted kappa (Cohen, 1968), since two
    grades lie as many steps apart as there are cut-offs between them.

    The limits are the exact limits of the disagreement rate, with chance disagreement held fixed.
    The usual large-sample interval shrinks to a point for a rater with no errors.
    `pairs` counts each rater's pairs of decisions that share a cluster, over all cut-offs.
    """
    tp, fn, fp, tn = tables.transpose(1, 0, 2)
    n = tp + fn + fp + tn
    by_chance = (((tp + fn) * (fn + tn) + (fp + tn) * (tp + fp)) / np.maximum(n, 1)).sum(axis=0)
    errors, decisions = (fn + fp).sum(axis=0), n.sum(axis=0)
    fewest, most = clustered_limits(errors, decisions, pairs)
    estimate, low, high = (1 - ratio(x, by_chance) for x in (errors, most * decisions, fewest * decisions))
    return estimate, np.maximum(low, -1), high
