"""Numbers and dates in the spellings that people and spreadsheets use."""

import datetime
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser as date_parser
from numpy.typing import NDArray

from monitor.sheets.sheet import quote

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "-", "–", "—")

PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
GROUPING_COMMA = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
EITHER_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"

# What a spreadsheet leaves where a label was: an error, or a long code as 1.23E+11.
ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|UNCALCULATED)")
SPOILED = re.compile(rf"{ERROR.pattern}|#N/A|\d[.,]\d+E\+\d\d")
SPOILED_REMEDY = "The spreadsheet has replaced what was here. Type it again, in a cell formatted as text."

NUMERIC_DATE = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})(?:[ T,].*)?")
YEAR_FIRST = re.compile(r"(\d{4})([./-]?)(\d\d|(?<=[./-])\d)\2(\d\d|(?<=[./-])\d)\.?(?:[ T,].*)?")
SERIAL_DATE = re.compile(r"[2-6]\d{4}(\.\d+)?")  # 1954 to 2091, as spreadsheets count days
SERIAL_EPOCH = datetime.date(1899, 12, 30)


def _matching(words: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)


def is_missing(words: pa.Array) -> NDArray[np.bool_]:
    return pc.is_in(pc.ascii_lower(words), pa.array(MISSING)).to_numpy(zero_copy_only=False)


class Numbers:
    """Each of a sheet's words as a number, or NaN.

    1,234 is read as the sheet's other numbers show that it must be; if they do not, it is `ambiguous`.
    """

    def __init__(self, words: pa.Array) -> None:
        self._words = words
        self.values = np.full(len(words), np.nan)
        self.ambiguous = np.zeros(len(words), bool)
        self.percent = np.zeros(len(words), bool)
        plain = _matching(words, PLAIN)
        self.values[plain] = pc.cast(words.filter(plain), pa.float64()).to_numpy()
        others = np.flatnonzero(~plain)
        others = others[_matching(words.take(others), r"^[-+−–]?[\d.,][\d.,eE+' -]*%?$")]
        if len(others):
            self._read_others(words, others)
        self.values[np.isinf(self.values)] = np.nan

    def points_for_thousands(self, cells: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Which cells (rows x columns) are like 1.134, in a column of otherwise whole numbers such as 870."""
        values = self.values[cells]
        either = self._either_point[cells] & (values < 100)
        others = np.where(either, 0, np.nan_to_num(values))
        largest = others.max(axis=0, initial=0)
        return either & (others % 1 == 0).all(axis=0) & (largest >= 100) & (largest < 1000)

    @cached_property
    def _either_point(self) -> NDArray[np.bool_]:
        return _matching(self._words, EITHER_POINT)

    def _read_others(self, words: pa.Array, others: NDArray[np.intp]) -> None:
        texts = words.take(others)
        self.percent[others] = _matching(texts, "%$")
        for pattern, replacement in ((" ?%$", ""), ("^[−–]", "-"), (r"(\d)[ '](\d{3})\b", r"\1\2")):
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        decimal, grouping = _matching(texts, DECIMAL_COMMA), _matching(texts, GROUPING_COMMA)
        either = decimal & grouping
        commas_are_decimal = (decimal & ~grouping).any()
        if commas_are_decimal or either.any():
            either_point = self._either_point
            points_are_decimal = (grouping & ~decimal).any() or (
                np.modf(self.values[~either_point])[0] > 0
            ).any()
            if commas_are_decimal == points_are_decimal:
                self.ambiguous[others[either]] = True
            elif commas_are_decimal:
                self.ambiguous[either_point] = True
            decimal &= ~either | commas_are_decimal
        as_decimal = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
        texts = pc.if_else(
            decimal, as_decimal, pc.if_else(grouping, pc.replace_substring(texts, ",", ""), texts)
        )
        plain = _matching(texts, PLAIN)
        self.values[others[plain]] = pc.cast(texts.filter(plain), pa.float64()).to_numpy()


def read_dates(texts: Sequence[str]) -> list[datetime.date | str]:
    """Per text a date, or what is wrong with it. 01/02/2024 needs another text to show which is the day."""
    numeric = [match for text in texts if (match := NUMERIC_DATE.fullmatch(text))]
    day_first = any(int(match[1]) > 12 for match in numeric)
    month_first = any(int(match[2]) > 12 for match in numeric)
    return [_date_or_fault(text, day_first if day_first != month_first else None) for text in texts]


def _date_or_fault(text: str, day_first: bool | None) -> datetime.date | str:
    try:
        if match := NUMERIC_DATE.fullmatch(text):
            first, second = int(match[1]), int(match[2])
            if day_first is None and first != second and max(first, second) <= 12:
                return f"{quote(text)} could have the day or the month first. Write dates like 2024-01-31."
            day, month = (first, second) if day_first or first > 12 else (second, first)
            year = int(match[3]) if len(match[3]) == 4 else 1969 + (int(match[3]) - 69) % 100
            return datetime.date(year, month, day)
        if match := YEAR_FIRST.fullmatch(text):
            return datetime.date(int(match[1]), int(match[3]), int(match[4]))
        if SERIAL_DATE.fullmatch(text):
            return SERIAL_EPOCH + datetime.timedelta(int(float(text)))
        return _spelled_out(text)
    except (ValueError, OverflowError):
        return f"{quote(text)} is not a date. Write dates like 2024-01-31."


def _spelled_out(text: str) -> datetime.date:
    """With the month's name. Two defaults show whether the parser had to make up a part."""
    if len(text) > 40 or not re.search("[A-Za-z]{3}", text):
        raise ValueError(text)
    one, other = (
        date_parser.parse(
            text, default=datetime.datetime.fromisoformat(default), dayfirst=True, ignoretz=True
        )
        for default in ("2000-01-01", "2004-03-01" if re.search(r"\d{4}", text) else "2004-03-03")
    )
    if one != other:
        raise ValueError(text)
    return one.date()
