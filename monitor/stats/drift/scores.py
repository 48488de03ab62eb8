"""How far each lab's staining lies from its peers' in one round, weighing each core by its difficulty.

Suppose that a lab sees a core's hidden level plus its own shift plus standard normal noise, and reports
which interval of some scale that falls in. The efficient score for the shift is then the mean of the noise
over that interval, and the peers' results on the core show where the interval lies. These are van der
Waerden's normal scores with ties. They need no model of the case mix or of the reporting scale.

The score splits into two uncorrelated parts: the call's, and the amount's (percent or score) given the call.
They are kept apart because a reader's habit moves only the second.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri

from monitor.stats.arrays import Floats, Mask

FEWEST_OF_A_STYLE = 4
ERRATIC_Z = 2.3
LEAST_INFORMATION = 0.25  # keeps a z-score finite on a slide where the peers never disagree


@dataclass(frozen=True)
class Scores:
    """Cases x labs. A score's variance is its information, and its mean is that times the lab's shift."""

    score: Floats
    information: Floats
    peers: Mask  # per lab: whether the others were compared with it

    def totals(self) -> Floats:
        """Each lab's score and information for the round."""
        return np.array([self.score.sum(axis=0), self.information.sum(axis=0)])

    def erratic(self) -> Mask:
        """Labs with too many surprises in both directions, which no shift in staining explains."""
        parts = np.array([self.score.clip(min=0), -self.score.clip(max=0)])
        counted = (self.information > 0) & self.peers
        mean = (parts * counted).sum(axis=2, keepdims=True) / counted.sum(axis=1, keepdims=True).clip(1)
        excess = (parts - mean) * (self.score != 0)
        variance = (excess**2 * counted).sum(axis=(1, 2)) / self.peers.sum()
        return (excess.sum(axis=1) > ERRATIC_Z * np.sqrt(variance[:, None] + LEAST_INFORMATION)).all(axis=0)


def call_scores(calls: Floats, cases: NDArray[np.intp], peers: Mask) -> Scores:
    """`calls` is cores x labs, of 1, 0 or NaN. `cases` numbers each core's case from 0."""
    score = _normal_scores(calls, peers)
    return _by_case(score, _spread(score, ~np.isnan(calls), peers), cases, peers)


def amount_scores(calls: Floats, amounts: Floats | None, cases: NDArray[np.intp], peers: Mask) -> Scores:
    """What percentages or scores add to the calls. Labs that gave none have no information."""
    if amounts is None:
        return Scores(np.zeros((1, len(peers))), np.zeros((1, len(peers))), peers)
    # Someone who gives a number only for the weak positives would look like an under-stainer.
    given, positive = ~np.isnan(amounts), calls == 1
    gives = (given & positive).sum(axis=0) >= 0.8 * positive.sum(axis=0).clip(1)
    calls = np.where(gives & (given | ~positive), calls, np.nan)
    peers = peers & gives
    # A blank beside a negative call is not a number, so negatives are ranked only if all have one.
    ranked = positive | (given | (calls != 0)).all(axis=1, keepdims=True)
    amounts = np.where(ranked & given, amounts, 0).astype(float)
    order = calls * (np.ptp(amounts) + 1) + amounts
    score = _normal_scores(order, peers) - _normal_scores(calls, peers)
    information = _spread(score, calls == 1, peers) + _spread(score, calls == 0, peers)
    return _by_case(score, information, cases, peers)


def amount_scores_by_style(
    calls: Floats, amounts: Floats | None, cases: NDArray[np.intp], peers: Mask, coarse: Mask | None
) -> Scores:
    """Labs that give ranges are ranked among themselves: beside exact values, a midpoint is a bias."""
    if amounts is None or coarse is None or not coarse.any() or coarse.all():
        return amount_scores(calls, amounts, cases, peers)
    shape = (cases.max() + 1, len(peers))
    scores = Scores(np.zeros(shape), np.zeros(shape), np.zeros_like(peers))
    for style in (coarse, ~coarse):
        if (peers & style).sum() >= FEWEST_OF_A_STYLE:
            own = amount_scores(calls[:, style], amounts[:, style], cases, peers[style])
            scores.score[:, style] = own.score
            scores.information[:, style] = own.information
            scores.peers[style] = own.peers
    return scores


def _normal_scores(values: Floats, peers: Mask) -> Floats:
    """Mean of a standard normal over the quantiles that a value takes among itself and the peers."""
    seen = ~np.isnan(values)
    distinct = np.unique(np.append(values[seen], 0))
    code, width = distinct.searchsorted(values) * seen, len(distinct)
    if width > len(peers):
        # Finely stated amounts: number each core's own values, or the table would outgrow the data.
        code, width = _dense_ranks(code), len(peers)
    cell = code + width * np.arange(len(values))[:, None]
    tied = np.bincount(cell[seen & peers], minlength=len(values) * width).reshape(len(values), -1)
    # A table per core and value, for peers and then for other labs, which add themselves to the count.
    own, up_to = np.array([0, 1])[:, None, None], tied.cumsum(axis=1)
    total = (up_to[:, -1:] + own).clip(1)
    low, high = (up_to - tied) / total, (up_to + own) / total
    table = (_density_at(low) - _density_at(high)) / (high - low).clip(1e-12)
    return seen * table.take(cell + tied.size * ~peers)


def _dense_ranks(code: NDArray[np.intp]) -> NDArray[np.intp]:
    order = code.argsort(axis=1)
    ascending = np.take_along_axis(code, order, axis=1)
    ranks = (np.diff(ascending, prepend=ascending[:, :1]) > 0).cumsum(axis=1)
    return np.take_along_axis(ranks, order.argsort(axis=1), axis=1)


def _density_at(quantile: Floats) -> Floats:
    return np.exp(-(ndtri(quantile) ** 2) / 2) / np.sqrt(2 * np.pi)


def _spread(score: Floats, group: Mask, peers: Mask) -> Floats:
    """For the members of each core's group, the variance of the score among the peers in it."""
    counted = group & peers
    return group * ((score**2 * counted).sum(axis=1) / counted.sum(axis=1).clip(1))[:, None]


def _by_case(score: Floats, information: Floats, cases: NDArray[np.intp], peers: Mask) -> Scores:
    """Add up each case's cores, discounted for how much they repeat each other."""
    if cases.max() + 1 == len(cases):
        return Scores(score, information, peers)
    member = csr_array((np.ones(len(cases)), (cases, np.arange(len(cases)))))

    def pairs(values: Floats) -> float:
        return float(((member @ values) ** 2 - member @ values**2)[:, peers].sum())

    correlation = np.clip(pairs(score) / max(pairs(np.sqrt(information)), 1e-9), 0, 1)
    repeats = (member @ np.sqrt(information)) ** 2 / (member @ information).clip(1e-9)
    weight = 1 / (1 + correlation * (repeats.clip(1) - 1))
    return Scores(weight * (member @ score), weight * (member @ information), peers)
