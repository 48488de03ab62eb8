"""A funnel plot's figures, with additive overdispersion (Spiegelhalter, 2005)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.stats.arrays import Floats, Mask

WINSORISED = 0.1  # at each end
Z_95 = float(ndtri(0.975))
Z_998 = float(ndtri(0.999))


@dataclass(frozen=True, eq=False)
class Funnel:
    expected: Floats  # each lab's rate, were it like the rest in each stratum
    adjusted: Floats  # the target, plus the lab's observed rate less its expected
    adjusted_tested: Floats  # the patients of the usual mix whose rate would be as precise
    target: float
    sd: Floats

    def limit(self, z: float) -> Floats:
        return (self.target + z * self.sd).clip(0, 1)


def pooled_rates(tested: Floats, positive: Floats, covers: Mask) -> Floats:
    """By stratum. One with a blank label has the rate of all the patients that it could hold."""
    return covers @ positive.sum(axis=0) / np.maximum(covers @ tested.sum(axis=0), 1)


def funnel(tested: Floats, positive: Floats, rates: Floats, spread: float | None) -> Funnel:
    """From labs x strata. The labs' own excess variance is used, unless a `spread` in log odds is given."""
    patients = tested.sum(axis=1)
    expected = tested @ rates / patients
    target = float(tested.sum(axis=0) @ rates / patients.sum())
    excess = positive.sum(axis=1) / patients - expected
    # Half a patient keeps the limits apart when every patient had the same result.
    variance = np.maximum(tested @ (rates * (1 - rates)), 0.5) / patients**2
    between = _between_labs(excess, variance) if spread is None else (spread * target * (1 - target)) ** 2
    usual_variance = variance @ patients**2 / patients.sum()  # of one patient
    adjusted = (target + excess).clip(0, 1)
    return Funnel(expected, adjusted, usual_variance / variance, target, np.sqrt(variance + between))


def _between_labs(excess: Floats, variance: Floats) -> float:
    z = excess / np.sqrt(variance)
    dispersion = np.mean(z.clip(*np.quantile(z, [WINSORISED, 1 - WINSORISED])) ** 2)
    weight, labs = 1 / variance, len(z)
    return max(0.0, float((labs * dispersion - (labs - 1)) / (weight.sum() - weight @ weight / weight.sum())))
