"""How well scores classify patients, with intervals that allow for cross-validation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtrit

from monitor.stats.auc import auc
from monitor.stats.estimate import Z95, Estimate
from monitor.stats.exact import clopper_pearson


@dataclass(frozen=True)
class Performance:
    tp: int
    fn: int
    fp: int
    tn: int
    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    auc: Estimate

    @property
    def patients(self) -> int:
        return self.tp + self.fn + self.fp + self.tn

    @property
    def majority(self) -> float:
        """The accuracy of giving everybody the commoner outcome."""
        return max(self.tp + self.fn, self.fp + self.tn) / self.patients


def performance(score: np.ndarray, outcome: np.ndarray, folds: int | None = None) -> Performance:
    """Scores above 0 predict the outcome. Give `folds` if they come from cross-validation.

    Folds share training patients, so their results vary as if there were fewer patients. Nadeau and
    Bengio (2003) put 1/folds + test/training in the place of 1/folds in the variance.
    """
    growth = folds / (folds - 1) if folds else 1  # all patients over a fold's training patients
    inflation = 1 + growth if folds else 1
    called = score > 0
    tn, fp, fn, tp = np.bincount(2 * outcome + called, minlength=4).tolist()

    def share(right: int, wrong: int, if_none: str) -> Estimate:
        if not right + wrong:
            return Estimate(note=if_none)
        low, high = clopper_pearson(right / inflation, (right + wrong) / inflation)
        return Estimate(right / (right + wrong), float(low), float(high))

    return Performance(
        *(tp, fn, fp, tn),
        accuracy=share(tp + tn, fp + fn, "no patient was scored"),
        sensitivity=share(tp, fn, "no patient had the outcome"),
        specificity=share(tn, fp, "every patient had the outcome"),
        ppv=share(tp, fp, "the panel called nobody positive"),
        npv=share(tn, fn, "the panel called nobody negative"),
        auc=_auc(score, outcome, inflation, growth),
    )


def _auc(score: np.ndarray, outcome: np.ndarray, inflation: float, growth: float) -> Estimate:
    """Newcombe's (2006) score interval. Unlike DeLong's, it keeps a width when the AUC is 1."""
    positives, negatives = int(outcome.sum()), int((~outcome).sum())
    if not (positives and negatives):
        return Estimate(note="an AUC needs both outcomes")
    area = float(auc(score, outcome))
    # A few patients of the rarer outcome choose the markers in every fold, so their luck is shared.
    # Student's quantile allows for that, as Nadeau and Bengio's own test does.
    cross_validated = growth > 1
    quantile = stdtrit(max(min(positives, negatives) - 1, 1), ndtr(Z95)) if cross_validated else Z95

    def beyond_reach(true: float) -> float:
        shape = 1 + (len(outcome) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        variance = inflation * true * (1 - true) * shape / (positives * negatives)
        return abs(area - true) - quantile * math.sqrt(variance)

    inside = min(max(area, 1e-12), 1 - 1e-12)
    low = brentq(beyond_reach, 0, inside) if area > 0 else 0.0
    high = brentq(beyond_reach, inside, 1) if area < 1 else 1.0
    # The finished panel learns from more patients than any fold did. The upper limit lets the
    # separation of the outcomes grow in proportion, as it can while markers are still being found.
    return Estimate(area, low, max(high, float(ndtr(growth * ndtri(high)))))
