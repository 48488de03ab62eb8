"""Names, counts and numbers as sentences, reports and pages print them."""

import math
from collections.abc import Callable

from monitor.stats.estimate import Estimate

MISSING = "–"


def lab_name(lab: str) -> str:
    """How a sentence names a lab: "Lab 007", but not "Lab Lab 7"."""
    return lab if lab.lower().startswith("lab") else f"Lab {lab}"


def plural(count: float, noun: str) -> str:
    """The noun as it follows this number."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def number(value: float | None, digits: int = 2) -> str:
    return MISSING if value is None or not math.isfinite(value) else f"{value:,.{digits}f}"


def percent(share: float | None, digits: int = 1) -> str:
    return MISSING if share is None or not math.isfinite(share) else f"{share:.{digits}%}"


def p_value(p: float | None) -> str:
    if p is None or math.isnan(p):
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(p: float) -> str:
    """For a sentence: "p = 0.012"."""
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def interval(value: Estimate, spell: Callable[[float], str] = number) -> str:
    if not math.isfinite(value.estimate):
        return "not estimable"
    if math.isnan(value.low) and math.isnan(value.high):
        return spell(value.estimate)
    return f"{spell(value.estimate)} ({spell(value.low)} to {spell(value.high)})"
