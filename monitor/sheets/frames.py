"""A DataFrame as a sheet, so that it passes the same checks as a file."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.sheets.sheet import Sheet, clean_all
from monitor.sheets.source import Limits


def read_frame(frame: pd.DataFrame, limits: Limits) -> Sheet:
    limits.check_shape(*frame.shape)
    index = frame.index
    if any(name is not None and name not in frame.columns for name in index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = np.zeros((len(frame) + 1, frame.shape[1]), np.int32, "F")
    cells[0] = 1 + np.arange(frame.shape[1])
    words = [pa.array(["", *map(spell, frame.columns)], pa.string())]
    known = len(words[0])
    for columns, values in _by_type(frame):
        codes, distinct = pd.factorize(values)
        cells[1:, columns] = np.where(codes < 0, 0, codes + known).reshape(len(columns), len(frame)).T
        words.append(_spell_all(distinct))
        known += len(distinct)
    return Sheet(cells, clean_all(pa.concat_arrays(words)), index=index)


def _by_type(frame: pd.DataFrame) -> list[tuple[list[int], NDArray | pd.Series]]:
    """Numeric columns of one type go together, as there may be tens of thousands of them."""
    numeric: dict[np.dtype, list[int]] = {}
    others: list[tuple[list[int], NDArray | pd.Series]] = []
    for column, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            numeric.setdefault(dtype, []).append(column)
        else:
            values = frame.iloc[:, column]
            mixed = dtype == object and pd.api.types.infer_dtype(values) != "string"  # noqa: E721
            others.append(([column], values.map(spell, na_action="ignore") if mixed else values))
    return others + [(columns, frame.iloc[:, columns].to_numpy().ravel("F")) for columns in numeric.values()]


def _spell_all(values: NDArray | pd.Index) -> pa.Array:
    if not isinstance(values, np.ndarray):
        return pa.array([spell(value) for value in values.tolist()], pa.string())
    texts = pc.cast(pa.array(values), pa.string())
    # Arrow writes a long id that pandas holds as a float with an exponent.
    long = (np.abs(values) >= 1e9) & (np.abs(values) < 2**53)
    return pc.replace_with_mask(texts, long, pa.array(map(spell, values[long].tolist()), pa.string()))


def spell(value: object) -> str:
    """A typed cell as the text that its author would have typed."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(float(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | tuple):  # a patient's recurrence times
        return "; ".join(map(spell, value))
    return "" if value is None else str(value)
