"""When a fault began, and the accuracy since. Each slide has 20 positive cores and 10 negative."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from monitor.analysis.analyze import analyze_marker
from monitor.reports.faults import Faults
from monitor.reports.present_accuracy import Period, present_accuracy
from tests.support.trends import challenge_of

TRUTH = np.array([1] * 20 + [0] * 10)
BLANK = None


def analysis_of(*missed, dated=True):
    """Lab L0 misses so many positives in each round. Round n is on the first of month n."""
    rounds = []
    for number, count in enumerate(missed, 1):
        level = np.tile(TRUTH[:, None], 3)
        level[:count, 0] = -2 if count is BLANK else 0
        date = dt.date(2026, number, 1) if dated else None
        rounds.append(challenge_of(level, TRUTH, str(number), date=date))
    return analyze_marker(rounds)


def accuracy_of(analysis, lab="L0"):
    row = present_accuracy(analysis, "positive", [lab]).loc[lab]
    return row, Period(**row["period"])


def test_a_long_clean_record_does_not_dilute_a_fault():
    analysis = analysis_of(0, 0, 0, 0, 0, 0, 0, 0, 6, 8)
    row, period = accuracy_of(analysis)
    assert row["sensitivity"] == (14 + 12) / 40
    assert [row["sensitivity_low"], row["sensitivity_high"]] == pytest.approx(
        [0.4832, 0.7937], abs=1e-4
    )  # exact
    assert str(period) == "since the fault began (rounds 9 to 10)"
    assert (period.review_from, period.review_until) == ("2026-08-01", None)
    assert str(accuracy_of(analysis, "L1")[1]) == "in its recent rounds, which show no fault (rounds 6 to 10)"


def test_a_fault_ends_at_the_first_sound_round_and_in_time_stops_counting():
    row, period = accuracy_of(analysis_of(0, 7, 0))
    assert (row["sensitivity"], period.basis, period.review_until) == (13 / 20, "past_fault", "2026-03-01")
    row, period = accuracy_of(analysis_of(0, 7, 0, 0, 1, 0, 0))
    assert (row["sensitivity"], period.basis) == (99 / 100, "recent")


def test_a_round_without_calls_neither_ends_a_fault_nor_splits_one():
    assert Faults(analysis_of(0, 7, BLANK), ["L0"]).latest("L0").sound_after is None
    assert Faults(analysis_of(0, 7, BLANK, 7), ["L0"]).latest("L0").rounds[0] == "2"


def test_each_of_two_faults_has_its_own_dates():
    faults = Faults(analysis_of(7, 0, 0, 7), ["L0"])
    assert faults.during("L0", "1").review_period.startswith("from the assay's last validation")
    assert faults.during("L0", "1").review_period.endswith("1 February 2026 (round 2)")
    assert faults.latest("L0").review_period == (
        "from the day on which the last sound slide was stained, before 1 March 2026 (round 3), until now"
    )
    assert faults.during("L0", "2") is None


def test_an_undated_round_is_named_instead():
    fault = Faults(analysis_of(0, 7, dated=False), ["L0"]).latest("L0")
    assert "a date not on record (round 1)" in fault.review_period
    assert fault.review_dates == {"review_from": None, "review_until": None}


def test_a_drift_moves_the_onset_back_and_a_group_counts_unless_it_is_a_split():
    analysis = analysis_of(0, 0, 0, 0)
    drift = pd.DataFrame([{"lab": "L0", "round": "4", "since": "2"}])
    groups = pd.DataFrame(
        [
            {"round": "4", "lab": None, "labs": '["L0"]', "level": "act", "kind": "under_staining"},
            {"round": "4", "lab": None, "labs": '["L1"]', "level": "act", "kind": "labs_split"},
            {"round": "4", "lab": "L2", "labs": None, "level": "watch", "kind": "under_staining"},
        ]
    )
    changed = replace(analysis, tables=analysis.tables | {"drift": drift, "concerns": groups})
    faults = Faults(changed, ["L0", "L1", "L2"])
    assert (faults.latest("L0").rounds, faults.latest("L0").sound_before.round) == (("2", "3", "4"), "1")
    assert faults.latest("L1") is faults.latest("L2") is None
