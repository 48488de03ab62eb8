from dataclasses import replace

import numpy as np
import pytest

from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.intake.markers import Marker
from tests.support.trends import challenge_of, er_rounds, trends

SLIDE = np.random.default_rng(1).integers(0, 2, (5, 8))
LABELS = tuple(f"{row}{column}" for row in "ABCDE" for column in range(1, 9))


def leads_for(calls, **fields):
    level = np.column_stack([np.ravel(calls), *[SLIDE.ravel()] * 9])
    return trends([challenge_of(level, SLIDE.ravel(), **fields)])["leads"]


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        (np.rot90(SLIDE, 2), "rotated by 180°"),
        (np.fliplr(SLIDE), "left to right"),
        (np.flipud(SLIDE), "top to bottom"),
        (np.vstack([SLIDE[1:], np.full(8, -2)]), "one row"),
        (np.append(np.delete(SLIDE, 0), 1), "shifted by one core from A1"),
        (np.append(np.delete(SLIDE, 17), 1), "shifted by one core from C"),
    ],
)
def test_a_misread_grid_is_named_from_the_cores_labels(calls, words):
    (lead,) = leads_for(calls, cores=LABELS).itertuples()
    assert (lead.lab, lead.cause) == ("L0", "grid")
    assert words in lead.message


def test_without_a_map_a_list_in_reverse_is_still_seen():
    assert "rotated by 180°): 0 wrong" in leads_for(np.rot90(SLIDE, 2))["message"].item()


@pytest.mark.parametrize("calls", [0 * SLIDE, 1 - SLIDE, np.random.default_rng(5).permutation(SLIDE.ravel())])
def test_other_gross_errors_get_no_grid_lead(calls):
    assert leads_for(calls, cores=LABELS).empty


def test_swapped_markers_are_named_but_a_fault_in_one_marker_is_not():
    er, pr = np.repeat([1, 1, 0], [20, 6, 10]), np.repeat([1, 0, 0], [20, 6, 10])
    first = challenge_of(np.column_stack([pr, pr, *[er] * 6]), er)
    second = challenge_of(np.column_stack([er, pr, *[pr] * 6]), pr, marker=Marker(name="PR"))
    (lead,) = trends([first], [second])["leads"].itertuples()
    assert (lead.lab, lead.cause) == ("L0", "swap")
    assert lead.message.startswith("ER and PR may have been swapped: on 6 of the 6 cores")
    another_block = replace(second, cases=tuple(f"other {case}" for case in second.cases))
    assert trends([first], [another_block])["leads"].empty


def test_lost_cores_count_only_if_the_peers_could_read_them_and_blanks_do_not():
    level = np.tile(SLIDE.reshape(-1, 1), 12)
    level[:12] = -1
    level[12:22, 0], level[12:22, 1] = -1, -2
    (lead,) = trends([challenge_of(level, SLIDE.ravel())])["leads"].itertuples()
    assert lead.lab == "L0"
    assert "22 of 40, where other labs lost about 12" in lead.message


def test_one_case_lost_in_all_its_cores_is_one_loss():
    calls = np.where(np.arange(40) < 8, -1, SLIDE.ravel())
    assert leads_for(calls)["cause"].tolist() == ["uninterpretable"]
    assert leads_for(calls, cases=("same",) * 8 + LABELS[8:]).empty


def with_protocols(challenges, lab, lots):
    return [
        replace(challenge, protocols={lab: {"lot": lot}})
        for challenge, lot in zip(challenges, lots, strict=True)
    ]


@pytest.mark.parametrize(
    ("lab", "lots", "expected"),
    [
        (
            "007",
            ["A1", "A1", "A1", "", "B2", "B2", "B2"],
            ["In round 5, when the trouble seems to have begun, the lab changed its lot from A1 to B2."],
        ),
        ("007", ["A1", "B2", "B2", "B2", "b-2", "", "B2"], []),
        ("008", ["A1", "A1", "A1", "A1", "B2", "B2", "C3"], []),
    ],
    ids=["at the onset", "long before, then respelt", "in a healthy lab"],
)
def test_a_change_of_lot_is_a_lead_only_at_the_onset_of_a_flag(lab, lots, expected):
    challenges = with_protocols(er_rounds(Fault("under", ("007",), start=5, size=2), rounds=7), lab, lots)
    assert trends(challenges)["leads"].query("round == '7' and lab == @lab")["message"].tolist() == expected


def test_healthy_labs_get_almost_no_leads():
    challenges = simulate_challenges(Scheme(labs=100, rounds=6))
    assert len(trends(challenges["ER"], challenges["PR"])["leads"].query("cause != 'protocol_change'")) <= 2
