import numpy as np
import pytest
from hypothesis import given

from monitor.analysis.analyze import analyze_marker
from monitor.intake.presets import PRESETS
from tests.support.labs import ER, programs
from tests.support.typed import (
    ER_SLIDE,
    STRONG,
    WEAK,
    changed,
    copies,
    noisy_percentages,
    to_act_on,
    typed,
    with_verdict,
)

WEAKENED = changed(ER_SLIDE, [*WEAK, *STRONG[:3]], "0%")
TRUTH = [0] * 10 + [15, 25, 40, 60, 80] * 6


def rounds(shift_of, count=6, labs=24, staff=False, retell=lambda number, lab, slide: slide):
    """Labs with harmless habits, and the shift that `shift_of(round, lab)` adds."""
    rng = np.random.default_rng(1)
    habits = rng.normal(0, 0.25, labs)
    habits[0] = 0
    reference = [f"{value}%" for value in TRUTH] if staff else None
    found = []
    for number in range(1, count + 1):
        slides = [noisy_percentages(rng, TRUTH, habits[lab] + shift_of(number, lab)) for lab in range(labs)]
        entries = {f"{lab:02d}": retell(number, lab, slide) for lab, slide in enumerate(slides)}
        found.append(typed(ER, entries, reference, str(number)))
    return found


def accused(challenges, since=1):
    concerns = analyze_marker(challenges).state.concerns
    acted = [one for one in concerns if one.level == "act" and int(one.round) >= since]
    return [(lab, one.kind) for one in acted for lab in one.labs or [one.lab]]


def test_every_rule_that_fires_for_a_lab_adds_up_to_one_concern_that_does_not_blame_an_unseen_stain():
    [concern] = to_act_on(typed(ER, {"007": WEAKENED, **copies(ER_SLIDE, 9)})).values()
    assert {"harm", "gee", "concordance"} <= {flag.rule for flag in concern.flags}
    assert (concern.title, concern.urgency) == ("Lab 007 may be under-staining ER", "urgent")
    assert "its reading may be the cause" in concern.message


@pytest.mark.parametrize(
    ("assessors_read", "title"),
    [(WEAKENED, "Lab 007 is under-staining ER"), (ER_SLIDE, "Lab 007 is misreading ER")],
)
def test_a_slide_that_was_seen_says_whether_it_is_the_stain_or_the_reading(assessors_read, title):
    central = np.full((40, 10), -2, dtype=np.int8)
    central[:, 0] = [entry != "0%" for entry in assessors_read]
    assert (
        to_act_on(typed(ER, {"007": WEAKENED, **copies(ER_SLIDE, 9)}, central=central))["007"].title == title
    )


@pytest.mark.parametrize(
    ("amount", "title"), [(3, "is under-staining"), (70, "is misreading"), (np.nan, "may be under-staining")]
)
def test_where_only_amounts_are_wrong_it_takes_the_assessors_amounts_to_tell(amount, title):
    central = np.full((40, 10), -2, dtype=np.int8)
    ends = np.full((2, 40, 10), np.nan, dtype=np.float32)
    central[STRONG, 0] = 1
    ends[:, STRONG, 0] = amount
    labs = {"007": changed(ER_SLIDE, STRONG, "3%"), **copies(ER_SLIDE, 9)}
    assert (
        to_act_on(typed(ER, labs, central=central, central_ends=ends))["007"].title == f"Lab 007 {title} ER"
    )


@pytest.mark.parametrize("fall", [-0.6, -1.2])
def test_the_rest_do_not_seem_to_rise_when_a_quarter_of_the_labs_fall_a_little(fall):
    found = accused(rounds(lambda number, lab: fall * (lab >= 18 and number >= 3)), since=3)
    assert sum(kind == "over_staining" for _, kind in found) <= 2  # of 72 lab-rounds


def test_for_a_repair_protein_too_much_stain_is_the_graver_fault():
    slide = ["lost"] * 12 + ["retained"] * 28
    labs = {"hides": changed(slide, range(6), "retained"), "loses": changed(slide, range(12, 18), "lost")}
    found = to_act_on(typed(PRESETS["MLH1"], labs | copies(slide, 10)))
    assert (found["hides"].kind, found["hides"].urgency) == ("over_staining", "urgent")
    assert (found["loses"].kind, found["loses"].urgency) == ("under_staining", "high")


def test_unordered_patterns_are_never_called_too_weak_or_too_strong():
    slide = ["wild type"] * 20 + ["overexpression", "null"] * 10
    labs = {"007": changed(slide, range(10), "null"), **copies(slide, 9)}
    assert set(analyze_marker([typed(PRESETS["p53"], labs)]).flags["kind"]) == {"discordant"}


def test_a_bad_lot_is_one_concern_and_a_lab_of_it_with_another_fault_keeps_its_own():
    lot = copies(WEAKENED, 5, "lot") | {"lot99": changed(ER_SLIDE, WEAK, "")}
    labs = lot | copies(ER_SLIDE, 20)
    protocols = {lab: {"lot": "A1" if lab in lot else "B2"} for lab in labs}
    found = to_act_on(typed(ER, labs, protocols=protocols))
    assert {name: one.kind for name, one in found.items()} == {
        "lot A1": "under_staining",
        "lot99": "cores_withheld",
    }
    assert found["lot A1"].labs == tuple(lot)


def test_a_wrong_reference_is_one_concern_and_not_one_for_every_lab():
    [concern] = to_act_on(typed(ER, copies(WEAKENED, 20), ER_SLIDE)).values()
    assert (concern.lab, len(concern.labs)) == (None, 20)
    assert "Check the reference" in concern.message


def test_amounts_raise_a_concern_in_a_labs_first_round_and_nothing_says_that_it_drifted():
    [first] = rounds(lambda _, lab: 1.6 * (lab == 0), count=1)
    concern = to_act_on(first)["00"]
    assert concern.kind == "over_staining"
    assert not any("drifted" in flag.message for flag in concern.flags)


def test_a_lasting_lean_within_the_ordinary_spread_is_not_acted_on():
    assert "00" not in dict(accused(rounds(lambda _, lab: 0.5 * (lab == 0))))


@pytest.mark.parametrize(("fall", "sound"), [(-0.8, 6), (-3, 6), (-3, 3)])
def test_a_lab_that_matches_the_reference_is_not_over_staining_because_its_peers_fell(fall, sound):
    found = accused(rounds(lambda number, lab: fall * (lab >= sound and number >= 3), staff=True))
    assert "over_staining" not in {kind for _, kind in found}


def test_a_mild_fall_of_every_lab_is_seen_against_the_staffs_reference():
    [concern] = to_act_on(*rounds(lambda number, _: -1.1 * (number >= 4), count=4, staff=True)).values()
    assert (concern.lab, concern.kind) == (None, "under_staining")


def test_a_lab_that_repairs_its_stain_is_left_alone():
    challenges = rounds(lambda number, lab: -1.4 * (lab == 0 and number <= 3))
    assert ("00", "under_staining") in accused(challenges)
    assert "00" not in dict(accused(challenges, since=4))


def test_labs_that_turn_to_ranges_are_not_accused_for_it():
    def in_ranges(number, lab, slide):
        if lab >= 10 or number < 3:
            return slide
        places = np.digitize([int(entry[:-1]) for entry in slide], [1, 11, 51])
        return [["0%", "1-10%", "11-50%", "51-100%"][place] for place in places]

    assert len(accused(rounds(lambda *_: 0, retell=in_ranges), since=3)) <= 2  # of 96 lab-rounds


def test_a_drift_is_acted_on_before_any_verdict_fails():
    challenges = rounds(lambda number, lab: -0.6 * (lab == 0 and number >= 5))
    assert "drift" in {flag.rule for flag in to_act_on(*challenges)["00"].flags}
    assert set(analyze_marker(challenges).verdicts["verdict"]) == {"satisfactory"}


@given(programs())
def test_each_flag_is_the_evidence_of_one_concern_and_later_rounds_change_none(program):
    challenges, _ = program
    analysis = analyze_marker(challenges)
    concerns = analysis.state.concerns
    subjects = [(one.round, one.lab, one.group) for one in concerns]
    assert len(set(subjects)) == len(subjects)
    assert sorted(map(id, analysis.raised)) == sorted(id(flag) for one in concerns for flag in one.flags)
    assert all(one.level == "act" for one in concerns if "act" in {flag.level for flag in one.flags})
    first_alone = analyze_marker(challenges[:1]).state.concerns
    assert first_alone == [one for one in concerns if one.round == challenges[0].round]


def test_half_the_labs_withholding_the_weak_cores_do_not_pass_and_are_one_concern():
    shy = copies(changed(ER_SLIDE, WEAK, "U"), 6, "shy")
    challenge = typed(ER, copies(ER_SLIDE, 6) | shy, ER_SLIDE)
    [concern] = to_act_on(challenge).values()
    assert (concern.kind, concern.labs) == ("cores_withheld", tuple(shy))
    assert with_verdict(challenge, "not evaluable") == list(shy)


@pytest.mark.parametrize("peers", [0, 9])
def test_a_lab_that_fails_on_cases_that_nobody_else_missed_is_acted_on(peers):
    slide = ["retained"] * 19 + ["lost"]
    labs = {"007": ["retained"] * 20} | copies(slide, peers)
    message = to_act_on(typed(PRESETS["MSH2"], labs, slide))["007"].message
    assert "wrongly as retained in 1 of 20 cases" in message
    assert "other labs" not in message


def test_a_bad_lot_is_left_alone_from_the_round_in_which_its_labs_are_right():
    def round_of(name, slide):
        lot = copies(slide, 5, "lot")
        labs = lot | copies(ER_SLIDE, 14)
        protocols = {lab: {"lot": "A1" if lab in lot else "B2"} for lab in labs}
        return typed(ER, labs, round=name, protocols=protocols)

    bad_rounds = [round_of("1", WEAKENED), round_of("2", WEAKENED)]
    assert "over 2 rounds" in to_act_on(*bad_rounds)["lot A1"].message
    assert not to_act_on(*bad_rounds, round_of("3", ER_SLIDE))


def test_a_split_accuses_no_lab_of_what_puts_it_in_its_camp():
    found = to_act_on(typed(ER, copies(ER_SLIDE, 2) | copies(["0%"] * 40, 10, "dead")))
    assert [one.kind for one in found.values()] == ["labs_split"]
