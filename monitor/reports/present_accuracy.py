"""The accuracy that bears on a lab's patients. A long clean record would hide a new fault."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from monitor.analysis.columns import estimate_columns
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends.pooled import COUNTED, MARGINS, margin_pairs, margins
from monitor.reports.faults import Faults
from monitor.stats.exact import clustered_limits, ratio
from monitor.wording import span_of_rounds


class Period(BaseModel, frozen=True):
    """The rounds that an accuracy is from. The defaults describe figures that an earlier release stored."""

    basis: Literal["fault", "past_fault", "recent", "all"] = "all"
    rounds: tuple[str, ...] = ()
    review_from: str | None = None
    review_until: str | None = None

    def __str__(self) -> str:
        """Follows "the lab's accuracy"."""
        if not self.rounds:
            return "over all its rounds"
        span = span_of_rounds(self.rounds[0], self.rounds[-1])
        return {
            "fault": f"since the fault began ({span})",
            "past_fault": f"during the fault, which has ended ({span})",
            "recent": f"in its recent rounds, which show no fault ({span})",
        }[self.basis]


def present_accuracy(analysis: MarkerAnalysis, cutoff: str, labs: Collection[str]) -> pd.DataFrame:
    """By lab code: sensitivity and specificity with exact limits, and the `Period` as JSON values."""
    results = analysis.on_calls(analysis.results)
    results = results[(results["cutoff"] == cutoff) & ~results["educational"]]
    faults = Faults(analysis, labs)
    periods = {lab: _period(faults, lab) for lab in results["lab"].unique() if lab in labs}
    pairs = results[["lab", "round"]].to_numpy()
    chosen = np.array([lab in periods and name in periods[lab].rounds for lab, name in pairs], dtype=bool)
    counts = results[chosen].groupby("lab")[list(COUNTED)].sum()
    accuracy = pd.DataFrame({"period": [periods[lab].model_dump() for lab in counts.index]}, counts.index)
    sums = counts.to_numpy().T
    for name, right, total, pairs in zip(MARGINS, *margins(sums), margin_pairs(sums), strict=True):
        accuracy = accuracy.assign(
            **estimate_columns(name, ratio(right, total), *clustered_limits(right, total, pairs))
        )
    return accuracy


def _period(faults: Faults, lab: str) -> Period:
    fault = faults.recent(lab)
    if fault is None:
        return Period(basis="recent", rounds=tuple(faults.recent_rounds(lab)))
    return Period(
        basis="past_fault" if fault.sound_after else "fault", rounds=fault.rounds, **fault.review_dates
    )
