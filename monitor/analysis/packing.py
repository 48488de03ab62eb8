"""Frames as compressed Arrow streams.

A long table repeats itself: most of its columns follow from a few small counts. Those are stored as
dictionaries, which leaves a fifth as much to compress, to decompress and to hold.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

LONG_TABLE = 10_000  # rows; a shorter one is read in a millisecond or two as it is
SAMPLE = 2_000  # rows, which tell whether a column's numbers repeat


def pack(frame: pd.DataFrame) -> bytes:
    # Column by column: `Table.from_pandas` spends longer on its metadata than on these small tables.
    columns = {name: _to_arrow(column) for name, column in frame.items()}
    if len(frame) >= LONG_TABLE:
        columns = {name: _as_dictionary(one) if _repeats(one) else one for name, one in columns.items()}
    table = pa.table(columns)
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Arrow takes a bare NumPy array in half the time of pandas' wrapper around it."""
    values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return pa.array(values, from_pandas=True)


def _repeats(column: pa.Array | pa.ChunkedArray) -> bool:
    if pa.types.is_floating(column.type):
        return len(column[:SAMPLE].unique()) < SAMPLE / 2
    return bool(pa.types.is_integer(column.type) or pa.types.is_large_string(column.type))


def _as_dictionary(column: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """With the narrowest indices that will do. A missing value is an entry like any other."""
    encoded = column.dictionary_encode(null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    dictionary = chunks[-1].dictionary  # the chunks share it
    narrowest = np.min_scalar_type(len(dictionary))
    indices = np.concatenate([chunk.indices for chunk in chunks], dtype=narrowest, casting="unsafe")
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)


def unpack(stream: bytes) -> pd.DataFrame:
    return as_frame(decompress(stream))


def decompress(stream: bytes) -> pa.Table:
    """Its dictionaries stay as they are until `as_frame`."""
    return pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def as_frame(table: pa.Table) -> pd.DataFrame:
    plain = pa.table([_plain(column) for column in table.columns], table.column_names)
    frame: pd.DataFrame = plain.to_pandas(use_threads=False)
    return frame


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
