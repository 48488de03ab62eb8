import numpy as np
import pytest

from monitor.stats.marker_panels.lookalikes import lookalikes


def pairs(values):
    return {tuple(sorted(pair)) for pair in lookalikes(values).tolist()}


def test_copies_and_repeat_measurements_are_found():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((40, 300))
    values[30], values[31] = values[2], values[5] + 0.4 * rng.standard_normal(300)
    assert pairs(values) == {(2, 30), (5, 31)}


@pytest.mark.parametrize("patterns", [1, 3, 8])
def test_patients_who_share_a_subtype_are_not_taken_for_one(patterns):
    rng = np.random.default_rng(patterns)
    shared = rng.standard_normal((79, patterns)) @ rng.standard_normal((patterns, 300))
    assert not pairs(shared + 0.3 * rng.standard_normal((79, 300)))


def test_equal_scores_on_a_few_coarse_markers_prove_nothing():
    assert not pairs(np.random.default_rng(0).integers(0, 4, (200, 3)).astype(float))
