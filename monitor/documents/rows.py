"""Rows out of result tables, for pages that must not wait on pandas."""

from collections.abc import Iterator
from typing import Any

import pandas as pd


def as_dicts(table: pd.DataFrame) -> list[dict[str, Any]]:
    """As `to_dict("records")`, which is several times slower for a wide table."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(dtype=object).tolist()]


def as_tuples(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """A few columns, or else all, row by row. Selecting them as a frame would take longer than reading."""
    names = columns or table.columns
    return zip(*(table[name].to_numpy(dtype=object).tolist() for name in names), strict=True)
