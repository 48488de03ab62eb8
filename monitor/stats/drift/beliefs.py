"""What the rounds so far say about each lab: a Bayesian filter over a few regimes.

A lab is healthy, healthy with a new reader, or shifted by one of three sizes in either direction, and it
changes regime between rounds with small fixed chances. Within each regime Kalman filters learn the lab's
harmless lasting difference in calls and its reader's habit in stating amounts; the filters are merged by
their moments (an interacting multiple model).

The chances only shape the statistic. The false-alarm rate comes from the threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.stats.arrays import Floats, Mask
from monitor.stats.drift.noise import Noise, discounted

Singles = NDArray[np.float32]

HEALTHY, NEW_READER = 0, 1
# Shifts are in standard deviations of one core's staining noise.
SHIFTS = np.array([0, 0, -0.85, -2, -3.5, 0.85, 2, 3.5], dtype=np.float32)
UNDER, OVER = slice(2, 5), slice(5, 8)
# What calls and amounts show in each regime. Ranks among peers level off, so amounts understate a big shift.
SHOWN = np.array([SHIFTS, [0, 0, -0.85, -1.5, -2, 0.85, 1.5, 2]], dtype=np.float32)[..., None]
# The variance of what amounts show about that, since true shifts come in all sizes.
SIZE_ERROR = np.array([0, 0, 0.04, 0.15, 0.25, 0.04, 0.15, 0.25], dtype=np.float32)[:, None]
# A drifted lab's results cannot teach its healthy baselines beyond these variances.
LEAST_VARIANCE = np.array([SHIFTS != 0, 0.2 * (SHIFTS != 0)], dtype=np.float32)[..., None]
SIZE_CHANCES = np.array([0.88, 0.09, 0.03])
ONSET, RESIZE, RECOVERY, READER_CHANGE = 0.01, 0.05, 0.05, 0.004  # chances per round
REPAIR = 0.25  # the further chance that a lab recovers once it has been flagged
UNKNOWN_HABIT = 9.0  # a variance so wide that a lab's first amounts are no evidence
NEW_HABIT = 1.0
LARGEST_SHIFT = 5
LEAST_CALL_INFORMATION = 0.5

# Calls alone are slow to refute one unlucky round, which would cost a healthy lab several flags. So without
# amounts a first flag spends its evidence, as a CUSUM restarts after a signal. A second flag confirms it.
SPENT = 0.02
CONFIRM_WITHIN = 3


def _moves() -> Singles:
    """The chance of each move between regimes, as to x from."""
    chance = np.zeros((len(SHIFTS), len(SHIFTS)))
    chance[NEW_READER, :2] = READER_CHANGE
    for side in (UNDER, OVER):
        chance[side] = ONSET * SIZE_CHANCES[:, None]
        chance[side, side] = RESIZE * SIZE_CHANCES[:, None]
        chance[HEALTHY, side] = RECOVERY
    regimes = np.arange(len(SHIFTS))
    chance[np.where(regimes == NEW_READER, HEALTHY, regimes), regimes] += 1 - chance.sum(axis=0)
    return chance.astype(np.float32)


MOVES = _moves()
SIDES = np.array([SHIFTS < 0, SHIFTS > 0], dtype=np.float32).T
SAME_SIDE = MOVES * (np.sign(SHIFTS)[:, None] == np.sign(SHIFTS))


class Beliefs(NamedTuple):
    """The last axis is the lab. A baseline is what the lab shows when healthy."""

    chance: Singles  # per regime
    baseline: Singles  # of calls (in SDs of lasting differences) and of amounts (the habit), per regime
    variance: Singles  # of the baselines
    quiet: Singles  # per side: rounds since the last flag of under- and of over-staining

    @classmethod
    def fresh(cls, labs: int) -> "Beliefs":
        chance = np.zeros((len(SHIFTS), labs), dtype=np.float32)
        chance[HEALTHY] = 1
        baseline = np.zeros((2, *chance.shape), dtype=np.float32)
        variance = baseline + np.array([1, UNKNOWN_HABIT], dtype=np.float32)[:, None, None]
        return cls(chance, baseline, variance, np.full((2, labs), np.inf, dtype=np.float32))

    def log_odds(self) -> Singles:
        """Of under-staining and of over-staining, each against health."""
        return np.log(SIDES.T @ self.chance) - np.log(self.chance[:2].sum(axis=0))

    def leans(self, before: "Beliefs") -> Mask:
        """Per side: whether the round since `before` spoke for it, rather than for health."""
        return self.log_odds() > before._replace(chance=before._moved(before.chance)).log_odds()

    def after_round(self, totals: Floats, noise: Noise) -> "Beliefs":
        """`totals` is calls and amounts x score and information x labs."""
        prior, baseline, variance = self._ahead()
        score, information = totals.astype(np.float32).swapaxes(0, 1)[:, :, None]
        # Unanimous peers show no spread, yet differing from them says something, and so does agreeing.
        information = np.maximum(information, np.abs(score) / LARGEST_SHIFT)
        information[0] = information[0].clip(min=LEAST_CALL_INFORMATION)
        scale = np.array([np.sqrt(noise.lasting), 1], dtype=np.float32)[:, None, None]
        wobble = np.array([noise.run + 0 * SIZE_ERROR, noise.amounts + SIZE_ERROR], dtype=np.float32)
        expected, unsure = SHOWN + scale * baseline, wobble + scale**2 * variance
        surprise, spread = score - information * expected, 1 + information * unsure
        # The normal density of score / information, in a form that holds when there is no information.
        fit = ((unsure * score**2 + expected * (score + surprise)) / spread - np.log(spread)).sum(axis=0) / 2

        gain = scale * variance / spread
        learnt = gain * scale * information * variance
        allowed = ((variance - LEAST_VARIANCE) / learnt.clip(1e-9)).clip(0, 1)
        baseline, variance = baseline + allowed * gain * surprise, variance - allowed * learnt
        chance = prior * np.exp((fit - fit.max(axis=0)).clip(min=-40))
        return Beliefs(chance / chance.sum(axis=0), baseline, variance, self.quiet + 1)

    def _ahead(self) -> tuple[Singles, Singles, Singles]:
        """Chances, baselines and their variances before the next round's results."""
        prior = self._moved(self.chance)
        baseline = self._moved(self.chance * self.baseline) / prior
        variance = self._moved(self.chance * (self.variance + self.baseline**2)) / prior - baseline**2
        variance[1, NEW_READER] += NEW_HABIT
        return prior, baseline, variance

    def _moved(self, mass: Singles) -> Singles:
        repaired = mass * self._repair()
        moved = MOVES @ (mass - repaired)
        moved[..., HEALTHY, :] += repaired.sum(axis=-2)
        return moved

    def _repair(self) -> Singles:
        return SIDES @ (np.float32(REPAIR) * (self.quiet == 0))

    def precision(self, totals: Floats, noise: Noise) -> Floats:
        """How sharply a round's amounts show a shift, given how well the reader's habit is known."""
        return discounted(totals[1], noise.amounts + self.variance[1, HEALTHY])[1]

    def after_flags(self, flagged: Mask, totals: Floats) -> "Beliefs":
        first = flagged & (self.quiet > CONFIRM_WITHIN) & (totals[1, 1] == 0)
        chance = self.chance.copy()
        chance[UNDER, first[0]] *= SPENT
        chance[OVER, first[1]] *= SPENT
        return self._replace(chance=chance / chance.sum(axis=0), quiet=np.where(flagged, 0, self.quiet))

    def older(self, ages: Singles) -> Singles:
        """Carry each regime's expected rounds since its onset into the next round."""
        return 1 + SAME_SIDE @ (self.chance * (1 - self._repair()) * ages) / self._moved(self.chance)

    def mean_by_side(self, values: Singles) -> Singles:
        return SIDES.T @ (self.chance * values) / (SIDES.T @ self.chance)
