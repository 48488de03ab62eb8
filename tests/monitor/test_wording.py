import math

from monitor import wording


def test_a_round_is_called_a_round_once():
    names = ["5", "Round 5", "round5", "2026 Round 1", "Background"]
    titles = ["Round 5", "Round 5", "round5", "2026 Round 1", "Round Background"]
    assert list(map(wording.round_title, names)) == titles
    assert [wording.the_round(name) for name in ("5", "Round 5")] == ["round 5", "Round 5"]
    assert wording.the_rounds(["4"]) == "round 4"
    assert wording.the_rounds(["4", "5", "6"]) == "rounds 4, 5 and 6"
    assert wording.the_rounds(["4", "Round 5"]) == "round 4 and Round 5"
    assert wording.span_of_rounds("4", "6") == "rounds 4 to 6"
    assert wording.span_of_rounds("4", "4") == "round 4"
    assert wording.span_of_rounds("Round 4", "Round 6") == "Round 4 to Round 6"


def test_a_list_has_one_conjunction():
    markers = ["ER", "PR", "HER2"]
    assert [wording.joined(markers[:count]) for count in range(4)] == [
        "",
        "ER",
        "ER and PR",
        "ER, PR and HER2",
    ]
    assert wording.joined(markers, "or") == "ER, PR or HER2"


def test_every_limit_with_two_decimals_is_printed_as_it_was_typed():
    for hundredths in range(1, 10_001):
        typed = f"{hundredths // 100}.{hundredths % 100:02}".rstrip("0").rstrip(".")
        assert wording.percent_as_set(float(typed) / 100) == f"{typed}%"


def test_a_span_with_no_ends_is_left_out():
    assert wording.span(math.nan, None) == ""
    assert wording.span(0.5, 0.75, wording.percent) == "50.0% to 75.0%"
