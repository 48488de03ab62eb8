"""A cohort's columns as measurements and categories."""

from collections.abc import Sequence

import pandas as pd
from natsort import natsorted, ns
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import folded, lacks, read_numbers, require_column

MOST_LEVELS = 40


def read_covariates(table: SheetTable, names: Sequence[str]) -> pd.DataFrame:
    """A column of numbers as floats, and any other as categories in natural order. Missing values are NaN."""
    headers = [require_column(table, name, (), "Factor") for name in names]
    return pd.DataFrame({header: _covariate(table, header) for header in headers}, index=range(len(table)))


def _covariate(table: SheetTable, name: str) -> NDArray | pd.Categorical:
    given = ~lacks(table, name)
    text = pd.Series(table.text(name, blank_ok=True)).where(given)
    if table.take(given).is_numeric(name) and not _are_codes(text):
        return read_numbers(table, name)
    # "Positive" and "positive" are one level, spelled as most rows spell it.
    spellings = text.value_counts().index
    usual = dict(zip(folded(spellings[::-1]), spellings[::-1], strict=True))
    if len(usual) > MOST_LEVELS:
        raise InputError(
            f"'{name}' has {len(usual):,} different values. A factor can have {MOST_LEVELS} at most."
        )
    text = text.map(dict(zip(spellings, map(usual.get, folded(spellings)), strict=True)))
    return pd.Categorical(text, natsorted(usual.values(), alg=ns.IGNORECASE))


def _are_codes(text: pd.Series) -> bool:
    """Bands and scores such as 0, 1-3, 4+ are levels, however many of the patients have the plain 0."""
    distinct = pd.Series(text.dropna().unique(), dtype=str)
    return len(distinct) <= 12 and bool(
        distinct.str.contains(r"^[<>≤≥]|\d\s*(?:\+|-|–|to|plus|or more)").any()
    )
