"""Tell a lab that withheld cores, by leaving them blank or uninterpretable, from cores that ran out."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.severity import PerLab, worst_by_case
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import upper_tail

SIGNIFICANCE = 0.0005
SDS_BETWEEN_LABS = 4
FEWEST_LABS_FOR_SPREAD = 10
SUSPICION = 0.05  # a lab this far out is left out of the peers' rates
FEWEST_EXTRA = 2.5  # cases beyond what the peers lost
# With few peers, a core that none of them lost is still not certain to survive.
PRIOR_LABS = 2
LOWEST_RATE = 0.03
FEWEST_DEEP_SECTIONS = 2
SHARE_LOST_BELOW = 0.8


@dataclass(frozen=True, eq=False)
class Withheld:
    """Per lab, in cases. Cores that ran out are not counted."""

    cases: PerLab
    expected: Floats  # at the rate of the other labs on the same cases
    beyond_chance: Mask

    @property
    def extra(self) -> Floats:
        return np.where(self.beyond_chance, self.cases - self.expected, 0)


def ran_out(challenge: ChallengeCalls) -> Mask:
    """Cores x labs: missing because the tumour ended above that lab's section of the block."""
    gone = np.zeros(challenge.level.shape, dtype=bool)
    known = [column for column, lab in enumerate(challenge.labs) if lab in challenge.sections]
    if len(known) <= FEWEST_DEEP_SECTIONS:
        return gone
    deepest_first = sorted(known, key=lambda column: -challenge.sections[challenge.labs[column]])
    missing = challenge.level[:, deepest_first] < 0
    lost_so_far = missing.cumsum(axis=1)
    depth = np.arange(1, len(known) + 1)
    # The core ends at the shallowest section from which it is missing in nearly every deeper one.
    could_end = missing & (lost_so_far >= SHARE_LOST_BELOW * depth) & (depth >= FEWEST_DEEP_SECTIONS)
    sections_without = (could_end * depth).max(axis=1, keepdims=True)
    gone[:, deepest_first] = missing & (depth <= sections_without)
    return gone


def find_withheld(challenge: ChallengeCalls, available: Mask) -> Withheld:
    """`available` is cores x labs: not voided, and not run out. A case is withheld if all its cores are."""
    offered = worst_by_case(challenge.cases, available)
    lost = offered & ~worst_by_case(challenge.cases, available & (challenge.level >= 0))
    cases = lost.sum(axis=0)

    # Labs that withhold the same hard cores would vouch for each other, so a first look sets them aside.
    everyone = np.ones(len(challenge.labs), dtype=bool)
    suspects = _unusual(cases, _chance_of_losing(lost, offered, everyone), SUSPICION)
    chance = _chance_of_losing(lost, offered, ~suspects)
    expected = chance.sum(axis=0)
    return Withheld(
        cases, expected, _unusual(cases, chance, SIGNIFICANCE) & _beyond_other_labs(cases - expected)
    )


def _beyond_other_labs(extra: Floats) -> Mask:
    """Real labs differ in how much tissue they lose by more than chance, and that is no withholding."""
    if len(extra) < FEWEST_LABS_FOR_SPREAD:
        return np.ones(len(extra), dtype=bool)
    # The spread is taken among those that lost less than expected, where labs that withhold cannot widen it.
    fewer = extra[extra <= 0]
    sd = np.sqrt((fewer**2).mean()) if fewer.size else 0
    return extra > SDS_BETWEEN_LABS * sd


def _chance_of_losing(lost: Mask, offered: Mask, peers: Mask) -> Floats:
    """Cases x labs, from the other labs among `peers`."""
    peers_lost = lost & peers
    peers_offered = offered & peers
    others_lost = peers_lost.sum(axis=1, keepdims=True) - peers_lost
    others_offered = peers_offered.sum(axis=1, keepdims=True) - peers_offered
    overall = np.maximum(others_lost.sum(axis=0) / others_offered.sum(axis=0).clip(1), LOWEST_RATE)
    return offered * (others_lost + PRIOR_LABS * overall) / (others_offered + PRIOR_LABS)


def _unusual(cases: PerLab, chance: Floats, significance: float) -> Mask:
    unusual = cases - chance.sum(axis=0) >= FEWEST_EXTRA
    if unusual.any():
        unusual[unusual] = upper_tail(chance[:, unusual], cases[unusual]) <= significance
    return unusual
