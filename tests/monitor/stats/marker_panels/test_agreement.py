import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from monitor.stats.marker_panels.agreement import compare_platforms

OUTCOME = np.arange(40) < 15


@pytest.fixture
def measured():
    rng = np.random.default_rng(0)
    first = rng.standard_normal((40, 4)) + OUTCOME[:, None]
    return first, 50 + 7 * (first + rng.standard_normal((40, 4)) - OUTCOME[:, None] * [2, 0, 0, 0])


def test_each_marker_matches_scipy_on_the_patients_with_both_values(measured):
    first, second = measured
    first[:3, 1] = second[20:22, 2] = np.nan
    for column, row in compare_platforms(first, second, OUTCOME).iterrows():
        both = ~np.isnan(first[:, column] + second[:, column])
        a, b, outcome = first[both, column], second[both, column], OUTCOME[both]
        pearson, change = stats.pearsonr(a, b), stats.zscore(b, ddof=1) - stats.zscore(a, ddof=1)
        tests = [stats.ttest_ind(change[outcome], change[~outcome], equal_var=same) for same in (True, False)]
        assert row.patients == both.sum()
        assert (row.correlation, row.spearman) == pytest.approx((pearson[0], stats.spearmanr(a, b)[0]))
        assert (row.correlation_low, row.correlation_high) == pytest.approx(pearson.confidence_interval())
        assert row.p == pytest.approx(max(test.pvalue for test in tests))
        assert row.interaction_low == pytest.approx(min(test.confidence_interval().low for test in tests))


def test_the_interaction_is_that_of_a_regression_on_both_platforms(measured):
    value = np.concatenate([stats.zscore(side[:, 0], ddof=1) for side in measured])
    long = pd.DataFrame({"value": value, "outcome": np.tile(OUTCOME, 2) * 1, "second": np.repeat([0, 1], 40)})
    expected = smf.ols("value ~ outcome * second", long).fit().params["outcome:second"]
    found = compare_platforms(*measured, OUTCOME)
    assert found.interaction[0] == pytest.approx(expected)
    assert found.p_holm[0] == pytest.approx(4 * found.p.min())
    assert list(found.p_fdr) == pytest.approx(stats.false_discovery_control(found.p))


def test_a_change_of_units_is_perfect_agreement(measured):
    found = compare_platforms(measured[0], 3.7 * measured[0] + 11, OUTCOME)
    assert list(found.correlation) == pytest.approx([1] * 4)
    assert list(found.p) == [1] * 4


def test_markers_that_cannot_be_tested_say_why_and_cost_the_others_nothing(measured):
    first, second = measured
    second[:, 1], second[3:, 2], second[1:15, 3] = 0.1, np.nan, np.nan
    found = compare_platforms(first, second, OUTCOME)
    for note, cause in zip(found.note[1:], ("constant", "fewer than 5", "of an outcome"), strict=True):
        assert cause in note
    assert found.p_holm[0] == found.p[0]
