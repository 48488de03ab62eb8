"""Cohorts as people keep them, through `stainwatch.calibrate`."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from monitor.studies.calibration.synthetic import simulate_cohort
from stainwatch import InputError, calibrate

COHORT = simulate_cohort(240, seed=2).assign(
    time_years=lambda one: (one.time_years * 365.25).round() / 365.25
)
DAYS = (COHORT.time_years * 365.25).round()
START = pd.Timestamp("2001-03-14") + pd.to_timedelta(COHORT.index * 9, "D")
END = START + pd.to_timedelta(DAYS, "D")
UNTIMED = COHORT.drop(columns="time_years")


def figures(cohort, **options):
    result = calibrate(cohort, added="her2", **options).headline
    overall = result.overall
    return [
        overall.n,
        overall.predicted,
        overall.observed.estimate,
        overall.test.p,
        result.added[0].effect.test.p,
    ]


@pytest.fixture(scope="module")
def clean():
    return figures(COHORT)


@pytest.mark.parametrize(
    ("cohort", "options"),
    [
        (COHORT.assign(predicted_survival=COHORT.predicted_survival * 100), {}),
        (COHORT.assign(predicted_survival=COHORT.predicted_survival.map("{:.1%}".format)), {}),
        (COHORT.assign(risk=1 - COHORT.predicted_survival), {"predictor": "risk"}),
        (COHORT.assign(status=COHORT.status.map({0: "Alive", 1: "DEAD"})), {}),
        (COHORT.assign(her2=COHORT.her2.mask(COHORT.index % 3 == 0, COHORT.her2.str.upper())), {}),
        (UNTIMED.assign(**{"Follow-up (months)": COHORT.time_years * 12}), {}),
        (UNTIMED.assign(fu=DAYS), {"time": "fu", "unit": "days"}),
        (UNTIMED.assign(diagnosis_date=START, last_contact=END), {}),
        (
            UNTIMED.assign(a=START.strftime("%d/%m/%Y"), b=END.dt.strftime("%d %b %Y")),
            {"start": "a", "end": "b"},
        ),
        (
            UNTIMED.drop(columns="status").assign(
                surgery_date=START,
                last_seen=END.where(COHORT.status == 0),
                date_of_death=END.where(COHORT.status == 1),
            ),
            {},
        ),
    ],
)
def test_other_spellings_of_a_cohort_give_the_same_answer(cohort, options, clean):
    assert figures(cohort, **options) == pytest.approx(clean)


@pytest.mark.parametrize(
    ("cohort", "options", "cause"),
    [
        (COHORT, {"horizon": 25}, "Nobody was followed for 25 years"),
        (COHORT, {"horizon": float("nan")}, "Horizon"),
        (COHORT, {"added": "pdl1"}, "no column .pdl1"),
        (COHORT, {"added": "status"}, "part of the outcome"),
        (COHORT, {"added": "patient_id"}, "240 different values"),
        (COHORT, {"added": "er", "in_tool": "ER"}, "both as a factor of the tool and as a new marker"),
        (COHORT, {"added": "er", "references": "er=weak"}, "no level 'weak'"),
        (COHORT, {"added": "ki67", "cuts": "ki67=high"}, "Cut points are numbers"),
        (COHORT, {"predictor": "npi", "horizon": 5}, "10 years only"),
        (COHORT, {"predictor": "cox"}, "needs covariates"),
        (
            COHORT.assign(size_mm=COHORT.size_mm / 10).rename(columns={"size_mm": "size"}),
            {"predictor": "npi"},
            "centimetres",
        ),
        (COHORT.assign(status=COHORT.status + 1), {}, "column status"),
        (
            COHORT.assign(predicted_survival=COHORT.predicted_survival.mask(COHORT.index == 4, 85)),
            {},
            "out of range",
        ),
        (COHORT.assign(time_years=DAYS), {}, "give the unit of time"),
        (pd.concat([COHORT, COHORT[:1]]), {"patient": "patient_id"}, "one row per patient"),
        (UNTIMED.assign(diagnosis_date=END, last_contact=START), {}, "is before the one in"),
        (UNTIMED.assign(diagnosis_date=START, last_contact=END, death_date=END), {}, "Says alive"),
    ],
)
def test_what_cannot_be_used_is_named(cohort, options, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(cohort, **options)


def test_patients_with_no_prediction_or_status_are_counted_and_compared():
    gappy = COHORT.astype({"status": object})
    gappy.loc[:4, "predicted_survival"], gappy.loc[5:6, "status"] = np.nan, "unknown"
    result = calibrate(gappy, in_tool="er")
    assert result.headline.overall.n == 233
    assert [note.split(": ")[1] for note in result.notes] == [
        "2 of 240 patients, who have no follow-up or no status.",
        "5 of 240 patients, who have no prediction.",
    ]
    assert result.baseline[0].groups["Data missing"] == 7


@pytest.mark.parametrize("patients", [200, 120])
def test_a_patient_is_never_counted_twice(patients):
    with pytest.raises(InputError, match=rf"index {patients}, column patient_id.*has an earlier row"):
        calibrate(COHORT.assign(patient_id=COHORT.index % patients))


def test_blank_ids_and_a_column_of_groups_are_no_repeats():
    some_blank = COHORT.assign(patient_id=COHORT.patient_id.where(COHORT.index > 5))
    groups = COHORT.drop(columns="patient_id").assign(sample=["biopsy", "resection"] * 120)
    assert calibrate(some_blank).headline.overall.n == calibrate(groups).headline.overall.n == 240


def test_cohorts_are_compared_by_chi_square():
    result = calibrate(COHORT, in_tool="grade", compare="hospital")
    [grade], crossed = result.baseline[1].factors, pd.crosstab(COHORT.grade, COHORT.hospital)
    assert list(grade.counts.values()) == crossed.values.tolist()
    assert grade.p == pytest.approx(chi2_contingency(crossed).pvalue)
    assert set(result.subgroups.factor) == {"hospital", "grade"}


def test_measurements_are_cut_into_bands_and_codes_are_kept():
    cohort = COHORT.assign(
        spread=pd.cut(COHORT.nodes, [-1, 0, 3, 99], labels=["0", "1-3", "4+"]),
        therapy=["none", "chemo"] * 120,
    )
    subgroups = calibrate(cohort, added="ki67,spread,therapy", cuts="Ki-67=20").censoring_aware.subgroups
    levels = {one.level: one.calibration.n for one in subgroups}
    assert list(levels) == ["under 20", "20 or more", "0", "1-3", "4+", "chemo", "none"]
    assert levels["20 or more"] == (COHORT.ki67 >= 20).sum()


@pytest.mark.parametrize(
    ("size", "nodes", "grade", "index"),
    [(10, 0, "G1", 2.2), (25, 3, "II", 4.5), (30, 4, "3", 6.6), (120, 9, "3", 6.9)],
)
def test_the_nottingham_index_follows_the_published_curve(size, nodes, grade, index):
    result = calibrate(COHORT.assign(size_mm=size, nodes=nodes, grade=grade), predictor="npi")
    assert 100 * result.headline.overall.predicted == pytest.approx(
        -3.0079 * index**2 + 12.30 * index + 83.84
    )
    assert result.independence[0].label == "independent"


def test_a_cox_model_is_independent_only_of_patients_it_was_not_fitted_on():
    others = simulate_cohort(500, seed=5).assign(patient_id=range(500), er=lambda one: one.er.str.upper())
    factors = "size_mm,nodes,er"
    apart = calibrate(COHORT, in_tool=factors, development=others)
    assert list(apart.hazard_ratios) == ["size_mm", "nodes", "er=POSITIVE"]
    assert apart.headline.accuracy.auc.low > 0.5
    assert apart.baseline[-1].groups == {"Development": 500, "Validation": 240}
    leaky = calibrate(COHORT, in_tool=factors, development=pd.concat([others, COHORT[:3]]))
    folded = calibrate(COHORT, in_tool=factors, predictor="cox")
    labels = [result.independence[0].label for result in (apart, leaky, folded)]
    assert labels == ["independent", "not_independent", "cross_validated"]
