"""What a study reports on pure noise if it keeps, of many models, the best on its test set."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.marker_panels.model import PanelModel, Profiles, fit_marker_panel

TEST_SETS = 200  # per training set. Fitting is the cost, and on noise any test set is as good as another
RANKED_AT_ONCE = 10


@dataclass(frozen=True)
class Study:
    train: int
    test: int
    markers: int
    features: int
    models: int
    subsample: float  # the share of the training samples that each model sees
    prevalence: float


def simulate_noise(study: Study, rng: np.random.Generator) -> np.ndarray:
    """From one training set: how many test samples each model gets right, test sets x models."""
    return _count_right(_train_models(study, rng), outcomes(study.test, study.prevalence), rng)


def outcomes(samples: int, prevalence: float) -> np.ndarray:
    return np.arange(samples) < round(samples * prevalence)


def _train_models(study: Study, rng: np.random.Generator) -> list[PanelModel]:
    profiles = Profiles(rng.standard_normal((study.train, study.markers)))
    outcome = outcomes(study.train, study.prevalence)
    training = np.zeros((study.models, study.train), dtype=bool)
    for group in (outcome, ~outcome):
        drawn = np.arange(group.sum()) < max(2, round(study.subsample * group.sum()))
        training[:, group] = rng.permuted(np.tile(drawn, (study.models, 1)), axis=1)
    return [
        # Unweighted, as studies that chase accuracy fit them.
        fit_marker_panel(profiles.values, outcome, rows, markers, balanced=False)
        for batch in np.split(training, range(RANKED_AT_ONCE, study.models, RANKED_AT_ONCE))
        for rows, markers in zip(batch, profiles.best_markers(outcome, batch, study.features), strict=True)
    ]


def _count_right(models: list[PanelModel], outcome: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A noise sample's scores are jointly normal, so they are drawn directly."""
    used = np.unique([model.markers for model in models])
    slopes = np.zeros((len(used), len(models)))
    for column, model in enumerate(models):
        slopes[np.searchsorted(used, model.markers), column] = model.weights / model.spread
    offsets = np.array([model.intercept - model.weights @ (model.centre / model.spread) for model in models])
    root = np.linalg.qr(slopes, mode="r")  # root' root = slopes' slopes, the scores' covariance
    scores = (rng.standard_normal((len(outcome), len(root))) @ root + offsets for _ in range(TEST_SETS))
    return np.array([((score > 0) == outcome[:, None]).sum(axis=0) for score in scores])
