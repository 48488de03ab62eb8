"""Samples whose profiles show that they come from one patient, whatever their ids say."""

import math

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from monitor.stats.marker_panels.model import moments, standardise

RICH = 8  # different values in a profile. Below that, two patients can match by chance
MANY_MARKERS = 100  # with fewer, unrelated patients can lie close together
MARKERS_COMPARED = 2000
SHARED_PATTERNS = 10  # principal components taken to be subtypes and batches, not individuals
STRANGER = 8  # the neighbour of this rank is taken to be someone else
CLOSE = 0.35  # of the cosine distance to that stranger


def lookalikes(values: np.ndarray) -> np.ndarray:
    """Pairs of row numbers: exact copies, and in a wide table repeat measurements too."""
    rich = np.flatnonzero([len(np.unique(row[~np.isnan(row)])) >= RICH for row in values])
    first: dict[bytes, int] = {}
    pairs = [(first.setdefault(values[row].tobytes(), row), row) for row in rich.tolist()]
    distinct = np.array(list(first.values()), dtype=int)
    compared = values[distinct, :: math.ceil(values.shape[1] / MARKERS_COMPARED)]
    pairs += [(distinct[a], distinct[b]) for a, b in _replicates(compared)]
    return np.array([(a, b) for a, b in pairs if a != b], dtype=int).reshape(-1, 2)


def _replicates(values: np.ndarray) -> set[tuple[int, int]]:
    """Pairs that are close both as they stand and in what is individual about them."""
    if len(values) <= 2 * STRANGER:
        return set()
    standard = standardise(values, *moments(values))
    if standard.any(axis=0).sum() < MANY_MARKERS:
        return set()
    pairs = _close_pairs(standard)
    if not pairs:
        return pairs
    # One of each pair, or a repeated patient would itself count as a shared pattern.
    once = np.delete(standard, [max(pair) for pair in pairs], axis=0)
    patterns = randomized_svd(once, min(SHARED_PATTERNS, 1 + len(once) // 4), random_state=0)[2]
    return pairs & _close_pairs(standard - standard @ patterns.T @ patterns)


def _close_pairs(profiles: np.ndarray) -> set[tuple[int, int]]:
    distance, neighbour = NearestNeighbors(n_neighbors=STRANGER, metric="cosine").fit(profiles).kneighbors()
    stranger = np.minimum(distance[:, -1:], distance[neighbour, -1])
    row, rank = np.nonzero(distance < CLOSE * stranger)
    return set(zip(row.tolist(), neighbour[row, rank].tolist(), strict=True))
