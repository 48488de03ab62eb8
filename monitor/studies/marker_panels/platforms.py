"""Agreement of markers measured on the same patients by two platforms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.jsonable import jsonable
from monitor.sheets.sheet import listed
from monitor.stats.estimate import Estimate
from monitor.stats.marker_panels.agreement import FEWEST_PAIRS, compare_platforms
from monitor.studies.marker_panels.patients import merge_by_id
from monitor.studies.marker_panels.samples import Outcome, Samples, casefolded

LEVEL = 0.05


@dataclass(frozen=True)
class PlatformsResult:
    platforms: tuple[str, ...]
    outcome: Outcome
    patients: int
    markers: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def differing(self) -> list[str]:
        """Markers whose link with the outcome depends on the platform, after Holm's correction."""
        return list(self.markers["marker"][self.markers["p_holm"] < LEVEL])

    @property
    def median_correlation(self) -> float:
        return float(self.markers["correlation"].median())

    def to_dict(self) -> dict[str, Any]:
        markers = [_nested(row) for row in self.markers.to_dict("records")]
        summary = {"median_correlation": self.median_correlation, "differing": self.differing}
        return jsonable(vars(self) | summary | {"markers": markers})

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"markers": self.markers}


def _nested(row: dict[Any, Any]) -> dict[str, Any]:
    for name, p in (("correlation", None), ("interaction", row.pop("p"))):
        note = row["note"] if np.isnan(row[f"{name}_low"]) else None
        row[name] = Estimate(row[name], row.pop(f"{name}_low"), row.pop(f"{name}_high"), p=p, note=note)
    return row


def build_platforms(platforms: Mapping[str, Samples]) -> PlatformsResult:
    names, sides = tuple(platforms), [merge_by_id(samples) for samples in platforms.values()]
    rows, columns = _shared([side.ids for side in sides]), _shared([side.markers for side in sides])
    if len(rows[0]) < FEWEST_PAIRS:
        raise InputError(
            f"The platforms share {len(rows[0])} patient ids, and comparing them needs {FEWEST_PAIRS}. "
            f"{names[0]} has {listed(list(sides[0].ids))}; {names[1]} has {listed(list(sides[1].ids))}."
        )
    if not len(columns[0]):
        raise InputError("The platforms share no marker. Give each marker the same header on both.")
    a, b = (_keep(*parts) for parts in zip(sides, rows, columns, strict=True))
    if (torn := a.outcome != b.outcome).any():
        raise InputError(f"The outcome differs between the platforms for {listed(list(a.ids[torn]))}.")
    markers = compare_platforms(a.values, b.values, a.outcome)
    markers.insert(0, "marker", a.markers)
    if markers["correlation"].isna().all():
        raise InputError(f"No marker can be compared. For {a.markers[0]}, {markers['note'][0]}.")
    notes = tuple(f"{name}. {note}" for name, side in zip(names, (a, b), strict=True) for note in side.notes)
    return PlatformsResult(names, a.meaning, len(a.ids), markers, notes)


def _shared(names: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Where the names that both lists have stand in each, in the first list's order."""
    _, first, second = np.intersect1d(casefolded(names[0]), casefolded(names[1]), return_indices=True)
    return np.sort(first), second[np.argsort(first)]


def _keep(side: Samples, rows: np.ndarray, columns: np.ndarray) -> Samples:
    return (
        side.rows(rows)
        .columns(columns)
        .noting("Patients on this platform only", np.delete(side.ids, rows))
        .noting("Markers on this platform only", np.delete(side.markers, columns))
    )
