"""The months, quarters and years for which labs count their patients."""

import calendar
import datetime as dt
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from monitor.wording import month_in_words

MONTHS_IN_YEAR = 12
_LABEL = re.compile(r"([1-9]\d{3})(?:-(0[1-9]|1[0-2])|-Q([1-4]))?", re.ASCII)


class Length(IntEnum):
    """In months."""

    MONTH = 1
    QUARTER = 3
    YEAR = 12


def month_number(day: dt.date) -> int:
    """Counted from January of the year 0, so that months subtract."""
    return day.year * MONTHS_IN_YEAR + day.month - 1


@dataclass(frozen=True, order=True)
class ReportingPeriod:
    """A month, quarter or year of the calendar."""

    first_month: int  # a `month_number`
    months: int  # a `Length`

    @classmethod
    def holding(cls, day: dt.date, length: int) -> Self:
        month = month_number(day)
        return cls(month - month % length, int(length))

    @classmethod
    def from_label(cls, label: str) -> Self:
        """The reverse of `label`. Other spellings raise ValueError."""
        found = _LABEL.fullmatch(label)
        if not found:
            raise ValueError(f"Not the label of a period: {label}")
        year, month, quarter = found.groups()
        january = int(year) * MONTHS_IN_YEAR
        if month:
            return cls(january + int(month) - 1, Length.MONTH.value)
        if quarter:
            return cls(january + (int(quarter) - 1) * Length.QUARTER, Length.QUARTER.value)
        return cls(january, Length.YEAR.value)

    @property
    def last_month(self) -> int:
        return self.first_month + self.months - 1

    @property
    def first_day(self) -> dt.date:
        year, month = divmod(self.first_month, MONTHS_IN_YEAR)
        return dt.date(year, month + 1, 1)

    @property
    def last_day(self) -> dt.date:
        year, month = divmod(self.last_month, MONTHS_IN_YEAR)
        _, days = calendar.monthrange(year, month + 1)
        return dt.date(year, month + 1, days)

    @property
    def label(self) -> str:
        """As files and the API give it: 2026-03, 2026-Q1 or 2026."""
        start = self.first_day
        if self.months == Length.MONTH:
            return f"{start:%Y-%m}"
        if self.months == Length.QUARTER:
            return f"{start.year}-Q{(start.month - 1) // Length.QUARTER + 1}"
        return str(start.year)

    @property
    def in_words(self) -> str:
        """March 2026, January to March 2026, or 2026. Hospitals' own quarters start in various months."""
        if self.months == Length.MONTH:
            return month_in_words(self.first_day)
        if self.months == Length.QUARTER:
            return f"{self.first_day:%B} to {month_in_words(self.last_day)}"
        return self.label

    def later(self, periods: int = 1) -> "ReportingPeriod":
        return ReportingPeriod(self.first_month + periods * self.months, self.months)

    def overlaps(self, other: "ReportingPeriod") -> bool:
        return self.first_month <= other.last_month and other.first_month <= self.last_month
