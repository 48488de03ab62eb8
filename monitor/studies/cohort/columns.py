"""Finding a cohort's columns, and reading cells that may say that a value is not known."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.sheets.table import SheetTable

NO_VALUE = ("", "unknown", "missing", "not available", "not known", "?")


def find_column(table: SheetTable, *names: str) -> str | None:
    """The first of these headers that the table has."""
    return next(filter(None, map(table.find, names)), None)


def require_column(
    table: SheetTable, chosen: str | None, usual: Sequence[str], what: str, option: str | None = None
) -> str:
    """The column that the user chose or, failing a choice, the one with a usual header.

    `option` is the one that chooses it.
    """
    if found := find_column(table, *([chosen] if chosen else usual)):
        return found
    advice = f" Give {setting(option, 'COLUMN')}." if option else ""
    raise InputError(Problem(table.no_column(chosen or usual[0]) + advice, what))


def optional_column(
    table: SheetTable, chosen: str | None, usual: Sequence[str], what: str, option: str | None = None
) -> str | None:
    return require_column(table, chosen, usual, what, option) if chosen else find_column(table, *usual)


def header_words(header: str) -> list[str]:
    """Of "followUp_5yr": follow, up, 5, yr."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def lacks(table: SheetTable, name: str) -> NDArray:
    """Rows whose cell is blank, or says in words that the value is not known."""
    return table.missing(name) | table.coded(name).where(_says_no_value)


def _says_no_value(text: str) -> bool:
    # Most distinct texts are numbers, which need no folding.
    return not text[-1:].isdigit() and _fold(text) in NO_VALUE


def read_numbers(
    table: SheetTable, name: str, low: float | None = None, high: float | None = None
) -> NDArray:
    """NaN where the value is not known."""
    values, given = np.full(len(table), np.nan), ~lacks(table, name)
    values[given] = table.take(given).numbers(name, low=low, high=high, blank_ok=True)
    return values


def folded(text: Sequence[str] | NDArray) -> NDArray:
    codes, distinct = pd.factorize(np.asarray(text, object))
    return np.array([_fold(one) for one in distinct], object)[codes]


def _fold(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
