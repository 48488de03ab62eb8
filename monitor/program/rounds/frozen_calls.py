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
from monitor.intake.panel import Panel
from monitor.program.tables.publications import FrozenCalls

FORMAT = 1
ARRAYS = {
    **{field.name: field.dtype for field in ANALYSED_FIELDS},
    "reference": "i1",
    "reference_ends": "<f4",
    "central": "i1",
    "central_ends": "<f4",
    "positions": "<i2",
}
SEQUENCES = ("labs", "cores", "cases", "absent", "ruled_sound")
MAPPINGS = ("overrides", "protocols", "issued", "answers", "sections", "spellings")

Fields = dict[str, Any]

# Frozen copies are never rewritten. When you add a field whose default is not how things worked before it
# existed, give the former value here, and have a migration write the same into the rounds that have opened.
FORMER_THRESHOLDS: Fields = {"grading": "flat", "voting": "every_lab", "lone_reference": "trusted"}
FORMER_MARKER: Fields = {}
# Of the challenge itself, in their frozen form.
FORMER_FIELDS: Fields = {"answers": {}, "ruled_sound": [], "panel": None}


class Damaged(Exception):
    """A frozen challenge is missing, or is not what its digest says."""


def freeze(calls: ChallengeCalls) -> FrozenCalls:
    plain = _serialise(calls)
    return FrozenCalls(digest=hashlib.sha256(plain).hexdigest(), content=zlib.compress(plain))


def thaw(frozen: FrozenCalls) -> ChallengeCalls:
    fields = with_former_values(stored_fields(frozen))
    # What was frozen before a field existed lacks it, and `ChallengeCalls` then gives its default.
    return ChallengeCalls(
        round=fields["round"],
        marker=Marker.model_validate(fields["marker"]),
        thresholds=Thresholds.model_validate(fields["rules"]),
        date=fields["date"] and dt.date.fromisoformat(fields["date"]),
        voided=frozenset(fields["voided"]),
        panel=fields["panel"] and Panel.model_validate(fields["panel"]),
        secret=fields.get("secret", ""),
        **{name: tuple(fields[name]) for name in SEQUENCES if name in fields},  # type: ignore[arg-type]
        **{name: fields[name] for name in MAPPINGS if name in fields},
        **{name: unpack(fields[name], kind) for name, kind in ARRAYS.items() if name in fields},
    )


def stored_fields(frozen: FrozenCalls) -> Fields:
    """Exactly what was frozen. The checksum is of the stored bytes, so no later release can change it."""
    try:
        plain = zlib.decompress(frozen.content)
    except zlib.error:
        plain = b""
    if hashlib.sha256(plain).hexdigest() != frozen.digest:
        raise Damaged(f"The stored inputs {frozen.digest[:12]} do not match their checksum.")
    return json.loads(plain)


def fields_of(calls: ChallengeCalls) -> Fields:
    """What would be frozen today."""
    return json.loads(_serialise(calls))


def with_former_values(fields: Fields) -> Fields:
    """The one place that says what an older copy meant by the fields that it lacks."""
    return {
        **FORMER_FIELDS,
        **fields,
        "rules": FORMER_THRESHOLDS | fields["rules"],
        "marker": FORMER_MARKER | fields["marker"],
    }


def stored(session: Session, digest: str) -> FrozenCalls:
    frozen = session.get(FrozenCalls, digest)
    if frozen is None:
        raise _missing(digest)
    return frozen


def load(session: Session, digests: Iterable[str]) -> dict[str, ChallengeCalls]:
    wanted = set(digests)
    rows = session.scalars(select(FrozenCalls).where(FrozenCalls.digest.in_(wanted)))
    challenge_calls = {row.digest: thaw(row) for row in rows}
    if missing := wanted - challenge_calls.keys():
        raise _missing(min(missing))
    return challenge_calls


def _missing(digest: str) -> Damaged:
    return Damaged(f"The stored inputs {digest[:12]} are missing.")


def _serialise(calls: ChallengeCalls) -> bytes:
    fields = {
        "format": FORMAT,
        "round": calls.round,
        "marker": calls.marker.model_dump(mode="json"),
        "rules": calls.thresholds.model_dump(mode="json"),
        "date": calls.date and calls.date.isoformat(),
        "voided": sorted(calls.voided),
        "panel": calls.panel and calls.panel.model_dump(mode="json"),
        "secret": calls.secret,
        **{name: getattr(calls, name) for name in (*SEQUENCES, *MAPPINGS)},
        **{name: _pack(getattr(calls, name), kind) for name, kind in ARRAYS.items()},
    }
    return json.dumps(fields, sort_keys=True, default=dict).encode()


def _pack(array: np.ndarray | None, kind: str) -> dict[str, Any] | None:
    if array is None:
        return None
    return {"shape": array.shape, "data": base64.b64encode(array.astype(kind).tobytes()).decode()}


def unpack(packed: dict[str, Any] | None, kind: str) -> Any:
    return packed and np.frombuffer(base64.b64decode(packed["data"]), kind).reshape(packed["shape"]).copy()
