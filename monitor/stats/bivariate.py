"""The bivariate binomial model of sensitivity and specificity (Chu and Cole, 2006).

Round i has TP ~ Binomial(n1, expit(m1 + a u)) and TN ~ Binomial(n2, expit(m2 + b u + c v)), with u and v
independent standard normals. In this form a variance of 0 or a correlation of +-1 is an ordinary point.
The likelihood comes from adaptive Gauss-Hermite quadrature and is climbed by Newton's method, for
many series in step, which spreads NumPy's cost per call over all of them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit

from monitor.stats.arrays import Floats
from monitor.stats.estimate import Z95
from monitor.stats.exact import ratio

NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
LOG_WEIGHTS = np.log(_WEIGHTS / _WEIGHTS.sum()) + NODES**2 / 2
POWERS = NODES ** np.arange(3)[:, None]
# Each of m1, m2, a, b and c moves one margin's logit, in proportion to these powers of u and v.
MARGIN, U_POWER, V_POWER = np.array([[0, 1, 0, 1, 1], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]])
FIRST_OF_PAIR = np.array([3, 4, 6])  # where `_integrate` keeps the terms for margins (0, 0), (0, 1), (1, 1)
# Which of its means make up the gradient, and the second moments.
FIRST = 3 * (MARGIN + V_POWER) + U_POWER
SECOND = 3 * (FIRST_OF_PAIR[np.add.outer(MARGIN, MARGIN)] + np.add.outer(V_POWER, V_POWER))
SECOND += np.add.outer(U_POWER, U_POWER)
MOST_STEPS = 60
MOST_HALVINGS = 8
ROUNDS_AT_ONCE = 600  # keeps the arrays of nodes in the processor's cache


@dataclass(frozen=True, eq=False)
class Bivariate:
    """A row per series. Pairs are (sensitivity, specificity), on the logit scale."""

    mean: Floats
    covariance: Floats  # of the two means
    variance: Floats  # between rounds
    correlation: Floats
    log_likelihood: Floats
    converged: NDArray[np.bool_]

    def accuracy(self, margin: int) -> tuple[Floats, Floats, Floats]:
        """Sensitivity (0) or specificity (1), with its limits."""
        m, reach = self.mean[:, margin], Z95 * np.sqrt(self.covariance[:, margin, margin])
        return expit(m), expit(m - reach), expit(m + reach)

    def ratios(self) -> dict[str, Floats]:
        """The diagnostic odds ratio and the likelihood ratios, with limits by the delta method."""
        (se, sp), (missed, false) = expit(self.mean.T), expit(-self.mean.T)  # 1 - sp can round to 0
        return {
            "diagnostic_odds_ratio": self._on_log_scale(np.exp(self.mean.sum(axis=1)), np.ones((2, len(se)))),
            "positive_likelihood_ratio": self._on_log_scale(se / false, np.array([missed, sp])),
            "negative_likelihood_ratio": self._on_log_scale(missed / sp, np.array([-se, -false])),
        }

    def _on_log_scale(self, value: Floats, gradient: Floats) -> Floats:
        reach = Z95 * np.sqrt(np.einsum("is,sij,js->s", gradient, self.covariance, gradient))
        with np.errstate(over="ignore"):
            return value * np.exp([np.zeros(len(value)), -reach, reach])


def fit_bivariate(successes: NDArray[np.integer], trials: NDArray[np.integer]) -> Bivariate:
    """Fit each series. Both arguments are 2 x series x rounds, and each series needs a trial."""
    y, n = successes.astype(float), trials.astype(float)
    theta = np.tile([0, 0, 0.5, 0, 0.5], (y.shape[1], 1))  # a = 0 or c = 0 can be a saddle point
    theta[:, :2] = logit((y.sum(axis=2) + 0.5) / (n.sum(axis=2) + 1)).T
    likelihood = _Likelihood(y, n)
    height, gradient, hessian = likelihood.at(theta, np.ones(len(theta), dtype=bool))
    step, gain = _newton_step(gradient, hessian)
    steps, halvings = np.zeros((2, len(theta)), dtype=int)
    while (live := (gain > 1e-7) & (steps < MOST_STEPS) & (halvings < MOST_HALVINGS)).any():
        (rows,) = live.nonzero()
        tried = (theta + step / 2.0 ** halvings[:, None])[rows]
        found = likelihood.at(tried, live)
        # So near the top, the quadrature's own error can hide a true rise, and halving would not find it.
        near, rose = gain[rows] < 1e-4, found[0] > height[rows]
        halvings[rows] = np.where(rose, 0, np.where(near, MOST_HALVINGS, halvings[rows] + 1))
        (kept,) = (rose | near).nonzero()
        moved = rows[kept]
        theta[moved], height[moved], hessian[moved] = tried[kept], found[0][kept], found[2][kept]
        step[moved], gain[moved] = _newton_step(found[1][kept], found[2][kept])
        steps[moved] += 1
    coefficients = (gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)).sum(axis=(0, 2))
    return _summarize(theta, hessian, height + coefficients, gain < 1e-3)


def _summarize(theta: Floats, hessian: Floats, height: Floats, converged: NDArray[np.bool_]) -> Bivariate:
    a, b, c = theta[:, 2:].T
    variance = np.column_stack([a**2, b**2 + c**2])
    correlation = ratio(a * b, np.sqrt(variance.prod(axis=1)) * (variance.min(axis=1) > 1e-4))
    return Bivariate(
        theta[:, :2], _invert(hessian, 1e-8)[:, :2, :2], variance, correlation, height, converged
    )


def _invert(hessian: Floats, floor: float) -> Floats:
    """The inverse of the negative Hessian, made positive definite."""
    values, vectors = np.linalg.eigh(-hessian)
    return (vectors / np.maximum(np.abs(values), floor)[:, None]) @ vectors.mT


def _newton_step(gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
    """The step, and the rise that the gradient promises for it."""
    step = np.matvec(_invert(hessian, 1e-4), gradient)
    step /= np.abs(step).max(axis=1, keepdims=True, initial=1)
    return step, np.vecdot(step, gradient)


class _Likelihood:
    """The rounds that have trials, series after series. Each keeps its mode, to start the next search."""

    def __init__(self, y: Floats, n: Floats) -> None:
        held = n.any(axis=0)
        self.sizes = held.sum(axis=1)
        self.rounds = np.concatenate([y, n, np.zeros(y.shape)])[:, held]

    def at(self, theta: Floats, live: NDArray[np.bool_]) -> list[Floats]:
        """The live series' log-likelihood, gradient and Hessian."""
        sizes, chosen = self.sizes[live], live.repeat(self.sizes)
        theta, rounds = theta.T.repeat(sizes, axis=1), self.rounds.compress(chosen, axis=1)
        y, n = rounds[:2], rounds[2:4]
        centre = _centre(theta, y, n, rounds[4:])
        self.rounds[4:, chosen] = centre[:2]
        parts = [
            _integrate(*(values[:, start : start + ROUNDS_AT_ONCE] for values in (theta, y, n, centre)))
            for start in range(0, len(y[0]), ROUNDS_AT_ONCE)
        ]
        starts = sizes.cumsum() - sizes
        return [np.add.reduceat(np.concatenate(values), starts) for values in zip(*parts, strict=True)]


def _log_binomial(y: Floats, n: Floats, logits: Floats) -> tuple[Floats, Floats]:
    """The log-probability without its coefficient, and the chance of a success."""
    logits = np.minimum(logits, 200)
    odds = np.exp(logits)
    both = 1 + odds
    return y * logits - n * np.log(both), odds / both


def _centre(theta: Floats, y: Floats, n: Floats, start: Floats) -> Floats:
    """Per round, the mode of (u, v) and the lower Cholesky factor of the inverse curvature there."""
    m1, m2, a, b, c = theta

    def at(u: Floats, v: Floats) -> tuple[Floats, Floats]:
        log_p, p = _log_binomial(y, n, np.array([m1 + a * u, m2 + b * u + c * v]))
        return log_p[0] + log_p[1] - (u * u + v * v) / 2, p

    u, v = start
    height, p = at(u, v)
    rate: Floats | float = 1.0
    aa, bb, bc, cc = a * a, b * b, b * c, c * c
    for _ in range(MOST_STEPS):
        expected = n * p
        r, w = y - expected, expected - expected * p
        uu, uv, vv = 1 + aa * w[0] + bb * w[1], bc * w[1], 1 + cc * w[1]
        gu, gv, determinant = a * r[0] + b * r[1] - u, c * r[1] - v, uu * vv - uv * uv
        du, dv = (vv * gu - uv * gv) / determinant, (uu * gv - uv * gu) / determinant
        moving = du * gu + dv * gv > 1e-4
        if not np.count_nonzero(moving):
            break
        new_u, new_v = u + rate * du, v + rate * dv
        new_height, new_p = at(new_u, new_v)
        rose = moving & (new_height > height)
        u, v, height = np.where(rose, new_u, u), np.where(rose, new_v, v), np.where(rose, new_height, height)
        p, rate = np.where(rose, new_p, p), np.where(rose, 1, rate / 2)
    across = np.sqrt(vv / determinant)
    return np.array([u, v, across, -uv / vv * across, 1 / np.sqrt(vv)])


def _integrate(theta: Floats, y: Floats, n: Floats, centre: Floats) -> tuple[Floats, Floats, Floats]:
    """Each round's log-likelihood, gradient and Hessian. Arrays are (inner nodes x) outer nodes x rounds.

    The factor is lower triangular, so u moves with the outer node alone and v = v0 + scale * inner node.
    """
    (m1, m2, a, b, c), (mode_u, mode_v, across, skew, scale) = theta, centre
    outer, inner = NODES[:, None], NODES[:, None, None]
    u, v0 = mode_u + across * outer, mode_v + skew * outer
    v = v0 + scale * inner
    log_p1, p1 = _log_binomial(y[0], n[0], m1 + a * u)
    terms, p2 = _log_binomial(y[1], n[1], m2 + b * u + c * v)
    terms += log_p1 - u * u / 2 + LOG_WEIGHTS[:, None]
    terms += LOG_WEIGHTS[:, None, None] - v * v / 2
    top = terms.max(axis=(0, 1))
    weight = np.exp(np.maximum(terms - top, -200))
    mass = weight.sum(axis=0)
    total = mass.sum(axis=0)

    def over_inner(weighted: Floats) -> tuple[Floats, Floats, Floats]:
        """Sums of the values times 1, v and v squared."""
        s0, s1, s2 = (POWERS @ weighted.reshape(len(NODES), -1)).reshape(3, *u.shape)
        by_v = v0 * s0 + scale * s1
        return s0, by_v, v0 * by_v + scale * (v0 * s1 + scale * s2)

    expected1, expected2 = n[0] * p1, n[1] * p2
    r1, r2 = y[0] - expected1, y[1] - expected2
    bend1 = mass * (r1 * r1 - expected1 * (1 - p1))
    slope2, bend2 = over_inner(weight * r2), over_inner(weight * (r2 * r2 - expected2 * (1 - p2)))
    # Means over the nodes of each kind of term, times 1, u and u squared.
    kinds = np.array([mass * r1, *slope2[:2], bend1, r1 * slope2[0], r1 * slope2[1], *bend2])
    powers = np.array([np.ones(u.shape), u, u * u]) / total
    means = (kinds.transpose(2, 0, 1) @ powers.T).reshape(len(total), -1)
    gradient = means.take(FIRST, axis=1)
    hessian = means.take(SECOND, axis=1) - gradient[:, None] * gradient[..., None]
    return top + np.log(total * across * scale), gradient, hessian
