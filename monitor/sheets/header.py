"""Finding the header and the data rows among a sheet's titles, gaps and footnotes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from monitor.errors import InputError, Problem
from monitor.sheets.sheet import CellIndices, Sheet, key, listed, quote

Synonyms = Mapping[str, Sequence[str]]
RowTest = Callable[[int], bool]

HEADER_WITHIN = 40  # rows that hold anything
SUMMARY_ROWS = frozenset(
    {"total", "totals", "subtotal", "grandtotal", "sum", "mean", "average", "pooled", "overall"}
)
MOST_SUMMARIES = 5  # a word that starts more rows is a value: the lab SUM, a total mastectomy
MOST_PROBLEMS = 10_000  # of one check; a lab's submission has no more results


def leading_rows(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """The rows that may be the header."""
    rows = [0] if sheet.index is not None else np.flatnonzero(sheet.filled[:1000].any(axis=1)).tolist()
    return ((row, sheet.row(row)) for row in rows[:HEADER_WITHIN])


def match_columns(headers: Iterable[str], wanted: Synonyms) -> dict[str, list[int]]:
    """Per name, the columns that bear it, or else its earliest synonym that any column bears."""
    columns: dict[str, list[int]] = {}
    for column, header in enumerate(headers):
        columns.setdefault(key(header), []).append(column)
    columns.pop("", None)
    found = {name: columns.pop(key(name)) for name in wanted if key(name) in columns}
    for name, synonyms in wanted.items():
        if name not in found and (spelling := next((key(s) for s in synonyms if key(s) in columns), None)):
            found[name] = columns.pop(spelling)
    return found


def no_column(name: str, headers: Iterable[str]) -> str:
    return f"There is no column {quote(name)}. The columns are: {listed([one for one in headers if one])}."


def data_rows(sheet: Sheet, header: int, width: int = 0, is_record: RowTest | None = None) -> CellIndices:
    """The rows below the header, less empty ones, repeats of the header, totals and footnotes.

    `width` is that of a header whose second row names more columns than its first. `is_record` picks
    out last rows that look like totals, but that the caller reads.
    """
    counts = sheet.filled_per_row
    rows = header + 1 + np.flatnonzero(counts[header + 1 :]).astype(np.int32)
    if sheet.index is not None:
        return rows
    named = np.flatnonzero(sheet.filled[header])
    repeats = rows
    for column in named[:50]:
        repeats = repeats[sheet.cells[repeats, column] == sheet.cells[header, column]]
    if len(repeats):
        rows = np.setdiff1d(rows, repeats, assume_unique=True)
    rows = rows[: len(rows) - _footer_length(sheet, rows, counts, len(named), is_record)]
    if sheet.separator:
        _refuse_overflow(sheet, rows, max(width, named[-1] + 1))
    return rows


def without_dashes(sheet: Sheet, rows: CellIndices) -> CellIndices:
    """A row of dashes under the header stands where units would, and is no record."""
    if len(rows) > 1 and set(sheet.row(rows[0])) <= {"", "-", "–", "—"}:
        return rows[1:]
    return rows


def _footer_length(
    sheet: Sheet, rows: CellIndices, counts: CellIndices, width: int, is_record: RowTest | None
) -> int:
    length = 0
    for back, row in enumerate(rows[:0:-1][:HEADER_WITHIN], start=1):
        if is_record and is_record(row):
            break
        column = int(sheet.filled[row].argmax())
        first = sheet.text(row, column)
        if _is_summary(sheet, row, column) or (counts[row] == 1 and first.startswith(("```", "# "))):
            length = back
        elif not (counts[row] == 1 and width > 1) and not (counts[row] == 2 and first.endswith(":")):
            break
        elif _resembles(first, sheet.texts(sheet.cells[rows[counts[rows] > counts[row]][-1000:], column])):
            break  # A row like the others, whose remaining cells are empty.
        elif not counts[row - 1] and (" " in first or counts[row] == 2):
            length = back  # A remark, set apart by an empty row.
    return length


def _is_summary(sheet: Sheet, row: int, column: int) -> bool:
    return key(sheet.text(row, column)) in SUMMARY_ROWS and bool(
        np.count_nonzero(sheet.cells[:, column] == sheet.cells[row, column]) <= MOST_SUMMARIES
    )


def _resembles(text: str, others: Iterable[str]) -> bool:
    """Whether one of the others differs from it only in numbers, as Patient 7 does from Patient 12."""
    own, *patterns = (re.sub(r"\d+", "0", one.casefold()) for one in (text, *others))
    return own in patterns


def _refuse_overflow(sheet: Sheet, rows: CellIndices, width: int) -> None:
    """In a text file, a value beyond the last header means that the row's other values have shifted."""
    if width < sheet.cells.shape[1]:
        long = rows[sheet.filled[rows, width:].any(axis=1)][:MOST_PROBLEMS]
        message = (
            "This row has more values than the header has names. Name every column, and put quotation "
            "marks around any value that holds the separator, such as a number with a decimal comma."
        )
        if len(long):
            raise InputError(*(Problem(message, sheet.where(row)) for row in long))
