import pytest

from tests.support.trends import challenge_of, trends, without


def test_a_core_is_doubtful_when_most_labs_disagree_with_its_reference():
    challenge = challenge_of([[0, 0, 0, 1], [0, 0, 1, 1], [1, 1, -1, -1]], [1, 1, 0], cases=("a", "b", "c"))
    (core,) = trends([challenge])["doubtful_cores"].itertuples()
    assert (core.core, core.case, core.reference, core.disagreeing, core.labs) == ("1", "a", "positive", 3, 4)


def test_the_uninterpretable_share_leaves_out_blanks_and_voided_cores():
    challenge = challenge_of([[1, -1, -2], [1, 1, 0], [-1, -1, -1]], [-1, 1, -1], voided=frozenset("3"))
    (row,) = trends([challenge])["round_quality"].itertuples()
    assert (row.labs_uninterpretable, row.reference_uninterpretable) == (1 / 5, 1 / 2)


def test_repeatability_pairs_each_labs_calls_on_a_reused_case():
    first = without(challenge_of([[1, 1, 1, 0], [0, 0, -1, 0]], [1, 0], "1", cases=("a", "b")), "L0")
    between = challenge_of([[1, 1, 1, 1]], [1], "2")
    again = challenge_of([[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 1, 1]], [1, 1, 1], "3", cases=("b", "new", "a"))
    quality = trends([first, between, again])["round_quality"]
    assert quality["reused_cases"].tolist() == [0, 0, 2]
    last = quality.iloc[-1]
    assert last["repeated_calls"] == 5
    assert [last["labs_repeatability"], last["reference_repeatability"]] == pytest.approx([4 / 5, 1 / 2])
