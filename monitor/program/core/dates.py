"""Checks on the dates that people type."""

import datetime as dt

from monitor.errors import InputError
from monitor.program.tables.base import now

FIRST_YEAR = 1990
LAST_YEAR = 2200


def is_plausible(day: dt.date) -> bool:
    """A slip in the year is the usual mistake, and near year 1 or 9999 time zones overflow."""
    return FIRST_YEAR <= day.year <= LAST_YEAR


def require_plausible(day: dt.date | None) -> None:
    if day is not None and not is_plausible(day):
        raise InputError(f"Check the year {day.year}.")


def is_future(day: dt.date) -> bool:
    """Whether it is yet to come everywhere: east of Greenwich it can already be tomorrow."""
    return day > now().date() + dt.timedelta(days=1)
