"""When a fault began, by walking back from a flagged report."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, Indices
from monitor.stats.rates.growth import LEAST_CHANCE, Chain

EARLIEST = 0.975  # the chance that the fault began no earlier than `earliest`
NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Onsets:
    """Onsets are rows."""

    likeliest: Indices  # by flag, as is the next
    earliest: Indices
    # Every onset that a flag may have had: the flag's place, the onset, and its chance.
    flag: Indices
    row: Indices
    chance: Floats


def trace_back(flagged: Indices, chain: Chain, gaps: Indices, chances: Floats) -> Onsets:
    """Rows are by lab and period, and a gap of 0 months marks a lab's first."""
    steps = list(_walk(flagged, chain, gaps, chances))
    likeliest, earliest = flagged.copy(), flagged.copy()
    later = np.zeros(len(flagged))  # the chance that it began after the row that has been reached
    for flag, row, chance in steps:
        likeliest[flag] = np.where(later[flag] < 0.5, row, likeliest[flag])
        earliest[flag] = np.where(later[flag] < EARLIEST, row, earliest[flag])
        later[flag] += chance
    flag, row, chance = map(np.concatenate, zip(*steps, strict=True))
    return Onsets(likeliest, earliest, flag, row, chance / later[flag])


def _walk(
    flagged: Indices, chain: Chain, gaps: Indices, chances: Floats
) -> Iterator[tuple[Indices, Indices, Floats]]:
    """The backward pass of a hidden Markov chain, over the states alone. All the flags walk together.

    Each step gives the flags that are still walking, their rows, and the chance of an onset there.
    """
    lab = (gaps == 0).cumsum()
    reached = np.flatnonzero(np.isin(lab, lab[flagged]))
    gaps = gaps[reached]
    before, after = _forward(chain, gaps, chain.likelihoods(gaps, chances[reached]))
    before, after = np.maximum(before[:, chain.at_fault], LEAST_CHANCE), after[:, chain.at_fault]

    walking, rows = np.arange(len(flagged)), np.searchsorted(reached, flagged)
    running = after[rows] / after[rows].sum(axis=1, keepdims=True)  # at fault from this row on, by state
    while len(walking):
        earlier = after[rows - 1] * _back(chain, gaps[rows], running / before[rows])
        yield walking, reached[rows], np.maximum(running.sum(axis=1) - earlier.sum(axis=1), 0)
        going = earlier.sum(axis=1) > NEGLIGIBLE
        walking, rows, running = walking[going], rows[going] - 1, earlier[going]


def _forward(chain: Chain, gaps: Indices, likelihoods: Floats) -> tuple[Floats, Floats]:
    """Rows x states: the chances without each report, and with it."""
    before, after = np.tile(chain.starting, (len(gaps), 1)), np.empty_like(likelihoods)
    rows = np.flatnonzero(gaps == 0)
    has_next = np.r_[gaps[1:] > 0, False]
    while len(rows):
        seen = before[rows] * likelihoods[rows]
        after[rows] = np.maximum(seen / seen.sum(axis=1, keepdims=True), LEAST_CHANCE)
        rows = rows[has_next[rows]] + 1
        for gap in set(gaps[rows].tolist()):
            alike = rows[gaps[rows] == gap]
            before[alike] = after[alike - 1] @ chain.transition(gap)
    return before, after


def _back(chain: Chain, gaps: Indices, weights: Floats) -> Floats:
    """Sums the weights of the faulty states over where each faulty state of the previous row leads."""
    summed = np.zeros_like(weights)
    for gap in set(gaps.tolist()) - {0}:
        staying = chain.transition(gap)[chain.at_fault][:, chain.at_fault]
        summed[gaps == gap] = weights[gaps == gap] @ staying.T
    return summed
