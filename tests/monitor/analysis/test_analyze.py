import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.files.program import ProgramAnalysis
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends import lab_summary
from tests.support.labs import (
    TRUTH,
    arbitrary_challenge,
    assert_same_analysis,
    calls,
    challenge,
    programs,
    read_back,
    row,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def program():
    return simulate_challenges(Scheme(labs=12, rounds=6), [Fault("under", ("007",), start=2, size=2.5)])


def test_counts_keep_blank_and_uninterpretable_apart():
    labs = {"007": calls(wrong=[0, 1, 30], lost=[2, 3, 31], blank=[4]), "a": calls(lost=[2])}
    found = row(
        analyze_marker([challenge(labs=labs, sound=1, reference=calls(lost=[39]))]).results, lab="007"
    )
    names = "tp", "fn", "fp", "tn", "uninterpretable", "not_reported", "graded"
    assert [found[name] for name in names] == [19, 2, 1, 13, 3, 1, 39]
    assert (found["sensitivity"], found["worst_sensitivity"]) == (19 / 21, 19 / 24)
    assert (found["concordance"], found["worst_concordance"]) == (32 / 35, 32 / 39)
    assert (found["uninterpretable_share"], found["peers_uninterpretable"]) == (3 / 39, 0.5 / 39)


def test_an_old_fault_passes_out_of_recent_accuracy():
    levels = [calls(wrong=range(12)), *[TRUTH] * 5]
    found = row(
        analyze_marker([challenge(f"R{n}", labs={"007": one}) for n, one in enumerate(levels)]).labs,
        lab="007",
    )
    assert (found["sensitivity_correct"], found["sensitivity_total"]) == (132, 144)
    assert (found["sensitivity_worst"], found["sensitivity_worst_round"]) == (0.5, "R0")
    assert "Rounds disagree" in found["sensitivity_note"]
    assert (found["recent_sensitivity"], found["recent_sensitivity_low"]) == (
        1,
        pytest.approx(0.025 ** (1 / 120)),
    )


def test_later_rounds_never_change_a_flag(program):
    early, whole = analyze_marker(program["ER"][:4]).flags, analyze_marker(program["ER"]).flags
    assert len(early) > 2
    assert early.equals(whole[whole["round"].isin(list("1234"))])


def test_a_refit_equals_a_full_analysis_and_pools_only_the_lab_that_changed(program, monkeypatch):
    challenges, others = list(program["ER"]), program["PR"]
    stored = read_back(analyze_marker(challenges, others=others))
    level = challenges[3].level.copy()
    level[:20, 2] = 0
    challenges[3] = replace(challenges[3], level=level)
    full = analyze_marker(challenges, others=others)
    pooled, bivariate = [], lab_summary.bivariate
    monkeypatch.setattr(
        lab_summary, "bivariate", lambda counts: pooled.append(counts.shape[1]) or bivariate(counts)
    )
    assert_same_analysis(analyze_marker(challenges, stored, others), full)
    assert pooled == [1]


@settings(max_examples=15)
@given(programs())
def test_after_any_change_a_refit_equals_a_full_analysis(program):
    challenges, rng = program
    previous = read_back(analyze_marker(challenges))
    place = rng.integers(len(challenges) + 1)
    changed = [arbitrary_challenge(rng, "new", challenges[0].marker)] * int(
        rng.random() < 0.8 or len(challenges) == 1
    )
    challenges[place : place + rng.integers(2)] = changed
    assert_same_analysis(analyze_marker(challenges, previous), analyze_marker(challenges))


@settings(max_examples=25)
@given(programs())
def test_any_program_ends_in_results_or_stated_reasons(program):
    analysis = analyze_marker(program[0])
    found = json.loads(json.dumps(ProgramAnalysis([analysis], [], []).to_dict(), allow_nan=False))
    for result in found["results"]:
        for name in ("sensitivity", "specificity", "concordance", "kappa", "gee"):
            one = result[name]
            assert one["note"] if one["estimate"] is None else one["low"] <= one["estimate"] <= one["high"]
    faultless = analysis.results[analysis.results["fn"] + analysis.results["fp"] == 0]
    assert not np.any(faultless["flagged"])


def test_a_refit_from_tables_that_were_stored_without_a_state_equals_a_full_analysis(program):
    challenges = program["ER"][:2]
    full = analyze_marker(challenges)
    assert_same_analysis(analyze_marker(challenges, MarkerAnalysis.from_bytes(full.to_bytes())), full)


def test_an_analysis_stored_in_another_format_is_refused(monkeypatch):
    stored = analyze_marker([challenge()]).to_bytes()
    monkeypatch.setattr("monitor.analysis.stored.FORMAT", 0)
    with pytest.raises(ValueError, match="only format 0"):
        MarkerAnalysis.from_bytes(stored)
