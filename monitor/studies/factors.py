"""Columns as factors: measurements cut into bands, and the reference level first."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.sheets.table import SheetTable
from monitor.stats.sparse import RARE
from monitor.wording import counted

FEW_VALUES = 6  # a numeric column with no more than these holds codes, such as a grade
SHORTEST_WORD = 4  # shorter levels that differ by a letter are codes, such as M and F
# What tells graded levels apart: "grade 2" is no slip for "grade 3", nor "stage IIb" for "stage IIa".
GRADING = re.compile(r"\d+[a-d]?|[-+<>≤≥]|\b[ivx]+[a-d]?\b|\b\w\b")


def as_factors(
    covariates: pd.DataFrame, cuts: Mapping[str, str], references: Mapping[str, str]
) -> pd.DataFrame:
    factors = {name: _factor(values, cuts.get(name)) for name, values in covariates.items()}
    factors |= {name: _with_reference(name, factors[name], level) for name, level in references.items()}
    return pd.DataFrame(factors, index=covariates.index)


def per_factor(table: SheetTable, factors: Collection[str], text: str) -> dict[str, str]:
    """Reads `column=value; column=value`."""
    found = {}
    for pair in filter(str.strip, text.split(";")):
        name, _, value = map(str.strip, pair.partition("="))
        header = table.find(name)
        if not value or header is None or header not in factors:
            raise InputError(f"Write '{pair.strip()}' as column=value, naming one of the report's factors.")
        found[header] = value
    return found


def spelled_like(model: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """The covariates under the headers and spellings of `model`, which may come from another file."""
    matched = {}
    for (name, known), (_, values) in zip(model.items(), covariates.items(), strict=True):
        if pd.api.types.is_numeric_dtype(known) != pd.api.types.is_numeric_dtype(values):
            raise InputError(f"'{name}' holds numbers for one set of patients and text for the other.")
        if isinstance(known.dtype, pd.CategoricalDtype):
            spelling = {level.casefold(): level for level in known.cat.categories}
            values = values.cat.rename_categories(
                [spelling.get(one.casefold(), one) for one in values.cat.categories]
            )
        matched[name] = values
    return pd.DataFrame(matched)


def term_label(term: str) -> str:
    """A model's term `column=level` as a report prints it, since `size=>50` reads as "50 or more"."""
    return term.replace("=", ": ", 1)


def suspected_typos(covariates: pd.DataFrame, patient: NDArray | None = None) -> list[str]:
    """A sentence for each rare level that is one slip of the keys from a commoner one.

    `patient` is each row's patient, where they have several.
    """
    found = []
    for name, sizes in _level_sizes(covariates, patient).items():
        for level, size in sizes[sizes <= RARE].items():
            commoner = sizes.index[sizes > size]
            if alike := [other for other in commoner if _one_slip_apart(str(level), str(other))]:
                found.append(
                    f"In '{name}', '{level}' ({counted(size, 'patient')}) looks like a typo of '{alike[0]}'. "
                    "It was taken as a level of its own. If it is a typo, correct the file."
                )
    return found


def rare_levels(covariates: pd.DataFrame, patient: NDArray) -> dict[str, list[str]]:
    rare = {
        name: list(sizes.index[sizes <= RARE]) for name, sizes in _level_sizes(covariates, patient).items()
    }
    return {name: levels for name, levels in rare.items() if levels}


def _level_sizes(covariates: pd.DataFrame, patient: NDArray | None) -> dict[str, pd.Series]:
    """Per factor, the patients at each level, commonest first."""
    rows = pd.Series(np.arange(len(covariates)) if patient is None else patient, covariates.index)
    return {
        str(name): rows.groupby(values, observed=True).nunique().sort_values(ascending=False)
        for name, values in covariates.select_dtypes("category").items()
    }


def _one_slip_apart(first: str, second: str) -> bool:
    """A letter added, dropped, changed or moved."""
    words = [first.casefold(), second.casefold()]
    if max(map(len, words)) < SHORTEST_WORD or GRADING.findall(words[0]) != GRADING.findall(words[1]):
        return False
    shortened = [{word[:cut] + word[cut + 1 :] for cut in range(len(word) + 1)} for word in words]
    return not shortened[0].isdisjoint(shortened[1])


def _factor(values: pd.Series, cuts: str | None) -> pd.Categorical:
    if not pd.api.types.is_numeric_dtype(values):
        if cuts:
            raise InputError(f"'{values.name}' holds text, so it cannot be cut at {cuts}.")
        return pd.Categorical(values)
    if cuts:
        return _bands(values, _cut_points(cuts))
    distinct = np.unique(values.dropna())
    if len(distinct) <= FEW_VALUES:
        return pd.Categorical(values, distinct).rename_categories(_spell)
    thirds = np.nanquantile(values, [1 / 3, 2 / 3], method="higher")
    # Where a third or more share the lowest value, as with no positive nodes, they are the first band.
    return _bands(values, np.unique(np.maximum(thirds, distinct[1])).tolist())


def _cut_points(cuts: str) -> list[float]:
    points = pd.to_numeric(pd.Series(cuts.split(",")).str.strip(" %"), errors="coerce")
    if not np.isfinite(points).all():
        raise InputError(f"Cut points are numbers with commas between them, such as 40,60. Found '{cuts}'.")
    return sorted(set(points))


def _bands(values: pd.Series, points: Sequence[float]) -> pd.Categorical:
    between = [f"{low} to under {high}" for low, high in pairwise(map(_spell, points))]
    labels = [f"under {_spell(points[0])}", *between, f"{_spell(points[-1])} or more"]
    return pd.cut(values.to_numpy(), [-np.inf, *points, np.inf], right=False, labels=labels)


def _spell(value: float) -> str:
    return np.format_float_positional(float(value), trim="-")


def _with_reference(name: str, factor: pd.Categorical, reference: str) -> pd.Categorical:
    levels = sorted(factor.categories, key=lambda level: level.casefold() != reference.casefold())
    if not levels or levels[0].casefold() != reference.casefold():
        raise InputError(f"'{name}' has no level '{reference}'. It has: {', '.join(levels)}.")
    return factor.reorder_categories(levels)
