from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import stainwatch
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.files.export import export
from monitor.analysis.files.program import analyze_program
from monitor.analysis.files.read import challenges_from_table
from monitor.analysis.files.rounds_file import RoundsFile
from monitor.analysis.files.spell import spell
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.documents.spreadsheet import render_csv
from monitor.errors import InputError
from monitor.intake.bands import bands
from monitor.intake.calls import read_call
from monitor.intake.markers import Cutoff, Marker
from monitor.intake.presets import PRESETS
from monitor.intake.results import ReadOptions, read_results
from monitor.intake.spellings import Unreadable
from monitor.intake.usual_harm import with_harm
from tests.support.labs import ER, HER2, assert_same_analysis, programs

ALLRED = Marker(name="AR", scale="allred", cutoffs=(Cutoff(threshold=3),))
BANDS = Cutoff(name="low", threshold=1), Cutoff(name="high", threshold=50)
PDL1, H_SCORE = (Marker(name="PD-L1", scale=scale, cutoffs=BANDS) for scale in ("percent", "h_score"))


def test_analyze_on_a_saved_export_equals_the_analysis_of_its_challenges(tmp_path):
    faults = [Fault("under", ("003",), start=2, size=3), Fault("rotated", ("005",), start=3)]
    program = simulate_challenges(Scheme(labs=8, rounds=3, cores=30, markers=("ER", "HER2")), faults)
    old = ER.model_copy(update={"cutoffs": (Cutoff(threshold=10),)})
    first = program["ER"][0]
    level = np.where(first.level < 0, first.level, first.percent >= 10).astype(np.int8)
    program["ER"][0] = replace(
        first, round="zero", marker=old, level=level, thresholds=Thresholds(pass_mark=0.8)
    )
    table, saved = export([challenge for challenges in program.values() for challenge in challenges])
    (tmp_path / "calls.csv").write_bytes(render_csv(table))
    (tmp_path / "settings.json").write_text(saved.to_json())
    found = stainwatch.analyze(tmp_path / "calls.csv", tmp_path / "settings.json")
    for one, expected in zip(found.markers, analyze_program(program).markers, strict=True):
        assert_same_analysis(one, expected)


@settings(max_examples=12)
@given(programs())
def test_any_challenges_survive_an_export(program):
    challenges, _ = program
    assume(any((challenge.level >= 0).any() for challenge in challenges))
    assert_same_analysis(stainwatch.analyze(*export(challenges)).markers[0], analyze_marker(challenges))


@pytest.mark.parametrize(
    ("marker", "entries"),
    [
        (
            ER,
            [
                "P",
                "N",
                "<1%",
                "1-10%",
                "pos <10%",
                "neg <10%",
                "0%",
                "100%",
                "Allred 5+3",
                "H-score 190",
                "U",
            ],
        ),
        (HER2, ["0", "1+", "2+", "3+", "3+ 90%"]),
        (ALLRED, ["0", "2", "5+3", "positive", "negative", "6-7", "80%"]),
        (PDL1, ["0%", "<1%", "1-49%", "50%", ">50%"]),
        (H_SCORE, ["H-score 0", "20", "100-200", ">50"]),
    ],
)
def test_a_call_is_exported_as_text_that_means_the_same(marker, entries):
    for entry in entries:
        call = read_call(entry, marker)
        again = read_call(spell(call, marker), marker)
        assert (again.level, again.percent, again.score) == (call.level, call.percent, call.score), entry


TYPED = {
    "ER": ["P", "N", "0", "<1%", "1-10%", ">10%", "pos <10%", "low pos", "85", "2.5%", "Allred 0",
           "Allred 3+2", "Allred 6-8", "H-score 190", "H-score 100-200", "11-33%; weak", ">=1%", "U", ""],
    "HER2 with 0+": ["null", "0+", "1+", "2+", "3+ 90%", "U"],
    "Ki-67": ["low", "high", "1", "0", "<5%", "10-19%", "33.3", ">50%", "20% or more", ""],
    "PD-L1 TPS": ["negative", "0", "1", "1-49%", ">=1% and <50%", "50", ">50%"],
    "PD-L1 CPS": ["<1", "0", "1", "1-9", "CPS 5", ">=10", "20-30", "100"],
    "MLH1": ["lost", "intact", "core lost", "intact 90%"],
    "p53": ["wild type", "null", "overexpression", "cytoplasmic", "abnormal", "U"],
    "Allred": ["0", "<3", "5+3", "P", "6-7", ">5", "80%", "80% strong"],
    "H-score": ["H-score 0", "20", "100-200", ">50", "70-90%", "60%"],
    "graded": ["none", "weak", "none to weak", "moderate to strong", "P", "strong"],
}  # fmt: skip
GRADED = Marker(
    name="G", scale="ordinal", grades=("none", "weak", "moderate", "strong"), cutoffs=(Cutoff(threshold=2),)
)


@pytest.mark.parametrize("name", TYPED)
def test_ranges_amounts_answers_rulings_and_sections_survive_an_export(name, tmp_path):
    marker = (PRESETS | {"Allred": ALLRED, "H-score": H_SCORE, "graded": GRADED})[name]
    rng = np.random.default_rng(len(name))
    labs = [f"L{number}" for number in range(6)]
    table = pd.DataFrame({lab: rng.permutation(TYPED[name] * 2) for lab in ["REFERENCE", *labs]})
    table.insert(0, "case", [f"T{number}" for number in table.index])
    setup = {
        "round": "1",
        "answers": {"T1": {bands(with_harm(marker))[0].name: "major"}},
        "ruled_sound": labs[:4],
        "sections": dict(zip(labs, range(6), strict=True)),
    }
    options = ReadOptions(marker=marker.name, labs=labs, markers={marker.name: marker})
    [[sent]] = challenges_from_table(read_results(table, options), RoundsFile(rounds=[setup])).values()
    assert (list(sent.answers), len(sent.ruled_sound), sent.sections["L5"]) == (["T1"], 4, 5)

    calls, saved = export([sent])
    (tmp_path / "calls.csv").write_bytes(render_csv(calls))
    saved = RoundsFile.model_validate_json(saved.to_json())
    options = ReadOptions(round_markers={("1", marker.name): saved.rounds[0].definition})
    [[back]] = challenges_from_table(read_results(tmp_path / "calls.csv", options), saved).values()
    for field in ("level", "percent", "score", "low", "high", "reference", "reference_ends"):
        before, after = (getattr(one, field) for one in (sent, back))
        assert (before is None) == (after is None), field
        if before is not None:
            np.testing.assert_allclose(after, before, atol=1e-4, err_msg=field)
    assert (back.answers, back.ruled_sound, back.sections) == (sent.answers, sent.ruled_sound, sent.sections)
    assert_same_analysis(stainwatch.analyze(calls, saved).markers[0], analyze_marker([sent]))


SMALL = pd.DataFrame({"case": ["T1", "T2"], "A": ["30", "5"], "B": ["40", "2"]})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"answers": {"T9": {}}}, "no core “T9”"),
        ({"answers": {"T1": {"2+": "major"}}}, "Use one of: under 20%; 20% or more"),
        ({"answers": {"T1": {"under 20%": "agrees"}}}, "needs tolerated, error or major"),
        ({"ruled_sound": ["C"]}, "“C” is in ruled_sound"),
        ({"sections": {"C": 3}}, "“C” is in sections"),
    ],
)
def test_a_rounds_file_that_names_something_unknown_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        stainwatch.analyze(SMALL, {"rounds": [{"round": "1", "marker": "KI67", **keys}]}, marker="KI67")


def test_an_export_from_before_grading_by_harm_keeps_its_flat_pass_mark():
    rules = Thresholds().model_dump(exclude={"grading", "voting", "major_errors"})
    exported = {"round": "1", "marker": "ER", "definition": ER, "order": 0, "rules": rules}
    saved = RoundsFile(rules=rules, rounds=[exported, {"round": "2", "rules": {"pass_mark": 0.8}}])
    assert [saved.thresholds_for(name, "ER").grading for name in "12"] == ["flat", "harm"]


def test_an_export_that_has_no_word_for_a_lone_reference_lab_took_it_on_trust():
    rules = Thresholds().model_dump(exclude={"lone_reference"})
    exported = {"round": "1", "marker": "ER", "definition": ER, "order": 0, "rules": rules}
    saved = RoundsFile(rounds=[exported, {"round": "2", "rules": {"pass_mark": 0.8}}])
    assert [saved.thresholds_for(name, "ER").lone_reference for name in "12"] == ["trusted", "checked"]


def test_a_section_column_gives_each_lab_its_depth():
    table = SMALL.melt("case", var_name="lab", value_name="result").assign(section=[3, 3, 41, 41])
    [[found]] = challenges_from_table(read_results(table, ReadOptions(marker="ER")), RoundsFile()).values()
    assert found.sections == {"A": 3, "B": 41}


ENDS = st.sampled_from([0, 0.5, 1, 2, 3, 5, 8, 9.9, 10, 20, 33.33, 49, 50, 75, 100])
FORMS = st.sampled_from(["{0}", "<{0}", "<={0}", ">{0}", ">={0}", "{0}-{1}", ">{0}-{1}", "{0} to <{1}"])
MEASURED = st.sampled_from([ER, PDL1, H_SCORE, PRESETS["Ki-67"], PRESETS["PD-L1 CPS"]])


@settings(max_examples=300)
@given(MEASURED, st.sampled_from(["", "positive; ", "negative; "]), FORMS, ENDS, ENDS)
def test_any_range_is_exported_with_its_ends(marker, word, form, first, second):
    try:
        call = read_call(word + form.format(*sorted((first, second))), marker)
    except Unreadable:
        return
    if call.low is not None:
        assert marker.level_of(call.low) == call.level == marker.level_of(call.high)
    again = read_call(spell(call, marker), marker)
    assert again.level == call.level
    if call.percent is not None or call.score is not None or call.low is not None:
        for field in ("percent", "score", "low", "high"):
            assert getattr(again, field) == pytest.approx(getattr(call, field), abs=1e-4), field
