"""What every tally must satisfy, whether it was typed, sent to the API or read from a file."""

import datetime as dt
from collections.abc import Collection, Iterable

from monitor.errors import InputError, Problem
from monitor.intake.rates.periods import ReportingPeriod
from monitor.intake.rates.strata import ALL, covered, read_ages, read_grades, site_age, site_grade
from monitor.intake.rates.tallies import Count
from monitor.sheets.sheet import clean
from monitor.wording import day_in_full

MOST_PATIENTS = 1_000_000  # in one count
TOO_LARGE = f"This is too large to be a count of one lab's patients: the most is {MOST_PATIENTS:,}."


def more_than_tested(tested: int, found: int, result: str = "positive") -> str:
    return (
        f"There are more {result}s ({found:,}) than patients tested ({tested:,}). "
        "Give numbers of patients, not percentages, and check that the two are not swapped."
    )


def overlapping(period: ReportingPeriod, other: ReportingPeriod) -> str:
    return f"{period.label} overlaps {other.label}, so its patients would be counted twice."


def check_period(period: ReportingPeriod, today: dt.date, *, under_way_ok: bool = False) -> None:
    if period.first_day > today:
        raise InputError(f"{period.label} is in the future. Check the year.")
    if period.last_day >= today and not under_way_ok:
        first_day = period.later().first_day
        raise InputError(f"{period.label} has not ended yet. Send its counts from {day_in_full(first_day)}.")


def check_no_overlap(period: ReportingPeriod, others: Iterable[ReportingPeriod]) -> None:
    """`others` are the same lab's, for the same marker. The period itself among them is a correction."""
    for other in sorted(others):
        if other != period and other.overlaps(period):
            raise InputError(overlapping(period, other))


def checked_counts(counts: Iterable[Count]) -> tuple[Count, ...]:
    """A typed tally's counts in the site's grades and age bands, in order. Finer bands are added up.

    A problem's `where` names its stratum.
    """
    typed = [count._replace(grade=clean(count.grade), age=clean(count.age)) for count in counts]
    if not typed:
        raise InputError("There are no counts. If no patient was tested, give 0.")
    grades = read_grades({count.grade for count in typed})
    ages = read_ages({count.age for count in typed})
    problems: list[Problem] = []
    earlier: set[tuple[str, str]] = set()
    sums: dict[tuple[str, str], Count] = {}
    for count in typed:
        grade, age = grades[count.grade], ages[count.age]
        try:
            _check_numbers(count)
            stratum = (site_grade(grade), site_age(age))
            _check_apart(grade, age, earlier)
        except InputError as error:
            where = ", ".join(filter(None, (count.grade and f"grade {count.grade}", count.age)))
            problems.append(Problem(str(error), where or None))
            continue
        earlier.add((grade, age))
        so_far = sums.get(stratum, Count(*stratum, 0, 0))
        sums[stratum] = Count(*stratum, so_far.tested + count.tested, so_far.positive + count.positive)
    if problems:
        raise InputError(*problems)
    return tuple(sorted(sums.values()))


def _check_apart(grade: str, age: str, earlier: Collection[tuple[str, str]]) -> None:
    if (grade, age) in earlier:
        raise InputError("This grade and age band are given twice. Add them up.")
    if any(_share("grade", grade, other[0]) and _share("age", age, other[1]) for other in earlier):
        raise InputError("These patients are also in another count. Give each patient once, with no totals.")


def _share(role: str, one: str, other: str) -> bool:
    return one == other or ALL in (one, other) or not covered(role, one).isdisjoint(covered(role, other))


def _check_numbers(count: Count) -> None:
    if min(count.tested, count.positive) < 0:
        raise InputError("A count cannot be below 0.")
    if count.tested > MOST_PATIENTS:
        raise InputError(TOO_LARGE)
    if count.positive > count.tested:
        raise InputError(more_than_tested(count.tested, count.positive))
