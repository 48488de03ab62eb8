"""Which values of a column mean that a patient died, or had a recurrence.

What the person stated comes first, then a header or a word whose meaning is known. Anything else is asked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd
from natsort import natsorted
from numpy.typing import NDArray
from pydantic import Field

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.sheets.sheet import key, listed, quote
from monitor.sheets.table import NO, YES, SheetTable
from monitor.studies.cohort.columns import header_words, lacks

FEWEST_TO_DOUBT = 5  # rows that all say 1
MOST_SLIPS = 0.01  # a larger share of odd cells is a coding, not a few typing errors
# A header's own key to its codes: "Status (0=alive, 1=dead)", or "Died (no=0, yes=1)".
CODE_FIRST = re.compile(r"(?P<code>\d) ?= ?(?P<word>[^\W\d_]+(?: [^\W\d_]+)*)")
WORD_FIRST = re.compile(r"(?P<word>[^\W\d_]+) ?= ?(?P<code>\d)\b")
YES_OR_NO = re.compile(r"yes[\W_]*(or[\W_]+)?no|no[\W_]+yes", re.IGNORECASE)

# The options that state a coding, for any study to declare.
DeathValues = Annotated[
    str,
    Field(
        max_length=200,
        title="Values that mean death",
        description="Unless given: 1, yes or dead. Give 2 for R's coding, or 1,2 for two causes. Any other "
        "value, such as a competing cause, is censored.",
    ),
]
RecurrenceValues = Annotated[
    str,
    Field(
        max_length=200,
        title="Values that mean a recurrence",
        description="Unless given: 1, yes or recurrence. Give 2 for R's coding.",
    ),
]


@dataclass(frozen=True)
class Event:
    """Something that happens to patients, and the words that files use for it."""

    noun: str
    option: str  # that lists the values which mean it
    happened: Sequence[str]
    spared: Sequence[str]
    opposite_headers: Sequence[str]  # under these, 1 means that it did not happen
    doubtful_word: re.Pattern[str]  # in any other header, 1 may mean either


DEATH = Event(
    noun="death",
    option="died",
    happened=("dead", "died", "death", "deceased", "1:deceased"),
    spared=("alive", "living", "censored", "lost", "lost to follow-up", "0:living"),
    opposite_headers=("alive", "is_alive", "living", "survived", "surviving", "survivor"),
    # R's data sets have `cens` = 1 for a death, and CDISC has `CNSR` = 1 for a survivor.
    doubtful_word=re.compile(r".*(alive|living|cens|cnsr|free).*|surviv.*|surv|lives?|lived|lost|no|not|non"),
)
RECURRENCE = Event(
    noun="a recurrence",
    option="recurred",
    happened=("recurrence", "recurred", "relapse"),
    spared=("none", "censored"),
    opposite_headers=("recurrence_free", "relapse_free", "no_recurrence", "no_relapse"),
    doubtful_word=re.compile(r".*(cens|cnsr|free|remission).*|ned|no|not|non"),
)


@dataclass(frozen=True, eq=False)
class Events:
    """Per row. Where the value is not known, all three are false."""

    known: NDArray
    happened: NDArray
    other: NDArray  # a third outcome, such as death from another cause, which ends follow-up
    notes: tuple[str, ...] = ()
    coded: bool = False  # by 1 and 0, on the usual assumption, which the data may yet contradict


def read_events(table: SheetTable, name: str, event: Event, stated: str = "") -> Events:
    """`stated` lists the values that mean the event."""
    known = ~lacks(table, name)
    texts = table.text(name, blank_ok=True)
    rows, distinct = pd.factorize(texts)
    codes = np.array([_code(text) for text in distinct], object)[rows]
    column = _Column(table, name, texts, np.where(known, codes, ""), known)
    if stated.strip():
        return _as_stated(column, event, stated)
    return _as_usual(*_by_legend(column, event), event)


@dataclass(frozen=True, eq=False)
class _Column:
    table: SheetTable
    name: str
    texts: NDArray
    codes: NDArray  # one spelling for each value
    known: NDArray

    def among(self, values: Sequence[str]) -> NDArray:
        return self.known & pd.Index(self.codes, object).isin([_code(value) for value in values])

    def kinds(self, rows: NDArray) -> int:
        return len(set(self.codes[rows]))

    def counted(self, rows: NDArray) -> str:
        counts = pd.Series(self.texts[rows]).value_counts()
        return listed([f"{quote(text)} ({counts[text]:,})" for text in natsorted(counts.index)])

    def doubt(self, message: str) -> InputError:
        return InputError(Problem(message, f"column {self.name}"))


def _code(text: str) -> str:
    """One spelling for "Yes", "TRUE" and "1.0"."""
    if number := re.fullmatch(r"\+?(-?\d{1,15})(?:[.,]0*)?", text):
        return str(int(number[1]))
    if re.fullmatch(r"[\W\d]*", text):  # `key` would make 0.1 into 01, and + into a word
        return text
    word = key(text)
    return "1" if word in YES else "0" if word in NO else word


def _as_stated(column: _Column, event: Event, stated: str) -> Events:
    values = [value.strip() for value in (stated, *re.split("[,;]", stated))]
    happened = column.among(values)
    rest = column.known & ~happened
    if not happened.any() and column.kinds(rest) > 1:
        raise column.doubt(
            f"No row has {quote(stated)}, which was given as meaning {event.noun}. The values are "
            f"{column.counted(rest)}. Give {setting(event.option, 'VALUES')}."
        )
    # Of several values, only one can be the plain "nothing happened".
    other = rest & ~column.among(("0", *event.spared)) & (column.kinds(rest) > 1)
    note = f"In '{column.name}', {event.noun} is {column.counted(happened) or f'{quote(stated)} (0)'}."
    if other.any():
        note += (
            f" Rows with {column.counted(other)} count as followed until then without it (censored). If "
            "those are deaths from another cause, the figures are cause-specific: they describe the risk "
            "in patients who have not died of something else."
        )
    return Events(column.known, happened, other, (note,))


def _by_legend(column: _Column, event: Event) -> tuple[_Column, str]:
    """The codes as the words that the header gives for them all, and the header without those words."""
    header = YES_OR_NO.sub("", column.name) if "=" not in column.name else column.name
    pattern = CODE_FIRST if CODE_FIRST.search(header) else WORD_FIRST
    legend = {entry["code"]: _code(entry["word"]) for entry in pattern.finditer(header)}
    happened = _code(event.happened[0])
    spared = _code(event.spared[0])
    legend = {code: happened if word == "event" else word for code, word in legend.items()}
    opposites = {"1": "0", "0": "1"}
    opposites |= {_code(word): spared for word in event.happened}
    opposites |= {_code(word): happened for word in event.spared}
    if not legend or not set(legend.values()) <= set(opposites):
        return column, header
    if set(legend) in ({"0"}, {"1"}):
        [(code, word)] = legend.items()
        legend[opposites[code]] = opposites[word]
    if not set(column.codes[column.known]) <= set(legend):
        return column, header
    words = np.array([legend.get(code, "") for code in column.codes], object)
    return replace(column, codes=words), pattern.sub("", header)


def _as_usual(column: _Column, header: str, event: Event) -> Events:
    ones = column.among(["1"])
    zeros = column.among(["0"])
    in_words = column.among(event.happened)
    _require_understood(column, event, ones | zeros | in_words | column.among(event.spared))
    nobody = np.zeros(len(ones), bool)
    if not (ones | zeros).any():
        return Events(column.known, in_words, nobody)
    if key(header) in map(key, event.opposite_headers):
        note = f"Going by its header, 0 or no in '{column.name}' was read as {event.noun}."
        return Events(column.known, in_words | zeros, nobody, (note,))
    if _may_be_opposite(header, event):
        raise column.doubt(
            f"Under this header, 1 or yes could mean {event.noun} or its opposite. Give "
            f"{setting(event.option, '1')} if it means {event.noun}, or {setting(event.option, '0')} if 0 "
            "or no does."
        )
    if ones.sum() >= FEWEST_TO_DOUBT and set(column.texts[column.known]) <= {"1", "1.0"}:
        raise column.doubt(
            f"Every row has 1. That is {event.noun} where the codes are 0 and 1, but not where they are 1 "
            f"and 2, as in R. Give {setting(event.option, '1')} or {setting(event.option, '2')}."
        )
    return Events(column.known, in_words | ones, nobody, coded=True)


def _may_be_opposite(header: str, event: Event) -> bool:
    words = header_words(header)
    doubtful = [word for word in words if event.doubtful_word.fullmatch(word)]
    # "Overall survival status" names the endpoint, and says nothing of what 1 means.
    endpoint = doubtful in (["survival"], ["surv"]) and not {"status", "event"}.isdisjoint(words)
    return bool(doubtful) and not endpoint


def _require_understood(column: _Column, event: Event, understood: NDArray) -> None:
    odd = column.known & ~understood
    if not odd.any():
        return
    codes = set(column.codes[column.known])
    advice = f"Give {setting(event.option, 'VALUES')} to say which mean {event.noun}."
    if odd.sum() <= max(1, MOST_SLIPS * len(odd)):
        message = (
            f"This value is not understood. Write 1, yes or {event.happened[0]}; or else 0, no or "
            f"{event.spared[0]}. Is it a code, as in R's 1 and 2 or for a competing cause? {advice}"
        )
        column.table.refuse(odd, column.name, message)
        return
    if codes <= {"1", "2"}:
        raise column.doubt(
            f"The values are {column.counted(column.known)}, not 0 and 1. In R's coding 2 is {event.noun}: "
            f"if so, give {setting(event.option, '2')}. If 1 is, give {setting(event.option, '1')}."
        )
    if codes == {"0", "1", "2"}:
        advice = (
            f"If 2 is a competing cause of death, give {setting(event.option, '1')}, and those patients are "
            f"censored then. To count both, give {setting(event.option, '1,2')}."
        )
    raise column.doubt(f"The values are {column.counted(column.known)}, not just 0 and 1. {advice}")
