import numpy as np
import pytest

from monitor.analysis.grading.verdicts import challenge_verdicts
from monitor.analysis.thresholds import Thresholds
from tests.support.labs import HER2, TRUTH, calls, challenge, row

FLAT = Thresholds(grading="flat", voting="every_lab")


def verdict(level, **fields):
    return row(challenge_verdicts(challenge(labs={"007": level}, **fields)), lab="007")


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (calls(wrong=range(4)), "satisfactory"),
        (calls(wrong=range(5)), "unsatisfactory"),
        (calls(lost=range(16)), "satisfactory"),
        (calls(lost=range(9), blank=range(9, 17)), "not evaluable"),
    ],
)
def test_a_flat_verdict_needs_the_pass_mark_on_enough_cores(level, expected):
    assert verdict(level, thresholds=FLAT)["verdict"] == expected


def test_a_void_or_an_override_can_change_a_verdict():
    level = calls(wrong=range(5))
    assert verdict(level, voided=frozenset({"c0", "c1"}))["reason"].startswith("35 of 38 cases")
    assert verdict(level, overrides={"c0": 0})["reason"].startswith("36 of 40 cases")


def test_an_absent_lab_is_not_submitted():
    assert row(challenge_verdicts(challenge(absent=("009",))), lab="009")["verdict"] == "not submitted"


def test_an_issued_verdict_stands():
    found = verdict(calls(wrong=range(9)), issued={"007": "satisfactory"})
    assert (found["verdict"], found["computed"]) == ("satisfactory", "unsatisfactory")


def test_an_educational_round_gives_no_verdict():
    found = challenge_verdicts(
        challenge(
            labs={"007": calls(wrong=range(9))}, absent=("009",), thresholds=Thresholds(educational=True)
        )
    )
    assert set(found["verdict"]) == {"not evaluable"}


def test_a_consensus_of_participants_needs_five_labs():
    bad = calls(wrong=range(9))
    assert "needs 5 submissions" in verdict(bad, sound=3, reference=None)["reason"]
    assert verdict(bad, sound=4, reference=None)["verdict"] == "unsatisfactory"


def test_a_trusted_reference_lab_outvotes_the_majority():
    shared_fault = dict.fromkeys("abcdef", calls(wrong=range(9)))
    trusting = Thresholds(reference_labs=("S0",), lone_reference="trusted")
    one = challenge(labs=shared_fault, sound=1, reference=None, thresholds=trusting)
    assert challenge_verdicts(one)["verdict"].tolist() == ["unsatisfactory"] * 6 + ["satisfactory"]


def test_a_central_read_does_not_change_the_verdict():
    assert verdict(calls(wrong=range(9)), central=np.tile(TRUTH[:, None], 5))["verdict"] == "unsatisfactory"


def test_under_flat_grading_an_ordinal_marker_must_pass_at_every_cutoff():
    truth = np.repeat(np.arange(4, dtype=np.int8), 10)
    found = verdict(np.where(truth == 1, 0, truth), truth=truth, marker=HER2, thresholds=FLAT)
    assert found["verdict"] == "unsatisfactory"
    assert "1+ or more" in found["reason"]
    assert found["weighted_kappa"] == pytest.approx(1 - 10 / (20 + 20 + 15))
