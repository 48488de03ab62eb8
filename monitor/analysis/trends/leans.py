"""Each lab's lean, held against the ordinary spread between the program's own labs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.sources import LEAST_PARTICIPANTS, reference_source
from monitor.analysis.grading.spans import Style, step
from monitor.analysis.once import once_for_each
from monitor.analysis.tables import LEANS
from monitor.stats.arrays import Floats, Mask
from monitor.stats.exact import ratio
from monitor.stats.robust import robust_sd

ROUNDS_POOLED = 5
ROUNDS_REMEMBERED = 10
LOWEST_LIMIT = 2.8  # SDs
FALSE_ALARMS = 0.0045  # per healthy lab and side, at most, in a small program
EFFICIENCY = 0.75  # of the robust SD, beside the usual one
MANY_LABS = 100
WORTH_A_SECOND_LOOK = 2  # SDs
# However alike the labs are, a lean under about three times this is nothing that a pathologist would see.
LEAST_SPREAD = 0.05  # of a step
CLEARLY = 2.5  # standard errors


@dataclass(frozen=True, eq=False)
class LeanScores:
    """Per lab of one round. All are NaN where too few labs can be compared."""

    lean: Floats  # its mean distance from the reference
    centre: float  # the ordinary labs' lean
    spread: float  # their SD
    z: Floats  # from the centre
    limit: float

    @property
    def out_of_line(self) -> Mask:
        """Past the limit, and not merely by matching the reference better than the others do."""
        return (np.abs(self.z) > self.limit) & (np.abs(self.lean) >= abs(self.centre))


class LeansByRound:
    """Worked out when first asked for, since a refit needs few of them."""

    def __init__(self, counting: Sequence[ChallengeCalls]) -> None:
        self._counting = list(counting)

    def __getitem__(self, challenge: ChallengeCalls) -> LeanScores:
        so_far = self._counting[: self._counting.index(challenge) + 1]
        return _lean_scores(tuple(so_far[-ROUNDS_POOLED:]))

    def far_from_reference(self, challenge: ChallengeCalls, sign: float) -> Mask:
        """The labs that lie well to one side of a reference that their peers have left too.

        So many labs moving widens the spread, so it is taken from the recent round where it was least.
        """
        scores = self[challenge]
        if np.isnan(scores.spread) or not peers_have_moved(challenge, sign):
            return np.zeros(len(challenge.labs), dtype=bool)
        spread = np.nanmin([self[one].spread for one in self._remembered(challenge)])
        return sign * scores.lean > scores.limit * np.fmax(spread, assess(challenge).leans.standard_errors)

    def _remembered(self, challenge: ChallengeCalls) -> list[ChallengeCalls]:
        so_far = self._counting[: self._counting.index(challenge) + 1]
        return [one for one in so_far[-ROUNDS_REMEMBERED:] if one.marker.scale == challenge.marker.scale]

    def recent(self, challenge: ChallengeCalls) -> Floats:
        """Rounds x its labs: their z in the last few rounds up to this one, or NaN where they had none."""
        rows = []
        for one in self._remembered(challenge):
            z_of = dict(zip(one.labs, self[one].z.tolist(), strict=True))
            rows.append([z_of.get(lab, np.nan) for lab in challenge.labs])
        return np.array(rows)


def lasting_z(recent: Floats) -> Floats:
    """Each lab's mean z over some rounds, in SDs of such means: chance evens out, and habits do not."""
    rounds = (~np.isnan(recent)).sum(axis=0)
    mean = ratio(np.nansum(recent, axis=0), rounds)
    if (rounds > 0).sum() < LEAST_PARTICIPANTS:
        return mean
    return mean / np.maximum(robust_sd(mean[rounds > 0]), 1 / np.sqrt(rounds.clip(1)))


@lru_cache(maxsize=8 * ROUNDS_REMEMBERED)  # for several markers, whose earlier rounds outlive a refit
def _lean_scores(recent: tuple[ChallengeCalls, ...]) -> LeanScores:
    """For the last of these rounds, which all count."""
    challenge = recent[-1]
    assessment = assess(challenge)
    leans = assessment.leans
    style, ordinary = _ordinary(challenge)
    if not ordinary.any():
        return LeanScores(leans.of_labs, np.nan, np.nan, np.full(len(challenge.labs), np.nan), np.nan)

    codes, deviations = _pooled(recent, style)
    least_spread = LEAST_SPREAD * step(assessment.marker)
    spread = max(robust_sd(deviations), least_spread)
    centre = float(np.median(leans.of_labs[ordinary]))
    # A lab's own scatter is a floor, or one wild core among perfect peers would be a lean.
    floor = np.fmax(leans.standard_errors, least_spread)
    z = (leans.of_labs - centre) / np.maximum(spread, floor)

    labs = len(np.unique(codes))
    if labs < MANY_LABS:  # among few, a lab that is far out widens the very spread that it is held against
        for lab in np.flatnonzero(np.abs(z) > WORTH_A_SECOND_LOOK):
            of_the_others = robust_sd(deviations[codes != challenge.labs[lab]])
            z[lab] = (leans.of_labs[lab] - centre) / max(of_the_others, floor[lab])
    z[np.isnan(leans.standard_errors) | (leans.styles > style)] = np.nan
    return LeanScores(leans.of_labs, centre, spread, z, _limit(labs))


def _pooled(recent: Sequence[ChallengeCalls], style: Style) -> tuple[NDArray, Floats]:
    """Ordinary labs' codes and their leans about the round's median, in the rounds like the last."""
    codes = []
    deviations = []
    for challenge in recent:
        its_style, ordinary = _ordinary(challenge)
        if its_style == style and ordinary.any() and challenge.marker.scale == recent[-1].marker.scale:
            leans = assess(challenge).leans.of_labs[ordinary]
            codes.append(np.array(challenge.labs)[ordinary])
            deviations.append(leans - np.median(leans))
    return np.concatenate(codes), np.concatenate(deviations)


@once_for_each
def _ordinary(challenge: ChallengeCalls) -> tuple[Style, Mask]:
    """The sound labs that state their results most finely. Words and ranges would understate the spread."""
    assessment = assess(challenge)
    leans = assessment.leans
    failing = assessment.tally.fails(challenge.thresholds)
    sound = assessment.camps.peers & ~np.isnan(leans.of_labs)
    # On a hard slide many fail, and the rest are no longer a fair sample.
    if 3 * (sound & failing).sum() <= sound.sum() and (sound & ~failing).sum() >= LEAST_PARTICIPANTS:
        sound &= ~failing
    for style in sorted(Style, reverse=True):
        labs = sound & (leans.styles >= style)
        if labs.sum() >= LEAST_PARTICIPANTS:
            return style, labs
    return Style.WORDS, np.zeros_like(sound)


def _limit(labs: int) -> float:
    """In SDs. A lean lasts, so it takes more labs, not more rounds, to know the spread well."""
    return max(
        LOWEST_LIMIT, float(stdtrit(EFFICIENCY * (labs - 1), 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / labs))
    )


def peers_have_moved(challenge: ChallengeCalls, sign: float) -> bool:
    """Whether the labs that others are compared with lie clearly to this side of the reference."""
    if reference_source(challenge) == "participants":  # it moves with them
        return False
    assessment = assess(challenge)
    leans = assessment.leans
    least = max(CLEARLY * leans.of_peers_error, LEAST_SPREAD * step(assessment.marker))
    return bool(sign * leans.of_peers > least)


def lean_rows(challenge: ChallengeCalls, scores: LeanScores) -> Columns:
    return LEANS.rows(
        len(challenge.labs),
        round=challenge.round,
        lab=challenge.labs,
        lean=scores.lean,
        centre=scores.centre,
        spread=scores.spread,
        z=scores.z,
        limit=scores.limit,
        peer=assess(challenge).camps.peers,
    )
