"""The longitudinal GEE: logit P(positive) = a[round] + b[lab, round], with cases as clusters.

Generalized estimating equations (Liang and Zeger, 1986) with an exchangeable working correlation
and the sandwich variance. Each (lab, round) *cell* has a mean p of its own, and s = sqrt(p (1 - p)).
Let M count the calls per case and cell, m be its row totals and c = rho / (1 + (m - 1) rho).
The information is then diag(s) [diag(column totals of M) - M' diag(c) M] diag(s), a diagonal minus a
matrix of low rank, so nothing the size of a cluster or of the whole model is ever inverted.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from monitor.stats.arrays import Floats, Indices

# At 1 a round of faultless labs is singular. Calls on one tumour cannot truly be negatively correlated.
CORRELATION_RANGE = (1e-9, 0.99)
TOLERANCE = 1e-8
MOST_STEPS = 200
LARGEST_LOGIT = 25


@dataclass(frozen=True, eq=False)
class RoundCalls:
    """Counts of interpretable and of positive calls, cases x raters. Rater 0 is the reference."""

    cases: Sequence[Hashable]
    called: Floats
    positive: Floats


@dataclass(frozen=True, eq=False)
class GeeFit:
    """Per round, each lab's b and its robust standard error.

    Both are NaN where the lab or the reference called every core the same way, so that b is not finite.
    """

    estimates: list[Floats]
    standard_errors: list[Floats]
    correlation: float
    converged: bool


@dataclass(frozen=True, eq=False)
class _Block:
    """Some cells, and the cases that they called."""

    cases: Indices
    cells: slice
    called: Floats
    positive: Floats
    baseline: Indices  # per cell, the column of its round's reference


def fit_gee(rounds: Sequence[RoundCalls]) -> GeeFit:
    kept = [_varies(one) for one in rounds]
    estimates = [np.full(len(mask) - 1, np.nan) for mask in kept]
    errors = [values.copy() for values in estimates]
    if not any(mask[0] for mask in kept):
        return GeeFit(estimates, errors, np.nan, converged=True)
    blocks = _blocks(rounds, kept)
    model = _Model(blocks)
    converged = model.solve()
    variance = model.contrast_variances() if converged else np.full(len(model.logits), np.nan)
    for block, mask, estimate, error in zip(blocks, kept, estimates, errors, strict=True):
        if converged and mask[0]:
            logits = model.logits[block.cells]
            estimate[mask[1:]] = logits[1:] - logits[0]
            error[mask[1:]] = np.sqrt(variance[block.cells][1:])
    for estimate, error in zip(estimates, errors, strict=True):
        # A lab that matches the reference call for call is left with only rounding error in both.
        same = error < 1e-7
        estimate[same & (np.abs(estimate) < 1e-6)] = error[same] = 0
    return GeeFit(estimates, errors, model.correlation, converged)


def _varies(calls: RoundCalls) -> NDArray[np.bool_]:
    positive = calls.positive.sum(axis=0)
    return (positive > 0) & (positive < calls.called.sum(axis=0))


def _blocks(rounds: Sequence[RoundCalls], kept: Sequence[NDArray[np.bool_]]) -> list[_Block]:
    number: dict[Hashable, int] = {}
    blocks, start = [], 0
    for one, mask in zip(rounds, kept, strict=True):
        cases = np.array([number.setdefault(case, len(number)) for case in one.cases], dtype=np.intp)
        width = int(mask.sum())
        counts = (one.called, one.positive) if mask.all() else (one.called[:, mask], one.positive[:, mask])
        blocks.append(_Block(cases, slice(start, start + width), *counts, np.zeros(width, dtype=np.intp)))
        start += width
    return blocks


def _merge(blocks: Sequence[_Block], cases: int) -> _Block:
    cells = blocks[-1].cells.stop
    called, positive = np.zeros((2, cases, cells))
    for block in blocks:
        called[block.cases, block.cells] = block.called
        positive[block.cases, block.cells] = block.positive
    baseline = np.concatenate([block.baseline + block.cells.start for block in blocks])
    return _Block(np.arange(cases), slice(0, cells), called, positive, baseline)


class _BlockInverse:
    """Inverts one block's information over the cases that no other block holds, on its shorter side."""

    def __init__(self, block: _Block, link: Indices, weight: Floats) -> None:
        linked = link[block.cases] >= 0
        self.links = link[block.cases][linked]
        self.totals = block.called.sum(axis=0)
        called, c = block.called[~linked], weight[block.cases][~linked]
        self.shares = called / self.totals if len(called) < len(self.totals) else None
        if self.shares is None:
            self.inverse = np.linalg.inv(np.diag(self.totals) - called.T @ (c[:, None] * called))
        else:
            self.inverse = np.linalg.inv(np.diag(1 / c) - called @ self.shares.T)
        self.reach = self.solve(block.called[linked].T)  # cells x linked cases
        self.coupling = block.called[linked] @ self.reach

    def solve(self, values: Floats) -> Floats:
        if self.shares is None:
            return self.inverse @ values
        return (values.T / self.totals).T + self.shares.T @ (self.inverse @ (self.shares @ values))


class _Inverse:
    """The whole information's inverse: the blocks', corrected by Woodbury for the cases that link them."""

    def __init__(self, blocks: Sequence[_Block], linked: NDArray[np.bool_], weight: Floats) -> None:
        link = np.where(linked, linked.cumsum() - 1, -1)
        self.parts = [(block, _BlockInverse(block, link, weight)) for block in blocks]
        capacitance = np.diag(1 / weight[linked])
        for _, part in self.parts:
            if part.links.size:
                capacitance[np.ix_(part.links, part.links)] -= part.coupling
        self.linking = np.linalg.inv(capacitance)

    def solve(self, values: Floats) -> Floats:
        solved = np.concatenate([part.solve(values[block.cells]) for block, part in self.parts])
        linked = [(block.cells, part) for block, part in self.parts if part.links.size]
        pull = np.zeros(len(self.linking))
        for cells, part in linked:
            pull[part.links] += values[cells] @ part.reach
        pull = self.linking @ pull
        for cells, part in linked:
            solved[cells] += part.reach @ pull[part.links]
        return solved


class _Model:
    def __init__(self, blocks: Sequence[_Block]) -> None:
        self.called = np.concatenate([block.called.sum(axis=0) for block in blocks])
        self.positive = np.concatenate([block.positive.sum(axis=0) for block in blocks])
        cases = np.concatenate([block.cases for block in blocks])
        self.sizes = np.bincount(cases, np.concatenate([block.called.sum(axis=1) for block in blocks]))
        self.linked = np.bincount(cases) > 1
        if self.linked.sum() > len(self.called):  # a few raters reading many cases again: work on cells
            blocks = [_merge(blocks, len(self.sizes))]
            self.linked[:] = False
        self.blocks = blocks
        self._move_to(logit(self.positive / self.called))

    def _move_to(self, logits: Floats) -> None:
        self.logits = logits
        self.p = p = expit(logits)
        self.s = np.sqrt(p * (1 - p))
        self.case_residuals = np.zeros(len(self.sizes))
        per_positive, per_call = 1 / self.s, p / self.s
        for block in self.blocks:
            residuals = block.positive @ per_positive[block.cells] - block.called @ per_call[block.cells]
            self.case_residuals[block.cases] += residuals
        squares = (self.positive * (1 - p) / p + (self.called - self.positive) * p / (1 - p)).sum()
        pairs = max(self.sizes @ (self.sizes - 1), 1)
        mean_product = (self.case_residuals @ self.case_residuals - squares) / pairs
        self.correlation = float(np.clip(mean_product * self.sizes.sum() / squares, *CORRELATION_RANGE))
        self.weight = self.correlation / (1 + (self.sizes - 1) * self.correlation)

    def solve(self) -> bool:
        """Fisher scoring. The inverse only steers the steps, so it is kept while rho barely moves."""
        inverted_at, rate, last = np.inf, 1.0, np.zeros(len(self.logits))
        for _ in range(MOST_STEPS):
            if abs(self.correlation - inverted_at) > 0.05 * (1 - self.correlation):
                inverse, inverted_at = _Inverse(self.blocks, self.linked, self.weight), self.correlation
            pull = self.weight * self.case_residuals
            shared = np.concatenate([pull[block.cases] @ block.called for block in self.blocks])
            step = inverse.solve((self.positive - self.called * self.p) / self.s - shared) / self.s
            if np.abs(step).max() < TOLERANCE:
                return True
            if step @ last < -0.6 * (last @ last):  # swinging to and fro, as with very few cases
                rate = max(rate / 2, 0.1)
            self._move_to((self.logits + rate * step.clip(-1, 1)).clip(-LARGEST_LOGIT, LARGEST_LOGIT))
            last = step
        return False

    def contrast_variances(self) -> Floats:
        """Per cell, the sum over cases of their squared influence on its difference from the reference."""
        inverse = _Inverse(self.blocks, self.linked, self.weight)
        passed_on = np.zeros((len(inverse.linking), len(self.sizes)))  # through linked cases, from any case
        for block, part in inverse.parts:
            if part.links.size:
                passed_on[np.ix_(part.links, block.cases)] += (self._scores(block) @ part.reach).T
        passed_on = inverse.linking @ passed_on
        products = passed_on @ passed_on.T
        variances = []
        for block, part in inverse.parts:
            reach = self._contrasts(block, part.reach)
            own = passed_on[np.ix_(part.links, block.cases)]
            influence = self._contrasts(block, part.solve(self._scores(block).T)) + reach @ own
            elsewhere = products[np.ix_(part.links, part.links)] - own @ own.T
            variances.append((influence**2).sum(axis=1) + (reach @ elsewhere * reach).sum(axis=1))
        return np.concatenate(variances).clip(min=0)

    def _scores(self, block: _Block) -> Floats:
        p, s = self.p[block.cells], self.s[block.cells]
        pull = (self.weight * self.case_residuals)[block.cases]
        return (block.positive - block.called * p) / s - block.called * pull[:, None]

    def _contrasts(self, block: _Block, values: Floats) -> Floats:
        scaled = values / self.s[block.cells, None]
        return scaled - scaled[block.baseline]
