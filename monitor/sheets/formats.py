"""Any source as sheets. The format is told by the content, since extensions are often wrong."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from monitor.errors import InputError, Problem
from monitor.sheets.delimited import decode, read_delimited
from monitor.sheets.frames import read_frame
from monitor.sheets.sheet import Sheet, key, listed, quote
from monitor.sheets.source import LONGEST_CELL, Limits, Pasted, Source, load
from monitor.sheets.workbook import XLS_SIGNATURE, ZIP_SIGNATURE, read_xls, read_zipped


def read_sheets(source: Source, limits: Limits, only: str | None = None) -> list[Sheet]:
    """The sheets that hold anything: at least one."""
    try:
        sheets = [sheet for sheet in _all_sheets(source, limits) if sheet.filled.any()]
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
        return [read_delimited(source.text, limits)]
    content = load(source, limits)
    if content.startswith(ZIP_SIGNATURE):
        return read_zipped(content, limits)
    if content.startswith(XLS_SIGNATURE):
        return read_xls(content, limits)
    limits.check_shape(content.count(b"\n"), 1)  # Before decoding doubles the memory.
    return [read_delimited(decode(content), limits)]
