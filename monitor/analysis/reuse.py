"""Find the first round that changed since the last analysis."""

import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from monitor.analysis.challenge import ChallengeCalls


def fingerprints(challenges: Sequence[ChallengeCalls], others: Sequence[ChallengeCalls]) -> list[str]:
    """Per round, a digest of its challenge and of the same round's calls for other markers."""
    beside = defaultdict(list)
    for other in others:
        beside[other.round].append(_digest(dataclasses.replace(other, protocols={}, issued={}, absent=())))
    return [_digest([_digest(challenge), *sorted(beside[challenge.round])]) for challenge in challenges]


def first_change(before: Sequence[str], now: Sequence[str]) -> int:
    differing = (index for index, (old, new) in enumerate(zip(before, now, strict=False)) if old != new)
    return next(differing, min(len(before), len(now)))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, ChallengeCalls):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value) if isinstance(value, frozenset | set) else str(value)
