"""How well predictions foretell each patient's outcome, with bootstrap standard errors.

Predictive inaccuracy and explained variation follow Schemper (2003).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from monitor.stats.auc import NEEDS_TWO, WeightedAuc, auc, delong, share_with_limits
from monitor.stats.calibration import Patients
from monitor.stats.estimate import Z95, Estimate
from monitor.stats.logistic import refit_intercept
from monitor.stats.survival import CensoringWeights

DRAWS = 200
DRAW_TOLERANCE = 5e-3  # of the worst draw's intercept; far below the noise of 200 draws
BATCH_CELLS = 150_000  # draws x patients worked on at once: small enough to stay in the processor's cache
FEWEST_IN_BATCH = 10
NO_DRAWS = "too few bootstrap draws had both outcomes to give an interval"


@dataclass(frozen=True)
class Accuracy:
    """Of the tool with a refitted intercept per group. With one group, that is the baseline model."""

    n: int
    inaccuracy: Estimate  # mean distance between outcome and fitted chance
    baseline_inaccuracy: float  # with a single intercept, in the same patients
    explained_variation: Estimate  # the share of the baseline's inaccuracy that the groups remove
    auc: Estimate
    baseline_auc: float  # of the predictions alone, in the same patients and with the same weights
    brier: Estimate  # of the tool's own predictions, with nothing refitted
    skipped_draws: int  # with one outcome only, or a group that nobody was followed through
    note: str | None = None


@dataclass(frozen=True, eq=False)
class _RefittedModel:
    """The predictions with an intercept for each of `parts`, fitted to the whole sample."""

    alive: NDArray
    parts: list[slice]
    fitted: NDArray

    @classmethod
    def fit(cls, scored: Patients, parts: list[slice], weights: NDArray) -> "_RefittedModel":
        fits = [
            refit_intercept(scored.log_odds[part], scored.alive[part], weights[:, part]) for part in parts
        ]
        return cls(scored.alive, parts, np.hstack(fits)[0])

    @cached_property
    def log_odds(self) -> NDArray:
        return logit(self.fitted.clip(1e-15, 1 - 1e-15))

    def distance(self, weights: NDArray) -> NDArray:
        """Per draw, the weighted sum of |outcome - fitted| after a refit that starts from this one."""
        start, total = self.log_odds, np.zeros(len(weights))
        for part in self.parts:
            refitted = refit_intercept(start[part], self.alive[part], weights[:, part], DRAW_TOLERANCE)
            refitted -= self.alive[part].astype(float)
            total += np.vecdot(weights[:, part], np.abs(refitted, out=refitted))
        return total


def draw_counts(n: int, seed: int) -> NDArray:
    """How often each patient is in each bootstrap draw."""
    random = np.random.default_rng(seed)
    return np.array(
        [np.bincount(random.integers(n, size=n), minlength=n).astype(np.uint8) for _ in range(DRAWS)]
    )


def accuracy(patients: Patients, groups: Sequence[NDArray], counts: NDArray, *, weighted: bool) -> Accuracy:
    """`groups` are rows of `patients`. If `weighted`, censoring is estimated per group, in every draw."""
    known = [rows[patients.known[rows]] for rows in groups]
    scored = patients[np.concatenate(known)]
    members = [
        (CensoringWeights(patients.time[rows], patients.died[rows], patients.horizon), rows)
        for rows in groups
    ]
    edges = np.cumsum([0, *map(len, known)])
    parts = [slice(*pair) for pair in pairwise(edges)]

    def weigh(counts: NDArray) -> NDArray:
        if weighted:
            return np.hstack([_weights(of_group, counts.take(rows, axis=1)) for of_group, rows in members])
        return counts.take(np.concatenate(known), axis=1).astype(float)

    whole = weigh(np.ones((1, len(patients)), int))
    models = [
        _RefittedModel.fit(scored, one, whole)
        for one in ([[slice(None)], parts] if len(parts) > 1 else [parts])
    ]
    fitted = models[-1].fitted
    # As in DeLong's interval, patients keep their ranks; only the sample varies.
    weighted_auc = WeightedAuc(fitted, scored.alive)
    squared_errors = (scored.alive - scored.predicted) ** 2

    def measure(weights: NDArray) -> NDArray:
        total, squared_error = weights.sum(axis=1), weights @ squared_errors
        distances = [model.distance(weights) / total for model in models]
        with np.errstate(invalid="ignore"):
            explained = 1 - distances[-1] / distances[0]
        area = weighted_auc(weights) if weighted else np.zeros(len(weights))
        return np.array([distances[-1], distances[0], explained, squared_error / total, area])

    values = measure(whole)[:, 0].tolist()
    errors, skipped = _bootstrap(counts, weigh, measure, scored.alive)
    inaccuracy, baseline, explained, brier, area = zip(values, errors, strict=True)
    return Accuracy(
        sum(map(len, groups if weighted else known)),
        _share(*inaccuracy),
        baseline[0],
        _normal(*explained),
        _weighted_auc(*area, scored.alive)
        if weighted and math.isfinite(area[0])
        else delong(fitted, scored.alive),
        float(auc(models[0].fitted, scored.alive, whole[0])),
        _share(*brier),
        skipped,
        None if scored.alive.any() and not scored.alive.all() else "an AUC needs both outcomes",
    )


def _weighted_auc(area: float, se: float, alive: NDArray) -> Estimate:
    """A lone death is the same in every usable draw, so the bootstrap would miss most of the error."""
    if min(alive.sum(), (~alive).sum()) < 2:
        return Estimate(area, note=NEEDS_TWO)
    return _share(area, se)


def _share(share: float, se: float) -> Estimate:
    return Estimate(share, note=NO_DRAWS) if math.isnan(se) else share_with_limits(share, se)


def _weights(of_group: CensoringWeights, counts: NDArray) -> NDArray:
    """Of the patients of known status. NaN in a draw whose follow-up ends before the horizon."""
    weights = of_group(counts)
    weights[weights.sum(axis=1) < counts.sum(axis=1) - 0.5] = np.nan
    return weights


def _bootstrap(
    counts: NDArray,
    weigh: Callable[[NDArray], NDArray],
    measure: Callable[[NDArray], NDArray],
    alive: NDArray,
) -> tuple[list[float], int]:
    size = max(FEWEST_IN_BATCH, BATCH_CELLS // counts.shape[1])
    batches = []
    for first in range(0, len(counts), size):
        weights = weigh(counts[first : first + size])
        usable = (weights @ alive.astype(float) > 0) & (weights @ (1.0 - alive) > 0)
        batches.append(measure(weights if usable.all() else weights[usable]))
    values = np.hstack(batches)
    errors = values.std(axis=1, ddof=1) if values.shape[1] > 1 else np.full(len(values), np.nan)
    return errors.tolist(), len(counts) - values.shape[1]


def _normal(estimate: float, se: float) -> Estimate:
    if math.isnan(estimate):
        return Estimate(note="needs both outcomes")
    if math.isnan(se):
        return Estimate(estimate, note=NO_DRAWS)
    return Estimate(estimate, estimate - Z95 * se, estimate + Z95 * se, se)
