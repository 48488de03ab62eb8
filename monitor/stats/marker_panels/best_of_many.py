"""What a study reports on pure noise if it keeps, of many models, the best on its test set."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import strmm
from scipy.sparse import csr_array

from monitor.stats.marker_panels.model import PanelModel, Profiles, fit_marker_panels

TEST_SETS = 200  # per training set. Fitting is the cost, and on noise any test set is as good as another
RANKED_AT_ONCE = 25
SCORED_AT_ONCE = 600  # samples
RIDGE = 1e-10  # of the scores' variance. With more models than markers, their covariance is singular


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
    values = rng.standard_normal((study.train, study.markers))
    outcome = outcomes(study.train, study.prevalence)
    training = np.zeros((study.models, study.train), dtype=bool)
    for group in (outcome, ~outcome):
        drawn = np.arange(group.sum()) < max(2, round(study.subsample * group.sum()))
        training[:, group] = rng.permuted(np.tile(drawn, (study.models, 1)), axis=1)
    # Single precision is twice as fast, and ample to put noise in order.
    profiles = Profiles(values.astype(np.float32))
    panels = [
        markers
        for batch in np.split(training, range(RANKED_AT_ONCE, study.models, RANKED_AT_ONCE))
        for markers in profiles.best_markers(outcome, batch, study.features)
    ]
    # Unweighted, as studies that chase accuracy fit them.
    return fit_marker_panels(values, outcome, training, panels, balanced=False)


def _count_right(models: list[PanelModel], outcome: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A noise sample's scores are jointly normal, so they are drawn directly.

    Only their signs count, so single precision will do.
    """
    root = _covariance_root(models)
    means = np.array([model.intercept - model.weights @ (model.centre / model.spread) for model in models])
    thresholds = -means.astype(np.float32)
    at_once = max(1, SCORED_AT_ONCE // len(outcome))
    right = []
    for done in range(0, TEST_SETS, at_once):
        sets = min(at_once, TEST_SETS - done)
        noise = rng.standard_normal((sets * len(outcome), len(models)), np.float32)
        scores = strmm(1.0, root, noise.T, lower=True, overwrite_b=True).T  # noise @ root', in half the time
        called = (scores > thresholds).reshape(sets, len(outcome), -1)
        right.append((called == outcome[:, None]).sum(axis=1, dtype=np.int16))
    return np.vstack(right)


def _covariance_root(models: list[PanelModel]) -> np.ndarray:
    """The lower Cholesky factor of the covariance of the models' scores."""
    markers = np.array([model.markers for model in models])
    owner = np.arange(len(models)).repeat(markers.shape[1])
    slopes = np.concatenate([model.weights / model.spread for model in models])
    by_model = csr_array((slopes, (owner, markers.ravel())))
    covariance = (by_model @ by_model.T).toarray()
    covariance[np.diag_indices_from(covariance)] += RIDGE * covariance.diagonal().mean()
    return cholesky(covariance, lower=True).astype(np.float32, order="F")
