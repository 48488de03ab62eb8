"""The analysis of a whole file of results: every marker, side by side."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.json_rows import json_rows
from monitor.analysis.stored import MarkerAnalysis
from monitor.analysis.trends.interactions import lab_by_marker


@dataclass(frozen=True, eq=False)
class ProgramAnalysis:
    """Each table is an attribute too, such as `results`, `labs` and `flags`, with a `marker` column."""

    markers: Sequence[MarkerAnalysis]
    linked_rounds: Sequence[Sequence[str]]  # groups of rounds that have cases in common
    notes: Sequence[str]

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        parts = defaultdict(list)
        for analysis in self.markers:
            for name, table in analysis.tables.items():
                named = table.drop(columns="marker", errors="ignore")
                named.insert(int("round" in table), "marker", analysis.marker)
                parts[name].append(named)
        tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
        return tables | {"lab_by_marker": lab_by_marker(self.markers)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return dict(self._tables)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self._tables:
            raise AttributeError(f"The analysis has no table {name!r}.")
        return self._tables[name]

    def to_dict(self) -> dict[str, Any]:
        found = {name: json_rows(table) for name, table in self._tables.items()}
        for flag in found["flags"]:
            flag["evidence"] = json.loads(flag["evidence"])
            flag["labs"] = flag["labs"] and json.loads(flag["labs"])
        for concern in found["concerns"]:
            concern["labs"] = concern["labs"] and json.loads(concern["labs"])
            concern["rules"] = json.loads(concern["rules"])
        for one in found["rounds"]:
            one["warnings"] = one["warnings"].splitlines()
        return {**found, "linked_rounds": list(map(list, self.linked_rounds)), "notes": list(self.notes)}


def analyze_program(
    challenges: Mapping[str, Sequence[ChallengeCalls]], notes: Sequence[str] = ()
) -> ProgramAnalysis:
    """`challenges` gives each marker's rounds in order."""
    analyses = [
        analyze_marker(
            own, others=[one for name, rest in challenges.items() if name != marker for one in rest]
        )
        for marker, own in challenges.items()
    ]
    return ProgramAnalysis(analyses, _linked_rounds(challenges), notes)


def _linked_rounds(challenges: Mapping[str, Sequence[ChallengeCalls]]) -> list[tuple[str, ...]]:
    rounds_of: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for marker, own in challenges.items():
        for challenge in own:
            for case in challenge.cases:
                rounds_of[marker, case][challenge.round] = None
    return list(dict.fromkeys(tuple(rounds) for rounds in rounds_of.values() if len(rounds) > 1))
