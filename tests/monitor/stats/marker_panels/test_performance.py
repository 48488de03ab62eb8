import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

from monitor.stats.marker_panels.performance import performance


def from_counts(tp, fn, fp, tn, folds=None):
    counts = [tp, fn, fp, tn]
    return performance(
        np.repeat([1, -1, 1, -1], counts), np.repeat([True, True, False, False], counts), folds
    )


def test_independent_patients_get_exact_binomial_limits():
    found = from_counts(18, 3, 1, 6)
    shares = {
        "accuracy": (24, 28),
        "sensitivity": (18, 21),
        "specificity": (6, 7),
        "ppv": (18, 19),
        "npv": (6, 9),
    }
    for name, (right, total) in shares.items():
        value, limits = getattr(found, name), binomtest(right, total).proportion_ci()
        assert (value.estimate, value.low, value.high) == pytest.approx((right / total, *limits))


def test_five_folds_count_nine_patients_as_four():
    found = from_counts(36, 9, 9, 36, 5).accuracy
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(32, 40).proportion_ci()))


def test_the_auc_interval_is_as_wide_as_the_auc_varies():
    rng, outcome = np.random.default_rng(0), np.arange(200) < 80
    scores = rng.standard_normal((300, 200)) + outcome
    found = [performance(score, outcome).auc for score in scores]
    assert found[0].estimate == pytest.approx(roc_auc_score(outcome, scores[0]))
    spread = np.std([one.estimate for one in found])
    assert np.mean([one.high - one.low for one in found]) == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_cross_validation_leaves_room_above_the_auc_for_the_finished_panel():
    crossed, as_few = from_counts(270, 180, 180, 270, 5).auc, from_counts(120, 80, 80, 120).auc
    assert crossed.low == pytest.approx(as_few.low, abs=0.001)
    assert norm.ppf(crossed.high) == pytest.approx(1.25 * norm.ppf(as_few.high), abs=0.005)


def test_a_cross_validated_auc_of_eight_positives_has_seven_degrees_of_freedom():
    found = from_counts(7, 1, 4, 28, 5).auc
    # Newcombe's variance at the lower limit, for 8 and 32 patients, times 2.25 for five folds.
    low = found.low
    variance = 2.25 * low * (1 - low) * (1 + 19 * ((1 - low) / (2 - low) + low / (1 + low))) / (8 * 32)
    assert (found.estimate - low) / variance**0.5 == pytest.approx(2.365, abs=0.001)  # from a t table


def test_a_perfect_auc_still_has_an_interval():
    assert 0.5 < from_counts(10, 0, 0, 10).auc.low < 0.95


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(any))
def test_every_measure_lies_in_its_interval_or_says_why_it_is_missing(counts):
    found = from_counts(*counts, 5)
    for value in (found.accuracy, found.sensitivity, found.specificity, found.ppv, found.npv, found.auc):
        assert value.note or 0 <= value.low <= value.estimate <= value.high <= 1
