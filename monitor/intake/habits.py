"""Many calls at once, where one lab's other entries show what its bare numbers mean.

"1" is positive among 0s and 1s, and 1% among other numbers. Where the entries leave the meaning
open, as 0.9 may be 90%, they are refused. Of a marker that is always counted, such as Ki-67, "1" is
positive only where no lab in the round gave any other number.
"""

import re
from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

import numpy as np

from monitor.intake.calls import Call, check_spelling, read_call
from monitor.intake.markers import Marker
from monitor.intake.own_words import always_counted
from monitor.intake.spellings import NUMBER, SPAN, Unreadable, is_blank, not_given
from monitor.sheets.coded import Coded, combine
from monitor.sheets.sheet import CellIndices, quote

BARE_NUMBER = re.compile(NUMBER, re.IGNORECASE)
BARE_SPAN = re.compile(
    SPAN.replace("[<>]=?", "[<>]=?|[≤≥]").replace("(?:-|to)", "(?:[-–]|to)"), re.IGNORECASE
)
DIGIT = re.compile(r"\d")
CODES = {"0": "negative", "0.0": "negative", "1": "positive", "1.0": "positive"}
ALLRED_BANDS = {"0": "0%", "1": "<1%", "2": "1-10%", "3": "11-33%", "4": "34-66%", "5": "67-100%"}
FEWEST_TO_SUSPECT_ALLRED = 5


class Entry(NamedTuple):
    """The cells that make up one call."""

    result: str = ""
    percent: str = ""
    intensity: str = ""
    score: str = ""
    allred: str = ""
    h_score: str = ""
    allred_proportion: str = ""
    proportion: str = ""  # under a header that leaves open whether it is that or a percentage


class Misentry(NamedTuple):
    faults: tuple[tuple[str, str], ...]  # each field of Entry to blame, with its message
    option: str | None = None

    @classmethod
    def of(cls, role: str, message: str, option: str | None = None) -> "Misentry":
        return cls(((role, message),), option)


class Habit(IntFlag):
    NONE = 0
    QUANTITIES = 1  # bare numbers are values on the scale, not codes
    FRACTIONS = 2
    ALLRED = 4
    CODES = 8  # no lab gave a number other than 0 and 1
    BANDS = 16  # every proportion could be Allred's score for one


def read_all(
    entries: Coded[Entry], groups: CellIndices, markers: Coded[Marker], challenges: CellIndices | None = None
) -> Coded[Call | Misentry]:
    """`groups` numbers each entry's lab, round and marker; `markers` has a code per group.

    So has `challenges`, which numbers the round and marker, if every lab's entries are at hand.
    """
    habits = _habits(entries, groups, len(markers.codes))
    if challenges is not None and any(map(always_counted, markers.values)):
        counted = entries.where(is_counted)
        counts = np.bincount(challenges[groups[counted]], minlength=challenges.max() + 1)
        habits = habits + Habit.CODES.value * (counts[challenges] == 0)
    readings = combine(markers, Coded(habits, [Habit(flags) for flags in range(2 ** len(Habit))]))
    distinct = combine(Coded(readings.codes[groups], readings.values), entries)
    return distinct.map(lambda one: read_entry(one[1], *one[0]))


def is_counted(entry: Entry) -> bool:
    """Whether the result holds a number that cannot be a code."""
    return entry.result not in CODES and DIGIT.search(entry.result) is not None


def _number(text: str) -> float:
    return float(text.replace(",", ".")) if BARE_NUMBER.fullmatch(text) else np.nan


def _habits(entries: Coded[Entry], groups: CellIndices, size: int) -> CellIndices:
    def count(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(groups[chosen[entries.codes]], minlength=size) if chosen.any() else np.zeros(size)

    results = np.array([_number(entry.result) for entry in entries.values])
    percents = np.array([_number(entry.percent or entry.proportion) for entry in entries.values])
    marked = np.array(
        [bool(BARE_SPAN.fullmatch(entry.result.rstrip("% "))) for entry in entries.values], bool
    )
    quantities = count(marked & ~np.isin(results, (0, 1))) > 0
    either = np.where(np.isnan(percents), results, percents)
    # 0.5 is a usual way to write "under 1%".
    fractions = (count((either > 0) & (either < 1) & (either != 0.5)) > 0) & (count(either > 1) == 0)
    scores = np.isin(results, (0, 2, 3, 4, 5, 6, 7, 8))
    allred = (count(scores & (results > 0)) >= FEWEST_TO_SUSPECT_ALLRED) & (count(marked & ~scores) == 0)
    proportions = [entry.proportion.removesuffix(".0") for entry in entries.values]
    bands = count(np.array([text not in ALLRED_BANDS and not not_given(text) for text in proportions])) == 0
    found = {
        Habit.QUANTITIES: quantities,
        Habit.FRACTIONS: fractions,
        Habit.ALLRED: allred,
        Habit.BANDS: bands,
    }
    return np.sum([habit.value * groups_with_it for habit, groups_with_it in found.items()], axis=0)


def read_entry(entry: Entry, marker: Marker, habit: Habit = Habit.NONE) -> Call | Misentry:
    given = {role: text for role, text in entry._asdict().items() if not _is_blank(role, text, marker)}
    if doubt := _doubt(entry, marker, habit):
        return doubt
    parts = {role: _labelled(role, text, marker, habit) for role, text in given.items()}
    if "allred_proportion" in parts and (allred := _allred_sum(entry)):
        parts["allred_proportion"] = allred
        del parts["intensity"]
    try:
        return read_call("; ".join(parts.values()) or entry.result, marker)
    except Unreadable:
        return Misentry(tuple(_faults(given, parts, marker)))


def _faults(given: dict[str, str], parts: dict[str, str], marker: Marker) -> Iterator[tuple[str, str]]:
    """What is wrong with each cell alone, and then with the others together."""
    sound = {}
    for role, part in parts.items():
        try:
            check_spelling(part, marker)
            sound[role] = part
        except Unreadable as error:
            yield role, f"{quote(given[role])} {error}"
    # Without a misspelt result, an intensity or a bare "positive" would only seem to say too little.
    if sound == parts or sound.keys() - {"intensity", "result"} or DIGIT.search(sound.get("result", "")):
        raw = "; ".join(sound.values())
        try:
            read_call(raw, marker)
        except Unreadable as error:
            yield next(iter(sound)), f"{quote(raw)} {error}"


def _allred_sum(entry: Entry) -> str | None:
    scores = [text.removesuffix(".0").rstrip("+") for text in (entry.allred_proportion, entry.intensity)]
    return f"Allred {'+'.join(scores)}" if all(score in ALLRED_BANDS for score in scores) else None


def _is_blank(role: str, text: str, marker: Marker) -> bool:
    if role == "result":
        return is_blank(text, marker)
    return not_given(text) or text in ("-", "–")


def _doubt(entry: Entry, marker: Marker, habit: Habit) -> Misentry | None:
    if Habit.BANDS in habit and _number(entry.proportion) > 0 and not always_counted(marker):
        message = (
            f"{quote(entry.proportion)} could be a percentage, or Allred's proportion score from 0 to 5. "
            "Say which the column holds."
        )
        return Misentry.of(
            "proportion", message, "--column percent=HEADER or --column allred_proportion=HEADER"
        )
    if marker.scale != "percent":
        return None
    role = next((role for role in ("percent", "proportion") if getattr(entry, role)), "result")
    text = getattr(entry, role)
    if Habit.FRACTIONS in habit and 0 < (number := _number(text)) <= 1:
        meanings = f"{100 * number:g}% or {number:g}%"
        return Misentry.of(role, f"{quote(text)} could mean {meanings}. Write it with a percent sign.")
    if Habit.ALLRED in habit and role == "result" and _number(text) > 0 and not always_counted(marker):
        remedy = f"Write {text}% or Allred {text}."
        return Misentry.of(role, f"{quote(text)} and the numbers with it look like Allred scores. {remedy}")
    return None


def _labelled(role: str, text: str, marker: Marker, habit: Habit) -> str:
    """The text with what its column or its neighbours say about it, so that it can be read alone."""
    if role == "result":
        if Habit.CODES in habit and always_counted(marker) and marker.scale == "percent":
            return CODES.get(text, text) if len(marker.cutoffs) == 1 else text
        if (
            Habit.QUANTITIES in habit
            and _number(text) <= 1
            and marker.scale != "binary"
            and not marker.grades
        ):
            return f"{text}%" if marker.scale == "percent" else f"score {text}"
        return text
    if role == "intensity":
        return f"intensity {text}" if re.match(r"[\d+]|neg|none|absent", text.casefold()) else text
    # PD-L1's tumour proportion score is a percentage.
    if role == "allred_proportion" and not always_counted(marker):
        return ALLRED_BANDS.get(text.removesuffix(".0"), f"Allred {text}+0" if text.isdecimal() else text)
    label = {"score": "score {}", "allred": "Allred {}", "h_score": "H-score {}"}.get(role, "{}%")
    return label.format(text) if BARE_SPAN.fullmatch(text) else text
