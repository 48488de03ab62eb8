"""How common tilts and faults are among the program's labs.

Both are learned together, since each could pass for the other. The faults' share serves only to keep them
out of the baseline and the spread: a lab is not flagged more readily because others are at fault.
"""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.rates import states
from monitor.stats.rates.states import EVEN_LOSS, SOUND, SOUND_MIX, STATES

TILTED = np.array([0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65])  # shares of sound labs
TILTED_PRIOR = np.array([0.4, 0.2, 0.15, 0.1, 0.05, 0.05, 0.05])  # its mean is `USUALLY_TILTED`
SHARING = np.array([0, 0.1, 0.2, 0.35])  # shares of labs that miss positives from a common cause
SHARING_PRIOR = np.array([0.88, 0.06, 0.04, 0.02])

_TILT_WEIGHTS = np.ones((len(TILTED), STATES))
_TILT_WEIGHTS[:, SOUND] = np.column_stack([1 - TILTED, TILTED / 2, TILTED / 2]) / SOUND_MIX


@dataclass(frozen=True, eq=False)
class Prevalence:
    tilts: Floats  # states x 1: what turns the usual share of tilts into the program's
    sharing: float

    def weights(self, months: Floats) -> Floats:
        """Labs x states: what adds the shared fault to the prior of labs that have been watched so long."""
        weights = np.ones((len(months), STATES))
        weights[:, EVEN_LOSS] += (self.sharing / (1 - self.sharing) / _usual_chance(months))[:, None]
        return weights


USUAL = Prevalence(np.ones((STATES, 1)), 0)


def learn_prevalence(chances: Floats, months: Floats) -> Prevalence:
    """From each lab's chances under the usual prior, and the months for which it has been watched."""
    unshared = chances @ _TILT_WEIGHTS.T
    shared = chances[:, EVEN_LOSS].sum(axis=1) / _usual_chance(months)
    fits = unshared[:, :, None] * (1 - SHARING) + shared[:, None, None] * SHARING
    logs = np.log(np.outer(TILTED_PRIOR, SHARING_PRIOR)) + np.log(fits).sum(axis=0)
    posterior = np.exp(logs - logs.max())
    posterior /= posterior.sum()
    return Prevalence(
        (posterior.sum(axis=1) @ _TILT_WEIGHTS)[:, None], float(posterior.sum(axis=0) @ SHARING)
    )


def _usual_chance(months: Floats) -> Floats:
    """Of an even loss, before any counts are seen."""
    turnover = states.ONSET + states.RECOVERY
    settled = states.ONSET / turnover
    at_fault = settled + (states.AT_FAULT_AT_FIRST - settled) * (1 - turnover) ** months
    return at_fault * states.STARTING[EVEN_LOSS].sum() / states.AT_FAULT_AT_FIRST
