"""A flag is one rule firing for one lab, or one group of labs, in one round."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from monitor.analysis.rules.kinds import Level, Urgency
from monitor.analysis.tables import FLAGS
from monitor.jsonable import jsonable


@dataclass(frozen=True)
class Flag:
    round: str
    cutoff: str
    lab: str | None  # None when the subject is a group
    rule: str
    kind: str  # a `Kind`, or one that only this rule has
    message: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    group: str | None = None
    level: Level = Level.ACT  # WATCH if it is not enough for an alert by itself
    labs: tuple[str, ...] = ()  # a group's

    def __post_init__(self) -> None:
        # Plain JSON values, so that a flag is the same whether it was just raised or read back.
        object.__setattr__(self, "evidence", jsonable(self.evidence))


@dataclass(frozen=True)
class Concern:
    """All of a round's flags on one lab, or on one group."""

    round: str
    lab: str | None  # None for a group
    group: str | None
    labs: tuple[str, ...]  # a group's
    level: Level
    kind: str
    title: str
    message: str
    urgency: Urgency
    seen: bool  # assessors read the lab's slide, and found the fault in the stain
    flags: tuple[Flag, ...]  # the evidence, with the leading flag first; a group's includes its labs' own


def flag_table(flags: Sequence[Flag]) -> pd.DataFrame:
    values = {name: [getattr(flag, name) for flag in flags] for name in FLAGS.columns}
    values["evidence"] = [json.dumps(evidence) for evidence in values["evidence"]]
    values["labs"] = [json.dumps(labs) if labs else None for labs in values["labs"]]
    return FLAGS.frame([FLAGS.rows(len(flags), **values)])


def stored_flags(table: pd.DataFrame) -> list[Flag]:
    """The inverse of `flag_table`, for a worker that carries on from an analysis that it did not make."""
    flags = []
    for row in table.to_numpy(dtype=object, na_value=None):
        values = dict(zip(table.columns, row, strict=True))
        values["evidence"] = json.loads(values["evidence"])
        values["labs"] = tuple(json.loads(values["labs"] or "[]"))
        values["level"] = Level(values["level"])
        flags.append(Flag(**values))
    return flags
