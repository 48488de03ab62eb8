"""The columns that say whose counts a row holds: the lab, the marker, the grade and the age band."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.intake.labels import LONGEST_LABEL, label_key
from monitor.intake.presets import marker_key, usual_name
from monitor.intake.rates.columns import CountsTable
from monitor.intake.rates.strata import ALL, covered, read_ages, read_grades
from monitor.intake.rates.tallies import NOT_GIVEN
from monitor.sheets.coded import Coded, categorical, combine, constant, one_spelling
from monitor.sheets.sheet import key, listed
from monitor.sheets.values import SPOILED, SPOILED_REMEDY

MOST_LABELS = {"lab": 5_000, "marker": 200, "grade": 30, "age": 50}
TOTAL_WORDS = frozenset(
    {"total", "totals", "subtotal", "grandtotal", "overall", "alllabs", "alllaboratories", "allmarkers"}
)
TOTAL_PERIODS = TOTAL_WORDS | {"all", "sum", "allmonths", "allperiods", "ytd", "yeartodate", "yeartotal"}
# A total of grades or of ages may be all that a period has, so `double_counting` judges it.
TOTALS_BY_ROLE = {
    "lab": TOTAL_WORDS,
    "marker": TOTAL_WORDS,
    "grade": frozenset[str](),
    "age": frozenset[str](),
}


def is_total(table: CountsTable) -> NDArray[np.bool_]:
    """Rows that sum labs, markers or periods. A pivot table names them like "ER Total"."""
    totals = np.zeros(len(table.cells), bool)
    for role, header in table.labels.items():
        words = TOTALS_BY_ROLE.get(role, TOTAL_PERIODS)
        totals |= table.cells.coded(header).where(partial(_names_a_total, words))
    return totals


def _names_a_total(words: frozenset[str], text: str) -> bool:
    return key(text) in words or (text.endswith(" Total") and key(text) != "grandtotal")


def refuse_blanks(table: CountsTable, texts: Coded[str], header: str, what: str) -> None:
    message = f"The {what} is missing. Fill it in on every row, even where it is the same as above."
    table.cells.refuse(texts.where(lambda text: not text), header, message)


def lab_names(table: CountsTable, find: Callable[[str], str] | None) -> Coded[str]:
    labs = _names(table, "lab", label_key)
    return table.read(labs, table.labels["lab"], find, "") if find else labs


def marker_names(table: CountsTable, find: Callable[[str], str] | None) -> Coded[str]:
    if find:  # A program may have made both Ki-67 and MIB-1 for itself.
        return table.read(_names(table, "marker", label_key), table.labels["marker"], find, "")
    return _names(table, "marker", marker_key).map(lambda name: usual_name(name) or name)


def strata_columns(table: CountsTable, notes: list[str]) -> dict[str, Any]:
    """`stratum` numbers the pairs as written, so that two kinds of unknown are not taken for a repeat."""
    columns: dict[str, Any] = {}
    written = []
    for role, read in (("grade", read_grades), ("age", read_ages)):
        texts = _labels(table, role) if role in table.labels else constant("", len(table.cells))
        meanings = read(texts.values)
        _note_strays(role, set(meanings.values()), notes)
        columns[role] = categorical(one_spelling(texts.map(meanings.__getitem__), label_key))
        columns[f"{role}_is_blank"] = texts.where(lambda text: not key(text))
        kinds = {text: (key(text),) if one == NOT_GIVEN else label_key(one) for text, one in meanings.items()}
        written.append(texts.map(kinds.__getitem__))
    return columns | {"stratum": combine(*written).codes.astype(np.int32)}


def _note_strays(role: str, labels: set[str], notes: list[str]) -> None:
    """Among usual grades or bands, any other text may be a slip of the hand."""
    named = labels - {NOT_GIVEN, ALL}
    strays = sorted(label for label in named if not covered(role, label))
    if 0 < len(strays) < len(named):
        notes.append(f"These are not usual {role}s, and each counts as a group of its own: {listed(strays)}.")


def with_leading_zeros(rows: pd.DataFrame, notes: list[str]) -> pd.Series:
    """A spreadsheet turns 007 into 7. They are two labs only if both give the same count."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for lab in rows["lab"].unique():
        if lab.isdecimal():
            spellings[lab.lstrip("0")].append(lab)
    twins = {lab: max(same, key=len) for same in spellings.values() if len(same) > 1 for lab in same}
    if not twins:
        return rows["lab"]
    given = rows.loc[rows["lab"].isin(twins), ["lab", "marker", "first_month", "months", "stratum"]]
    given = given.drop_duplicates()
    padded = given.assign(lab=given["lab"].astype("str").map(twins))
    apart = set(padded["lab"][padded.duplicated()])
    merged = {lab: longest for lab, longest in twins.items() if longest not in apart}
    for labs, outcome in ((merged.keys(), "one lab"), (twins.keys() - merged.keys(), "different labs")):
        if labs:
            named = listed(sorted(labs, key=lambda lab: (twins[lab], lab)))
            notes.append(f"Codes that differ only in leading zeros were taken for {outcome}: {named}.")
    codes, labs_given = pd.factorize(rows["lab"])
    return pd.Series(categorical(Coded(codes, list(labs_given)).map(lambda lab: merged.get(lab, lab))))


def _names(table: CountsTable, role: str, same: Callable[[str], str]) -> Coded[str]:
    names = _labels(table, role)
    refuse_blanks(table, names, table.labels[role], role)
    return one_spelling(names, same)


def _labels(table: CountsTable, role: str) -> Coded[str]:
    header = table.labels[role]
    texts = table.texts(header)
    most = MOST_LABELS[role]
    if len(set(map(label_key, texts.values))) > most:
        advice = "Split the file." if role in ("lab", "marker") else "Group the patients more widely."
        raise InputError(f'The column "{header}" has more than the limit of {most:,} values. {advice}')
    if role in ("lab", "marker"):
        table.cells.refuse(texts.where(SPOILED.fullmatch), header, SPOILED_REMEDY)
    too_long = f"This can have at most {LONGEST_LABEL} characters."
    table.cells.refuse(texts.where(lambda text: len(text) > LONGEST_LABEL), header, too_long)
    return texts.map(lambda text: text[:LONGEST_LABEL])
