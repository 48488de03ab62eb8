from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Fault
from monitor.reports.trends import lab_trend_blocks, trend_blocks, usual_definition
from tests.support.labs import read_back
from tests.support.trends import challenge_of, er_rounds, trends, without

FAULTS = Fault("under", ("003",), start=3, change="lot"), Fault("mirrored", ("004",), start=2)
CHALLENGES = er_rounds(*FAULTS, labs=14, rounds=6)


def test_later_rounds_never_change_earlier_findings():
    early, late = trends(CHALLENGES[:4]), trends(CHALLENGES)
    for name in ("flags", "drift", "leads", "round_quality"):
        assert len(early[name])
        pd.testing.assert_frame_equal(early[name], late[name][late[name]["round"].astype(int) <= 4])


@pytest.mark.parametrize(
    "before",
    [
        CHALLENGES[:4],
        [*CHALLENGES[:4], without(CHALLENGES[4], "003")],
        [*CHALLENGES[:4], without(CHALLENGES[4], *CHALLENGES[4].labs[3:])],
        [CHALLENGES[0], without(CHALLENGES[1], "003"), *CHALLENGES[2:5]],
        CHALLENGES[:5],
        CHALLENGES,
    ],
    ids=["new round", "new submission", "fifth lab", "old round changed", "no change", "round removed"],
)
def test_a_refit_from_a_stored_analysis_equals_a_fresh_one(before):
    stored = read_back(analyze_marker(before))
    refit, fresh = analyze_marker(CHALLENGES[:5], stored), analyze_marker(CHALLENGES[:5])
    for name in ("flags", "drift", "leads", "lab_calibration", "protocol_groups", "round_quality"):
        pd.testing.assert_frame_equal(refit.tables[name], fresh.tables[name])


@pytest.mark.filterwarnings("error")
@given(
    seed=st.integers(0, 1000),
    labs=st.lists(st.integers(0, 8), min_size=1, max_size=3),
    cores=st.integers(1, 12),
    levels=st.lists(st.sampled_from([-2, -1, 0, 1]), min_size=1, max_size=4),
)
def test_any_sheet_of_calls_gives_findings_or_a_reason(seed, labs, cores, levels):
    rng, challenges = np.random.default_rng(seed), []
    for number, count in enumerate(labs):
        cases = tuple(rng.choice(list("abcdefgh"), cores).tolist())
        reference = rng.choice(levels, cores) if seed % 2 else None
        challenge = challenge_of(rng.choice(levels, (cores, count)), reference, str(number), cases=cases)
        percent = rng.choice([np.nan, 0, 5, 90], challenge.level.shape, p=[0.05, 0.05, 0.4, 0.5]).astype("f4")
        protocols = {lab: {"lot": rng.choice(["a", "A ", "b"])} for lab in challenge.labs}
        challenges.append(replace(challenge, percent=percent if seed % 3 else None, protocols=protocols))
    tables = trends(challenges, others=challenges[-1:])
    assert (np.isfinite(tables["drift"]["evidence"]) | tables["drift"]["note"].notna()).all()
    assert (
        np.isfinite(tables["lab_calibration"]["slope"]) | tables["lab_calibration"]["slope_note"].notna()
    ).all()
    blocks = [*trend_blocks("ER", tables), *lab_trend_blocks(usual_definition("ER"), tables, "L0")]
    assert not any("nan" in getattr(block, "text", "") for block in blocks)
