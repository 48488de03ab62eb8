"""The harmless lasting differences between labs: their centre and their spread, learned on a grid.

A lab's evidence counts its faulty states too, so one that a fault explains does not widen the spread.
"""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, Mask
from monitor.stats.rates.states import LEANS, STEP, bell

USUAL_SPREAD = 0.3  # in log odds
SPREAD_DOUBT = 0.6  # the prior SD of its logarithm
FAR_SHARE = 0.04  # of sound labs, which lie twice as far out
CENTRE_DOUBT = 0.3  # of a program about the published rate, as a Cauchy scale: some lie far from it
PUBLISHED_SPREAD = 0.42  # of one lab about the published rate
LOWEST_HARMLESS = -0.9  # for ER, 70% positive, under which the CAP checklist has a lab look into its results
HIGHEST_HARMLESS = 1.2  # for ER, 95%. It is assumed, and further out, since fewer faults go that way.

_CENTRES, _SPREADS = (
    one.ravel() for one in np.meshgrid(0.05 * np.arange(-14, 15), np.geomspace(0.06, 1.3, 15))
)


def lean_prior(centre: Floats | float, spread: Floats | float) -> Floats:
    return (1 - FAR_SHARE) * bell(LEANS - centre, spread) + FAR_SHARE * bell(LEANS - centre, 2 * spread)


_PRIORS = lean_prior(_CENTRES[:, None], _SPREADS[:, None])
_LOG_PRIOR = -0.5 * (np.log(_SPREADS / USUAL_SPREAD) / SPREAD_DOUBT) ** 2


@dataclass(frozen=True, eq=False)
class Population:
    centre: float
    centre_sd: float
    spread: float
    priors: Floats  # labs x leans: for each lab, from the others alone


def learn_population(evidence: Floats, counted: Mask, published_centre: float | None) -> Population:
    """From labs x leans. Labs that are not `counted` get a prior, but add nothing to it."""
    fits = evidence @ _PRIORS.T
    fits[~counted] = 1
    logs = _LOG_PRIOR + np.log(fits).sum(axis=0)
    if published_centre is not None:
        logs -= np.log1p(((_CENTRES - published_centre) / CENTRE_DOUBT) ** 2)
    kept = logs > logs.max() - 20
    weights = np.exp(logs[kept] - logs.max())
    weights /= weights.sum()

    priors = (weights / fits[:, kept]) @ _PRIORS[kept]
    centre = float(weights @ _CENTRES[kept])
    centre_sd = float(np.sqrt(weights @ (_CENTRES[kept] - centre) ** 2))
    spread = float(np.sqrt(weights @ _SPREADS[kept] ** 2))
    return Population(centre, centre_sd, spread, priors / priors.sum(axis=1, keepdims=True))


def lone_population(centre: float, spread: float) -> Population:
    """For one lab, which has nothing to learn from."""
    return Population(centre, 0, spread, bell(LEANS - np.clip(centre, LEANS[0], LEANS[-1]), spread)[None])


def founding_population(labs: int) -> Population:
    """For labs that are too few to learn from, beside a level that is only roughly known."""
    return Population(0, 0, PUBLISHED_SPREAD, np.tile(lean_prior(0, PUBLISHED_SPREAD), (labs, 1)))


def published_population() -> Population:
    """For one lab beside a published rate.

    A fault is expected to end and a lean is not. So without bounds on the lean, a lab that had always been
    far too low or too high would in time be taken for sound.
    """
    is_harmless = (LEANS > LOWEST_HARMLESS - STEP / 2) & (LEANS < HIGHEST_HARMLESS + STEP / 2)
    prior = lone_population(0, PUBLISHED_SPREAD).priors * is_harmless
    return Population(0, 0, PUBLISHED_SPREAD, prior / prior.sum())
