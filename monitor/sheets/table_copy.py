"""A table without the rest of its file: to store, or to show its first rows."""

import codecs
import io
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.errors import InputError
from monitor.sheets.source import MB
from monitor.sheets.table import SheetTable

LARGEST_COPY = 200 * MB  # a workbook stores a repeated text once, and a copy spells it out in every cell
ROWS_SHOWN = 5
COLUMNS_SHOWN = 40
LONGEST_SHOWN = 40


@dataclass(frozen=True)
class Excerpt:
    headers: list[str]
    rows: list[list[str]]
    more_columns: int


def as_csv(table: SheetTable) -> bytes:
    """The header and the data rows, in the columns that have a header.

    Everything else is left blank rather than cut out, so a cell keeps the address that its author knows.
    """
    sheet = table.sheet
    rows, columns = table.extent()
    blank = len(sheet.words)
    words = pa.concat_arrays([sheet.words, pa.array([""], sheet.words.type)])
    cells = np.full((rows.max() + 1, columns.max() + 1), blank, np.int32)
    kept = np.ix_(rows, columns)
    cells[kept] = sheet.cells[kept]
    if pc.binary_length(words).to_numpy()[cells].sum(dtype=np.int64) > LARGEST_COPY:
        raise InputError(f"The table holds more than {LARGEST_COPY // MB} MB of text. Delete long remarks.")
    texts = pa.table({str(number): words.take(column) for number, column in enumerate(cells.T)})
    # The separator bears on how 1.234 is read, so a text file keeps its own.
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=sheet.separator or ",")
    copy = io.BytesIO()
    copy.write(codecs.BOM_UTF8)
    pyarrow.csv.write_csv(texts, copy, options)
    return copy.getvalue()


def excerpt(table: SheetTable) -> Excerpt:
    rows, columns = table.extent()
    shown = columns[:COLUMNS_SHOWN]
    headers, *first = (
        [text[:LONGEST_SHOWN] for text in table.sheet.texts(table.sheet.cells[row, shown])]
        for row in rows[: ROWS_SHOWN + 1]
    )
    return Excerpt(headers, first, len(columns) - len(shown))
