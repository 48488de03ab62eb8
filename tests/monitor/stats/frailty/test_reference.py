"""Against an independent maximiser with accurate quadrature, and R's pec, on real and simulated cohorts."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import stainwatch
from monitor.sheets.table import read_table
from monitor.stats.frailty.baselines import Splines
from monitor.stats.frailty.brier import outcomes
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.model import EVENTS
from monitor.stats.frailty.prediction import KINDS, death_risk
from monitor.stats.frailty.problem import event_spells
from monitor.stats.frailty.smoothing import SmoothingScore, choose_smoothing
from monitor.studies.prognosis.fitting import fit_cohort, read_cohort
from monitor.studies.prognosis.options import PrognosisOptions
from tests.support.frailty import expected, reference_frame


@cache
def refit(reference_data, name):
    case = expected(reference_data)["fits"][name]
    recurrence_kappa, death_kappa = case["kappa"] or (None, None)
    options = PrognosisOptions(
        covariates=case["covariates"],
        baseline="splines" if case["kappa"] else "weibull",
        timescale=case["time_scale"],
        recurrence_kappa=recurrence_kappa,
        death_kappa=death_kappa,
        alpha=1 if "alpha_fixed" in name else None,
    )
    cohort = read_cohort(read_table(reference_frame(reference_data, case["data"])), options)
    return cohort, fit_cohort(cohort, options)


def test_every_fit_agrees(reference_data):
    for name, case in expected(reference_data)["fits"].items():
        (cohort, fit), exact = refit(reference_data, name), case["exact"]
        model = fit.model
        assert fit.log_likelihood == pytest.approx(exact["loglik"], abs=1e-4), name
        assert fit.weak_heterogeneity == ("theta01" in name)
        index = {"theta": -2, "alpha": -1} | {
            f"{event}.{term}": i
            for event in EVENTS
            for term, i in zip(case["covariates"], model.coefficient_indices(event), strict=True)
        }
        values, scale = np.array(model.parameters), np.ones(len(model.parameters))
        values[-2] = scale[-2] = model.theta
        assert {one: values[index[one]] for one in exact["estimate"]} == pytest.approx(
            exact["estimate"], abs=1e-4
        )
        plain = np.sqrt(np.diag(model.covariance))
        for kind, se in (
            ("se_H", plain),
            ("se_HIH_information", fit.sandwich_se),
            ("se_HIH_scores", fit.robust_se),
        ):
            assert {one: (se * scale)[index[one]] for one in exact[kind]} == pytest.approx(
                exact[kind], rel=0.005
            )
        for event, baseline in exact["baseline"].items():
            hazard = model.baseline_curve(event, np.array(baseline["times"]), model.centre)[0]
            assert np.exp(-hazard) == pytest.approx(baseline["survival"], abs=1e-4)
        if case["kappa"]:
            assert fit.penalised_log_likelihood == pytest.approx(exact["penalized_loglik"], abs=1e-4)
            lcv = (fit.effective_parameters - fit.log_likelihood) / len(cohort.order)
            assert lcv == pytest.approx(exact["LCV"], abs=1e-6)


def test_every_prediction_and_its_interval_agree(reference_data):
    predictions = expected(reference_data)["predictions"]
    patients = {one["id"]: one for one in predictions["patients"]}

    def risks(model, rows):
        """Rows × kinds × (estimate, low, high)."""
        asked = [patients[row["patient"]] for row in rows]
        x = np.array([list(one["covariates"].values()) for one in asked])
        t, w = np.array([(row["t"], row["w"]) for row in rows]).T
        survivors = Intervals.of_survivors(x, [one["recurrence_times"] for one in asked], t)
        return np.array([death_risk(model, survivors, t, w, kind) for kind in KINDS]).transpose(2, 0, 1)

    for name, case in predictions["models"].items():
        model, rows, intervals = refit(reference_data, name)[1].model, case["rows"], case["intervals_95"]
        assert risks(model, rows)[..., 0] == pytest.approx(np.array([row["exact"] for row in rows]), abs=1e-4)
        limits = np.array([row["exact_delta_cloglog"] for row in intervals])
        assert risks(model, intervals)[..., 1:] == pytest.approx(limits, abs=1e-4)


def test_brier_scores_agree_with_pec_from_stored_predictions_and_from_ours(reference_data):
    inputs = pd.read_csv(reference_data / "frailty" / "brier_inputs.csv")
    cohort, fit = refit(reference_data, "readmission_weibull_calendar")
    for row in expected(reference_data)["brier"]["rows"]:
        t, w = row["t"], row["w"]
        given = inputs[(inputs.t == t) & (inputs.w == w)]
        seen = outcomes(given.time.to_numpy(), given.death.to_numpy(bool), t + w)
        scores = [seen.brier(risk) for risk in (seen.risk, *given[["p1", "p2", "p3"]].to_numpy().T)]
        assert scores == pytest.approx(row["pec"], abs=1e-9)
        alive = cohort.intervals.take(np.flatnonzero(cohort.intervals.follow_up > t))
        seen = outcomes(alive.follow_up, alive.died, t + w)
        ours = [seen.brier(death_risk(fit.model, alive, t, w, kind)[0]) for kind in KINDS]
        assert ours == pytest.approx(row["pec"][1:], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "timescale", "event"),
    [("rec_calendar", "calendar", 0), ("rec_gap", "gap", 0), ("death", "calendar", 1)],
)
def test_the_chosen_smoothing_has_the_lowest_score(reference_data, name, timescale, event):
    intervals = refit(reference_data, "readmission_weibull_calendar")[0].intervals
    spells = event_spells(intervals, timescale, np.zeros(4))[event]
    splines = Splines(tuple(np.linspace(0, spells.stop.max(), 8)))
    score = SmoothingScore(spells, splines)(choose_smoothing(spells, splines))
    assert score == pytest.approx(
        expected(reference_data)["kappa_selection"][name]["exact"]["score"], abs=0.01
    )


def test_the_readmission_patients_need_no_option_but_the_covariates(reference_data):
    path = reference_data / "frailty" / "readmission.csv"
    exact = expected(reference_data)["fits"]["readmission_splines_bestkappa_calendar"]["exact"]["estimate"]
    found = stainwatch.prognosis(path, "chemo,sex,dukes").to_dict()
    assert found["theta"]["estimate"] == pytest.approx(exact["theta"], abs=0.01)
    assert found["recurrence"]["sex=Male"]["estimate"] == pytest.approx(
        -exact["recurrence.sexFemale"], abs=0.05
    )
    # The reference's κ is not eased, and its own fits at two values of κ differ by this much.
    assert found["death"]["dukes=D"]["estimate"] == pytest.approx(exact["death.dukesD"], abs=0.17)
    assert found["brier"]["scores"][0]["gain"]["ignored"]["low"] > 0


def test_rotterdam_is_known_for_a_registry_of_first_recurrences_with_or_without_its_column(reference_data):
    frame = reference_frame(reference_data, "rotterdam.csv")
    options = PrognosisOptions(covariates=("age", "size", "nodes"))
    marked, unmarked = (
        read_cohort(read_table(one), options) for one in (frame, frame.drop(columns="at_risk"))
    )
    assert marked.first_only
    assert unmarked.first_only
    fits = fit_cohort(marked, options), fit_cohort(unmarked, options)
    assert fits[0].alpha.low > 1
    assert fits[1].alpha.estimate == pytest.approx(fits[0].alpha.estimate, abs=0.15)
