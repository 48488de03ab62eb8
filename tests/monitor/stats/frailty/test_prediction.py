from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.stats.frailty.fit import fit_joint
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.prediction import KINDS, death_risk, window_hazard
from monitor.stats.frailty.problem import Specification
from tests.support.frailty import TERMS, simulated

X = np.array([[1, 0.5]])
times = st.lists(st.integers(1, 900), max_size=6, unique=True)


@cache
def fitted(baseline="splines", timescale="calendar", alpha=None):
    return fit_joint(simulated(), TERMS, Specification(baseline, timescale, alpha=alpha)).model


def risks(model, recurrences, t=900, w=400):
    patient = Intervals.of_survivors(X, [recurrences], np.array([t]))
    return [death_risk(model, patient, t, w, kind)[0, 0] for kind in KINDS]


@settings(max_examples=12)
@given(times)
def test_risk_rises_with_the_window_and_with_recurrences(recurrences):
    exactly, at_least, ignored = risks(fitted(), recurrences)
    assert 0 < exactly <= at_least + 1e-9 < 1
    assert exactly < risks(fitted(), recurrences, w=500)[0]
    assert exactly < risks(fitted(), [0.5, *recurrences])[0]
    assert risks(fitted(), [])[1] == pytest.approx(ignored)


@settings(max_examples=12)
@given(times)
def test_history_says_nothing_when_the_association_is_zero(recurrences):
    exactly, at_least, ignored = risks(fitted("weibull", alpha=0), recurrences)
    assert [exactly, at_least] == pytest.approx([ignored, ignored], abs=1e-7)


@pytest.mark.parametrize(("timescale", "spans"), [("calendar", [900]), ("gap", [100, 300, 500])])
def test_a_shared_frailty_gives_the_closed_form(timescale, spans):
    model = fitted("weibull", timescale, 1)

    def cumulative(event, time):
        level, log_shape, *coefficients = model.parameters[model.part(event)]
        return np.exp(level + X[0] @ coefficients) * (time / model.baseline(event).pivot) ** np.exp(log_shape)

    known = sum(cumulative("recurrence", span) for span in spans) + 1 / model.theta
    survival = ((known + cumulative("death", 900)) / (known + cumulative("death", 1300))) ** (
        2 + 1 / model.theta
    )
    assert risks(model, [100, 400])[0] == pytest.approx(1 - survival, abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_after_the_time_of_prediction_is_used(kind):
    rows = simulated()
    rows = rows.take(np.flatnonzero(rows.follow_up > 500))
    later = rows.start > 500
    changed = replace(rows, x=rows.x + later[:, None], recurred=rows.recurred & (rows.stop <= 500))
    assert death_risk(fitted(), changed, 500, 300, kind) == pytest.approx(
        death_risk(fitted(), rows, 500, 300, kind)
    )


def test_the_gradient_behind_the_intervals_agrees_with_differences():
    model, patient = fitted("weibull", "gap"), Intervals.of_survivors(X, [[100, 400]], np.array([900]))

    def hazard(step):
        return window_hazard(
            replace(model, parameters=tuple(model.parameters + step)), patient, 900, 400, "exactly"
        )

    differences = [
        (hazard(step)[0] - hazard(-step)[0]) / 2e-4 for step in 1e-4 * np.eye(len(model.parameters))
    ]
    assert hazard(np.zeros(1))[1] == pytest.approx(np.array(differences), abs=1e-5)


def test_a_horizon_past_follow_up_is_refused():
    with pytest.raises(InputError, match="past the cohort's longest follow-up"):
        risks(fitted(), [], w=1400)
