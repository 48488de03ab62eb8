"""Does a lab's bias differ between groups of cases, such as rounds or markers?

Bias is measured against the peers on the same cases, so a hard slide or a wrong reference, which
moves every lab alike, is no interaction. Arrays are labs x groups.
"""

import numpy as np
from scipy.special import chdtrc

from monitor.stats.arrays import Floats
from monitor.stats.exact import ratio


def heterogeneity(excess: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Cochran's Q of the groups' biases, excess / variance, and its degrees of freedom.

    `excess` counts a lab's positive calls beyond its peers', and has `variance` if the lab is like them.
    """
    common = ratio(excess.sum(axis=1), variance.sum(axis=1))
    q = np.nansum(ratio((excess - common[:, None] * variance) ** 2, variance), axis=1)
    return q, np.maximum((variance > 0).sum(axis=1) - 1.0, 0)


def homogeneity_p(excess: Floats, variance: Floats, dispersion: Floats) -> Floats:
    """P-value of one common bias, NaN with fewer than two groups.

    `dispersion` says how many times noisier than its peers each lab is. Noise alone is no interaction.
    """
    q, freedom = heterogeneity(excess, variance)
    return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), q / np.fmax(dispersion, 1)), np.nan)
