"""Challenges in a form that later releases can still read: compressed JSON, with arrays in base64."""

import base64
import datetime as dt
import hashlib
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.thresholds import Thresholds
from monitor.intake.call_fields import ANALYSED_FIELDS
from monitor.intake.markers import Marker
from monitor.program.tables.publications import FrozenCalls

FORMAT = 1
ARRAYS = {
    **{field.name: field.dtype for field in ANALYSED_FIELDS},
    "reference": "i1",
    "central": "i1",
    "positions": "<i2",
}
SEQUENCES = ("labs", "cores", "cases", "absent")
MAPPINGS = ("overrides", "protocols", "issued")


class Damaged(Exception):
    """A frozen challenge is missing, or is not what its digest says."""


def freeze(calls: ChallengeCalls) -> FrozenCalls:
    fields = {
        "format": FORMAT,
        "round": calls.round,
        "marker": calls.marker.model_dump(mode="json"),
        "rules": calls.thresholds.model_dump(mode="json"),
        "date": calls.date and calls.date.isoformat(),
        "voided": sorted(calls.voided),
        **{name: getattr(calls, name) for name in (*SEQUENCES, *MAPPINGS)},
        **{name: _pack(getattr(calls, name), kind) for name, kind in ARRAYS.items()},
    }
    plain = json.dumps(fields, sort_keys=True, default=dict).encode()
    return FrozenCalls(digest=hashlib.sha256(plain).hexdigest(), content=zlib.compress(plain))


def thaw(frozen: FrozenCalls) -> ChallengeCalls:
    try:
        plain = zlib.decompress(frozen.content)
    except zlib.error:
        plain = b""
    if hashlib.sha256(plain).hexdigest() != frozen.digest:
        raise Damaged(f"The stored inputs {frozen.digest[:12]} do not match their checksum.")
    fields = json.loads(plain)
    return ChallengeCalls(
        round=fields["round"],
        marker=Marker.model_validate(fields["marker"]),
        thresholds=Thresholds.model_validate(fields["rules"]),
        date=fields["date"] and dt.date.fromisoformat(fields["date"]),
        voided=frozenset(fields["voided"]),
        **{name: tuple(fields[name]) for name in SEQUENCES},  # type: ignore[arg-type]
        **{name: fields[name] for name in MAPPINGS},
        **{name: _unpack(fields.get(name), kind) for name, kind in ARRAYS.items()},
    )


def load(session: Session, digests: Iterable[str]) -> dict[str, ChallengeCalls]:
    wanted = set(digests)
    rows = session.scalars(select(FrozenCalls).where(FrozenCalls.digest.in_(wanted)))
    challenge_calls = {row.digest: thaw(row) for row in rows}
    if missing := wanted - challenge_calls.keys():
        raise Damaged(f"The stored inputs {min(missing)[:12]} are missing.")
    return challenge_calls


def _pack(array: np.ndarray | None, kind: str) -> dict[str, Any] | None:
    if array is None:
        return None
    return {"shape": array.shape, "data": base64.b64encode(array.astype(kind).tobytes()).decode()}


def _unpack(packed: dict[str, Any] | None, kind: str) -> Any:
    return packed and np.frombuffer(base64.b64decode(packed["data"]), kind).reshape(packed["shape"]).copy()
