"""A marker panel as a classifier: the best markers by signal-to-noise ratio, then a linear SVM."""

from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.svm import LinearSVC

# In units of a marker's overall spread. It is far above rounding error, so a marker that is
# constant among the training patients scores 0, and far below any real spread.
SPREAD_FLOOR = 1e-6


class Profiles:
    """Patients x markers, NaN where missing, prepared for ranking under many training sets."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        missing = np.isnan(values)
        # Only for numerical safety. The ratio ignores a marker's origin and unit, so nothing leaks.
        centre, spread = moments(values)
        self._scaled = np.where(missing, 0.0, (values - centre) / spread)
        self._squared = self._scaled**2
        self._missing = missing.astype(float) if missing.any() else None

    def signal_to_noise(self, outcome: np.ndarray, training: np.ndarray) -> np.ndarray:
        """(mean1 - mean0) / (sd1 + sd0), training sets x markers.

        Each row of `training` marks a set of patients. Gaps take that set's own mean.
        """
        members = np.concatenate([training & outcome, training & ~outcome]).astype(float)
        shape = (2, len(training), -1)
        count = members.sum(axis=1).reshape(shape)
        total, squares = (members @ self._scaled).reshape(shape), (members @ self._squared).reshape(shape)
        if self._missing is not None:
            gaps = (members @ self._missing).reshape(shape)
            filling = total.sum(axis=0) / np.maximum((count - gaps).sum(axis=0), 1)
            total += gaps * filling
            squares += gaps * filling**2
        # In place from here: with thousands of markers, fresh arrays cost more than the arithmetic.
        mean = total
        mean /= count
        squares /= count
        squares -= mean * mean
        squares *= count / np.maximum(count - 1, 1)
        spread = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
        return (mean[0] - mean[1]) / (spread[0] + spread[1] + SPREAD_FLOOR)

    def best_markers(self, outcome: np.ndarray, training: np.ndarray, size: int) -> np.ndarray:
        """Column numbers, training sets x `size`, strongest first."""
        weakness = -np.abs(self.signal_to_noise(outcome, training))
        best = np.argpartition(weakness, size - 1, axis=1)[:, :size]
        order = np.take_along_axis(weakness, best, axis=1).argsort(axis=1, kind="stable")
        return np.take_along_axis(best, order, axis=1)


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


def fit_marker_panel(
    values: np.ndarray,
    outcome: np.ndarray,
    training: np.ndarray,
    markers: np.ndarray,
    *,
    balanced: bool = True,
) -> PanelModel:
    """Fit on the rows that `training` marks. `balanced` makes both outcomes weigh the same in all."""
    chosen, known = values[:, markers][training], outcome[training]
    centre, spread = moments(chosen)
    share = known.mean()
    weights = np.where(known, 0.5 / share, 0.5 / (1 - share)) if balanced else None
    # Standardised profiles have a mean squared length of len(markers), so this cost suits any size.
    machine = LinearSVC(C=1 / len(markers), dual=False, intercept_scaling=10, random_state=0)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(standardise(chosen, centre, spread), known, sample_weight=weights)
    return PanelModel(markers, centre, spread, machine.coef_[0], float(machine.intercept_[0]))


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation with gaps at the mean (1 if it is constant)."""
    seen = ~np.isnan(values)
    centre = np.where(seen, values, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    spread = np.sqrt((np.where(seen, values - centre, 0) ** 2).mean(axis=0))
    return centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1.0)


def standardise(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0.0, (values - centre) / spread)
