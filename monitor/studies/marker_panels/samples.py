"""A table of samples: a row each, with a two-valued outcome and a column per marker or gene."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.errors import InputError
from monitor.option_wording import setting
from monitor.sheets.sheet import key, listed
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.identifying import identifying_columns
from monitor.studies.cohort.ids import ID_PATTERNS, SAMPLE_ID_PATTERN, read_patients

LARGEST = 1e100  # beyond this, or its inverse, squares leave the range of floating point
FEWEST_TO_TELL = 5  # values that follow a pattern, before the pattern is believed
REPEATED_IDS = 8  # fewer values than this could be categories that happen to follow the outcome

# Bookkeeping, and follow-up, which would give the outcome away. Matched as ID_PATTERNS are.
OTHER_HEADER = re.compile(
    r"|unnamed\d+|index|row|no|number|rep|replicate|batch|plate|heldout|holdout|split|fold|status|event|death"
    r"|died|dead|alive|cens|censor|censored|cnsr|vitalstatus|eventfree"
    r"|relapsed?|recurrence|predictedsurvival|(timeto|daysto|followup|survival).*"
    r"|(os|pfs|dfs|rfs|dmfs|time)(time|status|event|days|months|years)?"
)

YES = {"1", "yes", "y", "true", "positive", "pos", "+"}
NO = {"0", "no", "n", "false", "negative", "neg", "-"}
EVENTS = {"relapse", "relapsed", "early", "early relapse", "recurrence", "dead", "died", "poor", "case"}
SORTING_ADVICE = (
    f" Correct any slip, or give {setting('positive', 'VALUES')} and {setting('negative', 'VALUES')}. "
    "Samples with any other value, such as a competing cause of death, are then left out."
)


@dataclass(frozen=True)
class Outcome:
    """The outcome's column and its two values, as spelled in the file."""

    column: str
    positive: str
    negative: str


@dataclass(frozen=True)
class SampleColumns:
    outcome: str
    positive: str | None = None
    patient: str | None = None
    markers: Sequence[str] = ()  # the only candidates, if any are given
    ignore: Sequence[str] = ()
    negative: str | None = None  # with `positive`, sorts a column of more than two values


@dataclass(frozen=True)
class Samples:
    """Rows of a file, or patients once their rows are merged."""

    ids: np.ndarray
    identified: bool  # the ids are patients' own, not those of samples or rows
    markers: np.ndarray
    values: np.ndarray  # NaN where missing
    outcome: np.ndarray  # bool
    meaning: Outcome
    notes: tuple[str, ...] = ()

    def rows(self, which: np.ndarray) -> "Samples":
        return replace(self, ids=self.ids[which], values=self.values[which], outcome=self.outcome[which])

    def columns(self, which: np.ndarray) -> "Samples":
        return replace(self, markers=self.markers[which], values=self.values[:, which])

    def noting(self, what: str, names: Sequence[str] | np.ndarray) -> "Samples":
        return replace(self, notes=(*self.notes, f"{what}: {listed(list(names))}.")) if len(names) else self


def casefolded(names: np.ndarray) -> np.ndarray:
    return np.array([name.casefold() for name in names], dtype=object)


def read_samples(table: SheetTable, columns: SampleColumns, like: Outcome | None = None) -> Samples:
    """`like` gives the outcome of a held-out set the meaning that it has in the training set."""
    if columns.negative:
        meaning, known, outcome = _grouped_outcomes(table, columns)
    else:
        known = _known(table, columns.outcome, like)
        meaning = like or _meaning(table, columns, known)
        outcome = _outcomes(table, meaning, known)
    id_column, identified = find_ids(table, columns)
    if not identified:
        id_column = _repeated_ids(table, outcome, known) or id_column
    numbered = np.array(
        [f"{'held-out ' if like else ''}sample {row + 1}" for row in range(len(table))], dtype=object
    )
    ids = read_patients(table, id_column) if id_column else numbered
    markers, values, skipped = read_markers(table, columns, id_column)
    measured = ~np.isnan(values).all(axis=1)
    return (
        Samples(ids, identified, markers, values, outcome, meaning)
        .rows(known & measured)
        .noting("Columns not used as markers, being empty, text, ids or follow-up", skipped)
        .noting(f"Left out for having {'neither' if columns.negative else 'no'} outcome", ids[~known])
        .noting("Left out for having no marker values", ids[known & ~measured])
    )


def read_sets(
    table: SheetTable, held_out: SheetTable | None, columns: SampleColumns
) -> tuple[Samples, Samples | None]:
    """The training samples, and any held-out ones. Those need hold no more than the panel's markers."""
    samples = read_samples(table, columns)
    if not columns.markers:
        samples = _without_outcome_copies(samples)
    if held_out is None:
        return samples, None
    present = [name for name in samples.markers if name in held_out]
    if not present:
        raise InputError("The held-out set has none of the markers. Give them the same headers in both sets.")
    return samples, read_samples(held_out, replace(columns, markers=present, ignore=()), samples.meaning)


def _without_outcome_copies(samples: Samples) -> Samples:
    groups = samples.values[samples.outcome], samples.values[~samples.outcome]
    if not all(map(len, groups)):
        return samples
    (low1, high1), (low0, high0) = ((np.fmin.reduce(group), np.fmax.reduce(group)) for group in groups)
    measured = np.minimum(*(np.isfinite(group).sum(axis=0) for group in groups))
    copy = (low1 == high1) & (low0 == high0) & (low1 != low0) & (measured >= FEWEST_TO_TELL)
    return samples.columns(~copy).noting("Left out for only restating the outcome", samples.markers[copy])


def find_ids(table: SheetTable, columns: SampleColumns) -> tuple[str | None, bool]:
    """The column of ids, and whether they are patients' rather than samples'."""
    if columns.patient:
        return _header(table, columns.patient), True
    outcome = table.find(columns.outcome)
    keys = {name: key(name) for name in table.names if name != outcome}
    for header in ID_PATTERNS:
        for name in keys:
            if header.fullmatch(keys[name]):
                return name, header is not SAMPLE_ID_PATTERN
    return None, False


def _repeated_ids(table: SheetTable, outcome: np.ndarray, known: np.ndarray) -> str | None:
    """A text column that groups rows as patients would: many values repeat, each with one outcome."""
    numeric = set(table.numeric_names())
    for name in table.names:
        if name not in numeric and not table.missing(name).any():
            texts = table.text(name)
            repeated = sum(count > 1 for count in Counter(texts).values())
            if repeated >= REPEATED_IDS and not set(texts[outcome]) & set(texts[known & ~outcome]):
                return name
    return None


def read_markers(
    table: SheetTable, columns: SampleColumns, id_column: str | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The markers' names and values, and the columns that were passed over unasked."""
    taken = {table.find(columns.outcome), id_column, *(_header(table, name) for name in columns.ignore)}
    asked = dict.fromkeys(_header(table, name) for name in columns.markers)
    free = [name for name in asked or table.names if name not in taken]
    personal = identifying_columns(table)
    candidates = (
        free if asked else [name for name in free if name not in personal and not _is_bookkeeping(name)]
    )
    numeric = set(table.numeric_names())
    calls = [name for name in candidates if name not in numeric and _holds_calls(table, name)]
    names = [name for name in candidates if name in numeric or (asked and name not in calls)]
    values = np.column_stack([_measurements(table, names), *(_calls(table, name) for name in calls)])
    # Files are often sorted by outcome, so a row counter under any name would predict it.
    counter = (np.diff(values, axis=0) == 1).all(axis=0) & (not asked and len(table) >= FEWEST_TO_TELL)
    markers = np.array([*names, *calls], dtype=object)[~counter]
    if not len(markers):
        raise InputError("No column holds marker values. Give a row per sample and a column per marker.")
    used = set(markers)
    return markers, values[:, ~counter], [name for name in free if name not in used]


def _measurements(table: SheetTable, names: list[str]) -> np.ndarray:
    values = table.matrix(names, blank_ok=True)
    size = np.abs(values)
    for column in np.flatnonzero((size > LARGEST).any(axis=0)):
        table.refuse(size[:, column] > LARGEST, names[column], "This is too large to be a measurement.")
    return np.where(size < 1 / LARGEST, 0, values)


def _header(table: SheetTable, name: str) -> str:
    if header := table.find(name):
        return header
    raise InputError(table.no_column(name))


def _is_bookkeeping(name: str) -> bool:
    plain = key(name)
    return any(header.fullmatch(plain) for header in (*ID_PATTERNS, OTHER_HEADER))


def _holds_calls(table: SheetTable, name: str) -> bool:
    """Positive and negative, as immunohistochemistry is often recorded."""
    filled = set(_levels(table, name)[~table.missing(name)])
    return bool(filled) and filled <= {"1", "0"}


def _calls(table: SheetTable, name: str) -> np.ndarray:
    return np.where(table.missing(name), np.nan, _levels(table, name) == "1")


def _levels(table: SheetTable, name: str) -> np.ndarray:
    return np.array([_level(text) for text in table.text(name, blank_ok=True)], dtype=object)


def _level(text: str) -> str:
    """One spelling for "Yes", "TRUE" and "1.0"."""
    level = re.sub(r"(?<=\d)[.,]0+$", "", " ".join(text.casefold().split()))
    return "1" if level in YES else "0" if level in NO else level


def _known(table: SheetTable, outcome: str, like: Outcome | None) -> np.ndarray:
    """The word "none" marks a gap, unless it is the outcome's other value."""
    known, levels = ~table.missing(outcome), _levels(table, outcome)
    values = {_level(like.positive), _level(like.negative)} if like else set(levels[known])
    return known | (levels == "none") if len(values - {"none"}) == 1 else known


def _meaning(table: SheetTable, columns: SampleColumns, known: np.ndarray) -> Outcome:
    column, texts = _header(table, columns.outcome), table.text(columns.outcome, blank_ok=True)[known]
    counts = Counter(map(_level, texts))
    spelling = {_level(text): text for text in texts[::-1]}
    if len(counts) != 2:
        found = (
            listed([f"{spelling[level]!r} ({count:,})" for level, count in counts.most_common()]) or "none"
        )
        raise InputError(
            f"The outcome {column} must have two values, such as 1 and 0, but has {len(counts):,}: {found}."
            + SORTING_ADVICE * (len(counts) > 2)
        )
    negative, positive = _in_order(counts) if columns.positive is None else _named(spelling, columns.positive)
    return Outcome(column, spelling[positive], spelling[negative])


def _grouped_outcomes(table: SheetTable, columns: SampleColumns) -> tuple[Outcome, np.ndarray, np.ndarray]:
    """The meaning that the user stated, the rows that have either outcome, and the positive ones."""
    column = _header(table, columns.outcome)
    levels = _levels(table, column)
    meaning = Outcome(column, columns.positive or "", columns.negative or "")
    positive, negative = (
        np.isin(levels, [_level(value) for value in values.split(",") if value.strip()])
        for values in (meaning.positive, meaning.negative)
    )
    if (positive & negative).any():
        raise InputError("A value of the outcome cannot be both positive and negative.")
    if not (positive | negative).any():
        raise InputError(f"The outcome has none of those values. It has: {listed(sorted(set(levels)))}.")
    return meaning, positive | negative, positive


def _in_order(counts: Counter[str]) -> list[str]:
    """The positive value last: the higher number, a word for an event, or else the rarer."""
    if all(re.fullmatch(r"-?\d+", level) for level in counts):
        return sorted(counts, key=int)
    return sorted(counts, key=lambda level: (level != "0", level in {"1", *EVENTS}, -counts[level], level))


def _named(spelling: dict[str, str], positive: str) -> list[str]:
    if _level(positive) not in spelling:
        raise InputError(
            f"The outcome is never {positive!r}. Its values are {listed(list(spelling.values()))}."
        )
    return sorted(spelling, key=lambda level: level == _level(positive))


def _outcomes(table: SheetTable, meaning: Outcome, known: np.ndarray) -> np.ndarray:
    levels = _levels(table, meaning.column)
    positive, negative = levels == _level(meaning.positive), levels == _level(meaning.negative)
    message = f"The outcome must be {meaning.positive!r} or {meaning.negative!r}, as in the other samples."
    table.refuse(known & ~positive & ~negative, meaning.column, message)
    return positive
