import json

import numpy as np
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.thresholds import Thresholds
from tests.support.labs import NEGATIVES, POSITIVES, TRUTH, calls, challenge, fired, row

UNDER = calls(wrong=range(8))


def history(*levels, **fields):
    return [challenge(str(n), labs={"007": level}, **fields) for n, level in enumerate(levels, 1)]


@pytest.mark.parametrize("reference", [TRUTH, None], ids=["staff", "consensus"])
@pytest.mark.parametrize(("wrong", "kind"), [(range(8), "under_staining"), (range(24, 32), "over_staining")])
def test_a_lean_is_flagged_in_its_direction_among_five_labs(wrong, kind, reference):
    analysis = analyze_marker(history(calls(wrong), reference=reference))
    assert fired(analysis, "007") == [("1", "gee", kind), ("1", "concordance", "discordant")]
    assert set(analysis.flags["lab"]) == {"007"}


def test_a_flag_says_what_went_wrong_and_on_which_cores():
    flag = row(analyze_marker(history(UNDER)).flags, rule="gee")
    assert flag["message"].startswith(
        "Lab 007 called ER negative in 8 of 24 cores that the reference has as positive"
    )
    assert json.loads(flag["evidence"])["false_negatives"] == [f"c{n}" for n in range(8)]


def test_balanced_errors_escape_the_gee_but_not_concordance():
    analysis = analyze_marker(history(calls(wrong=range(21, 27))))
    assert fired(analysis, "007") == [("1", "concordance", "discordant")]
    assert json.loads(row(analysis.flags, rule="concordance")["evidence"])["p"] == pytest.approx(0.2**6)


def test_the_first_lab_to_submit_is_judged_against_the_pass_mark():
    assert fired(analyze_marker(history(calls(wrong=range(18, 30)), sound=0)), "007", "concordance")


def test_a_hard_slide_warns_staff_and_blames_no_lab_for_concordance():
    analysis = analyze_marker([challenge(labs=dict.fromkeys("abcdef", calls(wrong=range(21, 27))), sound=2)])
    assert "concordance" not in set(analysis.flags["rule"])
    assert "6 of 8 labs are unsatisfactory" in analysis.rounds["warnings"][0]


def test_errors_on_the_cores_of_one_case_count_once():
    cases = ("one tumour",) * 8 + tuple(map(str, range(32)))
    assert fired(analyze_marker(history(UNDER, cases=cases)), "007") == []


def test_a_lab_that_calls_everything_negative_is_flagged_and_leaves_the_others_sound():
    others = {"a": calls(wrong=[0, 30]), "b": calls(wrong=[1], lost=[5, 35])}
    analysis = analyze_marker([challenge(labs={"007": calls(wrong=POSITIVES), **others})])
    found = row(analysis.results, lab="007")
    assert (found["gee"], found["gee_p"]) == (-np.inf, pytest.approx(2 * 0.5**24))
    assert ("1", "gee", "under_staining") in fired(analysis, "007")
    without = analyze_marker([challenge(labs=others)]).results
    assert analysis.results["gee"][1:].tolist() == pytest.approx(without["gee"].tolist())


def test_a_lab_with_no_graded_error_gets_no_flag_however_it_calls_ungraded_cores():
    analysis = analyze_marker(history(calls(wrong=range(14)), reference=calls(lost=range(14)), sound=0))
    found = row(analysis.results, lab="007")
    assert found["fn"] + found["fp"] == 0
    assert fired(analysis, "007") == []


def test_a_lab_whose_negative_cores_were_all_lost_is_not_drawn_as_the_worst():
    found = row(analyze_marker(history(calls(lost=NEGATIVES))).results, lab="007")
    assert np.isnan(found["gee"])
    assert "none is wrong" in found["gee_note"]


def test_a_round_with_no_negative_cores_falls_back_on_the_paired_test():
    truth = np.ones(30, dtype=np.int8)
    analysis = analyze_marker(history(calls(range(8), truth=truth), truth=truth))
    assert ("1", "gee", "under_staining") in fired(analysis, "007")
    assert "No core is graded negative" in row(analysis.results, lab="S0")["gee_note"]


def test_three_bad_rounds_in_five_are_persistent_until_the_lab_recovers():
    analysis = analyze_marker(history(UNDER, TRUTH, UNDER, UNDER, TRUTH, TRUTH, TRUTH))
    assert [name for name, _, _ in fired(analysis, "007", "persistent")] == ["4", "5"]


def test_an_educational_round_counts_toward_nothing():
    first, _, last = history(UNDER, UNDER, UNDER)
    lesson = challenge("2", labs={"007": UNDER}, thresholds=Thresholds(educational=True))
    with_it, without = analyze_marker([first, lesson, last]), analyze_marker([first, last])
    assert with_it.flags.equals(without.flags)
    assert with_it.labs.equals(without.labs)
    assert row(with_it.results, round="2", lab="007")["fn"] == 8


@pytest.mark.parametrize(
    ("central", "rules", "errors"),
    [(TRUTH, {"central_read"}, (0, 8)), (calls(wrong=range(7)), {"gee", "concordance"}, (7, 1))],
    ids=["the stain is sound", "the stain is weak"],
)
def test_a_central_read_tells_reading_errors_from_staining_errors(central, rules, errors):
    reads = np.full((40, 5), -2, dtype=np.int8)
    reads[:, 0] = central
    analysis = analyze_marker(history(UNDER, central=reads))
    found = row(analysis.results, lab="007")
    assert (found["staining_errors"], found["reading_errors"]) == errors
    assert {rule for _, rule, _ in fired(analysis, "007")} == rules
    assert analysis.flags["message"].str.contains("has a reading error").any() == ("central_read" in rules)
