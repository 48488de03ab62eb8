"""The longitudinal GEE: logit P(positive) = a[round] + b[lab, round], with cases as clusters.

Generalized estimating equations (Liang and Zeger, 1986) with an exchangeable working correlation
and the sandwich variance. Each (lab, round) *cell* has a mean p of its own, and s = sqrt(p (1 - p)).
Let M count the calls per case and cell, m be its row totals and c = rho / (1 + (m - 1) rho).
The information is then diag(s) [diag(column totals of M) - M' diag(c) M] diag(s), a diagonal minus a
matrix of low rank, so nothing the size of a cluster or of the whole model is ever inverted.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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
    baseline: Indices  # the column of the reference: one for all the cells, or each one's

    @cached_property
    def totals(self) -> Floats:
        return self.called.sum(axis=0)

    @cached_property
    def overlap(self) -> Floats:
        """Cases x cases: how much of each is called in the same cells. It does not depend on the fit."""
        return (self.called / self.totals) @ self.called.T


def fit_gee(rounds: Sequence[RoundCalls], earlier: Sequence[RoundCalls] = ()) -> GeeFit:
    """`earlier` rounds are fitted with the others, but get no results."""
    fitted = [*earlier, *rounds]
    kept = [_varies(one) for one in fitted]
    estimates = [np.full(len(mask) - 1, np.nan) for mask in kept[len(earlier) :]]
    errors = [values.copy() for values in estimates]
    if not any(mask[0] for mask in kept):
        return GeeFit(estimates, errors, np.nan, converged=True)
    blocks = _blocks(fitted, kept)
    model = _Model(blocks)
    if not model.solve():
        return GeeFit(estimates, errors, model.correlation, converged=False)
    wanted = blocks[len(earlier) :]
    variance = model.contrast_variances(first_cell=wanted[0].cells.start)
    for block, mask, estimate, error in zip(wanted, kept[len(earlier) :], estimates, errors, strict=True):
        if mask[0]:
            logits = model.logits[block.cells]
            estimate[mask[1:]] = logits[1:] - logits[0]
            error[mask[1:]] = np.sqrt(variance[block.cells][1:])
    for estimate, error in zip(estimates, errors, strict=True):
        # A lab that matches the reference call for call is left with only rounding error in both.
        same = error < 1e-7
        estimate[same & (np.abs(estimate) < 1e-6)] = error[same] = 0
    return GeeFit(estimates, errors, model.correlation, converged=True)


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
        baseline = np.zeros(min(width, 1), dtype=np.intp)
        blocks.append(_Block(cases, slice(start, start + width), *counts, baseline))
        start += width
    return blocks


def _merge(blocks: Sequence[_Block], cases: int) -> _Block:
    cells = blocks[-1].cells.stop
    called, positive = np.zeros((2, cases, cells))
    for block in blocks:
        called[block.cases, block.cells] = block.called
        positive[block.cases, block.cells] = block.positive
    baseline = np.concatenate([np.full(len(block.totals), block.cells.start) for block in blocks])
    return _Block(np.arange(cases), slice(0, cells), called, positive, baseline)


class _ByCells:
    """The inverse of a block's information over the cases that no other block holds, as a matrix of cells.

    `reach` is that inverse applied to each linked case's calls, and `coupling` joins those cases through it.
    """

    def __init__(self, block: _Block, linked: NDArray[np.bool_], c: Floats) -> None:
        self._inverse = np.linalg.inv(np.diag(block.totals) - block.called.T @ (c[:, None] * block.called))
        self.reach = block.called[linked] @ self._inverse
        self.coupling = self.reach @ block.called[linked].T

    def project(self, values: Floats) -> Floats:
        """All that `pull` and `solve` need of `values`, whose last axis runs over the cells."""
        return values

    def pull(self, projected: Floats) -> Floats:
        """On the linked cases."""
        return projected @ self.reach.T

    def solve(self, values: Floats, projected: Floats, passed_on: Floats) -> Floats:
        """With what the linked cases pass on."""
        return values @ self._inverse + passed_on @ self.reach


class _ByCases:
    """The same by Woodbury, where there are fewer cases than cells. It works on the cases' overlap."""

    def __init__(self, block: _Block, linked: NDArray[np.bool_], c: Floats) -> None:
        self._block = block
        identity = np.eye(len(c))
        self._inverse = np.linalg.inv(identity - c[:, None] * block.overlap) * c
        self._mix = identity[linked] + block.overlap[linked] @ self._inverse  # linked cases x cases
        self.coupling = self._mix @ block.overlap[:, linked]

    @property
    def reach(self) -> Floats:
        return self._mix @ self._block.called / self._block.totals

    def project(self, values: Floats) -> Floats:
        return (values / self._block.totals) @ self._block.called.T

    def pull(self, projected: Floats) -> Floats:
        return projected @ self._mix.T

    def solve(self, values: Floats, projected: Floats, passed_on: Floats) -> Floats:
        of_cases = projected @ self._inverse + passed_on @ self._mix
        return (values + of_cases @ self._block.called) / self._block.totals


class _Part(NamedTuple):
    block: _Block
    links: Indices  # its linked cases, numbered among all of those
    inverse: _ByCells | _ByCases


class _Inverse:
    """The whole information's inverse: the blocks', corrected by Woodbury for the cases that link them."""

    def __init__(self, blocks: Sequence[_Block], linked: NDArray[np.bool_], weight: Floats) -> None:
        number = linked.cumsum() - 1
        unlinked_weight = np.where(linked, 0, weight)
        capacitance = np.diag(1 / weight[linked])
        self.parts = []
        for block in blocks:
            on_shorter_side = _ByCases if len(block.cases) < len(block.totals) else _ByCells
            inverse = on_shorter_side(block, linked[block.cases], unlinked_weight[block.cases])
            links = number[block.cases][linked[block.cases]]
            capacitance[np.ix_(links, links)] -= inverse.coupling
            self.parts.append(_Part(block, links, inverse))
        self.linking = np.linalg.inv(capacitance)

    def solve(self, values: Floats) -> Floats:
        projections = [inverse.project(values[block.cells]) for block, _, inverse in self.parts]
        pull = np.zeros(len(self.linking))
        for (_, links, inverse), projected in zip(self.parts, projections, strict=True):
            pull[links] += inverse.pull(projected)
        passed_on = self.linking @ pull
        solved = np.empty_like(values)
        for (block, links, inverse), projected in zip(self.parts, projections, strict=True):
            solved[block.cells] = inverse.solve(values[block.cells], projected, passed_on[links])
        return solved


class _Model:
    def __init__(self, blocks: Sequence[_Block]) -> None:
        self.called = np.concatenate([block.totals for block in blocks])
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

    def contrast_variances(self, first_cell: int) -> Floats:
        """Per cell, the sum over cases of their squared influence on its difference from the reference.

        Blocks that end before `first_cell` are left as NaN.
        """
        whole = _Inverse(self.blocks, self.linked, self.weight)
        pieces = [(part, self._scores(part.block), part.inverse.reach) for part in whole.parts]
        passed_on = np.zeros((len(whole.linking), len(self.sizes)))  # through linked cases, from any case
        for (block, links, _), scores, reach in pieces:
            passed_on[np.ix_(links, block.cases)] += reach @ scores.T
        passed_on = whole.linking @ passed_on
        products = passed_on @ passed_on.T
        variances = np.full(len(self.logits), np.nan)
        for (block, links, inverse), scores, reach in pieces:
            if block.cells.stop <= first_cell:
                continue
            own = passed_on[np.ix_(links, block.cases)]
            influence = self._contrasts(block, inverse.solve(scores, inverse.project(scores), own.T))
            reached = self._contrasts(block, reach)
            elsewhere = products[np.ix_(links, links)] - own @ own.T
            variances[block.cells] = _column_products(influence, influence)
            variances[block.cells] += _column_products(elsewhere @ reached, reached)
        return variances.clip(min=0)

    def _scores(self, block: _Block) -> Floats:
        p, s = self.p[block.cells], self.s[block.cells]
        pull = (self.weight * self.case_residuals)[block.cases]
        return block.positive / s - block.called * (p / s + pull[:, None])

    def _contrasts(self, block: _Block, values: Floats) -> Floats:
        scaled = values / self.s[block.cells]
        scaled -= scaled[:, block.baseline]
        return scaled


def _column_products(one: Floats, other: Floats) -> Floats:
    return np.einsum("ij,ij->j", one, other)
