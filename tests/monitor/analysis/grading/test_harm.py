import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.cores import wrong_cores
from monitor.analysis.grading.verdicts import challenge_verdicts
from monitor.analysis.thresholds import Thresholds
from monitor.intake.bands import bands, value_label
from monitor.intake.harm import Harm, Severity
from monitor.intake.markers import Cutoff, Marker
from monitor.intake.presets import PRESETS
from monitor.intake.usual_harm import with_harm
from tests.support.labs import ER, HER2, row
from tests.support.typed import ER_SLIDE, HER2_SLIDE, STRONG, WEAK, changed, copies, typed, verdicts

KI67, MLH1, P53 = map(PRESETS.get, ("Ki-67", "MLH1", "p53"))
TPS = PRESETS["PD-L1 TPS"]
ALLRED = Marker(name="ER", scale="allred", cutoffs=(Cutoff(threshold=3),))
H_SCORE = Marker(name="PgR", scale="h_score")
ER_AT_10 = Marker(name="ER", scale="percent", cutoffs=(Cutoff(threshold=10),))


def severity(marker, reference, reported):
    return list(Severity)[assess(typed(marker, {"007": [reported]}, [reference])).severity[0, 0]]


def verdict(marker, slide, reported, peers=5, **fields):
    return verdicts(typed(marker, {"007": reported, **copies(slide, peers)}, slide, **fields))["007"]


@pytest.mark.parametrize(
    ("marker", "reference", "reported", "expected"),
    [
        (ER, "90%", "50%", "agrees"),
        (ER, "90%", "11%", "tolerated"),
        (ER, "49%", "2%", "tolerated"),
        (ER, "50%", "10%", "major"),
        (ER, "90%", "1-10%", "major"),
        (ER, "90%", "low positive", "major"),
        (ER, "90%", "positive", "agrees"),
        (ER, "90%", ">10%", "agrees"),
        (ER, "10%", "0%", "error"),
        (ER, "11%", "<1%", "major"),
        (ER, ">10%", "negative", "major"),
        (ER, "positive", "negative", "error"),
        (ER, "0%", "1%", "error"),
        (ER, "0%", "30%", "major"),
        (ALLRED, "8", "0", "major"),
        (ALLRED, "8", "3", "major"),
        (ALLRED, "8", "5", "tolerated"),
        (ALLRED, "4", "2", "error"),
        (H_SCORE, "200", "0", "major"),
        (H_SCORE, "200", "5", "major"),
        (H_SCORE, "20", "0", "error"),
        (ER_AT_10, "90%", "3%", "major"),
        (ER_AT_10, "30%", "0%", "major"),
        (ER_AT_10, "30%", "8%", "error"),
        (ER_AT_10, "5%", "0%", "tolerated"),
        (HER2, "3+", "2+", "tolerated"),
        (HER2, "0", "1+", "tolerated"),
        (HER2, "3+", "1+", "major"),
        (HER2, "0", "2+", "major"),
        (KI67, "15%", "30%", "tolerated"),
        (KI67, "1%", "6%", "agrees"),
        (KI67, "10%", "25%", "error"),
        (KI67, "25%", "75%", "error"),
        (KI67, "40%", "10%", "major"),
        (KI67, "21%", "low", "tolerated"),  # as "19%" is
        (KI67, "high", "19%", "tolerated"),
        (KI67, "35%", "low", "error"),
        (KI67, "high", "low", "error"),
        (KI67, ">=20%", "<20%", "error"),
        (TPS, "1-49%", "<1%", "error"),
        (TPS, ">=50%", "1-49%", "error"),
        (TPS, "55%", "1-49%", "tolerated"),
        (MLH1, "lost", "retained", "major"),
        (MLH1, "retained", "lost", "error"),
        (P53, "null", "wild type", "major"),
        (P53, "null", "overexpression", "error"),
    ],
)
def test_each_marker_says_what_a_difference_is_worth(marker, reference, reported, expected):
    assert severity(marker, reference, reported) == expected


@pytest.mark.parametrize("scale", ["percent", "allred", "h_score"])
@pytest.mark.parametrize("threshold", [0.5, 1, 2.5, 3, 5, 8])
def test_a_receptors_usual_table_can_be_stored_wherever_it_is_cut(scale, threshold):
    marker = with_harm(Marker(name="ER", scale=scale, cutoffs=(Cutoff(threshold=threshold),)))
    assert Marker.model_validate(marker.model_dump()) == marker
    assert all(band.low <= band.high for band in bands(marker))


def test_staffs_own_table_replaces_the_usual_one():
    strict = Harm(table=(("agrees", "tolerated"), ("major", "agrees")))
    marker = Marker(name="ER", scale="percent", harm=strict)
    assert (severity(marker, "2%", "0%"), severity(marker, "0%", "90%")) == ("major", "tolerated")


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (changed(ER_SLIDE, WEAK[:4], "0%"), "satisfactory"),
        (changed(ER_SLIDE, WEAK[:5], "0%"), "unsatisfactory"),
        (changed(ER_SLIDE, STRONG[:1], "0%"), "satisfactory"),
        (changed(ER_SLIDE, STRONG[:2], "0%"), "unsatisfactory"),
        (changed(ER_SLIDE, [*WEAK, *STRONG], "3%"), "unsatisfactory"),
        (changed(ER_SLIDE, WEAK, ""), "not evaluable"),
        (changed(ER_SLIDE, WEAK, "U"), "not evaluable"),
        (changed(ER_SLIDE, WEAK[:2], "U"), "satisfactory"),
        (changed(changed(ER_SLIDE, WEAK[:4], "U"), WEAK[4:7], "0%"), "not evaluable"),
    ],
)
def test_an_er_slide_is_graded_by_its_errors_their_gravity_and_what_it_withholds(reported, expected):
    assert verdict(ER, ER_SLIDE, reported) == expected


def test_amounts_count_even_when_the_reference_is_only_words():
    words = ["negative" if entry == "0%" else "positive" for entry in ER_SLIDE]
    labs = {"007": changed(ER_SLIDE, STRONG, "3%"), **copies(ER_SLIDE, 6)}
    assert verdicts(typed(ER, labs, words))["007"] == "unsatisfactory"


def test_her2_forgives_slips_of_a_grade_but_not_two_lost_tumours():
    assert verdict(HER2, HER2_SLIDE, changed(HER2_SLIDE, range(12, 20), "0")) == "satisfactory"
    assert verdict(HER2, HER2_SLIDE, changed(HER2_SLIDE, [38, 39], "0")) == "unsatisfactory"


def test_a_longer_slide_allows_more_major_errors():
    slide = HER2_SLIDE * 2
    assert verdict(HER2, slide, changed(slide, [37, 38, 39], "0")) == "satisfactory"
    assert verdict(HER2, slide, changed(slide, [36, 37, 38, 39], "0")) == "unsatisfactory"


def test_staff_can_mark_a_core_as_amplified_or_accept_another_answer():
    lowered = changed(HER2_SLIDE, [24, 25], "1+")
    amplified = {core: {"1+": Severity.MAJOR} for core in ("c24", "c25")}
    assert verdict(HER2, HER2_SLIDE, lowered, answers=amplified) == "unsatisfactory"
    missed = changed(ER_SLIDE, WEAK[:5], "0%")
    accepted = {"c10": {"under 1%": Severity.TOLERATED}}
    for grading in ("harm", "flat"):
        assert verdict(ER, ER_SLIDE, missed, answers=accepted, thresholds=Thresholds(grading=grading)) == (
            "satisfactory"
        )


def test_a_missed_case_that_fills_five_cores_is_one_error():
    cases = (*map(str, range(35)), *["one tumour"] * 5)
    assert verdict(ER, ER_SLIDE, changed(ER_SLIDE, range(35, 40), "0%"), cases=cases) == "satisfactory"


@pytest.mark.parametrize(
    ("marker", "slide", "reported", "expected"),
    [
        (ER, ["0%"] * 37 + ["5%"] * 3, ["0%"] * 40, "unsatisfactory"),
        (ER, ["0%"] * 37 + ["5%"] * 3, ["0%"] * 37 + ["U"] * 3, "not evaluable"),
        (ER, ["0%"] * 40, ["0%"] * 40, "not evaluable"),
        (HER2, ["0", "1+"] * 20, ["0"] * 40, "not evaluable"),
        (HER2, ["0"] * 36 + ["2+"] * 3 + ["3+"], ["0"] * 36 + ["1+"] * 4, "unsatisfactory"),
        (HER2, ["0"] * 36 + ["2+"] * 3 + ["3+"], ["0"] * 36 + ["1+"] * 3 + ["3+"], "satisfactory"),
        (KI67, ["10%"] * 30 + ["30%"] * 10, ["10%"] * 30 + ["18%"] * 10, "unsatisfactory"),
        (KI67, ["10%"] * 30 + ["30%"] * 10, ["low"] * 40, "unsatisfactory"),
        (MLH1, ["retained"] * 39 + ["lost"], ["retained"] * 40, "unsatisfactory"),
        (MLH1, ["retained"] * 39 + ["lost"], ["retained"] * 39 + ["lost"], "satisfactory"),
    ],
)
def test_nobody_passes_on_the_normal_cases_alone(marker, slide, reported, expected):
    assert verdict(marker, slide, reported) == expected


def test_a_core_that_ran_out_is_not_held_against_the_labs_with_deep_sections():
    labs = copies(ER_SLIDE, 17) | copies(changed(ER_SLIDE, WEAK, "no tumour"), 3, "deep")
    labs["S05"] = changed(ER_SLIDE, WEAK, "U")
    sections = {lab: section for section, lab in enumerate(labs, 1)}
    found = challenge_verdicts(typed(ER, labs, ER_SLIDE, sections=sections))
    assert found.query("verdict != 'satisfactory'")["lab"].tolist() == ["S05"]
    assert (row(found, lab="deep00")["ran_out"], row(found, lab="deep00")["withheld_cases"]) == (8, 0)


def test_labs_that_differ_widely_in_the_tissue_that_they_lose_are_not_withholding():
    rng = np.random.default_rng(0)
    lost = rng.random((60, 40)) < rng.uniform(0.02, 0.3, (60, 1))
    labs = {f"{lab:02d}": changed(ER_SLIDE, np.flatnonzero(own), "U") for lab, own in enumerate(lost)}
    assert not assess(typed(ER, labs)).withheld.beyond_chance.any()


def test_tolerances_grow_with_the_scatter_of_the_programs_own_labs():
    rng = np.random.default_rng(0)
    truth = np.exp(rng.uniform(np.log(6), np.log(45), 40))

    def failed(scatter):
        readings = (truth * np.exp(rng.normal(0, scatter, (30, 40)))).clip(1, 100)
        labs = {f"{lab:02d}": [f"{value:.0f}%" for value in own] for lab, own in enumerate(readings)}
        labs["low"] = [f"{max(value / 6, 1):.0f}%" for value in truth]
        return [lab for lab, own in verdicts(typed(KI67, labs)).items() if own != "satisfactory"]

    assert failed(0.2) == failed(0.55) == ["low"]


def test_a_missed_core_comes_with_the_reference_and_a_range_that_no_single_peer_sets():
    peers = {
        f"S{n}": changed(ER_SLIDE, [20], f"{value}%") for n, value in enumerate([41, 55, 60, 65, 70, 99])
    }
    [core] = wrong_cores(typed(ER, {"007": changed(ER_SLIDE, [20], "1-10%"), **peers}, ER_SLIDE), "007")
    assert (core.value, core.reference_value, core.severity) == ("1% to 10%", "60%", "major")
    assert core.peers_range == "41% to 70%"


def test_peers_who_gave_only_words_and_differ_have_both_words_as_their_range():
    words = ["negative"] * 3 + ["positive"] * 4
    peers = {f"S{n}": changed(ER_SLIDE, [20], word) for n, word in enumerate(words)}
    [core] = wrong_cores(typed(ER, peers, ER_SLIDE), "S0")
    assert core.peers_range == "negative or positive"


def test_a_range_over_the_whole_of_a_scale_with_several_cut_offs_has_both_its_ends():
    cutoffs = [{"name": f"{at}%", "threshold": at} for at in (5, 30)]
    marker = Marker(name="Ki-67", scale="percent", cutoffs=cutoffs)
    assert (value_label(marker, 0, 100), value_label(marker, 20, 100)) == ("0% to 100%", "20% or more")


def test_assessors_who_read_a_third_score_clear_neither_the_stain_nor_the_reader():
    central = np.array([[3], [2], [1]], dtype=np.int8)
    found = wrong_cores(typed(HER2, {"007": ["0"] * 3}, ["2+"] * 3, central=central), "007")
    assert [core.cause for core in found] == [None, "reading", "staining"]


@given(st.integers(0, 2**32))
def test_her2_verdicts_equal_a_plain_count_of_two_grade_differences(seed):
    rng = np.random.default_rng(seed)
    truth = np.array([3, 3, 2, *rng.integers(0, 4, rng.integers(10, 70))])
    slips = rng.choice([-2, -1, 0, 1, 2], (3, len(truth)), p=[0.02, 0.15, 0.66, 0.15, 0.02])
    reported = (truth + slips).clip(0, 3)
    labs = {str(lab): [HER2.grades[grade] for grade in own] for lab, own in enumerate(reported)}
    found = verdicts(typed(HER2, labs, [HER2.grades[grade] for grade in truth]))
    for lab, own in enumerate(reported):
        majors = (abs(own - truth) > 1).sum()
        fails = majors >= max(2, len(truth) // 20) or majors > len(truth) / 10
        assert found[str(lab)] == ("unsatisfactory" if fails else "satisfactory")
