"""The trend tables' columns, and how fresh rows join those kept from the last analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from monitor.analysis.columns import Columns, stack, to_frame
from monitor.analysis.grading.reference import Grading

Parts = dict[str, list[Columns]]


def _columns(text: str, **others: str) -> dict[str, str]:
    typed = {"object": text, **others}
    return {name: kind for kind, names in typed.items() for name in names.split()}


BY_ROUND = {
    "drift": _columns(
        "round cutoff lab kind since note", float="evidence threshold shift false_alarms", bool="used_amounts"
    ),
    "leads": _columns("round lab cause message"),
    "protocol_groups": _columns(
        "round cutoff field value kind", int="labs", float="false_negative_share false_positive_share"
    ),
    "round_quality": _columns(
        "round cutoff",
        int="doubtful_cores reused_cases repeated_calls",
        float="labs_uninterpretable reference_uninterpretable labs_repeatability reference_repeatability",
    ),
    "doubtful_cores": _columns("round cutoff core case reference", int="labs disagreeing"),
}
LATEST = {
    "lab_calibration": _columns(
        "cutoff lab first_round last_round pattern finding intercept_note slope_note",
        float="cases intercept intercept_low intercept_high slope slope_low slope_high slope_intercept",
    ),
    "lab_curves": _columns("cutoff lab band", float="cases peers called called_low called_high"),
}


def rows(table: str, count: int, grading: Grading | None = None, **values: Any) -> Columns:
    """`count` rows of a table. Single values are repeated, and `grading` supplies the round and cut-off."""
    if grading:
        values |= {"round": grading.challenge.round, "cutoff": grading.cutoff.name}
    kinds = (BY_ROUND | LATEST)[table]
    return {name: np.broadcast_to(np.array(values[name], kind), count) for name, kind in kinds.items()}


def frame(table: str, parts: Sequence[Columns]) -> pd.DataFrame:
    kinds = (BY_ROUND | LATEST)[table]
    return to_frame(stack([{name: np.empty(0, kind) for name, kind in kinds.items()}, *parts]))


def extended(
    table: str,
    parts: Sequence[Columns],
    previous: Mapping[str, pd.DataFrame],
    rounds: Sequence[str],
    start: int,
) -> pd.DataFrame:
    """The previous rows of the rounds before `start`, then the fresh ones, in round order."""
    filled = (part for part in parts if len(part["round"]))
    fresh = frame(table, sorted(filled, key=lambda part: rounds.index(part["round"][0])))
    if not start:
        return fresh
    before = previous[table]
    kept = before.iloc[: int(before["round"].isin(rounds[:start]).sum())]
    return pd.concat([kept, fresh], ignore_index=True)
