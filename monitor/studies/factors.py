"""Columns as factors: measurements cut into bands, and the reference level first."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sheets.table import SheetTable

FEW_VALUES = 6  # a numeric column with no more than these holds codes, such as a grade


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
