"""Patient impact per lab. This runs after every refit, so it fits nothing and imports no model."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from monitor.stats.impact import MarkerEffect, patient_impact

LIMITS = ("", "_low", "_high")
ACCURACY = [name + limit for name in ("sensitivity", "specificity") for limit in LIMITS]
COUNTS = ("wrongly_negative", "wrongly_positive", "wrongly_called")


class ImpactBasis(BaseModel, frozen=True):
    """What a cohort says about a marker. It is worked out once, when they are linked."""

    effect: MarkerEffect
    column: str
    patients: int
    horizon: float
    unit: Literal["days", "months", "years"] | None
    adjusted_for: tuple[str, ...]


def lab_impact(basis: ImpactBasis, labs: pd.DataFrame) -> pd.DataFrame:
    """`labs` has sensitivity and specificity, each with _low and _high, and perhaps a yearly caseload.

    Each figure has its _low and _high. Counts are per 1,000 patients and `_per_year`; the rest are
    probabilities of survival, or differences in them. What rests on an unknown accuracy or caseload is NaN.
    """
    accuracy = labs[ACCURACY].to_numpy(float).T.reshape(2, 3, len(labs))
    figures = patient_impact(basis.effect, *accuracy)
    caseload = labs["caseload"].to_numpy(float, na_value=np.nan) if "caseload" in labs else np.nan
    for name in COUNTS:
        figures[f"{name}_per_year"] = figures[name] * caseload
        figures[name] = figures[name] * 1000
    columns = {name + limit: values[i] for name, values in figures.items() for i, limit in enumerate(LIMITS)}
    return pd.DataFrame(columns, index=labs.index)
