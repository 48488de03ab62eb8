"""Any source as sheets. The format is told by the content, since extensions are often wrong."""

import io

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from monitor.errors import InputError, Problem
from monitor.sheets.decoding import decoded
from monitor.sheets.delimited import read_delimited
from monitor.sheets.frames import read_frame
from monitor.sheets.sheet import Sheet, key, listed, quote
from monitor.sheets.source import LONGEST_CELL, Limits, Pasted, Source, Upload, opened
from monitor.sheets.workbook import XLS_SIGNATURE, ZIP_SIGNATURE, read_xls, read_zipped


def read_sheets(source: Source, limits: Limits, only: str | None = None) -> list[Sheet]:
    """The sheets that hold anything: at least one."""
    try:
        sheets = [sheet for sheet in _all_sheets(source, limits) if sheet.filled_per_row.any()]
    except MemoryError as error:
        raise InputError("The table is too large for this computer's memory. Split it up.") from error
    if not sheets:
        raise InputError("There is nothing to read: the table is empty.")
    for sheet in sheets:
        _check_longest_cell(sheet)
    if only is None or not sheets[0].name:
        return sheets
    chosen = [sheet for sheet in sheets if key(sheet.name) == key(only)]
    if not chosen:
        names = listed([sheet.name for sheet in sheets])
        raise InputError(f"There is no sheet {quote(only)}. The sheets are: {names}.")
    return chosen


def _check_longest_cell(sheet: Sheet) -> None:
    too_long = pc.utf8_length(sheet.words).to_numpy() > LONGEST_CELL
    if too_long.any():
        row, column = np.argwhere(too_long[sheet.cells])[0].tolist()
        message = f"This cell holds more than the limit of {LONGEST_CELL:,} characters. Shorten it."
        raise InputError(Problem(message, sheet.where(row, column)))


def _all_sheets(source: Source, limits: Limits) -> list[Sheet]:
    if isinstance(source, pd.DataFrame):
        return [read_frame(source, limits)]
    if isinstance(source, Pasted):
        limits.check_size(len(source.text))
        return [read_delimited(io.StringIO(source.text, newline=""), limits)]
    with opened(source, limits) as file:
        start = file.read(max(len(ZIP_SIGNATURE), len(XLS_SIGNATURE)))
        file.seek(0)
        if start.startswith(ZIP_SIGNATURE):
            return read_zipped(file.read(), limits)
        if start.startswith(XLS_SIGNATURE):
            return read_xls(file.read(), limits)
        with decoded(file, accepted=isinstance(source, Upload) and source.accepted) as text:
            return [read_delimited(text, limits)]
