import re
from dataclasses import replace

import numpy as np
import pytest

from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from tests.support.trends import calls_only, challenge_of, drift_flags, er_rounds, trends, without

LAB = ("007",)


def flagged_share(programs):
    return np.mean([trends(challenges)["drift"]["kind"].notna().mean() for challenges in programs])


def bare(challenges, **changes):
    return [replace(challenge, protocols={}, **changes) for challenge in challenges]


@pytest.mark.parametrize("kind", ["under", "over"])
def test_a_drift_is_flagged_with_its_direction_and_onset(kind):
    tables = trends(er_rounds(Fault(kind, LAB, start=5)))
    assert drift_flags(tables, "007") == dict.fromkeys(range(5, 9), f"{kind}_staining")
    message = tables["flags"].query("lab == '007'")["message"].iloc[-1]
    assert re.match("Lab 007 has drifted since about round [456]:", message)
    assert f"{'less' if kind == 'under' else 'more'} ER than its peers" in message


def test_percentages_catch_a_mild_drift_that_calls_alone_take_longer_over():
    labs = tuple(f"{lab:03d}" for lab in range(1, 9))
    challenges = bare(er_rounds(Fault("under", labs, start=7, size=1), labs=80))
    measured, plain = trends(challenges), trends(calls_only(challenges))
    assert sum(bool(drift_flags(measured, lab)) for lab in labs) >= 7
    assert sum(len(drift_flags(measured, lab)) - len(drift_flags(plain, lab)) for lab in labs) >= 4


@pytest.mark.parametrize("prepare", [list, calls_only])
@pytest.mark.parametrize("scheme", [{}, {"cores_per_case": 3}, {"weak": 0.4, "habit_sd": 0.9, "lab_sd": 0.2}])
def test_false_alarms_stay_near_the_set_rate(prepare, scheme):
    rules = Thresholds(drift_false_alarms=0.02)
    challenges = bare(er_rounds(labs=300, rounds=10, **scheme), thresholds=rules)
    assert 0.008 < flagged_share([prepare(challenges)]) < 0.032


def test_a_small_program_has_no_more_false_alarms_than_were_asked_for():
    rules = Thresholds(drift_false_alarms=0.05)
    assert (
        0.005
        < flagged_share(bare(er_rounds(labs=8, seed=seed), thresholds=rules) for seed in range(10))
        < 0.07
    )


@pytest.mark.parametrize("prepare", [list, calls_only])
def test_the_flag_clears_when_the_lab_recovers(prepare):
    challenges = bare(er_rounds(Fault("under", LAB, start=4, until=7, size=2.5), rounds=12))
    flags = drift_flags(trends(prepare(challenges)), "007")
    assert {5, 6, 7} <= set(flags) <= {4, 5, 6, 7, 8}


def test_a_lab_that_was_off_from_its_first_round_is_flagged_and_its_recovery_is_not():
    flags = drift_flags(trends(er_rounds(Fault("under", LAB, until=6, size=2), rounds=10)), "007")
    assert {3, 4, 5, 6} <= set(flags) <= set(range(1, 8))
    assert set(flags.values()) == {"under_staining"}


def test_a_reader_who_halves_every_percentage_has_not_drifted():
    challenges = er_rounds()
    for challenge in challenges:
        challenge.percent[:, 6] = np.ceil(challenge.percent[:, 6] / 2)
    assert drift_flags(trends(challenges), "007") == {}


def test_a_lab_may_join_late_skip_rounds_and_give_percentages_only_sometimes():
    challenges = er_rounds(Fault("under", LAB, start=7, size=2), rounds=10)
    for number in (4, 9):
        challenges[number - 1].percent[:, 6] = np.nan
    challenges = [
        without(challenge, "007") if challenge.round in ("1", "2", "8") else challenge
        for challenge in challenges
    ]
    track = trends(challenges)["drift"].query("lab == '007'").set_index("round")
    assert track.index[track["kind"].notna()].tolist() == ["7", "9", "10"]
    assert track.index[~track["used_amounts"]].tolist() == ["4", "9"]
    assert track.loc["10", "since"] == "7"


def test_an_ordinal_score_is_used_at_every_cutoff():
    challenges = simulate_challenges(Scheme(30, 7, markers=("HER2",)), [Fault("over", LAB, start=5, size=2)])[
        "HER2"
    ]
    last = trends(challenges)["drift"].query("lab == '007' and round == '7'")
    assert last["kind"].tolist() == ["over_staining"] * 3
    assert last["used_amounts"].all()


def test_a_rotated_slide_is_no_evidence_about_staining():
    tables = trends(er_rounds(Fault("rotated", LAB, start=6, until=6)))
    assert drift_flags(tables, "007") == {}
    assert "both directions" in tables["drift"].query("lab == '007' and round == '6'")["note"].item()


def test_four_labs_are_too_few_and_the_table_says_so():
    drift = trends(er_rounds(Fault("under", ("001",), size=3), labs=4, rounds=3))["drift"]
    assert drift["evidence"].isna().all()
    assert drift["note"].str.contains("5 labs").all()


def test_on_a_slide_that_everyone_gets_right_one_slip_is_forgiven_and_many_are_not():
    reference = np.arange(40) % 3 > 0
    level = np.tile(reference[:, None], 12)
    level[1, 0] = False
    level[:20, 1] = False
    assert trends([challenge_of(level, reference)])["flags"]["lab"].tolist() == ["L1"]


def test_an_educational_round_counts_for_nothing():
    challenges = er_rounds(Fault("under", LAB, start=4, until=4, size=3), rounds=5)
    challenges[3] = replace(challenges[3], thresholds=Thresholds(educational=True))
    assert trends(challenges)["drift"].equals(trends([*challenges[:3], challenges[4]])["drift"])


@pytest.mark.parametrize(("labs", "missed"), [(6, 8), (6, 20), (30, 4), (30, 12)])
def test_one_bad_round_among_faultless_ones_is_flagged_and_dated_in_that_round_alone(labs, missed):
    reference = np.arange(30) < 20
    challenges = [
        challenge_of(np.tile(reference[:, None], labs), reference, str(number)) for number in range(1, 6)
    ]
    challenges[2].level[:missed, 0] = 0
    challenges[3].level[25, 1] = 1  # a peer's false positive makes everyone else look a little pale
    flagged = trends(challenges)["drift"].query("lab == 'L0'").dropna(subset="kind")
    assert flagged[["round", "since"]].to_numpy().tolist() == [["3", "3"]]
