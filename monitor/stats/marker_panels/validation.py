"""Cross-validation that makes every choice inside the folds, and its permutation test. A row is a patient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.auc import auc
from monitor.stats.marker_panels.model import PanelModel, Profiles, fit_marker_panel

INNER_FOLDS = 3


@dataclass(frozen=True)
class CrossValidation:
    fold: np.ndarray  # of each patient
    score: np.ndarray  # from the panel that never saw that patient
    panel_models: list[PanelModel]  # of each fold


@dataclass(frozen=True)
class Procedure:
    """The whole way from patients to a panel. Given several sizes, it chooses among them too."""

    profiles: Profiles
    sizes: Sequence[int]  # ascending
    rng: np.random.Generator

    def build(self, outcome: np.ndarray, training: np.ndarray) -> list[PanelModel]:
        """A panel for each row of `training`, from the patients that it marks and no others."""
        ranked = self.profiles.best_markers(outcome, training, self.sizes[-1])
        return [
            fit_marker_panel(self.profiles.values, outcome, rows, best[: self._choose_size(outcome, rows)])
            for rows, best in zip(training, ranked, strict=True)
        ]

    def cross_validate(self, outcome: np.ndarray, folds: int) -> CrossValidation:
        fold = deal_folds(outcome, folds, self.rng)
        panel_models = self.build(outcome, fold != np.arange(folds)[:, None])
        score = np.empty(len(outcome))
        for number, panel_model in enumerate(panel_models):
            score[fold == number] = panel_model.score(self.profiles.values)[fold == number]
        return CrossValidation(fold, score, panel_models)

    def shuffled_auc(self, outcome: np.ndarray, folds: int) -> float:
        """The cross-validated AUC of the whole procedure, with the outcomes shuffled first."""
        shuffled = self.rng.permutation(outcome)
        return float(auc(self.cross_validate(shuffled, folds).score, shuffled))

    def _choose_size(self, outcome: np.ndarray, rows: np.ndarray) -> int:
        """The size with the best AUC in a cross-validation of these rows alone; of equals, the smallest."""
        if len(self.sizes) == 1:
            return self.sizes[0]
        fold = np.full(len(outcome), -1)
        fold[rows] = deal_folds(outcome[rows], INNER_FOLDS, self.rng)
        training = rows & (fold != np.arange(INNER_FOLDS)[:, None])
        values, score = self.profiles.values, np.empty((len(self.sizes), len(outcome)))
        for number, best in enumerate(self.profiles.best_markers(outcome, training, self.sizes[-1])):
            for scores, size in zip(score, self.sizes, strict=True):
                panel_model = fit_marker_panel(values, outcome, training[number], best[:size])
                scores[fold == number] = panel_model.score(values)[fold == number]
        return self.sizes[int(np.argmax([auc(scores[rows], outcome[rows]) for scores in score]))]


def deal_folds(outcome: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the patients and deal them out like cards, one outcome after the other."""
    fold = np.empty(len(outcome), dtype=int)
    fold[np.lexsort((rng.random(len(outcome)), outcome))] = np.arange(len(outcome)) % folds
    return fold


def permutation_p(observed: float, null: np.ndarray) -> float:
    """The real outcomes count as one of the shuffles, so this is never 0 (Phipson and Smyth, 2010)."""
    return float((1 + np.sum(null >= observed - 1e-12)) / (1 + len(null)))
