"""Whether a lab's rates bear a change out. Its expected rate is 85%, and it had 65% before the change."""

import datetime as dt
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom

from monitor.intake.rates.periods import ReportingPeriod
from monitor.reports.corrective import next_rates
from monitor.stats.recovery import Fault, Pooled, has_recovered

JANUARY = ReportingPeriod.from_label("2025-01")
CHANGED_ON = dt.date(2025, 4, 10)
BEFORE = [(100, 65)] * 4  # April began before the change
SPREAD = 0.15


def results(months, flagged=4, flagged_again=None, raised_on=CHANGED_ON):
    periods = pd.DataFrame(BEFORE + months, columns=["tested", "positive"])
    periods = periods.assign(
        lab="002", first_month=JANUARY.first_month + periods.index, months=1, expected=0.85
    )
    periods["kind"] = np.where((periods.index < flagged) | (periods.index == flagged_again), "too_few", "")
    spell = SimpleNamespace(lab="002", kind="too_few", onset=JANUARY, last_period=JANUARY.later(3))
    program = pd.DataFrame({"last_month": [JANUARY.first_month], "spread": [SPREAD]})
    analysis = SimpleNamespace(periods=periods, spells=[spell], program=program)
    return next_rates.since(analysis, "002", CHANGED_ON, raised_on, was_flagged=True)


@pytest.mark.parametrize(
    ("months", "flagged", "effect"),
    [
        ([], 4, "not_yet_known"),
        ([(30, 27)], 4, "not_yet_known"),
        ([(30, 12)], 5, "not_yet_known"),
        ([(120, 94)], 4, "not_yet_known"),
        ([(40, 34)] * 4, 4, "borne_out"),
        ([(40, 34)] * 4, 8, "not_yet_known"),  # the lab's own chart still flags it
        ([(40, 34)] * 4 + [(400, 200)], 4, "borne_out"),
        ([(40, 26)] * 3, 7, "not_borne_out"),
        ([(200, 198)], 4, "not_borne_out"),
    ],
)
def test_periods_after_the_change_add_up_until_they_decide(months, flagged, effect):
    assert results(months, flagged).effect == effect


def test_a_flag_between_the_change_and_the_request_is_no_new_problem():
    months = [(40, 34)] * 4 + [(400, 200)]
    asked_during, asked_after = (results(months, 4, 8, dt.date(2025, month, 1)) for month in (9, 10))
    assert (asked_during.effect, asked_after.effect) == ("borne_out", "not_borne_out")
    assert "September 2025" in asked_after.reasons[0]


def test_the_words_give_the_labs_own_counts():
    (reason,) = results([(40, 26)] * 4, 8).reasons
    assert reason.startswith(
        "From May 2025 to July 2025, 78 of 120 patients tested positive (65%). That is too few"
    )


@pytest.mark.parametrize(
    ("during", "since", "recovered"),
    [
        ((200, 158), (400, 336), None),  # 79% then 84%: Fisher's one-sided p is 0.08
        ((2000, 1580), (400, 340), True),  # and here 0.003
        ((2000, 1730), (2000, 1740), None),  # a high lab fell to an ordinary rate, and has stayed there
        ((2000, 1730), (2000, 1790), True),
    ],
)
def test_the_rate_must_have_moved_from_the_spells_by_more_than_chance_in_both(during, since, recovered):
    faults = [Fault(-1, Pooled(*during, 0.85))]
    assert has_recovered(Pooled(*since, 0.85), 0.3, faults, is_flagged=False) is recovered


def test_the_band_is_scipys_beta_binomial():
    weight = 1 / (SPREAD**2 * 0.85 * 0.15)
    lowest = int(betabinom.ppf(0.025, 300, weight * 0.85, weight * 0.15))
    found = [
        has_recovered(Pooled(300, one, 0.85), SPREAD, [], is_flagged=True) for one in (lowest - 1, lowest)
    ]
    assert found == [False, None]
