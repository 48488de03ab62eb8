import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.sheets.table import read_table
from monitor.studies.marker_panels.samples import SampleColumns, read_sets
from monitor.studies.marker_panels.synthetic import synthetic_samples
from tests.support.cohorts import IDENTIFYING


@pytest.fixture
def frame():
    return synthetic_samples(24, 3)


def read(frame, **columns):
    return read_sets(read_table(frame), None, SampleColumns("relapse", **columns))[0]


def test_ids_text_counters_and_follow_up_are_not_markers(frame):
    rng = np.random.default_rng(0)
    extra = {name: rng.permutation(24) for name in ("Sample No.", "os_months", "Time to relapse", "ID1")}
    samples = read(frame.assign(site="Leuven", order=range(24), again=frame["relapse"] * 7, **extra))
    assert list(samples.markers) == ["G1", "G2", "G3", "ID1"]
    assert all(name in " ".join(samples.notes) for name in ("site", "order", "os_months", "again"))


@pytest.mark.parametrize("header", ["Patient ID", "subject", "bcr_patient_barcode", "ID", "case_no", "MRN"])
def test_the_patient_column_is_found_under_its_usual_names(frame, header):
    samples = read(frame.drop(columns="patient").assign(**{header: np.arange(24) * 3}))
    assert samples.identified
    assert (samples.ids[1], len(samples.markers)) == ("3", 3)


@pytest.mark.parametrize("header", ["MRN", "Medical record number", "NHS number"])
def test_a_hospital_number_is_the_id_only_if_the_study_gave_none(frame, header):
    numbered = frame.assign(**{header: np.arange(24) * 3})
    assert list(read(numbered).ids) == list(read(frame).ids)
    assert read(numbered.drop(columns="patient")).ids[1] == "3"


@pytest.mark.parametrize("header", IDENTIFYING)
def test_no_identifying_column_is_taken_for_a_marker(frame, header):
    assert list(read(frame.assign(**{header: np.arange(24) * 3})).markers) == ["G1", "G2", "G3"]


def test_a_text_column_that_groups_samples_like_patients_is_used_under_any_name(frame):
    twice = pd.concat([frame, frame]).rename(columns={"patient": "who"}).assign(sample=range(48))
    assert len(set(read(twice).ids)) == 24


@pytest.mark.parametrize(
    ("yes", "no"), [("Yes", "no"), (True, False), (2, 1), ("early", "late"), ("Relapse", "none"), (1, -1)]
)
def test_the_positive_outcome_is_recognised(frame, yes, no):
    samples = read(frame.assign(relapse=frame["relapse"].map({1: yes, 0: no})))
    assert list(samples.outcome) == list(frame["relapse"] == 1)


def test_the_positive_outcome_can_be_named(frame):
    assert list(read(frame, positive="0").outcome) == list(frame["relapse"] == 0)


def test_positive_and_negative_calls_are_a_marker(frame):
    samples = read(frame.assign(ER=["Positive", "neg", "NA"] * 8))
    np.testing.assert_array_equal(samples.values[:3, -1], [1, 0, np.nan])


def test_a_sample_without_an_outcome_is_left_out_by_name(frame):
    samples = read(frame.assign(relapse=frame["relapse"].mask(frame.index == 2)))
    assert len(samples.ids) == 23
    assert samples.notes == ("Left out for having no outcome: S0-003.",)


@pytest.mark.parametrize(
    ("change", "columns", "cause"),
    [
        ({"relapse": [0, 1, 2] * 8}, {}, "must have two values"),
        ({"relapse": 1}, {}, "but has 1"),
        ({"G2": ["1.5"] * 23 + ["1.x"]}, {}, "column G2"),
        ({"G2": [1.5] * 23 + [np.inf]}, {}, "not a number"),
        ({"G2": [1.5] * 23 + [1e200]}, {}, "column G2: This is too large"),
        ({"G2": range(24)}, {"ignore": ["G1", "G3"]}, "No column holds marker values"),
        ({}, {"positive": "maybe"}, "never 'maybe'"),
        ({}, {"ignore": ["G9"]}, "no column"),
        ({}, {"ignore": ["G1", "G2", "G3"]}, "No column holds marker values"),
    ],
)
def test_unusable_input_names_its_cause(frame, change, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(frame.assign(**change), **columns)
