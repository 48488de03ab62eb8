import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.survfunc import SurvfuncRight

from monitor.stats.survival import (
    CensoringWeights,
    censoring_curve,
    censoring_weights,
    kaplan_meier,
    status_at,
)

# Whole-number times make ties between deaths and censorings common.
follow_ups = st.lists(st.tuples(st.integers(1, 8), st.booleans()), min_size=1, max_size=30).map(
    lambda rows: tuple(map(np.array, zip(*rows, (9, False), strict=True)))
)


def test_the_curve_and_its_standard_error_match_statsmodels():
    random = np.random.default_rng(0)
    time, died = random.integers(1, 40, 200), random.random(200) < 0.6
    oracle = SurvfuncRight(time, died)
    found = [kaplan_meier(time, died).at(moment) for moment in oracle.surv_times[:-1]]
    assert [one.estimate for one in found] == pytest.approx(oracle.surv_prob[:-1])
    assert [one.se for one in found] == pytest.approx(oracle.surv_prob_se[:-1])


def test_limits_match_r():
    # survfit(Surv(time, status) ~ 1, subset(aml, x == "Maintained"), conf.type = "log-log"), at 30
    time, died = [9, 13, 13, 18, 23, 28, 31, 34, 45, 48, 161], [1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 0]
    found = kaplan_meier(time, died).at(30)
    assert (found.estimate, found.low, found.high) == pytest.approx((0.6136364, 0.2657520, 0.8352992))


def test_survival_is_not_extrapolated_past_the_last_censored_patient():
    assert kaplan_meier([1, 2], [1, 0]).at(3).to_dict()["estimate"] is None
    assert kaplan_meier([1, 2], [0, 1]).at(3).estimate == 0


@given(follow_ups, st.integers(1, 9))
def test_weights_add_up_to_the_patients_and_reproduce_kaplan_meier(follow_up, horizon):
    time, died = follow_up
    weights, (alive, dead) = censoring_weights(time, died, horizon), status_at(time, died, horizon)
    assert weights.sum() == pytest.approx(len(time))
    assert weights @ alive / len(time) == pytest.approx(kaplan_meier(time, died).at(horizon).estimate)
    assert weights == pytest.approx(
        (alive | dead) / censoring_curve(time, died).before(time.clip(max=horizon))
    )


@given(follow_ups, st.integers(0, 1000))
def test_a_bootstrap_draw_weighs_like_the_repeated_patients(follow_up, seed):
    time, died = follow_up
    counts = np.append(np.random.default_rng(seed).integers(0, 4, len(time) - 1), 1)
    repeated = censoring_weights(time.repeat(counts), died.repeat(counts), 6)
    per_patient = np.bincount(np.arange(len(time)).repeat(counts), repeated)
    weigh = CensoringWeights(time, died, 6)
    assert weigh(counts[None].astype(np.uint8))[0] == pytest.approx(per_patient[weigh.known])
