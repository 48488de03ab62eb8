"""Who the patients are: the factors' levels, counted in groups that are to be compared."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import rel_entr

from monitor.stats.chi_square import ChiSquare
from monitor.stats.sparse import RARE, WARIER, confirmed

MISSING_LEVEL = "(missing)"
SPARSE = 5  # an expected count below this makes the chi-square test rough
MOST_SPARSE = 0.2  # of cells, and none below 1, for the test to hold its size even so (Cochran 1954)


@dataclass(frozen=True)
class FactorCounts:
    factor: str
    counts: dict[str, list[int]]  # per level, patients in each group
    p: float  # Pearson's chi-square, among patients who have a value
    approximate: bool
    note: str | None


@dataclass(frozen=True)
class Comparison:
    title: str
    groups: dict[str, int]  # patients in each
    factors: list[FactorCounts]


def compare_groups(title: str, group: pd.Categorical, factors: pd.DataFrame) -> Comparison:
    group = group.remove_unused_categories()
    sizes = group.value_counts().to_dict()
    grouped = factors[group.codes >= 0]
    codes = group.codes[group.codes >= 0]
    return Comparison(title, sizes, [_count(values, codes, len(sizes)) for _, values in grouped.items()])


def _count(values: pd.Series, group: NDArray, groups: int) -> FactorCounts:
    levels = [*values.cat.categories, MISSING_LEVEL]
    counts = np.zeros((len(levels), groups), int)
    np.add.at(counts, (values.cat.codes.to_numpy(), group), 1)  # the code of a missing value is -1
    present = {level: row for level, row in zip(levels, counts.tolist(), strict=True) if any(row)}
    return FactorCounts(str(values.name), present, *_pearson(counts[:-1]))


def _pearson(counts: NDArray) -> tuple[float, bool, str | None]:
    """Among the levels and groups that are not rare."""
    common = counts[np.ix_(counts.sum(axis=1) > RARE, counts.sum(axis=0) > RARE)]
    common = common[np.ix_(common.any(axis=1), common.any(axis=0))]
    some_rare = common.sum() < counts.sum()
    if min(common.shape) < 2:
        return math.nan, False, "too few patients to test" if some_rare else "nothing to compare"
    expected = np.outer(common.sum(axis=1), common.sum(axis=0)) / common.sum()
    df = (common.shape[0] - 1) * (common.shape[1] - 1)
    usual = ChiSquare("Pearson", ((common - expected) ** 2 / expected).sum(), df)
    check = ChiSquare("likelihood ratio", 2 * rel_entr(common, expected).sum(), df)
    approximate = bool(expected.min() < SPARSE)
    thin = expected.min() < 1 or (expected < SPARSE).mean() > MOST_SPARSE
    test = confirmed(usual, check) if thin else usual
    notes = [f"without levels or groups of {RARE} patients or fewer"] if some_rare else []
    if test is not usual:
        notes.append(WARIER)
    return test.p, approximate, "; ".join(notes) or None
