import numpy as np
import pytest
from scipy.special import expit
from statsmodels.genmod.cov_struct import Exchangeable
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_estimating_equations import GEE

from monitor.stats.gee import RoundCalls, fit_gee


class Fixed(Exchangeable):
    """statsmodels corrects rho for degrees of freedom and geepack does not, so the test sets it."""

    def __init__(self, correlation):
        super().__init__()
        self.dep_params = correlation

    def update(self, params):
        pass


def draw(cases_by_round, raters, cores=1):
    rng = np.random.default_rng(3)
    level = rng.normal(0, 2.5, 200)
    rounds = []
    for cases in map(list, cases_by_round):
        called = rng.binomial(cores, 0.85, (len(cases), raters))
        positive = rng.binomial(called, expit(level[cases, None] + rng.normal(0, 0.4, raters)))
        rounds.append(RoundCalls(cases, called.astype(float), positive.astype(float)))
    return rounds


def one_row_per_call(rounds):
    rows = [
        (case, number * one.called.shape[1] + rater, call < one.positive[place, rater])
        for number, one in enumerate(rounds)
        for place, case in enumerate(one.cases)
        for rater in range(one.called.shape[1])
        for call in range(int(one.called[place, rater]))
    ]
    return np.array(sorted(rows)).T


@pytest.mark.parametrize(
    "rounds",
    [
        pytest.param(draw([range(30)], 4), id="one round"),
        pytest.param(draw([range(20), range(17, 37), [0, 1, *range(40, 58)]], 5), id="linked rounds"),
        pytest.param(draw([range(14), range(12, 26)], 18, cores=3), id="more labs than cases"),
        pytest.param(draw([range(40), range(40)], 3), id="the same cases again"),
    ],
)
def test_estimates_and_robust_errors_equal_statsmodels(rounds):
    fit = fit_gee(rounds)
    case, cell, y = one_row_per_call(rounds)
    design = np.eye(cell.max() + 1)[cell]
    peer = GEE(y, design, case, family=Binomial(), cov_struct=Fixed(fit.correlation)).fit(ctol=1e-9)
    raters = rounds[0].called.shape[1]
    contrasts = np.kron(np.eye(len(rounds)), np.c_[-np.ones(raters - 1), np.eye(raters - 1)])
    expected = peer.t_test(contrasts)
    assert np.concatenate(fit.estimates) == pytest.approx(expected.effect, abs=1e-6)
    assert np.concatenate(fit.standard_errors) == pytest.approx(expected.sd, abs=1e-6)
    last = fit_gee(rounds[-1:], earlier=rounds[:-1])
    assert last.estimates == [pytest.approx(expected.effect[1 - raters :], abs=1e-6)]
    assert last.standard_errors == [pytest.approx(expected.sd[1 - raters :], abs=1e-6)]
    residuals = np.asarray(peer.resid_pearson)
    pairs = np.triu(case[:, None] == case, 1)
    assert fit.correlation == pytest.approx(
        np.outer(residuals, residuals)[pairs].mean() / (residuals**2).mean()
    )


def test_a_lab_that_calls_everything_alike_is_left_out_of_the_fit():
    [sound] = draw([range(30)], 5)
    extra = RoundCalls(sound.cases, np.c_[sound.called, np.ones(30)], np.c_[sound.positive, np.zeros(30)])
    estimates = fit_gee([extra]).estimates[0]
    assert np.isnan(estimates[-1])
    assert estimates[:-1] == pytest.approx(fit_gee([sound]).estimates[0])


def test_a_round_in_which_nobody_called_a_core_positive_moves_no_other():
    [sound] = draw([range(30)], 5)
    negative = RoundCalls(range(28, 40), np.ones((12, 5)), np.zeros((12, 5)))
    fit = fit_gee([sound, negative])
    assert np.isnan(fit.estimates[1]).all()
    assert fit.standard_errors[0] == pytest.approx(fit_gee([sound]).standard_errors[0])


def test_a_round_of_faultless_labs_gives_zeros():
    positive = np.tile(np.arange(20)[:, None] < 12, 6).astype(float)
    fit = fit_gee([RoundCalls(range(20), np.ones((20, 6)), positive)])
    assert fit.converged
    assert fit.estimates[0].tolist() == fit.standard_errors[0].tolist() == [0] * 5
