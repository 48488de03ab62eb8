"""Result tables as JSON records, in which an estimate and its limits are one object."""

from typing import Any

import numpy as np
import pandas as pd

from monitor.analysis.columns import or_none

PARTS = ("low", "high", "se", "p")
NO_DATA = "There are no calls to estimate this from."


def json_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Works a column at a time, because a program has tens of thousands of rows."""
    values = {name: _plain(column) for name, column in frame.items()}
    for name in [name for name in values if f"{name}_low" in values and f"{name}_high" in values]:
        values[name] = _estimates(name, values)
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def _plain(column: pd.Series) -> list[Any]:
    present = np.isfinite(column.to_numpy()) if column.dtype.kind == "f" else column.notna().to_numpy()
    plain: list[Any] = column.tolist() if present.all() else or_none(column.to_numpy(), present).tolist()
    return plain


def _estimates(name: str, values: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Take the parts of `name` out of `values`. Whatever is null gets a note."""
    parts = {"estimate": values[name]}
    parts |= {part: values.pop(f"{name}_{part}") for part in PARTS if f"{name}_{part}" in values}
    estimates = [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]
    nothing = [None] * len(estimates)
    notes = values.pop(f"{name}_note", nothing)
    model_notes = values.get(f"{name.partition('_')[0]}_note", nothing)
    for estimate, note, model_note in zip(estimates, notes, model_notes, strict=True):
        if note or estimate["estimate"] is None:
            estimate["note"] = note or model_note or NO_DATA
    return estimates
