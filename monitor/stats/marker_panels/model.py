"""A marker panel as a classifier: the best markers by signal-to-noise ratio, then a linear SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sklearn
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

# In units of a marker's overall spread. It is far above rounding error, so a marker that is
# constant among the training patients scores 0, and far below any real spread.
SPREAD_FLOOR = 1e-6
MARKERS_AT_ONCE = 1000
FITTED_AT_ONCE = 30_000  # patients x markers, over all the panels in one fit
INTERCEPT_SCALING = 10  # the constant whose weight is the intercept. A large one is hardly penalised
TOLERANCE = 1e-4  # scikit-learn's default. Panels fitted together share it, so none is less exact than alone


class Profiles:
    """Patients x markers, NaN where missing, prepared for ranking under many training sets."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        # Blocks of markers, so that the arithmetic on each stays in the processor's cache.
        edges = range(MARKERS_AT_ONCE, values.shape[1], MARKERS_AT_ONCE)
        self._blocks = [_layers(block) for block in np.split(values, edges, axis=1)]

    def signal_to_noise(self, outcome: np.ndarray, training: np.ndarray) -> np.ndarray:
        """(mean1 - mean0) / (sd1 + sd0), training sets x markers.

        Each row of `training` marks a set of patients, and `outcome` may have a row for each too. Gaps take
        that set's own mean.
        """
        members = np.stack([training & outcome, training & ~outcome])
        count = members.sum(axis=2, keepdims=True).astype(self.values.dtype)
        shares = members / count
        spans = [_span(of_outcome.any(axis=0)) for of_outcome in members]
        ratios = []
        for block in self._blocks:
            means = np.empty((len(block), 2, len(training), block.shape[2]), block.dtype)
            for side, span in enumerate(spans):
                np.matmul(shares[side, :, span], block[:, span], out=means[:, side])
            ratios.append(_ratio(count, *means))
        return np.hstack(ratios)

    def best_markers(self, outcome: np.ndarray, training: np.ndarray, size: int) -> np.ndarray:
        """Column numbers, training sets x `size`, strongest first. Of equals, the earlier column."""
        ratios = self.signal_to_noise(outcome, training)
        return np.array([_largest(np.abs(row), size) for row in ratios])


def _layers(values: np.ndarray) -> np.ndarray:
    """The values, their squares and, if there are any, the gaps: layers x patients x markers."""
    # Only for numerical safety. The ratio ignores a marker's origin and unit, so nothing leaks.
    scaled, missing = standardise(values, *moments(values)), np.isnan(values)
    return np.array([scaled, scaled**2, missing] if missing.any() else [scaled, scaled**2], values.dtype)


def _span(marked: np.ndarray) -> slice:
    """From the first marked patient to the last. If patients are in order of outcome, it halves the work."""
    return slice(marked.argmax(), len(marked) - marked[::-1].argmax())


def _ratio(
    count: np.ndarray, mean: np.ndarray, square: np.ndarray, gaps: np.ndarray | None = None
) -> np.ndarray:
    """From the means of values, squares and gaps: outcomes x training sets x markers, all overwritten."""
    if gaps is not None:
        seen = (count * (1 - gaps)).sum(axis=0)
        filling = (count * mean).sum(axis=0) / np.maximum(seen, 1)
        mean += gaps * filling
        square += gaps * filling**2
    # In place: with thousands of markers, fresh arrays cost more than the arithmetic.
    variance = np.subtract(square, mean * mean, out=square)
    variance *= count / np.maximum(count - 1, 1)
    np.abs(variance, out=variance)  # rounding can take a constant's below 0
    spread = np.sqrt(variance, out=variance)
    return (mean[0] - mean[1]) / (spread[0] + spread[1] + SPREAD_FLOOR)


def _largest(strength: np.ndarray, size: int) -> np.ndarray:
    """Positions of the `size` largest. The maxima of `size` stretches rule out nearly all the rest."""
    stretches = strength[: len(strength) // size * size].reshape(size, -1)
    contenders = np.flatnonzero(strength >= stretches.max(axis=1).min())
    return contenders[np.argsort(-strength[contenders], kind="stable")[:size]]


@dataclass(frozen=True)
class PanelModel:
    """A patient's score is intercept + sum of weight x (value - centre) / spread. Above 0 is positive."""

    markers: np.ndarray  # column numbers
    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    intercept: float

    def score(self, values: np.ndarray) -> np.ndarray:
        standard = standardise(values[:, self.markers], self.centre, self.spread)
        return standard @ self.weights + self.intercept


def fit_marker_panels(
    values: np.ndarray,
    outcome: np.ndarray,
    training: np.ndarray,
    panels: Sequence[np.ndarray],
    *,
    balanced: bool = True,
) -> list[PanelModel]:
    """Fit each panel's markers on the patients that its row of `training` marks.

    `outcome` may have a row for each panel too. `balanced` makes both outcomes weigh the same in all.
    """
    at_once = max(1, FITTED_AT_ONCE // (len(values) * max(map(len, panels))))
    outcome = np.broadcast_to(outcome, training.shape)
    batches = [slice(start, start + at_once) for start in range(0, len(panels), at_once)]
    return [
        panel_model
        for batch in batches
        for panel_model in _fit_together(values, outcome[batch], training[batch], panels[batch], balanced)
    ]


def _fit_together(
    values: np.ndarray,
    outcome: np.ndarray,
    training: np.ndarray,
    panels: Sequence[np.ndarray],
    balanced: bool,
) -> list[PanelModel]:
    """One machine in which each panel has rows and columns of its own, so that its optimum is each panel's.

    Calling scikit-learn costs many times what solving one small panel does.
    """
    sizes = np.array([len(markers) for markers in panels])
    own_columns = [slice(*ends) for ends in pairwise([0, *sizes.cumsum()])]
    chosen = values[:, np.concatenate(panels)]
    centre, spread = moments(chosen, among=training.repeat(sizes, axis=0).T)
    standard = standardise(chosen, centre, spread)
    constant = np.full((len(values), 1), INTERCEPT_SCALING)
    blocks = [
        np.concatenate([standard[:, own], constant], axis=1)[rows]
        for own, rows in zip(own_columns, training, strict=True)
    ]
    panel, known = np.nonzero(training)[0], outcome[training]
    # Standardised profiles have a mean squared length of the panel's size, so this cost suits any size.
    cost = 1 / sizes[panel]
    if balanced:
        share = ((training & outcome).sum(axis=1) / training.sum(axis=1))[panel]
        cost *= 0.5 / np.where(known, share, 1 - share)
    machine = LinearSVC(dual=False, fit_intercept=False, tol=TOLERANCE / len(panels), random_state=0)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(_block_diagonal(blocks) if len(blocks) > 1 else blocks[0], known, sample_weight=cost)
    solutions = np.split(machine.coef_[0], (sizes + 1).cumsum()[:-1])
    return [
        PanelModel(markers, centre[own], spread[own], found[:-1], float(found[-1]) * INTERCEPT_SCALING)
        for markers, own, found in zip(panels, own_columns, solutions, strict=True)
    ]


def _block_diagonal(blocks: Sequence[np.ndarray]) -> csr_array:
    """SciPy's `block_diag` takes longer than the fit. Indices have 32 bits, as scikit-learn requires."""
    heights, widths = np.array([block.shape for block in blocks]).T
    own = np.split(np.arange(widths.sum(), dtype=np.int32), widths.cumsum()[:-1])
    columns = [numbers[None].repeat(height, axis=0) for numbers, height in zip(own, heights, strict=True)]
    row_starts = np.append(0, widths.repeat(heights).cumsum()).astype(np.int32)
    return csr_array((np.concatenate(blocks, axis=None), np.concatenate(columns, axis=None), row_starts))


def moments(values: np.ndarray, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation with gaps at the mean (1 if it is constant).

    `among` marks the patients that count in each column, if not all do.
    """
    seen, patients = ~np.isnan(values), len(values)
    if among is not None:
        seen, patients = seen & among, among.sum(axis=0)
    centre = np.where(seen, values, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    spread = np.sqrt((np.where(seen, values - centre, 0) ** 2).sum(axis=0) / patients)
    return centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1.0)


def standardise(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0.0, (values - centre) / spread)
