"""What a lab's rates say, and how they are drawn, from an analysis whose figures are written out here."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from benchmarks.rates.simulated import World, draw
from monitor.analysis.rates.analyze import analyze_rates
from monitor.analysis.rates.result import Basis, RateKind, RatesAnalysis, RateSpell
from monitor.intake.rates.periods import ReportingPeriod
from monitor.reports.rates import labs_compared
from monitor.reports.rates.funnel_chart import funnel_chart
from monitor.reports.rates.lab_blocks import finding, lab_blocks, run_chart_block
from monitor.reports.rates.lab_rates import Standing, lab_rates
from monitor.reports.rates.run_chart import running_rates, running_window

period = ReportingPeriod.from_label
COUNTS = {  # the middle of 2025 is missing
    "2024-Q4": (30, 27, ""),
    "2025-01": (10, 8, ""),
    "2025-02": (0, 0, ""),
    "2025-03": (10, 10, ""),
    "2025-11": (10, 5, ""),
    "2025-12": (10, 4, "too_few"),
    "2026-01": (40, 34, ""),
}
SPELL = RateSpell(
    lab="A",
    kind=RateKind.TOO_FEW,
    onset=period("2025-11"),
    earliest_onset=period("2025-03"),
    first_flagged=period("2025-12"),
    last_flagged=period("2025-12"),
    last_period=period("2025-12"),
    is_over=True,
    patients=7.6,
    patients_low=3.2,
    patients_high=123.4,
    evidence=5.4321,
    message="Too few.",
)


@pytest.fixture
def analysis():
    rows = [("A", period(label).first_month, period(label).months, *row) for label, row in COUNTS.items()]
    periods = pd.DataFrame(rows, columns=["lab", "first_month", "months", "tested", "positive", "kind"])
    periods = periods.assign(expected=0.8549, low=0.579, high=0.9612, case_mix="given")
    flags = periods[periods["kind"] != ""].assign(message="Too few.")
    bases = {"2024-12": "published", "2026-01": "both"}
    program = pd.DataFrame({"last_month": [period(one).last_month for one in bases], "basis": bases.values()})
    return RatesAnalysis("ER", periods, flags, program, pd.DataFrame(), (SPELL, replace(SPELL, lab="B")))


def test_a_lab_gets_its_own_spells_and_a_band_that_is_rounded_outwards(analysis):
    rates = lab_rates(analysis, "A")
    assert {(one.low, one.expected, one.high) for one in rates.periods} == {(0.57, 0.85, 0.97)}
    assert [(one.patients_low, one.patients, one.patients_high) for one in rates.spells] == [(3, 8, 120)]
    assert "5.43" not in repr(rates)
    assert (rates.basis, rates.standing) == (Basis.PROGRAM, Standing.IN_LINE)
    assert finding(rates).text.endswith("up to January 2026: 53 of 70 patients (76%) since February 2025.")
    assert lab_rates(analysis, "C") is None


def test_a_lab_that_is_far_out_but_not_flagged_is_not_told_that_it_is_in_line(analysis):
    analysis.periods.loc[6, "positive"] = 25  # 34 of its last 60, where 57% would be 34.2
    assert lab_rates(analysis, "A").standing == Standing.OUTSIDE
    assert "outside the expected range, but are not flagged" in finding(lab_rates(analysis, "A")).text
    analysis.periods.loc[6, "positive"] = 26
    assert lab_rates(analysis, "A").standing == Standing.IN_LINE


def test_a_lab_that_sends_only_totals_is_not_told_that_its_patients_are_allowed_for(analysis):
    assert "with the same patients" in run_chart_block(lab_rates(analysis, "A")).caption
    analysis.periods["case_mix"] = "unknown"
    said = repr(lab_blocks(lab_rates(analysis, "A")))
    assert "with the same patients" not in said
    assert "The counts give no grades or ages" in said


def test_a_year_has_its_own_periods_and_the_spells_that_touched_it(analysis):
    by_year = {year: lab_rates(analysis, "A", year) for year in (2024, 2025, 2026)}
    assert [(len(one.periods), len(one.spells)) for one in by_year.values()] == [(1, 0), (5, 1), (1, 0)]
    assert (by_year[2024].basis, by_year[2024].standing) == (Basis.PUBLISHED, Standing.TOO_LITTLE)
    assert "was flagged for a time" in finding(by_year[2025]).text
    assert lab_rates(analysis, "A", 2023) is None


def test_a_small_labs_running_rate_adds_up_only_the_months_that_it_has(analysis):
    rates = lab_rates(analysis, "A")
    assert running_window(rates.periods) is None  # a window as long as its history would show nothing
    expected = [27 / 30, math.nan, 8 / 10, 18 / 20, math.nan, 9 / 20, 43 / 60]
    assert running_rates(rates.periods, 3) == pytest.approx(expected, nan_ok=True)
    drawn = run_chart_block(rates).draw_narrow()
    assert {"Likely onset", "Flagged", "Expected range"} <= set(re.findall(r">([^<]+)</text>", drawn))


def test_a_year_that_has_hardly_begun_is_not_the_one_to_open(analysis):
    assert labs_compared.usual_year(analysis) == 2026
    analysis.periods.loc[6, "tested"] = 19
    assert labs_compared.usual_year(analysis) == 2025


def test_the_funnels_lines_pass_through_each_labs_own_limits_whatever_its_case_mix():
    world = World(labs=80, months=1, yearly_patients=5000, mix_weight=5, totals_labs=0.2)
    funnel = analyze_rates("ER", draw(world, np.random.default_rng(0)).counts).funnel
    figure = Figure()

    funnel_chart.__wrapped__(figure, funnel, "ER", set())

    lines = {line.get_label(): line.get_data() for line in figure.axes[0].lines}
    size, rate = np.hstack([lines[label] for label in ("A lab", "Outside, not flagged")])
    drawn = np.interp(size, *lines["99.8% limits"])
    assert drawn == pytest.approx(funnel.set_index("adjusted").loc[rate, "low_998"].to_numpy())
    assert (np.diff(lines["99.8% limits"][1]) >= 0).all()


def test_the_funnel_names_the_flagged_and_the_outlying_labs_alone():
    limits = {"target": 0.85, "low_95": 0.8, "high_95": 0.9, "low_998": 0.75, "high_998": 0.95}
    labs = {
        "lab": ["$flagged$", "far", "inside"],
        "adjusted_tested": [50, 400, 900],
        "adjusted": [0.83, 0.7, 0.78],
    }
    drawn = funnel_chart(pd.DataFrame(labs | limits), "ER", {"$flagged$"})
    assert [f">{lab}<" in drawn for lab in labs["lab"]] == [True, True, False]
