"""What a file says of its rounds: their order, dates and issued verdicts, and which cases link them."""

import calendar
import datetime
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from monitor.errors import Problem
from monitor.intake.expected import position
from monitor.intake.layouts.blocks import SheetCalls, repeats
from monitor.intake.spellings import not_given
from monitor.sheets.coded import Coded, combine, natural
from monitor.sheets.sheet import key, listed, quote
from monitor.sheets.values import NUMERIC_DATE, read_dates

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
MONTHS = {
    **{
        name.casefold(): number
        for names in (calendar.month_name, calendar.month_abbr)
        for number, name in enumerate(names)
    },
    **{"winter": 1, "spring": 4, "summer": 7, "autumn": 10, "fall": 10},
}
NUMBERED = re.compile(
    r"(?:(?:case|core|spot|position|sample|specimen|no\.?)[ _#-]*|#)?(\d{1,6})", re.IGNORECASE
)
VERDICTS = {
    "satisfactory": ("sat", "s", "pass", "passed", "acceptable", "adequate", "optimal", "good"),
    "unsatisfactory": ("unsat", "u", "fail", "failed", "unacceptable", "inadequate", "insufficient", "poor"),
    "not evaluable": ("ne", "ungraded", "not graded", "not evaluated"),
    "not submitted": ("ns", "no submission", "no return"),
}
VERDICT_BY_KEY = {key(word): verdict for verdict, words in VERDICTS.items() for word in (verdict, *words)}


def round_dates(
    sheet_calls: SheetCalls, rounds: Coded[str], problems: list[Problem]
) -> dict[str, datetime.date]:
    """A round's date is the earliest that its rows give."""
    if not sheet_calls.has("date"):
        return {}
    column = sheet_calls.column("date")
    read = dict(zip(column.values, read_dates(column.values), strict=True))
    wrong = column.where(lambda text: isinstance(read[text], str) and not not_given(text))
    if wrong.any():
        wrong &= repeats(column.codes) == np.arange(len(wrong))
        problems += sheet_calls.problems(wrong, "date", lambda index: str(read[column.at(index)]))
    dates: dict[str, datetime.date] = {}
    for name, text in combine(rounds, column).values:
        if isinstance(date := read[text], datetime.date):
            dates[name] = min(date, dates.get(name, date))
    return dates


def in_order(rounds: Sequence[str], dates: Mapping[str, datetime.date]) -> list[str]:
    """By date if all have one; otherwise by name, with 2 before 10 and Fall 2019 before Spring 2020."""
    ordered = sorted(rounds, key=natural)
    if all(name in dates for name in rounds):
        return sorted(ordered, key=dates.__getitem__)
    if all(NUMERIC_DATE.fullmatch(name) for name in rounds):
        read = dict(zip(rounds, read_dates(rounds), strict=True))
        if not any(isinstance(date, str) for date in read.values()):
            return sorted(ordered, key=read.__getitem__)
    if all(len(YEAR.findall(name)) == 1 for name in rounds):
        return sorted(ordered, key=_year_and_month)
    return ordered


def _year_and_month(name: str) -> tuple[str, int]:
    months = (MONTHS[word] for word in re.findall("[a-z]+", name.casefold()) if word in MONTHS)
    return YEAR.findall(name)[0], next(months, 0)


def counts_from_one(labels: Sequence[str]) -> bool | None:
    """Whether ids look like places on a slide: 1-50 or A1-E10. None if they are not plain numbers at all."""
    numbers = [int(match[1]) for label in labels if (match := NUMBERED.fullmatch(label))]
    if labels and len(numbers) == len(labels):
        return min(numbers) <= 3 and max(numbers) <= 2 * len(numbers) + 10
    places = [place for label in labels if (place := position(label))]
    if labels and len(places) == len(labels) and min(places) <= (0, 2) and max(places)[0] > 0:
        return True
    return None


def positional_rounds(cases: Mapping[str, Sequence[str]], link: bool | None) -> set[str]:
    """The rounds, given in order, whose ids are positions, unless `link` says so for all of them.

    The first two numbered rounds settle it, so that a later round never changes how earlier ones are
    linked: if the second starts again from 1, numbers are positions; if it goes on counting, they are
    tumours, and a later round that shows 1-50 again has reused them.
    """
    without = {name for name, labels in cases.items() if not labels}
    if link is not None:
        return without if link else set(cases)
    from_one = {name: kind for name, labels in cases.items() if (kind := counts_from_one(labels)) is not None}
    if not all(list(from_one.values())[:2]):
        return without
    return without | {name for name, kind in from_one.items() if kind}


def sharing_cases(cases: Mapping[str, Sequence[str]], positional: Collection[str]) -> list[str]:
    tumours = {name: set(labels) for name, labels in cases.items() if name not in positional}
    uses = Counter(case for labels in tumours.values() for case in labels)
    return [name for name, labels in tumours.items() if any(uses[case] > 1 for case in labels)]


def linking_note(linked: Sequence[str], positional: bool) -> str:
    if linked:
        return f"Rounds {listed(linked)} share cases, and were linked through them."
    if positional:
        return "The labels are positions on a round's slide, not the same tumours, so no rounds were linked."
    return "No case is in more than one round, so no rounds were linked."


def issued_verdicts(sheet_calls: SheetCalls, problems: list[Problem]) -> Coded[str]:
    given = sheet_calls.column("verdict")
    wrong = given.where(lambda text: not not_given(text) and key(text) not in VERDICT_BY_KEY)
    message = f"{{}} is not a verdict. Write one of: {', '.join(VERDICTS)}."
    problems += sheet_calls.problems(wrong, "verdict", lambda index: message.format(quote(given.at(index))))
    return given.map(lambda text: VERDICT_BY_KEY.get(key(text), ""))
