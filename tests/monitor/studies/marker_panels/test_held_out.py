import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.studies.marker_panels.report.marker_panel import marker_panel_document
from monitor.studies.marker_panels.synthetic import synthetic_samples
from tests.support.selection import quick_select

TRAINING = synthetic_samples(51, 20, planted=5)
OTHERS = synthetic_samples(28, 20, planted=5, seed=1)


def test_other_patients_are_independent_and_scored_by_the_published_formula():
    result = quick_select(TRAINING, held_out=OTHERS.iloc[:, ::-1])
    panel = result.panel.set_index("marker")
    expected = (OTHERS[panel.index] - panel.centre) / panel.spread @ panel.weight + result.intercept
    assert list(result.held_out.scores["score"]) == pytest.approx(list(expected))
    found = result.to_dict()["held_out"]
    assert found["independent"] is True
    assert found["accuracy"]["estimate"] == ((expected > 0) == OTHERS["relapse"]).mean()


def test_the_held_out_set_has_no_part_in_the_panel():
    both = pd.concat([TRAINING.assign(part="train"), OTHERS.assign(part="Test")])
    split, alone = quick_select(both, split="part"), quick_select(TRAINING)
    assert split.performance == alone.performance
    assert split.to_dict()["model"] == alone.to_dict()["model"]
    assert split.held_out.performance.patients == 28


@pytest.mark.parametrize(
    "intruder",
    [
        synthetic_samples(2, 20, seed=2).head(1).assign(patient="s0-007"),
        TRAINING.head(1).assign(patient="new"),
    ],
    ids=["same id", "same profile"],
)
def test_one_training_patient_ends_independence_and_is_not_scored(intruder):
    found = quick_select(TRAINING, held_out=pd.concat([OTHERS, intruder])).to_dict()["held_out"]
    assert (found["independent"], found["patients"]) == (False, 28)
    assert found["reused"] == list(intruder["patient"].str.upper())


@pytest.mark.parametrize(
    "without", [lambda f: f.iloc[:, 1:], lambda f: f.rename(columns={"patient": "sample"})]
)
def test_without_patient_ids_independence_is_not_claimed(without):
    result = quick_select(without(TRAINING), held_out=without(OTHERS))
    assert result.independence[0].label == "unverified"
    assert result.held_out.performance.patients == 28


def test_the_report_leads_with_a_held_out_set_that_fails_to_confirm():
    result = quick_select(TRAINING, held_out=synthetic_samples(28, 20, seed=3))
    assert result.permutation_p == 0.05
    assert "does not show that the panel does better" in marker_panel_document(result).blocks[0].text


def test_a_held_out_set_with_one_outcome_has_no_auc():
    found = quick_select(TRAINING, held_out=OTHERS[OTHERS["relapse"] == 1]).to_dict()["held_out"]
    assert found["auc"]["estimate"] is None
    assert found["sensitivity"] == found["accuracy"]


@pytest.mark.parametrize(
    ("held_out", "cause"),
    [
        (TRAINING, "Every held-out patient"),
        (OTHERS.drop(columns=["G1", "G2", "G3"]), "no values for the panel's markers"),
        (OTHERS.assign(relapse="maybe"), "must be '1' or '0'"),
    ],
)
def test_a_held_out_set_that_cannot_test_the_panel_is_refused(held_out, cause):
    with pytest.raises(InputError, match=cause):
        quick_select(TRAINING, held_out=held_out)
