"""A flag is one rule firing for one lab, or one group of labs, in one round."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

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

    def __post_init__(self) -> None:
        # Plain JSON values, so that a flag is the same whether it was just raised or read back.
        object.__setattr__(self, "evidence", jsonable(self.evidence))


def flag_table(flags: Sequence[Flag]) -> pd.DataFrame:
    values = {name: [getattr(flag, name) for flag in flags] for name in FLAGS.columns}
    values["evidence"] = [json.dumps(evidence) for evidence in values["evidence"]]
    return FLAGS.frame([FLAGS.rows(len(flags), **values)])


def stored_flags(table: pd.DataFrame) -> list[Flag]:
    """The inverse of `flag_table`, for a worker that carries on from an analysis that it did not make."""
    flags = []
    for row in table.to_numpy(dtype=object, na_value=None):
        values = dict(zip(table.columns, row, strict=True))
        values["evidence"] = json.loads(values["evidence"])
        flags.append(Flag(**values))
    return flags
