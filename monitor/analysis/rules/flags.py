"""A flag is one rule firing for one lab, or one group of labs, in one round."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from monitor.jsonable import jsonable

UNDER_STAINING = "under_staining"
OVER_STAINING = "over_staining"
DISCORDANT = "discordant"
READING_ERROR = "reading_error"
PERSISTENT = "persistent"

COLUMNS = ("round", "cutoff", "lab", "group", "rule", "kind", "message", "evidence")


@dataclass(frozen=True)
class Flag:
    round: str
    cutoff: str
    lab: str | None  # None when the subject is a group
    rule: str
    kind: str
    message: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    group: str | None = None


def flag_table(flags: Iterable[Flag]) -> pd.DataFrame:
    """A row per flag, with its evidence as JSON text."""
    rows = [
        [*(getattr(flag, name) for name in COLUMNS[:-1]), json.dumps(jsonable(flag.evidence))]
        for flag in flags
    ]
    return pd.DataFrame(rows, columns=COLUMNS, dtype="str")
