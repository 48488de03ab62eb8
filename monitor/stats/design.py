"""Covariates as a matrix of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from natsort import natsorted, ns
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.stats.sparse import RARE, Support

COLLINEAR = 1e-10  # share of a column's sum of squares that the earlier columns leave unexplained


@dataclass(frozen=True)
class Design:
    """A number is its own term; a text has a term `column=level` for each level but its first."""

    levels: Mapping[str, Sequence[str] | None]  # per column; None for a number

    @classmethod
    def learn(cls, covariates: pd.DataFrame, patient: NDArray | None = None) -> "Design":
        """`patient` numbers each row's patient from 0, where they have several."""
        return cls({name: _levels(values, patient) for name, values in covariates.items()})

    def support(self, covariates: pd.DataFrame, patient: NDArray | None = None) -> dict[str, Support]:
        """How many patients each term rests on."""
        numbered = np.arange(len(covariates)) if patient is None else patient
        found = []
        for name, levels in self.levels.items():
            if levels is None:
                found.append(Support.of_number(covariates[name].to_numpy(float), numbered))
            else:
                reference, *others = _patients_at(levels, covariates[name], patient)
                found += [Support.of_level(size, reference) for size in others]
        return dict(zip(self.terms, found, strict=True))

    @property
    def terms(self) -> list[str]:
        return [
            term
            for name, levels in self.levels.items()
            for term in ([name] if levels is None else [f"{name}={level}" for level in levels[1:]])
        ]

    def matrix(self, covariates: pd.DataFrame) -> NDArray:
        """Patients x terms, with NaN where a covariate is missing."""
        parts = [_encode(covariates[name], levels) for name, levels in self.levels.items()]
        return np.column_stack([np.empty((len(covariates), 0)), *parts])


def independent_columns(x: NDArray) -> NDArray:
    """Marks the columns that are no combination of those before them."""
    left = x.T @ x
    floor = COLLINEAR * left.diagonal()
    keep = np.zeros(x.shape[1], bool)
    for column in range(len(keep)):
        if left[column, column] > floor[column]:
            keep[column] = True
            left = left - np.outer(left[column], left[column] / left[column, column])
    return keep


def require_full_rank(x: NDArray, terms: Sequence[str]) -> None:
    """Refuse terms whose effects cannot be told apart, from each other or from a baseline."""
    constant = np.ptp(x, axis=0) == 0
    repeated = ~independent_columns(x - x.mean(axis=0))
    problems = [
        f"'{term}' is the same for every patient, so it has no effect to estimate. Leave it out."
        if same
        else f"'{term}' follows from the other covariates, so its effect cannot be told apart. Leave it out."
        for term, same, redundant in zip(terms, constant, repeated, strict=True)
        if same or redundant
    ]
    if problems:
        raise InputError(*problems)


def _levels(values: pd.Series, patient: NDArray | None) -> list[str] | None:
    if pd.api.types.is_numeric_dtype(values):
        return None
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = list(values.cat.remove_unused_categories().cat.categories)
    else:
        levels = natsorted(values.dropna().unique(), alg=ns.IGNORECASE)
    if len(levels) < 2:
        raise InputError(
            f"'{values.name}' is the same for every patient, so it has no effect to estimate. Leave it out."
        )
    # Against a rare reference, every other level's ratio would rest on its few patients.
    sizes = _patients_at(levels, values, patient)
    common = [level for level, size in zip(levels, sizes, strict=True) if size > RARE]
    if len(common) > 1:
        levels.remove(common[0])
        levels.insert(0, common[0])
    return levels


def _patients_at(levels: Sequence[str], values: pd.Series, patient: NDArray | None) -> list[int]:
    codes = pd.Index(levels).get_indexer(values)
    patient = np.arange(len(values)) if patient is None else patient
    return [len(np.unique(patient[codes == code])) for code in range(len(levels))]


def _encode(values: pd.Series, levels: Sequence[str] | None) -> NDArray:
    if levels is None:
        return values.to_numpy(float, na_value=np.nan)
    codes, missing = pd.Index(levels).get_indexer(values), values.isna().to_numpy()
    unseen = values[(codes < 0) & ~missing]
    if len(unseen):
        raise InputError(
            f"The model was fitted on nobody whose '{values.name}' is '{unseen.iloc[0]}'. "
            f"It knows {', '.join(map(str, levels))}."
        )
    return np.where(missing[:, None], np.nan, codes[:, None] == np.arange(1, len(levels)))
