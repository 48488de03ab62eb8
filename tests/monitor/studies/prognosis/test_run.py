import json

import numpy as np
import pytest

import stainwatch
from monitor.options import no_progress
from monitor.sheets.table import read_table
from monitor.stats.frailty.fit import fit_for_prediction
from monitor.studies.prognosis.fitting import read_cohort, specification
from monitor.studies.prognosis.options import PrognosisOptions
from monitor.studies.prognosis.run import build_prognosis
from monitor.studies.prognosis.synthetic import COVARIATES, synthetic_cohort
from monitor.studies.prognosis.validation import cross_validation_folds
from tests.support.frailty import breast_cohort, breast_prognosis


def test_the_order_of_rows_changes_nothing():
    shuffled = stainwatch.prognosis(breast_cohort().sample(frac=1, random_state=0), COVARIATES, unit="days")
    assert shuffled.to_dict() == breast_prognosis().to_dict()


def test_the_json_is_strict_and_names_terms_by_level():
    found = json.loads(json.dumps(breast_prognosis().to_dict(), allow_nan=False))
    terms = ["age", "er=positive", "grade=G2", "grade=G3", "nodes=positive"]
    assert list(found["recurrence"]) == list(found["death"]) == list(found["cox"]) == terms
    assert found["death"]["er=positive"]["low"] < -0.7 < found["death"]["er=positive"]["high"]
    assert found["independence"][0]["label"] == "cross_validated"


def test_the_model_of_a_simulated_cohort_follows_its_kaplan_meier_curve():
    curves = breast_prognosis().curves.pivot(index="time", columns="curve", values="estimate").loc[:3500]
    assert curves["model_survival"].to_numpy() == pytest.approx(curves["kaplan_meier"].to_numpy(), abs=0.025)


def test_each_patient_is_scored_once_by_a_fit_that_left_them_out():
    options = PrognosisOptions(covariates=COVARIATES, baseline="weibull")
    rows = read_cohort(read_table(breast_cohort()), options).intervals
    folds = list(cross_validation_folds(rows, specification(options), no_progress))
    assert sorted(np.concatenate([scored for _, scored in folds])) == list(range(len(rows)))
    model, scored = folds[0]
    without = rows.take(np.setdiff1d(np.arange(len(rows)), scored))
    assert model == fit_for_prediction(without, specification(options))


def test_predictions_for_new_patients_are_calibrated_and_beat_the_null_model():
    frame = synthetic_cohort(3000)
    sealed = frame["id"] > "SYN-01500"
    options = PrognosisOptions(covariates=COVARIATES, baseline="weibull", at=730, horizon=1460)
    result = build_prognosis(read_table(frame[~sealed]), options, held_out=read_table(frame[sealed]))
    score, overall = result.validation.scores[0], result.validation.calibration.headline.overall
    assert max(score.brier.values()) < score.null
    assert overall.observed.estimate == pytest.approx(1 - score.observed_risk)
    assert overall.predicted == pytest.approx(overall.observed.estimate, abs=0.035)
    assert not set(result.use.evaluated_on) & set(result.use.fitted_on)


def test_a_registry_of_first_recurrences_is_recognised():
    frame = breast_cohort()
    later = frame.groupby("id")["event"].cumsum() > 1
    firsts = read_cohort(read_table(frame.assign(event=frame["event"] * ~later)), PrognosisOptions())
    assert firsts.first_only
    assert firsts.intervals.at_risk.sum() == len(firsts.ids)
    assert not breast_prognosis().model.first_only


def test_a_reference_level_can_be_chosen_and_makes_a_number_a_factor():
    frame = breast_cohort().assign(grade=lambda rows: rows["grade"].str[1].astype(int))
    options = PrognosisOptions(covariates=("er", "grade"), references="er=Positive; grade=2")
    assert read_cohort(read_table(frame), options).design.terms == ["er=negative", "grade=1", "grade=3"]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"age": 50}, {}, "'age' is the same for every patient"),
        ({"er": "positive"}, {}, "'er' is the same for every patient"),
        ({"nodes": lambda rows: rows["er"]}, {}, "'nodes=positive' follows from the other covariates"),
        ({"death": 0}, {}, "There are no deaths"),
        ({"event": 0}, {}, "There are no recurrences"),
        (
            {"death": lambda rows: rows["death"] * (rows["grade"] != "G1")},
            {},
            "no deaths among .* 'grade' is 'G1'",
        ),
        ({"age": lambda rows: rows["age"].where(rows.index != 3)}, {}, "column age.*missing"),
        ({}, {"horizon": 5000}, "past the cohort's longest follow-up"),
        ({}, {"covariates": "event"}, "'event' describes the follow-up"),
        ({}, {"covariates": "stage"}, 'no column "stage"'),
        ({}, {"death_kappa": 1}, "both recurrences and death"),
    ],
)
def test_what_cannot_be_fitted_gets_a_named_cause(change, options, cause):
    with pytest.raises(stainwatch.InputError, match=cause):
        stainwatch.prognosis(breast_cohort().assign(**change), **{"covariates": COVARIATES} | options)


def test_the_table_of_coefficients_says_what_scale_it_is_on():
    table = breast_prognosis().tables()["coefficients"]
    assert set(table["estimate_is"]) == {"log hazard ratio"}
    assert table["hazard_ratio"].to_numpy() == pytest.approx(np.exp(table["estimate"]))
