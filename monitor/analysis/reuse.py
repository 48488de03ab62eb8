"""What a refit can keep from the last analysis: everything before the first round that changed."""

import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns
from monitor.analysis.once import once_for_each
from monitor.analysis.rules.flags import Flag
from monitor.analysis.stored import Checkpoint, MarkerAnalysis
from monitor.analysis.tables import ResultTable


class Reuse:
    """A round is *fresh* if it, or any round before it, differs from what `previous` saw."""

    def __init__(
        self, challenges: Sequence[ChallengeCalls], digests: Sequence[str], previous: MarkerAnalysis | None
    ) -> None:
        self._previous = previous
        self._unchanged: set[str] = set()
        seen_before = previous.state.digests if previous else ()
        for challenge, digest, seen in zip(challenges, digests, seen_before, strict=False):
            if digest != seen:
                break
            self._unchanged.add(challenge.round)

    def is_fresh(self, challenge: ChallengeCalls) -> bool:
        return challenge.round not in self._unchanged

    @property
    def flags(self) -> list[Flag]:
        """Those of the unchanged rounds."""
        if self._previous is None:
            return []
        return [flag for flag in self._previous.raised if flag.round in self._unchanged]

    @property
    def checkpoints(self) -> Mapping[str, Checkpoint]:
        return self._previous.state.checkpoints if self._previous else {}

    @property
    def models(self) -> pd.DataFrame | None:
        return self._previous.state.models if self._previous else None

    def extended(self, table: ResultTable, fresh_rows: Sequence[Columns]) -> pd.DataFrame:
        """The table's rows of the unchanged rounds, then the fresh ones, in its declared columns."""
        fresh = table.frame(fresh_rows)
        if self._previous is None or not self._unchanged:
            return fresh
        before = self._previous.tables[table.name]
        if before.empty:
            return fresh
        kept = before.iloc[: before["round"].isin(self._unchanged).sum()]  # they come first
        return pd.concat([kept, fresh], join="inner", ignore_index=True)


def fingerprints(
    challenges: Sequence[ChallengeCalls], others: Sequence[ChallengeCalls], rules: Sequence[str]
) -> list[str]:
    """Per round, a digest of all that its findings rest on.

    That includes the same round's calls for other markers, which show swapped slides, and the names of
    the rules, so that a new rule is put to the old rounds too.
    """
    beside = defaultdict(list)
    for other in others:
        beside[other.round].append(_digest_of_calls(other))
    return [_digest([_digest_of_all(one), sorted(beside[one.round]), rules]) for one in challenges]


@once_for_each
def _digest_of_all(challenge: ChallengeCalls) -> str:
    return _digest(challenge)


@once_for_each
def _digest_of_calls(challenge: ChallengeCalls) -> str:
    return _digest(
        dataclasses.replace(
            challenge, protocols={}, spellings={}, issued={}, absent=(), panel=None, secret=""
        )
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: object) -> object:
    """What JSON cannot write by itself."""
    if isinstance(value, ChallengeCalls):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, frozenset | set):
        return sorted(value)
    return str(value)
