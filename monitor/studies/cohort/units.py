"""The unit of a column of times."""

from itertools import pairwise
from typing import Literal

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.studies.cohort.columns import header_words

Unit = Literal["days", "weeks", "months", "years"]

PER_YEAR: dict[Unit, float] = {"years": 1.0, "months": 12.0, "weeks": 365.25 / 7, "days": 365.25}
SHORT_FORMS: dict[Unit, tuple[str, ...]] = {
    "years": ("y", "yr", "yrs"),
    "months": ("mo", "mos", "mon", "mth", "mths", "mnth", "mnths"),
    "weeks": ("wk", "wks"),
    "days": ("d",),
}
LONGEST_YEARS = 80


def unit_of(header: str) -> Unit | None:
    """The one unit that a header names. "5-year follow-up in months" names months."""
    words = header_words(header)
    uncounted = [word for before, word in pairwise(["", *words]) if not before.isdigit()]
    named = {
        unit for unit in PER_YEAR for word in uncounted if unit[:-1] in word or word in SHORT_FORMS[unit]
    }
    # A number can also tell columns apart, as in "time2_months".
    named = named or {unit for unit in PER_YEAR if unit in words}
    return named.pop() if len(named) == 1 else None


def days_in(unit: Unit) -> float:
    return PER_YEAR["days"] / PER_YEAR[unit]


def unit_doubt(name: str, cause: str, read_as: Unit | None = None) -> InputError:
    """Offers `read_as` as well, for times that are unusual but could be right."""
    example = "days" if read_as == "months" else "months"
    advice = f"Correct the column, or give the unit of time, such as {setting('unit', example)}"
    confirm = f". If it is right, give {setting('unit', read_as)}" if read_as else ""
    return InputError(Problem(f"{cause} {advice}{confirm}.", f"column {name}"))
