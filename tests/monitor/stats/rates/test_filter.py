"""The filter and its backward pass, against a sum over every path."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import expm
from scipy.special import expit, logit

from monitor.stats.rates import filter, states, tilt, wobble
from monitor.stats.rates.growth import chain
from monitor.stats.rates.onset import trace_back
from monitor.stats.rates.states import LEANS, STATES

OVERALL = 0.85
BASELINE = logit(np.array([0.95, 0.6]))
TESTED = np.array([[30.0, 10], [25, 12], [90, 31]])
POSITIVE = np.array([[29.0, 6], [20, 6], [72, 15]])
GAPS = [0, 1, 3]
BY_STATE = tilt.tilted(BASELINE, tilt.contrasts(BASELINE, TESTED[0]))


def binomial(period: int, state: int, leans: np.ndarray) -> np.ndarray:
    missed, added = (shares[state] for shares in states.wrong_shares(OVERALL))
    truly = expit(BY_STATE[:, state] + leans[:, None])
    called = truly - missed * truly + added * (1 - truly)
    return stats.binom.pmf(POSITIVE[period], TESTED[period], called).prod(axis=1)


def path_chance(path: tuple[int, ...]) -> float:
    steps = [states.transition(gap)[a, b] for gap, a, b in zip(GAPS[1:], path, path[1:], strict=False)]
    return states.STARTING[path[0]] * np.prod(steps)


def random_walk(months: int) -> np.ndarray:
    rate = months * states.LEAN_DRIFT**2 / (2 * states.STEP**2)
    jumps = rate * (np.abs(np.subtract.outer(LEANS, LEANS)).round(6) == states.STEP)
    return expm(jumps - np.diag(jumps.sum(axis=1)))


def test_the_filter_equals_a_sum_over_every_path():
    prior = stats.norm.pdf(LEANS, 0.1, 0.3)
    seen = [[binomial(period, state, LEANS) for state in range(STATES)] for period in range(3)]
    walks = [random_walk(gap) for gap in GAPS]
    summed = np.zeros(STATES)
    for path in product(range(STATES), repeat=3):
        over_leans = (seen[0][path[0]] @ walks[1] * seen[1][path[1]]) @ walks[2] * seen[2][path[2]]
        summed[path[2]] += path_chance(path) * over_leans @ prior

    evidence = np.zeros((1, STATES, len(LEANS)))
    for tested, positive, gap in zip(TESTED, POSITIVE, GAPS, strict=True):
        logs = filter.log_likelihood(tested[None], positive[None], BY_STATE, OVERALL)
        predicted = filter.predict(evidence, np.array([gap]), states.STARTING, np.ones((STATES, 1)))
        evidence = filter.update(predicted, filter.scaled(logs))

    assert filter.chances(evidence, prior[None])[0] == pytest.approx(summed / summed.sum(), abs=1e-9)


def test_a_wobble_is_summed_over_as_an_integral_would():
    logs = filter.log_likelihood(TESTED[:1], POSITIVE[:1], BY_STATE, OVERALL)
    certain = np.where(np.arange(len(wobble.WOBBLES)) == 5, 0, -1e9)
    movement = wobble.Movement({1: certain}, shift=0.07)

    summed = movement.wobbled(filter.scaled(logs), np.array([1]), np.ones(STATES))[0, 0, 15:35]

    moves, sd = np.linspace(-3, 3, 1201), wobble.WOBBLES[5]
    density = 0.98 * stats.norm.pdf(moves, 0.07, sd) + 0.02 * stats.norm.pdf(moves, 0.07, 2.5 * sd)
    integral = np.array([binomial(0, 0, lean + moves) @ density for lean in LEANS[15:35]])
    assert summed / summed.sum() == pytest.approx(integral / integral.sum(), rel=1e-3)


def test_the_onset_equals_a_sum_over_every_path():
    seen = np.array(
        [[binomial(period, state, np.zeros(1))[0] for state in range(STATES)] for period in range(3)]
    )
    chances = [states.STARTING * seen[0]]
    for period in (1, 2):
        chances.append(chances[-1] @ states.transition(GAPS[period]) * seen[period])
    chances = np.array([one / one.sum() for one in chances])
    wider = chain(too_few=True)
    likelihoods = wider.likelihoods(np.array(GAPS), chances)
    steps = [np.linalg.matrix_power(wider.monthly, gap) for gap in GAPS[1:]]
    paths = np.einsum(
        "a,a,ab,b,bc,c->abc",
        wider.starting,
        likelihoods[0],
        steps[0],
        likelihoods[1],
        steps[1],
        likelihoods[2],
    )
    bad, good = wider.at_fault, ~wider.at_fault
    paths = paths[:, :, bad].sum(axis=2)
    by_onset = (
        np.array([paths[bad][:, bad].sum(), paths[good][:, bad].sum(), paths[:, good].sum()]) / paths.sum()
    )

    found = trace_back(np.array([2]), wider, np.array(GAPS), chances)

    possible = seen.min(axis=0) > 1e-50
    ratios = likelihoods[:, :STATES][:, possible] / seen[:, possible]
    assert ratios / ratios[:, :1] == pytest.approx(1)
    assert np.bincount(found.row, found.chance) == pytest.approx(by_onset)
    assert [found.earliest[0], found.likeliest[0]] == np.searchsorted(
        by_onset.cumsum(), [0.025, 0.5]
    ).tolist()


def test_the_best_within_a_step_is_what_a_fine_search_finds():
    def log_likelihood(leans):
        return stats.binom.logpmf(430, 500, expit(logit(OVERALL) + leans))

    searched = log_likelihood(LEANS[:, None] + np.linspace(-0.05, 0.05, 101)).max(axis=1)
    found = filter.best_within_step(log_likelihood(LEANS)[None, None])[0, 0]
    assert found[15:35] == pytest.approx(searched[15:35], abs=0.01)


@pytest.mark.parametrize("overall", [0.02, 0.115, 0.85, 0.98])
def test_a_fault_of_one_size_moves_any_rate_equally_far(overall):
    missed, added = states.wrong_shares(overall)
    moved = logit(overall * (1 - missed) + (1 - overall) * added) - logit(overall)
    assert moved[states.SOUND] == pytest.approx(0)
    assert moved[states.EVEN_LOSS] == pytest.approx(-states.FEWER)
    assert moved[states.EVEN_GAIN] == pytest.approx(states.MORE)
