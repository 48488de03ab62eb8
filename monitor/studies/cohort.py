"""A cohort of patients: their ids, their follow-up and their covariates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from natsort import natsorted, ns
from numpy.typing import NDArray
from scipy.special import bdtrc

from monitor.errors import InputError, Problem
from monitor.sheets.sheet import key
from monitor.sheets.table import SheetTable

# The usual headers of each column, the likeliest first.
PATIENT = (
    "patient_id",
    "patient",
    "id",
    "pid",
    "subject_id",
    "subject",
    "study_id",
    "case_id",
    "case",
    "sample_id",
    "sample",
)
INTERVALS_PATIENT = ("id", *PATIENT)  # tables of intervals follow frailtypack, whose header is "id"
PREDICTED = ("predicted_survival", "predicted", "prediction", "predicted_survival_percent")
RISK = ("predicted_risk", "risk", "predicted", "prediction")
STATUS = ("status", "vital_status", "death", "died", "dead", "os_status")
TIME = (
    *(
        f"{name}_{unit}"
        for unit in ("years", "months", "days")
        for name in ("time", "follow_up", "os", "survival")
    ),
    *("time", "follow_up", "follow_up_time", "survival_time"),
)
START = ("diagnosis_date", "date_of_diagnosis", "surgery_date", "date_of_surgery", "start_date", "entry_date")
END = (
    *("last_contact", "last_contact_date", "date_of_last_contact", "last_seen", "end_date", "exit_date"),
    *("last_follow_up", "last_follow_up_date", "date_of_last_follow_up", "follow_up_date"),
)
DEATH_DATE = ("death_date", "date_of_death")

# A hospital's own numbers tell patients apart, so in a local file they can serve as ids. They also identify
# people, so the service stores no file that has one.
HOSPITAL_NUMBER = ("mrn", "medical_record_number", "nhs_number")
IDENTIFYING = (
    *HOSPITAL_NUMBER,
    *("patient_name", "first_name", "last_name", "full_name", "surname"),
    *("date_of_birth", "birth_date", "dob", "ssn", "address", "phone", "telephone", "email"),
)

# In a table of markers, an id that went unnoticed would be taken for a marker, so ids are sought more widely.
# These match a header's `key`, the surest first. "ID1" is a gene, and is no match.
_ID = "(id|identifier|no|nr|num|number|code|name|barcode|ref)"
_PERSON = "(patient|subject|participant|donor|individual|person)"
SAMPLE_ID_PATTERN = re.compile(
    f"(sample|specimen|array|slide|block|core|biopsy|tumou?r){_ID}?|accession|barcode"
)
ID_PATTERNS = (
    re.compile(f"{_PERSON}|.{{0,20}}{_PERSON}.{{0,20}}{_ID}|(pat|pt|subj|case){_ID}|pid|usubjid"),
    re.compile("|".join(map(key, HOSPITAL_NUMBER))),
    re.compile("id|identifier|recordid|studyid|case"),
    SAMPLE_ID_PATTERN,
)

DEAD = ("dead", "died", "death", "deceased", "1:deceased")
ALIVE = ("alive", "living", "censored", "lost", "lost to follow-up", "0:living")
NO_VALUE = ("", "unknown", "missing", "not available", "not known", "?")
PER_YEAR = {"years": 1.0, "months": 12.0, "days": 365.25}
LONGEST_YEARS = 80
MOST_LEVELS = 40
BEYOND_CHANCE = 1e-6
MOST_COMPARED = 50  # columns, in telling whether two files hold the same patients


@dataclass(frozen=True)
class FollowUpColumns:
    """Either `time`, or `start` with one or both of the other dates."""

    status: str | None
    time: str | None = None
    unit: str = "years"
    start: str | None = None
    end: str | None = None
    death_date: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.status, self.time, self.start, self.end, self.death_date) if name]


def find_column(table: SheetTable, *names: str) -> str | None:
    """The first of these headers that the table has."""
    return next(filter(None, map(table.find, names)), None)


def require_column(table: SheetTable, chosen: str | None, usual: Sequence[str], what: str) -> str:
    """The column that the user chose or, failing a choice, the one with a usual header."""
    if found := find_column(table, *([chosen] if chosen else usual)):
        return found
    raise InputError(Problem(table.no_column(chosen or usual[0]), what))


def optional_column(table: SheetTable, chosen: str | None, usual: Sequence[str], what: str) -> str | None:
    return require_column(table, chosen, usual, what) if chosen else find_column(table, *usual)


def lacks(table: SheetTable, name: str) -> NDArray:
    """Rows whose cell is blank, or says in words that the value is not known."""
    text = pd.Index(folded(table.text(name, blank_ok=True)), object)
    return table.missing(name) | text.isin(NO_VALUE)


def read_patients(table: SheetTable, name: str) -> NDArray:
    """Each row's patient, without the letter case and leading zeros that a spreadsheet may change."""
    ids = pd.Series(table.text(name), dtype=str).str.upper()
    return ids.str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True).to_numpy(object)


def identifying_columns(table: SheetTable) -> list[str]:
    return list(filter(None, map(table.find, IDENTIFYING)))


def same_patients(first: SheetTable, first_id: str, second: SheetTable, second_id: str) -> bool:
    """Whether equal ids in two files are the same people: some column agrees for them far beyond chance."""
    ids = read_patients(first, first_id), read_patients(second, second_id)
    _, own, other = np.intersect1d(*ids, return_indices=True)
    shared = [name for name in first.names if name != first_id and second.find(name) not in (None, second_id)]
    for name in shared[:MOST_COMPARED]:
        cells = np.append(_comparable(first, name)[own], _comparable(second, name)[other])
        ours, theirs = codes = pd.factorize(cells)[0].reshape(2, -1)
        chance = ((np.bincount(codes.ravel()) / codes.size) ** 2).sum()
        agreeing = int((ours == theirs).sum())
        if 2 * agreeing > len(own) and bdtrc(agreeing - 1, len(own), min(chance, 1)) < BEYOND_CHANCE:
            return True
    return False


def unit_of(header: str) -> str:
    return next((unit for unit in PER_YEAR if unit[:-1] in header.lower()), "years")


def read_follow_up(table: SheetTable, columns: FollowUpColumns) -> tuple[NDArray, NDArray]:
    """Years to death or last contact, and whether the patient died. NaN years if either is unknown."""
    died, unknown = np.zeros(len(table), bool), np.zeros(len(table), bool)
    if columns.status:
        unknown = lacks(table, columns.status)
        died[~unknown] = table.take(~unknown).flags(columns.status, yes=DEAD, no=ALIVE)
    if columns.time:
        years = _years_from_time(table, columns.time, columns.unit)
    else:
        years, death_dated = _years_from_dates(table, columns)
        if columns.status and columns.death_date:
            table.refuse(
                death_dated & ~died & ~unknown, columns.status, "Says alive, but there is a date of death."
            )
        died, unknown = died | death_dated, unknown & ~death_dated
    return np.where(unknown, np.nan, years), died


def read_covariates(table: SheetTable, names: Sequence[str]) -> pd.DataFrame:
    """A column of numbers as floats, and any other as categories in natural order. Missing values are NaN."""
    headers = [require_column(table, name, (), "Factor") for name in names]
    return pd.DataFrame({header: _covariate(table, header) for header in headers}, index=range(len(table)))


def read_numbers(
    table: SheetTable, name: str, low: float | None = None, high: float | None = None
) -> NDArray:
    """NaN where the value is not known."""
    values, given = np.full(len(table), np.nan), ~lacks(table, name)
    values[given] = table.take(given).numbers(name, low=low, high=high, blank_ok=True)
    return values


def _years_from_time(table: SheetTable, name: str, unit: str) -> NDArray:
    years = read_numbers(table, name, low=0) / PER_YEAR[unit]
    too_long = years > LONGEST_YEARS
    message = (
        f"Read as {unit}, this is over {LONGEST_YEARS} years of follow-up. Correct it, or give the unit of "
        "time."
    )
    table.refuse(np.flatnonzero(too_long)[:5], name, message)
    return years


def _years_from_dates(table: SheetTable, columns: FollowUpColumns) -> tuple[NDArray, NDArray]:
    start, last, death = (
        table.dates(name, blank_ok=True) if name else np.full(len(table), np.datetime64("NaT", "D"))
        for name in (columns.start, columns.end, columns.death_date)
    )
    dated = ~np.isnat(death)
    years = (np.where(dated, death, last) - start) / np.timedelta64(1, "D") / PER_YEAR["days"]
    for name, rows in ((columns.death_date, dated), (columns.end, ~dated)):
        if name:
            table.refuse(rows & (years < 0), name, f"This date is before the one in '{columns.start}'.")
            table.refuse(
                rows & (years > LONGEST_YEARS), name, f"This is over {LONGEST_YEARS} years of follow-up."
            )
    return years, dated


def _covariate(table: SheetTable, name: str) -> NDArray | pd.Categorical:
    given = ~lacks(table, name)
    text = pd.Series(table.text(name, blank_ok=True)).where(given)
    if table.take(given).is_numeric(name) and not _are_codes(text):
        return read_numbers(table, name)
    # "Positive" and "positive" are one level, spelled as most rows spell it.
    spellings = text.value_counts().index
    usual = dict(zip(folded(spellings[::-1]), spellings[::-1], strict=True))
    if len(usual) > MOST_LEVELS:
        raise InputError(
            f"'{name}' has {len(usual):,} different values. A factor can have {MOST_LEVELS} at most."
        )
    text = text.map(dict(zip(spellings, map(usual.get, folded(spellings)), strict=True)))
    return pd.Categorical(text, natsorted(usual.values(), alg=ns.IGNORECASE))


def _are_codes(text: pd.Series) -> bool:
    """Bands and scores such as 0, 1-3, 4+ are levels, however many of the patients have the plain 0."""
    distinct = pd.Series(text.dropna().unique(), dtype=str)
    return len(distinct) <= 12 and bool(
        distinct.str.contains(r"^[<>≤≥]|\d\s*(?:\+|-|–|to|plus|or more)").any()
    )


def _comparable(table: SheetTable, name: str) -> NDArray:
    """Cells in a form that saving the file again does not change."""
    text = pd.Series(folded(table.text(name, blank_ok=True)))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float).round(2)
    return numbers.astype(object).fillna(text).to_numpy()


def folded(text: Sequence[str] | NDArray) -> NDArray:
    codes, distinct = pd.factorize(np.asarray(text, object))
    return np.array([" ".join(one.casefold().split()).rstrip(".") for one in distinct], object)[codes]
