"""Names, counts and numbers as sentences, reports and pages print them."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable

from monitor.stats.estimate import Estimate

MISSING = "–"
SAYS_ROUND = re.compile(r"(?<![a-z])round(?![a-z])", re.IGNORECASE)


def lab_name(lab: str) -> str:
    """How a sentence names a lab: "Lab 007", but not "Lab Lab 7"."""
    return lab if lab.lower().startswith("lab") else f"Lab {lab}"


def round_title(name: str) -> str:
    """How a heading, or the start of a sentence, names a round: "Round 5", but not "Round Round 5"."""
    return name if SAYS_ROUND.search(name) else f"Round {name}"


def the_round(name: str) -> str:
    """The same within a sentence: "round 5"."""
    return name if SAYS_ROUND.search(name) else f"round {name}"


def the_rounds(names: Iterable[str]) -> str:
    """Within a sentence: "rounds 4, 5 and 6"."""
    several = list(names)
    if any(SAYS_ROUND.search(name) for name in several):
        return joined(map(the_round, several))
    return f"{plural(len(several), 'round')} {joined(several)}"


def span_of_rounds(first: str, last: str) -> str:
    """Within a sentence: "rounds 4 to 6"."""
    if first == last:
        return the_round(first)
    if SAYS_ROUND.search(f"{first} {last}"):
        return f"{the_round(first)} to {the_round(last)}"
    return f"rounds {first} to {last}"


def day_in_words(day: dt.date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else MISSING


def month_in_words(day: dt.date) -> str:
    """The month that it falls in: "March 2025"."""
    return f"{day:%B %Y}"


def day_in_full(day: dt.date) -> str:
    return f"{day.day} {month_in_words(day)}"


def joined(words: Iterable[str], conjunction: str = "and") -> str:
    """As a sentence lists them: "ER, PR and HER2"."""
    several = list(words)
    if len(several) < 2:
        return "".join(several)
    return f"{', '.join(several[:-1])} {conjunction} {several[-1]}"


def plural(count: float, noun: str) -> str:
    """The noun as it follows this number."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def number(value: float | None, digits: int = 2) -> str:
    return MISSING if value is None or not math.isfinite(value) else f"{value:,.{digits}f}"


def percent(share: float | None, digits: int = 1) -> str:
    return MISSING if share is None or not math.isfinite(share) else f"{share:.{digits}%}"


def percent_as_set(share: float) -> str:
    """A limit that someone chose is never rounded: a pass mark of 92.5% is not one of 92%."""
    return f"{100 * share:g}%"


def p_value(p: float | None) -> str:
    if p is None or math.isnan(p):
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(p: float) -> str:
    """For a sentence: "p = 0.012"."""
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def span(low: float | None, high: float | None, spell: Callable[[float], str] = number) -> str:
    """From one end to the other, or nothing if neither is known."""
    ends = [math.nan if end is None else end for end in (low, high)]
    if all(map(math.isnan, ends)):
        return ""
    return " to ".join(map(spell, ends))


def interval(value: Estimate, spell: Callable[[float], str] = number) -> str:
    if not math.isfinite(value.estimate):
        return "not estimable"
    ends = span(value.low, value.high, spell)
    return f"{spell(value.estimate)} ({ends})" if ends else spell(value.estimate)
