from dataclasses import replace

import numpy as np
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.thresholds import Thresholds
from monitor.intake.presets import PRESETS
from tests.support.labs import ER
from tests.support.typed import ER_SLIDE, WEAK, changed, copies, to_act_on, typed, verdicts, with_verdict

WEAKENED = changed(ER_SLIDE, WEAK, "0%")
SOUND = copies(ER_SLIDE, 6)
LONE = Thresholds(reference_labs=("ref",))


@pytest.mark.parametrize("others", [3, 12])
@pytest.mark.parametrize(("its_slide", "their_slide"), [(WEAKENED, ER_SLIDE), (ER_SLIDE, WEAKENED)])
def test_a_lone_reference_lab_against_most_labs_is_a_split_for_staff_to_rule_on(
    its_slide, their_slide, others
):
    rest = copies(their_slide, others)
    challenge = typed(ER, {"ref": its_slide} | rest, thresholds=LONE)
    assert set(verdicts(challenge).values()) == {"not evaluable"}
    [concern] = to_act_on(challenge).values()
    assert concern.kind == "labs_split"
    assert (
        f"The {'first' if its_slide == WEAKENED else 'second'} camp has the only reference" in concern.message
    )

    for sound, unsound in ((["ref"], list(rest)), (list(rest), ["ref"])):
        ruled = replace(challenge, ruled_sound=tuple(sound))
        assert with_verdict(ruled, "satisfactory") == sound
        assert with_verdict(ruled, "unsatisfactory") == unsound
    assert with_verdict(replace(challenge, ruled_sound=challenge.labs), "satisfactory")[:others] == list(rest)


def test_a_lone_reference_lab_that_is_lost_in_the_scatter_of_many_fails_nobody():
    rng = np.random.default_rng(0)
    truth = np.linspace(15, 60, 40)

    def reading(factor):
        return [f"{value:.0f}%" for value in (truth * factor * rng.lognormal(0, 0.2, 40)).clip(1, 100)]

    labs = {f"{lab:03d}": reading(rng.lognormal(0, 0.2)) for lab in range(100)}
    challenge = typed(PRESETS["Ki-67"], {"ref": reading(0.4)} | labs, thresholds=LONE)
    assert [concern.kind for concern in to_act_on(challenge).values()] == ["labs_split"]


@pytest.mark.parametrize("faulty", [1, 6])
def test_a_lone_reference_lab_with_half_the_labs_behind_it_settles_the_round(faulty):
    bad = copies(WEAKENED, faulty, "bad")
    challenge = typed(ER, {"ref": ER_SLIDE} | SOUND | bad, thresholds=LONE)
    assert with_verdict(challenge, "unsatisfactory") == list(bad)


STRONG_CORE = 20
SLIPPED = changed(ER_SLIDE, [STRONG_CORE], "0%")
ONE_SLIP = {"ref": SLIPPED, "slip": changed(ER_SLIDE, [0], "60%")}


def by_lab(table, column):
    return dict(zip(table["lab"], table[column], strict=True))


@pytest.mark.parametrize("grading", ["harm", "flat"])
def test_a_core_that_most_labs_call_otherwise_counts_against_nobody_until_staff_override_it(grading):
    thresholds = Thresholds(reference_labs=("ref",), grading=grading)
    challenge = typed(ER, ONE_SLIP | SOUND, thresholds=thresholds)
    analysis = analyze_marker([challenge])
    assert set(analysis.verdicts["verdict"]) == {"satisfactory"}
    assert analysis.results["fp"].sum() == 1  # the slip of the other lab
    [core] = analysis.cores[~analysis.cores["graded"]].itertuples()
    assert (core.core, core.reason) == (
        "c20",
        "One reference lab called this core, and most other labs disagree.",
    )
    assert "the only reference lab that called core c20." in analysis.rounds["warnings"][0]

    for level, wrong in ((1, "fn"), (0, "fp")):
        overridden = analyze_marker([replace(challenge, overrides={"c20": level})])
        assert overridden.cores["graded"].all()
        assert by_lab(overridden.results, wrong)["ref" if level else "S00"] == 1
        assert "reference lab" not in overridden.rounds["warnings"][0]


def test_a_trusted_labs_slip_is_everyones_major_error():
    trusting = Thresholds(reference_labs=("ref",), lone_reference="trusted")
    assert with_verdict(typed(ER, ONE_SLIP | SOUND, thresholds=trusting), "unsatisfactory") == ["slip"]


@pytest.mark.parametrize(("second", "graded"), [("U", False), ("0%", True)])
def test_a_core_rests_on_one_lab_when_the_other_reference_labs_lost_it(second, graded):
    labs = {"ref": SLIPPED, "ref2": changed(ER_SLIDE, [STRONG_CORE], second)} | SOUND
    cores = analyze_marker([typed(ER, labs, thresholds=Thresholds(reference_labs=("ref", "ref2")))]).cores
    assert cores["graded"][STRONG_CORE] == graded


@pytest.mark.parametrize(("agreeing", "differing"), [(0, 0), (0, 1), (1, 1), (3, 3)])
def test_its_call_stands_against_one_lab_or_half_of_them(agreeing, differing):
    labs = {"ref": ER_SLIDE} | copies(ER_SLIDE, agreeing) | copies(SLIPPED, differing, "other")
    assert analyze_marker([typed(ER, labs, thresholds=LONE)]).cores["graded"].all()


def test_its_high_reading_of_a_weak_core_does_not_make_a_miss_major():
    missed = WEAK[:2]
    labs = {"weak": changed(ER_SLIDE, missed, "0%"), "gross": changed(ER_SLIDE, [30, 31], "0%")} | SOUND
    challenge = typed(ER, {"ref": changed(ER_SLIDE, missed, "20%")} | labs, thresholds=LONE)
    table = analyze_marker([challenge]).verdicts
    assert by_lab(table, "error_cases")["weak"] == 2
    assert by_lab(table, "major_cases")["weak"] == 0
    assert with_verdict(challenge, "unsatisfactory") == ["gross"]


@pytest.mark.parametrize("sound_references", [1, 2])
@pytest.mark.parametrize(("also_missing", "graded"), [(0, True), (2, False)])
def test_one_reference_lab_among_several_cannot_ungrade_a_core_on_which_the_labs_agree(
    sound_references, also_missing, graded
):
    references = {"ref": SLIPPED} | copies(ER_SLIDE, sound_references, "R")
    labs = references | SOUND | copies(SLIPPED, also_missing, "other")
    analysis = analyze_marker([typed(ER, labs, thresholds=Thresholds(reference_labs=tuple(references)))])
    assert analysis.cores["graded"][STRONG_CORE] == graded
    assert by_lab(analysis.results, "fn")["ref"] == by_lab(analysis.verdicts, "major_cases")["ref"] == graded
