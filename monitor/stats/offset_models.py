"""What a factor says about survival once the tool's prediction is allowed for.

The model is: log odds of surviving = intercept + the factors' levels + the predicted log odds.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.stats.calibration import Patients, variance_inflation
from monitor.stats.chi_square import NO_TEST, ChiSquare
from monitor.stats.design import independent_columns
from monitor.stats.estimate import Estimate
from monitor.stats.logistic import LogisticFit, fit_logistic
from monitor.stats.sparse import RARE, WARIER, confirmed, confirmed_estimate, is_significant, is_thin, too_few
from monitor.stats.survival import censoring_weights


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    levels: Sequence[str]  # the preferred reference first
    codes: NDArray  # per patient, an index into `levels`, or -1 if missing
    rare: Mapping[str, int]  # the levels too small to test, with their patients in the whole cohort

    @classmethod
    def of(cls, name: str, levels: Sequence[str], codes: NDArray) -> "Factor":
        sizes = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
        rare = {level: size for level, size in zip(levels, sizes, strict=True) if 0 < size <= RARE}
        return cls(name, levels, codes, rare)

    def __getitem__(self, rows: NDArray) -> "Factor":
        return Factor(self.name, self.levels, self.codes[rows], self.rare)

    def groups(self) -> dict[str, NDArray]:
        """The rows of each level that has any."""
        rows = {level: np.flatnonzero(self.codes == code) for code, level in enumerate(self.levels)}
        return {level: found for level, found in rows.items() if len(found)}


@dataclass(frozen=True)
class FactorEffect:
    factor: str
    n: int
    reference: str | None
    log_odds_ratios: dict[str, Estimate]  # of surviving, per other level
    test: ChiSquare
    note: str | None = None


@dataclass(frozen=True, eq=False)
class _Model:
    patients: Patients
    weights: NDArray | None
    x: NDArray

    def fit(self, columns: NDArray | slice = slice(None)) -> LogisticFit:
        patients = self.patients
        return fit_logistic(
            self.x[:, columns], patients.alive, offset=patients.log_odds, weights=self.weights
        )


def offset_model(
    patients: Patients, factors: Sequence[Factor], weights: NDArray | None
) -> list[FactorEffect]:
    """The factors together, in patients whose status and factors are all known.

    Without weights each factor gets a likelihood ratio test. Weighted deviances are not chi-square, so with
    weights it gets a Wald test on the sandwich covariance. A rare level keeps a term of its own, so that it
    moves no other, but is neither tested nor reported.
    """
    if not len(patients):
        note = "no patient of known status has a value for every factor in the model"
        return [FactorEffect(factor.name, 0, None, {}, NO_TEST, note) for factor in factors]
    levels = [_reference_first(factor, patients.alive) for factor in factors]
    owner = np.repeat(np.arange(-1, len(factors)), [1, *(len(groups) - 1 for groups in levels)])
    x = _indicators(len(patients), [rows for groups in levels for rows in list(groups.values())[1:]])
    model = _Model(patients, weights, x)
    full = model.fit()
    return [
        _effect(model, full, factor, groups, owner == index)
        for index, (factor, groups) in enumerate(zip(factors, levels, strict=True))
    ]


def marker_alone(patients: Patients, factor: Factor, *, weighted: bool) -> tuple[FactorEffect, list[str]]:
    """One factor's own model, with censoring estimated per level, and the levels that could not be in it."""
    weights = np.zeros(len(patients))
    unfollowed = []
    for level, rows in factor.groups().items():
        group = patients[rows]
        if group.followed if weighted else group.known.any():
            weights[rows] = censoring_weights(group.time, group.died, group.horizon)
        else:
            unfollowed.append(level)
    used = weights > 0
    [effect] = offset_model(patients[used], [factor[used]], weights[used] if weighted else None)
    return effect, unfollowed


def _effect(
    model: _Model, full: LogisticFit, factor: Factor, groups: dict[str, NDArray], own: NDArray
) -> FactorEffect:
    reference, *others = groups
    common = [level for level in others if level not in factor.rare]
    tested = own.copy()
    tested[own] = [level in common for level in others]
    coef = np.where(_identified(model.x, tested), full.coef[tested], np.nan)
    cov = (full.cov if model.weights is None else full.robust_cov)[np.ix_(tested, tested)]
    reduced = model.fit(~tested)
    ratio_test = ChiSquare("likelihood ratio", reduced.deviance - full.deviance, full.rank - reduced.rank)
    usual = ratio_test if model.weights is None else _wald(coef, cov)
    ratios = {
        level: _ratio(coef[term], cov[term, term], model.patients.alive[groups[level]])
        for term, level in enumerate(common)
    }
    test = usual
    if usual.df and any(is_thin(reduced.fitted[groups[level]]) for level in (reference, *common)):
        for level, column in zip(common, np.flatnonzero(tested), strict=True):
            alone = np.arange(len(tested)) == column
            if is_significant(ratios[level].p):
                ratios[level] = confirmed_estimate(ratios[level], *_checks(model, full, groups, alone))
        if is_significant(usual.p):
            test = confirmed(usual, *_checks(model, full, groups, tested))
    ratios |= {
        level: Estimate(note=too_few(size)) for level, size in factor.rare.items() if level != reference
    }
    notes = [_caveat(test, common, factor.rare), None if test is usual else WARIER]
    note = "; ".join(filter(None, notes)) or None
    return FactorEffect(
        factor.name, len(model.patients), reference, ratios, test if test.df else NO_TEST, note
    )


def _checks(model: _Model, full: LogisticFit, groups: dict[str, NDArray], tested: NDArray) -> list[ChiSquare]:
    """Score and likelihood ratio tests of some columns, with variances from the model without them.

    The sandwich takes its variance from the residuals, and a small level's own term all but removes those.
    """
    reduced = model.fit(~tested)
    df = full.rank - reduced.rank
    if not df:
        return []
    alive = model.patients.alive
    chance = reduced.fitted
    weights = np.ones(len(alive)) if model.weights is None else model.weights
    information = weights * chance * (1 - chance)
    variance = information.copy()
    for rows in groups.values():
        variance[rows] *= variance_inflation(chance[rows], alive[rows], weights[rows])
    # What is left of the tested columns once the others are allowed for.
    root = np.sqrt(information)[:, None]
    others = model.x[:, ~tested]
    left = model.x[:, tested] - others @ np.linalg.lstsq(others * root, model.x[:, tested] * root)[0]
    score = (weights * (alive - chance)) @ left
    score_cov = (left.T * variance) @ left
    # Weights stretch the deviance by about as much as they inflate the variance (Rao and Scott 1981).
    stretch = np.trace(np.linalg.pinv((left.T * information) @ left, hermitian=True) @ score_cov) / df
    return [
        ChiSquare("score", float(score @ np.linalg.pinv(score_cov, hermitian=True) @ score), df),
        ChiSquare("likelihood ratio", float((reduced.deviance - full.deviance) / max(stretch, 1)), df),
    ]


def as_ratio(log: Estimate) -> Estimate:
    with np.errstate(over="ignore"):
        estimate, low, high = np.exp([log.estimate, log.low, log.high]).tolist()
    return Estimate(estimate, low, high, p=log.p, note=log.note)


def _reference_first(factor: Factor, alive: NDArray) -> dict[str, NDArray]:
    """Odds ratios are taken against the first level that is not rare and has both outcomes."""
    groups = factor.groups()

    def unfitness(level: str) -> tuple[bool, bool]:
        outcomes = alive[groups[level]]
        return level in factor.rare, bool(outcomes.all() or not outcomes.any())

    reference = min(groups, key=unfitness)
    return {reference: groups[reference]} | groups


def _indicators(n: int, groups: list[NDArray]) -> NDArray:
    x = np.zeros((n, 1 + len(groups)))
    x[:, 0] = 1
    for column, rows in enumerate(groups, 1):
        x[rows, column] = 1
    return x


def _identified(x: NDArray, own: NDArray) -> NDArray:
    """Which of a factor's levels the other factors do not already spell out."""
    return independent_columns(np.hstack([x[:, ~own], x[:, own]]))[(~own).sum() :]


def _ratio(coef: float, variance: float, alive: NDArray) -> Estimate:
    if math.isfinite(coef):
        return Estimate.wald(float(coef), math.sqrt(variance))
    if alive.all() or not alive.any():
        return Estimate(note=f"no {'deaths' if alive.any() else 'survivors'} at this level")
    return Estimate(note="cannot be told apart from the other factors")


def _wald(coef: NDArray, cov: NDArray) -> ChiSquare:
    finite = np.isfinite(coef)
    if not finite.any():
        return ChiSquare("Wald")
    chi2 = coef[finite] @ np.linalg.pinv(cov[np.ix_(finite, finite)], hermitian=True) @ coef[finite]
    return ChiSquare("Wald", float(chi2), int(finite.sum()))


def _caveat(test: ChiSquare, common: list[str], rare: Mapping[str, int]) -> str | None:
    small = ", ".join(f"'{level}' ({size})" for level, size in rare.items())
    if not common:
        return f"no test, because too few patients have {small}" if rare else "only one level is present"
    if not test.df:
        return "no level has an odds ratio, so there is no test"
    if test.df < len(common):
        return "the test leaves out levels that have no odds ratio"
    return f"the test leaves out {small}: too few patients" if rare else None
