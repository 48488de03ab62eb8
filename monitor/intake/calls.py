"""One call: its text held against the marker's scale and cut-offs, and described in words.

A text confines the true value to a span. It is accepted when the whole span, narrowed by any
"positive" or "negative" beside it, lies between the same two cut-offs.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from monitor.intake.bands import JUST, level_label
from monitor.intake.markers import NEGATIVE, NOT_REPORTED, POSITIVE, UNINTERPRETABLE, Marker
from monitor.intake.own_words import GENERAL_WORDS, always_counted, is_her2
from monitor.intake.spellings import (
    INTENSITIES,
    OPEN,
    Span,
    Statement,
    Unreadable,
    below,
    how_to_write,
    is_blank,
    read_statement,
)

# The percentages of stained cells behind Allred's proportion scores 0 to 5.
PROPORTIONS = (
    Span(0, 0),
    Span(OPEN, below(1)),
    Span(1, 10),
    Span(10 + OPEN, 33.5),
    Span(33.5 + OPEN, 66.5),
    Span(66.5 + OPEN, 100),
)
OWN_FIELD = {
    "percent": "percent",
    "allred": "allred",
    "h_score": "h_score",
    "ordinal": "grade",
    "nominal": "grade",
    "number": "score",
}
RANGES: dict[str, tuple[float, str]] = {
    "percent": (100, "A percentage"),
    "allred": (8, "An Allred score"),
    "h_score": (300, "An H-score"),
}
NO_SCALE = (
    "is a number, but {} has no scale or cut-off to judge it by. "
    "Set them, or write positive, negative or uninterpretable."
)
UNROUNDED = re.compile(r"((?:[A-Za-z]+; )?)([0-9]{1,2}\.[0-9]{2,})(%?)")
THOUSANDS_OR_DECIMAL = re.compile(r"[1-9],[0-9]{3}(?![0-9])")
WIDEST_USEFUL_RANGE = 0.5  # of the scale: the midpoint of ">1%" says nothing about the stain


@dataclass(frozen=True)
class Call:
    core: str
    raw: str
    level: int
    percent: float | None = None  # a range gives its midpoint
    intensity: float | None = None
    score: float | None = None
    low: float | None = None  # the ends of a range on the marker's own scale; None for a single value
    high: float | None = None


@lru_cache(maxsize=20_000)
def read_call(raw: str, marker: Marker) -> Call:
    """The call, for no core in particular. Raises `Unreadable`."""
    if is_blank(raw, marker):
        return Call("", raw, NOT_REPORTED)
    if call := _like_its_neighbours(raw, marker):
        return call
    said = _settled(raw, marker)
    if said.call == UNINTERPRETABLE:
        return Call("", raw, UNINTERPRETABLE)
    span = _narrowed(said, marker)
    level = marker.level_of(span.low)
    if marker.scale == "number" and said.percent and not said.score:
        raise Unreadable(f"is a percentage, but {marker.name} is a plain number. {how_to_write(marker)}")
    if level != marker.level_of(span.high):
        raise Unreadable(_undecided(said, span, marker))
    if level and said.intensity == 0 and marker.scale != "nominal":
        raise Unreadable("is positive but has an intensity of 0. Correct one of them.")
    percent = span if marker.scale == "percent" and (said.percent or said.low_positive) else said.percent
    call = Call("", raw, level, _midpoint(percent, 100), said.intensity, _score(said, span, marker))
    if not _is_quantified(said, marker):
        return call
    low, high = _closed(span, marker)
    if low == high == (call.percent if marker.scale == "percent" else call.score):
        return call
    return replace(call, low=low, high=high)


def _is_quantified(said: Statement, marker: Marker) -> bool:
    """Whether the text places the call on the marker's scale, and does not only name a side of a cut-off."""
    if marker.scale == "binary":
        return False
    if marker.grades or marker.scale == "number":
        return getattr(said, OWN_FIELD[marker.scale]) is not None
    low_positive = said.low_positive and marker.low_positive_to
    return bool(said.percent or said.allred or said.h_score or low_positive)


def _closed(span: Span, marker: Marker) -> Span:
    """With each open end moved inward far enough to be stored: under 3 is 2, or 2.999."""
    if marker.in_steps and math.ceil(span.low) <= span.high:
        return Span(math.ceil(span.low), math.floor(span.high))
    low = round(span.low, 6)
    high = round(span.high, 6)
    if math.isclose(span.low - low, OPEN, rel_tol=0.01):
        low += JUST
    if math.isclose(high - span.high, OPEN, rel_tol=0.01):
        high -= JUST
    return Span(min(low, high), high) if high >= span.low else Span(span.low, span.low)


def _like_its_neighbours(raw: str, marker: Marker) -> Call | None:
    """Image analysis gives each core a percentage of its own, but all between 37 and 38 read as 37.5 does."""
    match = UNROUNDED.fullmatch(raw)
    if not match or marker.scale not in ("percent", "binary"):
        return None
    word, number, sign = match.groups()
    value, limits = float(number), (marker.low_positive_to or 0, *(one.threshold for one in marker.cutoffs))
    if value % 1 and not any(limit % 1 for limit in limits):
        with suppress(Unreadable):
            like = read_call(f"{word}{int(value)}.5{sign}", marker)
            return Call("", raw, like.level, like.percent and round(value, 6), like.intensity, like.score)
    return None


def check_spelling(raw: str, marker: Marker) -> None:
    """Raise `Unreadable` for what is wrong with a part of a call whatever the other parts say."""
    _settled(raw, marker)


def _settled(raw: str, marker: Marker) -> Statement:
    """The statement, with each number given its meaning and checked against its range."""
    said = read_statement(raw, marker)
    if said.bare:
        _place_bare_number(said, said.bare, marker)
    if said.score and marker.scale == "ordinal":
        said.state("grade", _grade(said.score, marker))
    elif said.score and marker.scale in ("allred", "h_score"):
        said.state(marker.scale, said.score)
    ranges = RANGES
    if marker.scale == "number":
        ranges = RANGES | {"score": (marker.highest, marker.name)}
        if marker.highest >= 1000 and THOUSANDS_OR_DECIMAL.search(raw):
            raise Unreadable("has a comma that could mark thousands or decimals. Write it without one.")
    for field, (highest, name) in ranges.items():
        if span := getattr(said, field):
            if span.low > highest or highest < span.high < math.inf or span.high < 0:
                raise Unreadable(f"is out of range. {name} runs from 0 to {highest:g}.")
            setattr(said, field, Span(span.low, min(span.high, highest)))
    if said.allred and not _allred_parts(said):
        raise Unreadable("is not a possible Allred score. The scores are 0, and the whole numbers 2 to 8.")
    return said


def _place_bare_number(said: Statement, number: Span, marker: Marker) -> None:
    own = OWN_FIELD.get(marker.scale)
    is_code = number in (Span(0, 0), Span(1, 1)) and not marker.grades and len(marker.cutoffs) == 1
    if own and always_counted(marker) and not getattr(said, own):
        is_code = False
    if marker.scale == "nominal":
        raise Unreadable(f"is not a result for {marker.name}. {how_to_write(marker)}")
    if number == said.allred:  # "8 (5+3)"
        return
    if is_code and said.call is None:
        said.call = int(number.low)
    elif own == "percent" and said.percent and number.high <= 3:  # "90% 3"
        said.state("intensity", (number.low + number.high) / 2)
    elif own:
        said.state(own, _grade(number, marker) if own == "grade" else number)
    elif not (is_code and said.call == number.low):
        raise Unreadable(NO_SCALE.format(marker.name))


def _grade(number: Span, marker: Marker) -> Span:
    """Grades are numbers by their labels, not by their positions: 3 is 3+ even if the scale starts at 1."""
    labels = [grade.rstrip("+") for grade in marker.grades]
    ends = [f"{end:g}" for end in number]
    if not set(ends) <= set(labels):
        raise Unreadable(f"is not a grade of {marker.name}. {how_to_write(marker)}")
    return Span(*sorted(labels.index(end) for end in ends))


def _allred_parts(said: Statement) -> list[tuple[int, int]]:
    """The pairs of proportion and intensity that the Allred score leaves possible."""
    pairs = [(0, 0), *((proportion, intensity) for proportion in range(1, 6) for intensity in (1, 2, 3))]
    total = said.allred or Span(0, 8)
    return [
        pair for pair in pairs if total.low <= sum(pair) <= total.high and said.proportion in (None, pair[0])
    ]


def _on_own_scale(said: Statement, marker: Marker) -> Span:
    """What the quantities allow. One on the marker's own scale decides; failing that, the others bound it."""
    if own := getattr(said, OWN_FIELD.get(marker.scale, "grade")):
        return own
    if marker.scale in ("binary", "ordinal", "nominal", "number"):
        return Span(0, marker.highest)
    percent = said.percent or _implied_percent(said)
    if marker.scale == "allred":
        pairs = [pair for pair in _allred_parts(said) if PROPORTIONS[pair[0]].within(percent)]
        totals = [sum(pair) for pair in pairs if said.intensity in (None, pair[1])] or list(map(sum, pairs))
        return Span(min(totals), max(totals))
    return percent if marker.scale == "percent" else Span(percent.low, 3 * percent.high)


def _implied_percent(said: Statement) -> Span:
    if said.h_score:
        return Span(said.h_score.low / 3, min(said.h_score.high, 100))
    pairs = _allred_parts(said)
    return Span(PROPORTIONS[pairs[0][0]].low, PROPORTIONS[pairs[-1][0]].high)


def _contradicts_percent(said: Statement) -> bool:
    """Labs round percentages, so a score is given some slack."""
    if not said.percent or not (said.allred or said.h_score):
        return False
    low, high = _implied_percent(said)
    return not said.percent.within(Span(0.8 * low, 1.25 * high))


def _narrowed(said: Statement, marker: Marker) -> Span:
    if _contradicts_percent(said):
        raise Unreadable("has a score that contradicts its percentage. Correct one of them.")
    narrowed = _on_own_scale(said, marker).within(_called(said, marker))
    if narrowed is None:
        called = "low positive" if said.low_positive else marker.words[bool(said.call)]
        first = _value(marker.cutoffs[0].threshold, marker)
        rule = f" (the cut-off of {marker.name} is {first})" if len(marker.cutoffs) == 1 else ""
        if marker.scale == "nominal":
            rule = ""
        raise Unreadable(f"is called {called}, which its value contradicts{rule}. Correct one of them.")
    return narrowed


def _called(said: Statement, marker: Marker) -> Span:
    """What "positive" or "negative" allows. Among several cut-offs, they mean the one named positive."""
    named = [cutoff for cutoff in marker.cutoffs if cutoff.name.casefold() == "positive"] or marker.cutoffs
    lowest = named[0].threshold
    if is_her2(marker) and len(named) > 1:
        lowest = marker.grades.index("2+")  # if amplified
    if said.call == POSITIVE:
        return Span(
            lowest, max(lowest, marker.low_positive_to or math.inf) if said.low_positive else math.inf
        )
    return Span(0, below(named[-1].threshold) if said.call == NEGATIVE else math.inf)


def _undecided(said: Statement, span: Span, marker: Marker) -> str:
    quantified = said.percent or said.allred or said.h_score or said.grade
    if marker.scale == "binary" and (quantified or said.score):
        return NO_SCALE.format(marker.name)
    if marker.scale == "nominal" or not (quantified or (marker.scale == "number" and said.score)):
        return f"does not give a result for {marker.name}. {how_to_write(marker)}"
    cutoff = _value(marker.cutoffs[marker.level_of(span.low)].threshold, marker)
    call = (
        f", or add {marker.words[POSITIVE]} or {marker.words[NEGATIVE]}" if len(marker.cutoffs) == 1 else ""
    )
    return f"could lie on either side of the {marker.name} cut-off of {cutoff}. Give an exact value{call}."


def _midpoint(span: Span | None, highest: float) -> float | None:
    if span is None or span.high - span.low > WIDEST_USEFUL_RANGE * highest:
        return None
    return round((span.low + span.high) / 2, 6)


def _score(said: Statement, span: Span, marker: Marker) -> float | None:
    if marker.scale in ("binary", "percent"):
        return _midpoint(said.allred or said.h_score or said.score, 300)
    implied = said.percent and span.low == span.high and marker.scale != "nominal"
    given = getattr(said, OWN_FIELD[marker.scale]) or implied
    return _midpoint(span, marker.highest) if given else None


def _value(value: float, marker: Marker) -> str:
    if marker.grades:
        return marker.grades[math.ceil(value)]
    return {"percent": "{:g}%", "allred": "Allred {:g}", "h_score": "H-score {:g}"}.get(
        marker.scale, "{:g}"
    ).format(value)


def describe(call: Call, marker: Marker) -> str:
    """For the lab to check what was understood: "Low positive, 5%, weak"."""
    return _described(Call("", call.raw, call.level, intensity=call.intensity), marker)


@lru_cache(maxsize=5000)
def _described(call: Call, marker: Marker) -> str:
    if call.level < 0:
        return "Uninterpretable" if call.level == UNINTERPRETABLE else "Not reported"
    try:
        said = _settled(call.raw, marker)
        span = _narrowed(said, marker)
    except Unreadable:  # Read under another definition of the marker.
        said, span = Statement(), Span(0, marker.highest)
    parts = [_level_in_words(call.level, span, marker)]
    if said.grade and marker.scale == "nominal":
        parts = [_capitalised(marker.grades[int(said.grade.low)])]
    elif said.grade:
        grades = "–".join(dict.fromkeys(marker.grades[int(end)] for end in said.grade))
        parts = [*parts, f"grade {grades}"] if len(marker.cutoffs) == 1 else [grades]
    for label, given, highest in (
        ("{}%", said.percent, 100),
        ("Allred {}", said.allred, 8),
        ("H-score {}", said.h_score, 300),
        ("score {}", said.score if marker.scale == "number" else None, marker.highest),
    ):
        if given:
            parts.append(label.format(_span_in_words(given, highest)))
    if call.intensity:
        ends = dict.fromkeys((math.floor(call.intensity), math.ceil(call.intensity)))
        parts.append(" to ".join(INTENSITIES[end] for end in ends))
    return ", ".join(parts)


def _level_in_words(level: int, span: Span, marker: Marker) -> str:
    if marker.scale == "number" or (len(marker.cutoffs) == 1 and marker.words != GENERAL_WORDS):
        return _capitalised(level_label(marker, level))
    if level == NEGATIVE:
        return "Negative"
    if len(marker.cutoffs) > 1:
        return _capitalised(marker.cutoffs[level - 1].name)
    return "Low positive" if span.high <= (marker.low_positive_to or -1) else "Positive"


def _capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def _span_in_words(span: Span, highest: float) -> str:
    low, high = (round(end, 6) for end in span)
    if span.low == span.high:
        return f"{low:g}"
    if span.low == 0 and span.high < high:
        return f"under {high:g}"
    if span.low == low and span.high < high:
        return f"{low:g} to under {high:g}"
    return f"over {low:g}" if span.low > low and high == highest else f"{low:g}–{high:g}"
