from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings

import stainwatch
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.files.export import export, spell
from monitor.analysis.files.program import analyze_program
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.documents.spreadsheet import render_csv
from monitor.intake.calls import read_call
from monitor.intake.markers import Cutoff, Marker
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
