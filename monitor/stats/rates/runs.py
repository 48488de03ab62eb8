"""Sums over runs of one lab's reports."""

import numpy as np

from monitor.stats.arrays import Floats, Indices


def summed(table: Floats, gaps: Indices, first: Indices, last: Indices) -> Floats:
    """Both ends count. Each lab is added up alone, so that no other moves even its rounding."""
    running = np.empty_like(table)
    bounds = np.r_[np.flatnonzero(gaps == 0), len(gaps)]
    for lab in np.unique(np.searchsorted(bounds, last, side="right")).tolist():
        rows = slice(bounds[lab - 1], bounds[lab])
        running[rows] = table[rows].cumsum(axis=0)
    return running[last] - running[first] + table[first]
