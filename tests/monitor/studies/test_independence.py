import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.studies.independence import EarlierUse, ModelUse, judge

patients = st.sets(st.sampled_from("abcdefgh"), max_size=4)


@given(patients, patients, patients, st.booleans(), st.booleans())
def test_independent_means_that_nobody_scored_was_ever_used(scored, fitted, seen, folded, external):
    verdict = judge(ModelUse("model", scored, fitted, folded, external), [EarlierUse("report 1", seen)])
    untouched = bool(scored) and not scored & (fitted | seen)
    assert (verdict.label == "independent") == (untouched and not folded and not external)


@pytest.mark.parametrize(
    ("use", "label", "reason"),
    [
        (ModelUse("m", "abc", "cd"), "not_independent", "1 of the 3 patients scored were also used to fit"),
        (
            ModelUse("m", "xy", "ab"),
            "not_independent",
            "All 2 patients scored had been used before, in report 7",
        ),
        (ModelUse("m", "ab", "ab", cross_validated=True), "cross_validated", "left them out"),
        (ModelUse("m", "ab", external=True), "unverified", "came with the file"),
        (ModelUse("m", (), "ab"), "not_independent", "scored on no others"),
    ],
)
def test_the_verdict_gives_its_reason(use, label, reason):
    verdict = judge(use, [EarlierUse("report 7", "xyz")])
    assert verdict.label == label
    assert reason in verdict.reason
