"""Patients to predict for: their factors, and when their recurrences happened."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.errors import InputError
from monitor.sheets.sheet import listed, quote
from monitor.sheets.table import SheetTable
from monitor.sheets.values import Numbers, read_dates
from monitor.studies.cohort.columns import find_column, folded, require_column
from monitor.studies.cohort.follow_up import START
from monitor.studies.cohort.units import Unit, days_in, unit_doubt

# Not "recurrences": such a column usually holds their number, which would be read as a time.
RECURRENCES = ("recurrence_times", "recurrence_dates")
AT = ("at", "prediction_time", "prediction_date")
ENTRY = ("entry", *START)
MOST_RECURRENCES = 200
FEWEST_TO_DOUBT = 5  # patients with times
# Times in the next larger unit all fall within this share of a model's follow-up.
TOO_EARLY: dict[Unit, float] = {"days": 1 / 25, "weeks": 1 / 25, "months": 1 / 10, "years": 0}
NO_UNIT = "Dates need the model's unit of time. Give times since entry, or refit the model with its unit."

# A comma may be a decimal mark, and both it and a space occur inside dates. After a date's end they separate.
SEPARATOR = re.compile(r"[;|]|(?:(?<=\d{4})|(?<=\d[-/.]\d\d))[, ](?! ?\d\d?:)")
NUMBERS_ONLY = re.compile(r"[\d.,;|\s]*")
NUMBER_SEPARATOR = re.compile(r",?[;|\s]+")


def read_known_covariates(
    table: SheetTable, levels: Mapping[str, Sequence[str] | None], ranges: Mapping[str, tuple[float, float]]
) -> pd.DataFrame:
    """The covariates of a fitted model, refusing values that it knows nothing about."""
    with table.checking():
        found = {
            name: _measurement(table, name, *ranges.get(name, (-np.inf, np.inf)))
            if known is None
            else _level(table, name, known)
            for name, known in levels.items()
        }
    return pd.DataFrame(found, index=range(len(table)))


def to_model_unit(stated: Unit | None, unit: Unit | None) -> float:
    """What to multiply the patients' times by. `unit` is the model's."""
    if stated is None:
        return 1.0
    if unit is None:
        raise InputError(
            "The model has no unit of time, so times cannot be converted. Refit it with its unit."
        )
    return days_in(stated) / days_in(unit)


def check_times_suit(name: str, latest: np.ndarray, unit: Unit | None, follow_up: float) -> None:
    """`latest` is each patient's last time, or NaN, in a unit that was taken to be the model's."""
    times = latest[np.isfinite(latest)]
    if unit is None or len(times) < FEWEST_TO_DOUBT:
        return
    if times.max() < TOO_EARLY[unit] * follow_up or np.median(times) > follow_up:
        cause = (
            f"The patients' times run from {times.min():g} to {times.max():g}, but the model's cohort was "
            f"followed for up to {follow_up:g} {unit}."
        )
        raise unit_doubt(name, cause, unit)


def read_recurrences(
    table: SheetTable, unit: Unit | None, stated: Unit | None = None
) -> tuple[list[list[float]], np.ndarray]:
    """Each patient's recurrences, and the time to predict from (NaN if not given), counted from entry.

    They are returned in `unit`. Numbers in the table are in the `stated` one, if that is given.
    """
    name = require_column(table, None, RECURRENCES, "Recurrences")
    at = find_column(table, *AT)
    cells = _texts(table, name)
    moments = [(row, name, part) for row, cell in enumerate(cells) for part in _split(cell)]
    table.refuse(
        np.bincount([row for row, *_ in moments], minlength=len(table)) > MOST_RECURRENCES,
        name,
        f"A patient can have {MOST_RECURRENCES} recurrences at most.",
    )
    moments += [(row, at, text) for row, text in enumerate(_texts(table, at)) if at and text]
    recurrences: list[list[float]] = [[] for _ in cells]
    now = np.full(len(table), np.nan)
    for (row, column, _), time in zip(moments, _since_entry(table, moments, unit, stated), strict=True):
        if column == name:
            recurrences[row].append(time)
        else:
            now[row] = time
    table.refuse(
        [0 in one for one in recurrences], name, "A recurrence comes after entry. Leave it empty for none."
    )
    table.refuse([len(set(one)) < len(one) for one in recurrences], name, "A recurrence is listed twice.")
    return recurrences, now


def _texts(table: SheetTable, name: str | None) -> np.ndarray:
    return (
        np.where(table.missing(name), "", table.text(name, blank_ok=True))
        if name
        else np.full(len(table), "")
    )


def _split(cell: str) -> list[str]:
    parts = (NUMBER_SEPARATOR if NUMBERS_ONLY.fullmatch(cell) else SEPARATOR).split(cell)
    return [part.strip() for part in parts if part.strip().casefold() not in ("", "none", "no")]


def _since_entry(
    table: SheetTable, moments: Sequence[tuple[int, str, str]], unit: Unit | None, stated: Unit | None
) -> list[float]:
    """A moment (row, column, text) is a time or a date. They are read together, to settle day and month."""
    texts = [text for *_, text in moments]
    numbers = Numbers(pa.array(texts, pa.string()))
    column = find_column(table, *ENTRY)
    starts = _texts(table, column)
    dates = read_dates([*texts, *starts])
    times, faults = (numbers.values * to_model_unit(stated, unit)).tolist(), {}
    grouped = _points_for_thousands(table, moments)
    for i, (row, name, text) in enumerate(moments):
        if grouped[i]:
            faults[row, name] = f"In {quote(text)}, the point could set off thousands. Write 1234 or 1.2340."
        elif numbers.ambiguous[i]:
            faults[row, name] = f"{quote(text)} could be one time or two. Put a semicolon between times."
        elif np.isnan(times[i]) or (unit and not isinstance(dates[i], str)):  # or a spreadsheet's day number
            date, start = dates[i], dates[len(texts) + row] if starts[row] else None
            if isinstance(date, str):
                faults[row, name] = f"{date} Put a semicolon between recurrences."
            elif start is None:
                where = "" if column else ", in a column named entry"
                faults[row, name] = f"A date needs the date of entry too{where}."
            elif isinstance(start, str):
                faults[row, column or name] = start
            elif unit is None:
                faults[row, name] = NO_UNIT
            else:
                times[i] = (date - start).days / days_in(unit)
        if times[i] < 0:
            faults[row, name] = f"{quote(text)} is before the patient's entry."
    with table.checking():
        for (row, name), message in faults.items():
            table.refuse([row], name, message)
    return times


def _points_for_thousands(table: SheetTable, moments: Sequence[tuple[int, str, str]]) -> np.ndarray:
    """Times like 1.200 that all times, those of their column, or any decimal comma put in doubt."""
    texts = pa.array([text for *_, text in moments], table.sheet.words.type)
    numbers = Numbers(pa.concat_arrays([texts, table.sheet.words]))
    has_point = np.array(["." in text for *_, text in moments], bool)
    doubtful = numbers.ambiguous[: len(moments)] & has_point
    if table.sheet.separator not in ("", ","):
        columns = np.array([name for _, name, _ in moments])
        for among in (np.arange(len(moments)), *(np.flatnonzero(columns == name) for name in set(columns))):
            doubtful[among] |= numbers.points_for_thousands(among[:, None])[:, 0]
    return doubtful


def _measurement(table: SheetTable, name: str, low: float, high: float) -> np.ndarray:
    values, margin = table.numbers(name), (high - low) / 4
    message = f"This is far outside the cohort's range, {low:g} to {high:g}. Check the value and its unit."
    table.refuse((values < low - margin) | (values > high + margin), name, message)
    if low >= 0:
        message = "No patient in the cohort has a value below 0. Check its sign."
        table.refuse((values < 0) & (values >= low - margin), name, message)
    return values


def refuse_fractions(table: SheetTable, covariates: pd.DataFrame, codes: Sequence[str]) -> None:
    with table.checking():
        for name in codes:
            table.refuse(
                covariates[name].to_numpy() % 1 != 0, name, "This is a code, so it must be a whole number."
            )


def _level(table: SheetTable, name: str, known: Sequence[str]) -> pd.Categorical:
    spelling = dict(zip(folded(known), known, strict=True))
    values = pd.Series(folded(table.text(name)), dtype=str).map(spelling)
    table.refuse(values.isna(), name, f"The cohort has nobody with this value. It has: {listed(known)}.")
    return pd.Categorical(values, known)
