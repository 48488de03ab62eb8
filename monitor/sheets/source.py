"""Where a table can come from, and how large it may be."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pandas as pd

from monitor.errors import InputError

MB = 1_000_000
LONGEST_CELL = 32_767  # characters, as in Excel


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    accepted: bool = False  # and stored, perhaps by an earlier release


@dataclass(frozen=True)
class Pasted:
    text: str


Source: TypeAlias = str | os.PathLike[str] | Upload | Pasted | pd.DataFrame


@dataclass(frozen=True)
class Limits:
    size: int  # bytes
    rows: int
    cells: int  # rows x columns, over all sheets
    unpacked: int  # bytes inside a workbook
    workbook_cells: int
    text: int  # characters in a workbook's cells, with a repeated text counted each time
    columns: int = 100_000
    sheets: int = 200

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise InputError(f"The file is larger than the limit of {self.size // MB} MB. Split it up.")

    def check_shape(self, rows: int, columns: int, *, workbook: bool = False, earlier_cells: int = 0) -> None:
        cells = self.workbook_cells if workbook else self.cells
        for count, limit, what in (
            (rows, self.rows, "rows"),
            (columns, self.columns, "columns"),
            (earlier_cells + rows * columns, cells, "cells"),
        ):
            if count > limit:
                raise InputError(
                    f"The table spans more than the limit of {limit:,} {what}. "
                    "Delete anything far below or beside it, or split it up."
                )


FILE_LIMITS = Limits(
    size=600 * MB,
    rows=10_000_000,
    cells=100_000_000,
    unpacked=300 * MB,
    workbook_cells=10_000_000,
    text=300 * MB,
)
# Staff's files of many rounds or patients, sent through the browser.
BULK_LIMITS = Limits(
    size=50 * MB, rows=1_000_000, cells=10_000_000, unpacked=100 * MB, workbook_cells=3_000_000, text=50 * MB
)
# One lab's results for one round.
UPLOAD_LIMITS = Limits(
    size=5 * MB,
    rows=20_000,
    cells=500_000,
    unpacked=20 * MB,
    workbook_cells=500_000,
    text=5 * MB,
    columns=2_000,
    sheets=50,
)


@contextmanager
def opened(source: str | os.PathLike[str] | Upload, limits: Limits) -> Iterator[BinaryIO]:
    """As a file that can be read more than once."""
    if isinstance(source, Upload):
        limits.check_size(len(source.content))
        yield io.BytesIO(source.content)
        return
    path = Path(source)
    try:
        limits.check_size(path.stat().st_size)
        with path.open("rb") as file:
            if path.is_file():
                yield file
            else:  # A pipe has no size to check beforehand.
                content = file.read(limits.size + 1)
                limits.check_size(len(content))
                yield io.BytesIO(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def file_name(source: Source) -> str:
    """Without its folder; empty for what is not a file."""
    if isinstance(source, Pasted | pd.DataFrame):
        return ""
    return Path(source.name if isinstance(source, Upload) else source).name


def stem(source: Source) -> str:
    return Path(file_name(source)).stem
