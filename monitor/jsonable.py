"""Turn results into strict JSON values: no NaN, no NumPy types."""

import dataclasses
import datetime
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from monitor.stats.estimate import Estimate


def jsonable(value: Any) -> Any:
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | int):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return jsonable(value.tolist())
    if isinstance(value, Estimate):
        return value.to_dict()
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, pd.DataFrame):
        return jsonable(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: jsonable(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return [jsonable(item) for item in value]


def with_reasons(values: dict[str, Any], **reasons: str) -> dict[str, Any]:
    """JSON values whose `note` says why each of the named ones is null, where it is."""
    notes = [values.get("note"), *(reason for name, reason in reasons.items() if values[name] is None)]
    return values | {"note": "; ".join(filter(None, notes))} if any(notes) else values
