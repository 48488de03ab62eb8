from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.grading.verdicts import awaits_ruling, challenge_verdicts
from monitor.analysis.thresholds import Thresholds
from monitor.intake.presets import PRESETS
from tests.support.labs import ER, HER2
from tests.support.typed import (
    ER_SLIDE,
    HER2_SLIDE,
    STRONG,
    WEAK,
    changed,
    copies,
    noisy_percentages,
    to_act_on,
    typed,
    verdicts,
    with_verdict,
)

DEAD = ["0%"] * 40
WEAKENED = changed(ER_SLIDE, WEAK, "0%")
P53_SLIDE = ["wild type"] * 20 + ["overexpression"] * 12 + ["null"] * 8
A_GRADE_LOW = ["0"] * 24 + ["1+"] * 10 + ["2+"] * 6
TRUTH = [float(entry[:-1]) for entry in ER_SLIDE]


def in_words(slide):
    return ["negative" if entry == "0%" else "positive" for entry in slide]


@pytest.mark.parametrize(
    ("marker", "sound", "faulty"),
    [
        (ER, ER_SLIDE, DEAD),
        (ER, ER_SLIDE, WEAKENED),
        (ER, in_words(ER_SLIDE), in_words(WEAKENED)),
        (ER, ER_SLIDE, changed(ER_SLIDE, STRONG, "3%")),
        (ER, ER_SLIDE, ER_SLIDE[::-1]),
        (HER2, HER2_SLIDE, changed(HER2_SLIDE, range(34, 40), "0")),
        (PRESETS["p53"], P53_SLIDE, changed(P53_SLIDE, range(20, 32), "null")),
    ],
)
def test_a_third_of_the_labs_failing_together_do_not_ungrade_what_they_missed(marker, sound, faulty):
    bad = copies(faulty, 4, "bad")
    challenge = typed(marker, copies(sound, 8) | bad)
    assert with_verdict(challenge, "unsatisfactory") == list(bad)
    assert len(with_verdict(challenge, "satisfactory")) == 8


def test_a_quarter_that_miss_too_few_cores_to_fail_still_have_them_counted():
    challenge = typed(ER, copies(ER_SLIDE, 9) | copies(changed(ER_SLIDE, WEAK[:4], "0%"), 3, "bad"))
    assert challenge_verdicts(challenge)["error_cases"].tolist() == [0] * 9 + [4] * 3


def test_staff_can_rule_for_the_one_lab_whose_stain_worked():
    challenge = typed(ER, {"007": ER_SLIDE} | copies(DEAD, 5, "dead"), ruled_sound=("007",))
    assert with_verdict(challenge, "satisfactory") == ["007"]


def test_a_far_camp_does_not_hide_a_nearer_one():
    bad = copies(DEAD, 3, "dead") | copies(WEAKENED, 6, "weak")
    assert with_verdict(typed(ER, copies(ER_SLIDE, 15) | bad), "unsatisfactory") == list(bad)


def test_with_every_lab_voting_a_flat_round_is_graded_as_that_convention_has_it():
    flat = Thresholds(grading="flat", voting="every_lab")
    challenge = typed(ER, copies(ER_SLIDE, 9) | copies(WEAKENED, 3, "bad"), thresholds=flat)
    assert set(verdicts(challenge).values()) == {"satisfactory"}
    assert sorted(to_act_on(challenge)) == ["bad00", "bad01", "bad02"]


SOUND, MAJORITY = copies(ER_SLIDE, 5), copies(WEAKENED, 7, "weak")
PROTOCOLS = {lab: {"clone": "SP1" if lab in SOUND else "1D5", "platform": "X"} for lab in SOUND | MAJORITY}
SPLIT = typed(ER, SOUND | MAJORITY, protocols=PROTOCOLS)


def test_split_labs_get_no_verdict_and_staff_get_one_concern_with_what_each_camp_shares():
    assert awaits_ruling(SPLIT)
    assert set(verdicts(SPLIT).values()) == {"not evaluable"}
    [concern] = to_act_on(SPLIT).values()
    assert (concern.kind, concern.lab, set(concern.labs)) == ("labs_split", None, {*SOUND, *MAJORITY})
    assert "7 labs (7 with clone 1D5) report less, and 5 labs (5 with clone SP1) more" in concern.message


@pytest.mark.parametrize(
    "settled",
    [
        replace(SPLIT, ruled_sound=tuple(SOUND)),
        replace(SPLIT, thresholds=Thresholds(reference_labs=("S00", "S01", "weak00"))),
        typed(ER, SOUND | MAJORITY, in_words(ER_SLIDE), protocols=PROTOCOLS),
    ],
    ids=["ruling", "reference labs", "staff reference"],
)
def test_whatever_says_who_is_right_ends_the_split_even_against_the_majority(settled):
    assert with_verdict(settled, "unsatisfactory") == list(MAJORITY)
    assert with_verdict(settled, "satisfactory") == list(SOUND)
    assert list(to_act_on(settled)) == ["clone 1D5"]


def test_staff_can_rule_that_every_lab_votes():
    assert set(verdicts(replace(SPLIT, ruled_sound=SPLIT.labs)).values()) == {"satisfactory"}


def test_a_reference_in_words_cannot_choose_between_camps_of_amounts():
    labs = SOUND | copies(changed(ER_SLIDE, STRONG, "3%"), 7, "low")
    assert awaits_ruling(typed(ER, labs, in_words(ER_SLIDE)))


@given(st.integers(0, 2**32), st.integers(5, 30))
def test_labs_that_only_scatter_never_hold_up_a_round_and_their_order_does_not_matter(seed, count):
    rng = np.random.default_rng(seed)
    labs = {f"{lab:02d}": noisy_percentages(rng, TRUTH, rng.normal(0, 0.3)) for lab in range(count)}
    assert not awaits_ruling(typed(ER, labs))
    labs |= copies(WEAKENED, count // 2, "bad")
    assert verdicts(typed(ER, labs)) == verdicts(typed(ER, dict(reversed(labs.items()))))


def test_a_majority_that_found_no_positive_case_cannot_fail_the_labs_that_did():
    assert awaits_ruling(typed(ER, copies(ER_SLIDE, 3) | copies(DEAD, 9, "bad")))


def test_half_the_labs_a_grade_lower_is_a_split_though_each_slip_is_tolerated():
    low = copies(A_GRADE_LOW, 6, "bad")
    labs = copies(HER2_SLIDE, 6) | low
    assert awaits_ruling(typed(HER2, labs))
    [concern] = to_act_on(typed(HER2, labs, HER2_SLIDE)).values()
    assert (concern.kind, concern.labs) == ("under_staining", tuple(low))


def test_overrides_of_most_disputed_cores_settle_a_split():
    bad = copies(WEAKENED, 6, "bad")
    labs = copies(ER_SLIDE, 6) | bad
    assert awaits_ruling(typed(ER, labs, overrides={f"c{core}": 1 for core in WEAK[:4]}))
    settled = typed(ER, labs, overrides={f"c{core}": 1 for core in WEAK[:5]})
    assert with_verdict(settled, "unsatisfactory") == list(bad)


def test_a_split_ends_when_staff_accept_both_answers():
    either = {"under 1%": "tolerated", "1% to 10%": "tolerated"}
    labs = copies(ER_SLIDE, 6) | copies(WEAKENED, 6, "bad")
    challenge = typed(ER, labs, answers={f"c{core}": either for core in WEAK})
    assert set(verdicts(challenge).values()) == {"satisfactory"}


def test_labs_that_fail_far_from_the_rest_do_not_make_the_slide_look_hard():
    challenge = typed(ER, copies(ER_SLIDE, 8) | copies(DEAD, 4, "bad"))
    assert "unusually hard" not in analyze_marker([challenge]).rounds["warnings"].item()
