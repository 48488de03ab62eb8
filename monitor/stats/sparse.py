"""Keeps a handful of patients from making a finding.

What is *rare* gets no test. What is *thin* gets the usual test, but a small p-value must be confirmed by a
test of another kind: on few events the Wald, score and likelihood ratio tests each err, in different cases.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from monitor.stats.chi_square import ChiSquare
from monitor.stats.estimate import Estimate

RARE = 10  # patients, or fewer
THIN = 5  # with fewer expected events than this, or fewer expected survivors (Cochran 1954)
OUTLIERS = 3  # a measurement whose spread comes from fewer patients than this is about them alone
SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001)

WARIER = "few events, so the more cautious test is given"


def too_few(patients: int) -> str:
    return f"only {patients} {'patient' if patients == 1 else 'patients'}, too few to test"


def is_thin(chance: NDArray) -> bool:
    """Whether patients with these chances are expected to give few of either outcome."""
    return bool(min(chance.sum(), (1 - chance).sum()) < THIN)


def is_significant(p: float | None) -> bool:
    """Only such a p-value needs confirming."""
    return p is not None and p < max(SIGNIFICANCE_LEVELS)


def confirmed(test: ChiSquare, *checks: ChiSquare) -> ChiSquare:
    """The test, unless a check misses a level of significance that it reaches. Then the wariest check."""
    doubting = [check for check in checks if _doubts(check.p, test.p)]
    return max(doubting, key=lambda check: check.p, default=test)


def confirmed_estimate(wald: Estimate, *checks: ChiSquare) -> Estimate:
    """As `confirmed`. The limits widen to match the p-value, so that the two never disagree."""
    if not wald.se:
        return wald
    own = ChiSquare("Wald", (wald.estimate / wald.se) ** 2, 1)
    test = confirmed(own, *checks)
    if test is own:
        return wald
    se = abs(wald.estimate) / math.sqrt(max(test.chi2, 1e-4))
    return replace(Estimate.wald(wald.estimate, se), note=WARIER)


def _doubts(check: float, claimed: float) -> bool:
    return any(claimed < level <= check for level in SIGNIFICANCE_LEVELS)


def carriers(values: NDArray) -> NDArray:
    """Per column: where most patients share one value, how many do not. Otherwise everyone."""
    differing = (values != np.median(values, axis=0)).sum(axis=0)
    return np.where(2 * differing < len(values), differing, len(values))


@dataclass(frozen=True)
class Support:
    """How many patients a term of a regression rests on."""

    patients: float
    obstacle: str | None = None  # why it cannot be tested

    @classmethod
    def of_level(cls, patients: int, reference_patients: int) -> "Support":
        if patients <= RARE:
            return cls(patients, too_few(patients))
        if reference_patients <= RARE:
            return cls(reference_patients, f"the reference level has {too_few(reference_patients)}")
        return cls(min(patients, reference_patients))

    @classmethod
    def of_number(cls, values: NDArray, patient: NDArray) -> "Support":
        """`patient` numbers each value's patient, from 0. A patient counts by their most extreme value."""
        spread = np.zeros(patient.max() + 1)
        np.maximum.at(spread, patient, (values - np.median(values)) ** 2)
        differing = int(np.count_nonzero(spread))
        if differing <= RARE:
            return cls(differing, f"it differs from the usual value in {too_few(differing)}")
        # Kish's effective number: for a column of 0 and 1, the patients with the rarer value.
        effective = float(spread.sum() ** 2 / (spread @ spread))
        if effective < OUTLIERS:
            return cls(effective, "it rests on one or two extreme values: check them, or group the values")
        return cls(effective)

    def judge(self, wald: Estimate, event_share: float, check: Callable[[], ChiSquare]) -> Estimate:
        """The term's estimate as it may be reported. `check` refits, so it is called only if it matters."""
        if self.obstacle:
            return Estimate(note=self.obstacle)
        if is_significant(wald.p) and self.patients * event_share < THIN:
            return confirmed_estimate(wald, check())
        return wald
