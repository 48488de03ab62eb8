import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from monitor.errors import InputError
from monitor.intake.calls import describe, read_call
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Cutoff, Marker
from monitor.intake.presets import PRESETS
from monitor.intake.read_options import with_cutoffs
from monitor.intake.submission import read_entries
from tests.support.tables import problems

ER, PR, HER2 = PRESETS["ER"], PRESETS["PR"], PRESETS["HER2"]
OLD_ER = with_cutoffs(ER, "percent", [10])
ALLRED = with_cutoffs(ER, "allred")
H_SCORE = with_cutoffs(ER, "h_score", [50])
PD_L1 = with_cutoffs(Marker(name="PD-L1"), "percent", [1, 50])
BINARY = Marker(name="ALK")
GRADED = with_cutoffs(Marker(name="p53"), "ordinal", ["high"], ["none", "low", "high"])


def read_many(texts, marker):
    cores = [f"A{number}" for number in range(1, len(texts) + 1)]
    return read_entries(dict(zip(cores, texts, strict=True)), marker, cores)


def read(text, marker=ER):
    return read_many([text], marker)[0]


@pytest.mark.parametrize("marker", [ER, BINARY, ALLRED], ids=lambda marker: marker.scale)
@pytest.mark.parametrize(
    ("texts", "level"),
    [
        ("P|pos|+|1| Positive. |POS|+ve|(+)|1.0|TRUE", 1),
        ("N|neg|-|0|NEGATIVE|–|-ve|Neg.", 0),
        (
            "U|unsat|no tumour|No tumor present|core missing|Missing core|not evaluable|tissue lost",
            UNINTERPRETABLE,
        ),
        ("| |N/A|not done", NOT_REPORTED),
    ],
)
def test_calls_are_read_in_their_usual_spellings(texts, level, marker):
    assert {read(text, marker).level for text in texts.split("|")} == {level}


@pytest.mark.parametrize(
    ("text", "marker", "level", "percent", "score", "words"),
    [
        ("<1%", ER, 0, 0.5, None, "Negative, under 1%"),
        ("1%", ER, 1, 1, None, "Low positive, 1%"),
        ("1-10%", ER, 1, 5.5, None, "Low positive, 1–10%"),
        ("10 %", PR, 1, 10, None, "Positive, 10%"),
        (">75 %", ER, 1, 87.5, None, "Positive, over 75%"),
        ("≥1%", ER, 1, None, None, "Positive, 1–100%"),
        ("90-99%", ER, 1, 94.5, None, "Positive, 90–99%"),
        ("12,5", ER, 1, 12.5, None, "Positive, 12.5%"),
        ("ER+ (90%, 3+)", ER, 1, 90, None, "Positive, 90%, strong"),
        ("3+ 90%", ER, 1, 90, None, "Positive, 90%, strong"),
        ("Positive - 80% weak to moderate", ER, 1, 80, None, "Positive, 80%, weak to moderate"),
        ("negative <10%", ER, 0, 0.5, None, "Negative, under 10%"),
        ("low positive", ER, 1, 5.5, None, "Low positive"),
        ("<10%", OLD_ER, 0, 5, None, "Negative, under 10%"),
        ("10%", OLD_ER, 1, 10, None, "Positive, 10%"),
        ("Allred score 5+3 = 8", ER, 1, None, 8, "Positive, Allred 8, strong"),
        ("1+2", ER, 0, None, 3, "Negative, Allred 3, moderate"),
        ("H-Score-190", ER, 1, None, 190, "Positive, H-score 190"),
        ("8", ALLRED, 1, None, 8, "Positive, Allred 8"),
        ("2", ALLRED, 0, None, 2, "Negative, Allred 2"),
        ("8 (5+3)", ALLRED, 1, None, 8, "Positive, Allred 8, strong"),
        ("7/8", ALLRED, 1, None, 7, "Positive, Allred 7"),
        ("50% weak", ALLRED, 1, 50, 5, "Positive, 50%, weak"),
        ("270 H", H_SCORE, 1, None, 270, "Positive, H-score 270"),
        ("49", H_SCORE, 0, None, 49, "Negative, H-score 49"),
        ("0", HER2, 0, None, 0, "0"),
        ("1", HER2, 1, None, 1, "1+"),
        ("Negative (1+)", HER2, 1, None, 1, "1+"),
        ("equivocal", HER2, 2, None, 2, "2+"),
        ("HER2 score 3+", HER2, 3, None, 3, "3+"),
        ("+++", HER2, 3, None, 3, "3+"),
        ("0", PD_L1, 0, 0, None, "Negative, 0%"),
        ("1-49%", PD_L1, 1, 25, None, "1% or more, 1–49%"),
        (">=50%", PD_L1, 2, 75, None, "50% or more, 50–100%"),
        ("Low", GRADED, 0, None, 1, "Negative, grade low"),
    ],
)
def test_a_value_is_held_against_the_markers_cutoffs(text, marker, level, percent, score, words):
    call = read(text, marker)
    assert (call.raw, call.level, call.percent, call.score) == (text, level, percent, score)
    assert describe(call, marker) == words


@pytest.mark.parametrize(
    ("text", "marker", "cause"),
    [
        ("<10%", ER, "either side of the ER cut-off of 1%"),
        ("≤1%", ER, "either side"),
        ("1-10%", OLD_ER, "either side of the ER cut-off of 10%"),
        ("Allred 3", ER, "either side"),
        ("1+/2+", HER2, "either side"),
        ("negative 90%", ER, "contradicts"),
        ("pos, 0%", ER, "contradicts"),
        ("low positive 80%", ER, "contradicts"),
        ("5+3, 2%", ALLRED, "contradicts"),
        ("positive 1+", HER2, "contradicts"),
        ("pos/neg", ER, "two different things"),
        ("5+3=7", ALLRED, "does not add up"),
        ("0+2", ALLRED, "not a possible Allred score"),
        ("Allred 1", ALLRED, "not a possible Allred score"),
        ("9", ALLRED, "out of range"),
        ("101%", ER, "out of range"),
        ("-5", ER, "not understood"),
        ("10-Jan", ER, "is a date"),
        ("2024-01-10", ER, "is a date"),
        ("0.9", ER, "90% or 0.9%"),
        ("negative", HER2, "one of 0, 1+, 2+, 3+"),
        ("4+", HER2, "not a grade"),
        ("weak", ER, "does not give a result"),
        ("not positive", ER, "not understood"),
        ("no positive cells", ER, "two different things"),
        ("50", BINARY, "no scale"),
        ("p" * 500, ER, "longer than"),
    ],
)
def test_nothing_is_guessed(text, marker, cause):
    (problem,) = problems(read, text, marker)
    assert problem.startswith("core A1: ")
    assert cause in problem


def test_one_is_positive_among_codes_and_one_percent_among_percentages():
    assert [call.level for call in read_many(["1", "0"], OLD_ER)] == [1, 0]
    assert [(call.raw, call.level) for call in read_many(["1", "90"], OLD_ER)] == [("1%", 0), ("90", 1)]


def test_allred_scores_are_not_taken_for_percentages():
    assert "look like Allred scores" in problems(read_many, ["8", "7", "0", "2", "8", "6"], ER)[0]


def test_a_form_learns_of_every_bad_core_at_once():
    with pytest.raises(InputError) as refusal:
        read_entries({"a01": "maybe", "A2": "p", "a2": "p", "A3": "<10%", "Z9": "p"}, ER, ["A1", "A2", "A3"])
    assert [problem.core for problem in refusal.value.problems] == ["A2", None, "A1", "A3"]


WORDS = [
    "pos",
    "neg",
    "u",
    "0",
    "1",
    "2",
    "5",
    "90",
    "0.5",
    "%",
    "<",
    ">",
    "-",
    "+",
    "=",
    ";",
    " ",
    "allred",
    "h",
    "weak",
    "score",
    "intensity",
]


@settings(max_examples=300)
@given(
    st.lists(
        st.lists(st.sampled_from(WORDS), max_size=4).map("".join) | st.text(max_size=5),
        min_size=1,
        max_size=2,
    ),
    st.sampled_from([ER, OLD_ER, HER2, ALLRED, H_SCORE, PD_L1, BINARY, GRADED]),
)
def test_any_text_is_refused_or_reads_back_from_its_raw_text(texts, marker):
    calls = []
    with contextlib.suppress(InputError):
        calls = read_many(texts, marker)
    assert read_many([call.raw for call in calls], marker) == calls
    assert all(describe(call, marker) for call in calls)


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"scale": "percent", "cutoffs": [Cutoff(threshold=0)]},
        {"scale": "allred", "cutoffs": [Cutoff(threshold=9)]},
        {"scale": "percent", "cutoffs": [Cutoff(name="a", threshold=50), Cutoff(name="b", threshold=1)]},
        {"scale": "percent", "cutoffs": [Cutoff(threshold=1), Cutoff(threshold=50)]},
        {"scale": "ordinal", "grades": ["low", "Low"]},
        {"scale": "ordinal"},
        {"cutoffs": []},
    ],
)
def test_a_marker_that_could_not_be_scored_is_refused(fields):
    with pytest.raises(ValidationError):
        Marker(**{"name": "Ki-67", **fields})


@pytest.mark.parametrize(
    ("raw", "threshold", "level", "percent"),
    [
        ("P; 37.123456789%", 1, 1, 37.123457),
        ("0.25%", 1, 0, 0.25),
        ("9.999", 10, 0, 9.999),
        ("10.00", 10, 1, 10),
        ("2.25%", 2.4, 0, 2.25),
        ("2.75%", 2.6, 1, 2.75),
        ("U; 37.25%", 1, -1, None),
    ],
)
def test_an_unrounded_percentage_keeps_its_value_and_its_side_of_the_cutoff(raw, threshold, level, percent):
    call = read_call(raw, Marker(name="Ki-67", scale="percent", cutoffs=[{"threshold": threshold}]))
    assert (call.raw, call.level, call.percent) == (raw, level, percent)
