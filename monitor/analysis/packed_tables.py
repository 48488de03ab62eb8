"""Stored tables that are decoded only as far as they are read."""

import threading
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from monitor.analysis.packing import as_frame, decompress

Wanted = str | Collection[str]  # a value, or any of several


class PackedTables(Mapping[str, pd.DataFrame]):
    """A table goes from bytes to Arrow when it is first read, and to a frame when all of it is wanted.

    Threads share it, and a crowd of readers takes each step once.
    """

    def __init__(self, streams: Mapping[str, bytes]) -> None:
        self._tables: dict[str, bytes | pa.Table | pd.DataFrame] = dict(streams)
        self._decoding = threading.Lock()

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self.opened(name)
        if isinstance(table, pd.DataFrame):
            return table
        with self._decoding:
            if self._tables[name] is table:
                self._tables[name] = as_frame(table)
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def opened(self, name: str) -> pa.Table | pd.DataFrame:
        """In whichever form takes least work."""
        with self._decoding:
            table = self._tables[name]
            if isinstance(table, bytes):
                table = self._tables[name] = decompress(table)
            return table


def rows_where(
    tables: Mapping[str, pd.DataFrame], name: str, *columns: str, **wanted: Wanted
) -> pd.DataFrame:
    """The rows of a table that have these values in its text columns. Only they are converted.

    They come with the `columns` that are named, or else with all.
    """
    table = _opened(tables, name)
    matches = [_is_among(table[column], values) for column, values in wanted.items()]
    if columns:
        table = table[list(columns)] if isinstance(table, pd.DataFrame) else table.select(columns)
    if matches:
        table = table.take(np.flatnonzero(np.all(matches, axis=0)))
    return table.reset_index(drop=True) if isinstance(table, pd.DataFrame) else as_frame(table)


def _opened(tables: Mapping[str, pd.DataFrame], name: str) -> pa.Table | pd.DataFrame:
    return tables.opened(name) if isinstance(tables, PackedTables) else tables[name]


def _is_among(column: pd.Series | pa.ChunkedArray, wanted: Wanted) -> np.ndarray:
    texts = pa.array(column.array) if isinstance(column, pd.Series) else column
    values = pa.array([wanted] if isinstance(wanted, str) else list(wanted), pa.large_string())
    if pa.types.is_dictionary(texts.type):
        (encoded,) = texts.chunks
        return np.asarray(pc.is_in(encoded.dictionary, values)).take(encoded.indices)
    return np.asarray(pc.is_in(texts, values))
