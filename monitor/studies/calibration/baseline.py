"""Who the patients are: the factors' levels, counted in groups that are to be compared."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.stats.calibration import ChiSquare

MISSING_LEVEL = "(missing)"
SPARSE = 5  # an expected count below this makes the chi-square test rough


@dataclass(frozen=True)
class FactorCounts:
    factor: str
    counts: dict[str, list[int]]  # per level, patients in each group
    p: float  # Pearson's chi-square, among patients who have a value
    approximate: bool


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


def _pearson(counts: NDArray) -> tuple[float, bool]:
    counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    if min(counts.shape) < 2:
        return math.nan, False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    test = ChiSquare("Pearson", ((counts - expected) ** 2 / expected).sum(), df)
    return test.p, bool(expected.min() < SPARSE)
