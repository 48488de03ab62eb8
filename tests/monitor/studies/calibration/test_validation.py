"""The statistics on simulated patients and in corner cases."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import binomtest, chi2
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from monitor.documents.text import render_text
from monitor.errors import InputError
from monitor.stats.calibration import Patients, censoring_aware_calibration, complete_case_calibration
from monitor.studies.calibration.report.document import calibration_document
from monitor.studies.calibration.synthetic import simulate_cohort
from monitor.studies.calibration.validation import calibrate_predictions

ALIVE, DEAD, LOST = (12, False), (3, True), (5, False)


def run(cohort, **factors):
    frames = {role: cohort[names] for role, names in factors.items()}
    return calibrate_predictions(cohort.predicted_survival, cohort.time_years, cohort.status, 10, **frames)


def group(predicted, fates):
    return Patients(np.array(predicted, float), *map(np.array, zip(*fates, strict=True)), 10)


def test_dropping_unknowns_condemns_a_perfect_tool_and_the_headline_does_not():
    rejected = []
    for seed in range(40):
        cohort = simulate_cohort(500, seed, marker_effect=0)
        patients = Patients(
            cohort.predicted_survival.values, cohort.time_years.values, cohort.status.values == 1, 10
        )
        rejected.append(
            [
                method(patients).test.p < 0.05
                for method in (censoring_aware_calibration, complete_case_calibration)
            ]
        )
    aware, complete = np.mean(rejected, axis=0)
    assert aware < 0.13
    assert complete > 0.8


def test_the_planted_markers_are_found_and_the_idle_one_is_not():
    result = run(simulate_cohort(2000, 3), added=["her2", "signature", "hospital"])
    assert [one.effect.test.p < 0.01 for one in result.headline.added] == [True, True, False]
    assert result.headline.added[0].effect.log_odds_ratios["positive"].high < 0


def test_without_censoring_the_analyses_agree_with_each_other_and_with_statsmodels():
    cohort = simulate_cohort(400, 1).query("status == 1 or time_years >= 10")
    result = run(cohort, added=["her2"])
    alive, offset = cohort.time_years > 10, logit(cohort.predicted_survival)
    x = np.column_stack([np.ones(len(cohort)), cohort.her2 == "positive"])
    full, reduced = (GLM(alive, columns, Binomial(), offset=offset).fit() for columns in (x, x[:, :1]))
    inaccuracy, baseline = (np.abs(alive - fit.fittedvalues).mean() for fit in (full, reduced))
    assert result.to_dict()["headline"] == "complete_case"
    assert result.headline.added[0].effect.test.p == pytest.approx(
        chi2.sf(reduced.deviance - full.deviance, 1)
    )
    for analysis in (result.censoring_aware, result.complete_case):
        [marker] = analysis.added
        assert analysis.overall.observed.estimate == pytest.approx(alive.mean())
        assert marker.effect.log_odds_ratios["positive"].estimate == pytest.approx(full.params.iloc[1])
        assert marker.accuracy.explained_variation.estimate == pytest.approx(1 - inaccuracy / baseline)


def test_the_order_of_the_rows_changes_nothing_not_even_the_bootstrap():
    cohort = simulate_cohort(150).round({"time_years": 0, "predicted_survival": 1})
    results = [run(rows, in_tool=["er"], added=["her2"]).to_dict() for rows in (cohort, cohort[::-1])]
    assert results[0] == results[1]


def test_separation_is_named_and_still_tested():
    found = complete_case_calibration(group([0.2, 0.3, 0.7, 0.8] * 3, [DEAD, DEAD, ALIVE, ALIVE] * 3))
    assert "separation" in found.slope.note
    # The residuals cancel, so only the slope's score counts.
    odds = logit([0.7, 0.8])
    assert found.test.chi2 == pytest.approx(3 * (2 * odds @ [0.3, 0.2]) ** 2 / (2 * odds**2 @ [0.21, 0.16]))


def test_a_group_with_no_deaths_gets_exact_limits_and_a_score_test():
    found = censoring_aware_calibration(group([0.8] * 13, [ALIVE] * 12 + [LOST]))
    assert (found.observed.estimate, found.observed.low) == pytest.approx(
        (1, binomtest(12, 12).proportion_ci().low)
    )
    assert (found.test.name, found.test.df) == ("score", 1)
    assert "no deaths" in found.notes[0]


@pytest.mark.parametrize("fate", [ALIVE, DEAD])
def test_a_level_with_one_outcome_has_no_odds_ratio_and_is_never_the_reference(fate):
    cohort = simulate_cohort(300).assign(site=["a"] * 15 + ["b", "c", "c"] * 95)
    cohort.loc[:14, ["time_years", "status"]] = fate[0], int(fate[1])
    found = run(cohort, added=["site"]).to_dict()
    for analysis, df in (("complete_case", 2), ("censoring_aware", 1)):
        [site] = found[analysis]["added"]
        assert (site["reference"], site["df"]) == ("b", df)
        assert site["odds_ratios"]["a"]["estimate"] is None
        assert site["odds_ratios"]["a"]["note"].startswith("no deaths" if fate == ALIVE else "no survivors")
        assert site["odds_ratios"]["c"]["low"] > 0


def test_a_level_that_nobody_was_followed_through_is_left_out_and_not_extrapolated():
    cohort = simulate_cohort(300).assign(era=["new"] * 20 + ["old", "older"] * 140)
    cohort.loc[:19, "time_years"], cohort.loc[19, "status"] = np.linspace(1, 6, 20), 0
    found = run(cohort, added=["era"]).to_dict()["censoring_aware"]
    assert (found["subgroups"][0]["observed"], found["subgroups"][0]["p"]) == (None, None)
    assert (found["added"][0]["left_out"], found["added"][0]["accuracy"]["n"]) == (["new"], 280)


def test_factors_that_repeat_each_other_get_no_odds_ratio():
    found = run(simulate_cohort(300).assign(twin=lambda cohort: cohort.er), in_tool=["er", "twin", "her2"])
    for analysis in (found.censoring_aware, found.complete_case):
        assert [one.test.df for one in analysis.in_tool] == [0, 0, 1]
        assert "told apart" in analysis.in_tool[0].log_odds_ratios["positive"].note


def test_a_missing_factor_removes_the_patient_only_where_it_is_used():
    cohort = simulate_cohort(300)
    gappy = run(cohort.assign(her2=cohort.her2.mask(cohort.index < 40)), added=["her2", "signature"]).headline
    assert [gappy.overall.n, *(one.accuracy.n for one in gappy.added)] == [300, 260, 300]
    alone = run(cohort[40:], added=["her2"]).headline.added[0]
    assert gappy.added[0].accuracy.baseline_inaccuracy == pytest.approx(alone.accuracy.baseline_inaccuracy)


tiny_patient = st.tuples(
    st.sampled_from([0, 0.1, 0.5, 0.9, 1]),
    st.sampled_from([0, 3, 10, 12]),
    st.booleans(),
    *[st.sampled_from(["a", "b", None])] * 3,
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(st.lists(tiny_patient, min_size=2, max_size=9))
def test_any_tiny_cohort_gives_a_report_or_a_named_cause(rows):
    cohort = pd.DataFrame(rows, columns=["predicted_survival", "time_years", "status", "x", "y", "z"])
    try:
        result = run(cohort, in_tool=["x", "y"], added=["z"])
    except InputError as error:
        assert "Nobody was followed for 10 years" in str(error)
    else:
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["censoring_aware"]["overall"][
            "n"
        ] == len(rows)
        assert "nan" not in render_text(calibration_document(result)).lower()


def test_one_death_gives_an_auc_but_no_interval():
    time, died = zip(*[ALIVE] * 20, DEAD, *[ALIVE] * 20, LOST, strict=True)
    found = calibrate_predictions(np.linspace(0.5, 0.9, 42), time, died, 10).to_dict()
    area = found["censoring_aware"]["overall"]["auc"]
    assert (area["estimate"], area["low"], area["high"]) == (pytest.approx(0.5), None, None)
    assert "two patients with each outcome" in area["note"]
