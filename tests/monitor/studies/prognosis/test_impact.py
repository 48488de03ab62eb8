from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stainwatch
from monitor.sheets.table import read_table
from monitor.stats.survival import kaplan_meier
from monitor.studies.prognosis.impact import ImpactBasis, lab_impact
from monitor.studies.prognosis.marker_effect import impact_basis, read_marker
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions
from monitor.studies.prognosis.synthetic import COVARIATES
from tests.support.frailty import breast_cohort, breast_prognosis

HORIZON = 1825
ERRORS = [
    "wrongly_negative",
    "wrongly_positive",
    "misstatement",
    "overall_error",
    "negative_error",
    "positive_error",
]


@cache
def basis():
    options = PrognosisOptions(covariates=COVARIATES)
    found = impact_basis(
        read_table(breast_cohort()), options, MarkerStatusOptions(column="ER", horizon=HORIZON)
    )
    return ImpactBasis.model_validate_json(found.model_dump_json())


def impact(sensitivity, specificity, margin=0.05, **more):
    lab = {
        name + limit: np.clip(value + by, 0, 1)
        for name, value in (("sensitivity", sensitivity), ("specificity", specificity))
        for limit, by in (("", 0), ("_low", -margin), ("_high", margin))
    }
    return lab_impact(basis(), pd.DataFrame([lab | more])).iloc[0]


def test_it_agrees_with_miscalling_the_patients_at_random():
    patients = breast_cohort().groupby("id").last().assign(recurrence_times="")
    survival = {
        call: 1
        - stainwatch.predict(patients.assign(er=call), breast_prognosis(), 0, HORIZON)
        .patients["ignored"]
        .to_numpy()
        for call in ("positive", "negative")
    }
    truth = (patients["er"] == "positive").to_numpy()
    called = np.random.default_rng(0).random((1000, len(truth))) < np.where(truth, 0.8, 1 - 0.9)
    predicted = np.where(called, survival["positive"], survival["negative"])
    error = predicted - np.where(truth, survival["positive"], survival["negative"])
    simulated = {
        "wrongly_negative": 1000 * (truth & ~called).mean(),
        "wrongly_positive": 1000 * (~truth & called).mean(),
        "misstatement": abs(error).mean(),
        "overall_error": error.mean(),
        "negative_error": error[~called].mean(),
        "positive_error": error[called].mean(),
    }
    found = impact(0.8, 0.9)
    assert found[ERRORS].to_dict() == pytest.approx(simulated, rel=0.03)
    assert basis().effect.positive.shift.estimate == pytest.approx(error[truth & ~called].mean(), rel=0.02)
    for call, group in (("negative", ~called), ("positive", called)):
        who = np.nonzero(group)[1]
        observed = kaplan_meier(patients["t.stop"].to_numpy()[who], patients["death"].to_numpy()[who])
        assert found[f"{call}_predicted"] == pytest.approx(predicted[group].mean(), abs=0.003)
        assert found[f"{call}_observed"] == pytest.approx(observed.value(HORIZON), abs=0.003)


def test_perfect_accuracy_has_no_impact_though_a_finite_record_leaves_an_upper_limit():
    proven, seen = impact(1, 1, margin=0), impact(1, 1)
    assert (proven[[name + limit for name in ERRORS for limit in ("", "_low", "_high")]] == 0).all()
    assert (seen[ERRORS] == 0).all()
    assert seen["wrongly_negative_high"] == pytest.approx(50 * basis().effect.prevalence.estimate)


@settings(max_examples=15)
@given(st.floats(0.05, 1), st.floats(0.05, 1))
def test_limits_hold_the_estimate_and_a_caseload_scales_the_counts(sensitivity, specificity):
    found = impact(sensitivity, specificity, caseload=250)
    for name in ERRORS:
        assert found[f"{name}_low"] <= found[name] <= found[f"{name}_high"]
    assert found["wrongly_called_per_year"] == pytest.approx(found[ERRORS[:2]].sum() / 4)


def test_an_unknown_specificity_leaves_the_missed_positives_known():
    found = impact(0.9, np.nan)
    assert found["wrongly_negative_low"] < found["wrongly_negative"] < found["wrongly_negative_high"]
    assert found[["wrongly_positive", "wrongly_called", "wrongly_negative_per_year"]].isna().all()


@pytest.mark.parametrize(
    ("values", "positive"),
    [(["neg", "Pos", "pos"], ""), ([0, 1, 1], ""), ([9, 10, 300], ">=10"), (["1+", "2+", "3+"], "2+, 3+")],
)
def test_a_marker_is_read_from_words_codes_measurements_or_scores(values, positive):
    table = read_table(pd.DataFrame({"er": values}))
    assert read_marker(table, MarkerStatusOptions(column="er", positive=positive)).tolist() == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("values", "positive", "cause"),
    [
        ([9, 10, 300], "", "lowest value that is positive"),
        (["high", "low"], "", "Say which levels"),
        (["negative", "positive", "low positive"], "", "Say which levels"),
        ([9, 10], "500", "every patient is negative"),
    ],
)
def test_a_marker_that_is_not_clearly_positive_or_negative_is_refused(values, positive, cause):
    with pytest.raises(stainwatch.InputError, match=cause):
        read_marker(
            read_table(pd.DataFrame({"er": values})), MarkerStatusOptions(column="er", positive=positive)
        )
