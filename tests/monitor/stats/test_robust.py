import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom
from statsmodels.robust.scale import Huber

from monitor.stats.exact import fisher_upper_tail
from monitor.stats.robust import best_division, robust_sd


@given(st.integers(0, 2**32))
def test_algorithm_a_is_hubers_proposal_two(seed):
    rng = np.random.default_rng(seed)
    values = np.append(rng.normal(3, 2, 60), [40, 45, -30])
    _, expected = Huber(c=1.5, maxiter=200)(values)
    assert robust_sd(values) == pytest.approx(expected, rel=2e-3)  # the standard rounds its constant


def test_values_that_are_mostly_equal_have_no_spread():
    assert robust_sd(np.array([1, 1, 1, 1, 1, 2, 9.0])) == 0


@given(st.integers(0, 2**32), st.integers(3, 25))
def test_the_best_division_is_the_one_that_trying_every_cut_finds(seed, count):
    values = np.random.default_rng(seed).normal(size=count)

    def within(upper):
        return sum(((part - part.mean()) ** 2).sum() for part in (values[upper], values[~upper]))

    upper = min((values > cut for cut in np.sort(values)[:-1]), key=within)
    found = best_division(values)
    assert found.upper.tolist() == upper.tolist()
    gap = values[upper].mean() - values[~upper].mean()
    assert found.separation == pytest.approx(gap / np.sqrt(within(upper) / (count - 2)), rel=1e-4)


@pytest.mark.parametrize("counts", [(4, 6, 5, 30), (2, 25, 20, 30), (300, 500, 400, 1000)])
def test_fishers_test_equals_scipys(counts):
    both, first, second, total = counts
    assert fisher_upper_tail(*counts) == pytest.approx(hypergeom.sf(both - 1, total, first, second))
