from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.stats.frailty import newton
from monitor.stats.frailty.fit import fit_for_prediction, fit_joint
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.prediction import death_risk
from monitor.stats.frailty.problem import Specification
from monitor.stats.frailty.simulate import WeibullProcess, simulate_intervals
from tests.support.frailty import DEATH, RECURRENCE, TERMS, simulated

WEIBULL = Specification("weibull")


def effects(fit, event):
    return [fit.model.wald(index) for index in fit.model.coefficient_indices(event)]


def estimates(fit):
    return [
        one.estimate for one in (fit.theta, fit.alpha, *effects(fit, "recurrence"), *effects(fit, "death"))
    ]


@pytest.mark.parametrize(("baseline", "theta", "alpha"), [("splines", 3, 0.8), ("weibull", 0.5, -0.8)])
def test_it_recovers_what_was_simulated(baseline, theta, alpha):
    fit = fit_joint(simulated(3000, theta, alpha), TERMS, Specification(baseline))
    found = (fit.theta, fit.alpha, *effects(fit, "recurrence"), *effects(fit, "death"))
    for one, truth in zip(found, (theta, alpha, *RECURRENCE.coefficients, *DEATH.coefficients), strict=True):
        assert abs(one.estimate - truth) < 3 * one.se < 0.6
    assert not fit.weak_heterogeneity


@pytest.mark.parametrize("specification", [Specification(), Specification(timescale="gap"), WEIBULL])
def test_days_months_and_years_give_the_same_fit(specification):
    days = simulated()
    fit = fit_joint(days, TERMS, specification)
    for length in (30.4375, 365.25):
        other = fit_joint(
            replace(days, start=days.start / length, stop=days.stop / length), TERMS, specification
        )
        assert estimates(other) == pytest.approx(estimates(fit), abs=1e-5)
        events = days.recurred.sum() + days.died.sum()
        assert other.log_likelihood == pytest.approx(fit.log_likelihood + events * np.log(length), abs=1e-4)


def test_a_measurement_far_from_zero_fits_as_well_as_one_nearer():
    rows = simulated()
    near, far = (
        fit_joint(replace(rows, x=rows.x + np.array([0, by])), TERMS, Specification()) for by in (10, 1990)
    )
    assert estimates(far) == pytest.approx(estimates(near), abs=1e-5)


@pytest.mark.parametrize("timescale", ["calendar", "gap"])
def test_splitting_rows_changes_nothing(timescale):
    rows = simulated()
    middle = (rows.start + rows.stop) / 2
    start, stop, recurred = (
        np.column_stack(pair).ravel()
        for pair in ((rows.start, middle), (middle, rows.stop), (rows.recurred & False, rows.recurred))
    )
    split = Intervals(
        rows.patient.repeat(2), start, stop, recurred, stop > 0, rows.x.repeat(2, axis=0), rows.died
    )
    specification = Specification(timescale=timescale)
    whole = estimates(fit_joint(rows, TERMS, specification))
    assert estimates(fit_joint(split, TERMS, specification)) == pytest.approx(whole, abs=1e-5)


def test_first_recurrences_alone_recover_the_truth():
    fit = fit_joint(simulated(4000).until_first_recurrence(), TERMS, WEIBULL)
    found = (fit.theta, *effects(fit, "recurrence"))
    for one, truth in zip(found, (1, *RECURRENCE.coefficients), strict=True):
        assert abs(one.estimate - truth) < 3 * one.se < 0.7


def test_smoothing_does_not_flatten_a_steep_baseline_under_strong_frailty():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (1500, 1))
    recurrence, death = WeibullProcess(2, 1500, (0.5,)), WeibullProcess(4, 2000, (-2.0,))
    rows = simulate_intervals(x, recurrence, death, 4, 2, rng.uniform(2000, 7000, len(x)), rng)
    fit = fit_joint(rows.until_first_recurrence(), ["treated"], Specification())
    assert fit.alpha.low < 2 < fit.alpha.high
    assert effects(fit, "death")[0].low < -2 < effects(fit, "death")[0].high


def test_the_choice_of_reference_level_changes_no_result():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2, (500, 1))
    recurrence, death = WeibullProcess(1.3, 3000, (1.0,)), WeibullProcess(1.6, 5000, (1.5,))
    rows = simulate_intervals(x, recurrence, death, 1, 1, rng.uniform(1500, 4000, len(x)), rng)
    fit = fit_joint(rows, ["high"], Specification())
    turned = fit_joint(replace(rows, x=1 - rows.x), ["low"], Specification())
    assert estimates(turned) == pytest.approx(np.multiply(estimates(fit), [1, 1, -1, -1]), abs=1e-4)

    # Each still reports the hazard of its own reference patient.
    low, high = (
        one.model.baseline_curve("death", np.array([2000]), one.reference)[0] for one in (fit, turned)
    )
    assert low == pytest.approx((2000 / 5000) ** 1.6, rel=0.3)
    assert np.log(high / low) == pytest.approx(effects(fit, "death")[0].estimate, abs=1e-3)


@pytest.mark.parametrize("columns", [[1, 2], [0, 1]], ids=["a level", "the reference level"])
@pytest.mark.parametrize("lacking", ["recurrence", "death"])
def test_a_fold_in_which_a_rare_level_lacks_events_still_predicts(lacking, columns):
    rng = np.random.default_rng(0)
    levels = np.eye(3)[np.repeat([0, 1, 2], [120, 125, 5])]
    recurrence = WeibullProcess(1.3, 3000, (0, 0.7, -30 * (lacking == "recurrence")))
    death = WeibullProcess(1.6, 5000, (0, 1, -30 * (lacking == "death")))
    rows = simulate_intervals(levels, recurrence, death, 1, 1, rng.uniform(1500, 4000, len(levels)), rng)
    rows = replace(rows, x=rows.x[:, columns])
    others = rows.take(np.arange(245))
    without = replace(others, x=others.x[:, :1])

    risk = death_risk(fit_for_prediction(rows, Specification()), others, 0, 1500, "ignored")[0]
    expected = death_risk(fit_for_prediction(without, Specification()), without, 0, 1500, "ignored")[0]
    assert risk == pytest.approx(expected, abs=0.01)
    with pytest.raises(InputError, match="is zero or infinite"):
        fit_joint(rows, ["one", "other"], Specification())


def test_without_heterogeneity_the_association_is_not_estimated():
    fit = fit_joint(simulated(theta=0, seed=6), TERMS, WEIBULL)
    assert fit.weak_heterogeneity
    assert fit.alpha.to_dict()["estimate"] is None
    assert "too little" in fit.alpha.note
    assert fit.theta.estimate == fit.theta.low == 0
    assert 0.01 < fit.theta.high < 0.3


def test_a_fit_that_has_not_converged_is_refused(monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    with pytest.raises(InputError, match="did not converge"):
        fit_joint(simulated(), TERMS, WEIBULL)


def test_a_covariate_that_decides_who_dies_is_named():
    rows = simulated()
    x = np.column_stack([rows.x[:, 0] * ~rows.died[rows.patient], rows.x[:, 1]])
    with pytest.raises(InputError, match="'treated' for death is zero or infinite"):
        fit_joint(replace(rows, x=x), TERMS, WEIBULL)
