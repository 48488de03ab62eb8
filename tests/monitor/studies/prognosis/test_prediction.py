import json

import pandas as pd
import pytest

import stainwatch
from monitor.documents.about import about
from monitor.studies.prognosis.report.prediction import prediction_document
from monitor.studies.prognosis.result import PrognosisModel
from tests.support.frailty import breast_cohort, breast_prognosis

PATIENT = {
    "id": "A",
    "age": 60,
    "er": "negative",
    "grade": "G3",
    "nodes": "positive",
    "recurrence_times": "200; 600",
}
RISKS = ["exactly", "at_least", "ignored"]


def test_a_model_survives_json_exactly():
    stored = json.loads(json.dumps(breast_prognosis().to_dict()))
    assert PrognosisModel.from_report(stored) == breast_prognosis().model


@pytest.mark.parametrize("change", [{"parameters": [1.0]}, {"centre": []}, {"death": {"knots": [0] * 8}}])
def test_a_damaged_model_is_refused(change):
    stored = breast_prognosis().to_dict()
    stored["model"]["joint"] |= change
    with pytest.raises(stainwatch.InputError, match="not the JSON of a prognosis report"):
        stainwatch.predict(pd.DataFrame([PATIENT]), stored)


def test_a_list_of_recurrences_gives_the_same_risks_as_rows_of_intervals():
    frame = breast_cohort()
    by_interval = stainwatch.predict(frame, breast_prognosis(), 1000, 730).patients.set_index("id")
    lists = frame[frame["event"] == 1].groupby("id")["t.stop"].agg(lambda times: ";".join(map(str, times)))
    listed = frame.groupby("id").last().assign(recurrence_times=lists).reset_index()
    by_list = stainwatch.predict(listed, breast_prognosis(), 1000, 730).patients.set_index("id")
    alive = listed.set_index("id")["t.stop"] > 1000
    assert by_list[alive][RISKS].to_numpy() == pytest.approx(by_interval[alive][RISKS].to_numpy(), abs=1e-7)
    assert set(by_interval["note"][~alive]) == {"died before this time"}
    assert by_interval[~alive][RISKS].isna().all(axis=None)


def test_one_patient_past_follow_up_does_not_stop_the_others():
    patients = pd.DataFrame([PATIENT | {"at": 300}, PATIENT | {"at": 4000}])
    early, late = stainwatch.predict(patients, breast_prognosis(), horizon=730).to_dict()["patients"]
    assert early["recurrences"] == 1
    assert 0 < early["exactly"]["low"] < early["exactly"]["estimate"] < early["exactly"]["high"] < 1
    assert late["exactly"]["estimate"] is None
    assert "past the cohort's follow-up" in late["exactly"]["note"]


def test_both_curves_end_at_the_predicted_risk_and_a_recurrence_raises_it():
    result = stainwatch.predict(pd.DataFrame([PATIENT]), breast_prognosis(), 1000, 730)
    (_, ahead), (times, back) = result.looking_ahead(0), result.looking_back(0)
    for kind in RISKS:
        assert [ahead[kind][0, -1], back[kind][0, -1]] == pytest.approx([result.risk(0, kind).estimate] * 2)
    assert back["exactly"][0, times >= 600][0] > 1.2 * back["exactly"][0, times < 600][-1]


@pytest.mark.parametrize("layout", ["intervals", "lists"])
def test_patients_times_in_another_unit_are_refused_until_it_is_stated(layout):
    days = breast_cohort()[:40]
    times = ["t.start", "t.stop"]
    if layout == "lists":
        days = pd.DataFrame([PATIENT | {"recurrence_times": 150 * n, "at": 1000} for n in range(1, 7)])
        times = ["recurrence_times", "at"]
    months = days.assign(**{name: days[name] * 12 / 365.25 for name in times})
    with pytest.raises(stainwatch.InputError, match='unit="months"'):
        stainwatch.predict(months, breast_prognosis())
    stated = stainwatch.predict(months, breast_prognosis(), unit="months").patients[RISKS]
    pd.testing.assert_frame_equal(stated, stainwatch.predict(days, breast_prognosis()).patients[RISKS])


def test_a_recurrence_after_the_time_predicted_from_is_never_called_none():
    result = stainwatch.predict(
        pd.DataFrame([PATIENT | {"recurrence_times": "900"}]), breast_prognosis(), 730, 730
    )
    text = " ".join(line["text"] for line in about(prediction_document(result)))
    assert "A recurrence after 730 days is not counted" in text
    assert "with no recurrence" not in text
    assert result.to_dict()["patients"][0]["later_recurrences"] == 1


def test_impossible_values_are_refused_and_unseen_ones_pointed_out():
    nodes = breast_cohort()["age"] * 7 % 30
    cohort = breast_cohort().assign(nodes=nodes, er=lambda rows: (rows["er"] == "positive").astype(int))
    model = stainwatch.prognosis(cohort, ["nodes", "er"], "weibull")

    def predict(**values):
        return stainwatch.predict(
            pd.DataFrame([{"nodes": 2, "er": 1, "recurrence_times": ""} | values]), model
        )

    with pytest.raises(stainwatch.InputError, match=r"column nodes.*below 0"):
        predict(nodes=-5)
    with pytest.raises(stainwatch.InputError, match=r"column er.*whole number"):
        predict(er=0.5)
    assert "outside the cohort's range" in predict(nodes=33).warnings[0]
    assert not predict().warnings
