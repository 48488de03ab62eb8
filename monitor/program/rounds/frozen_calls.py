"""Panels in a form that later releases can still read: compressed JSON, with arrays in base64."""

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

from monitor.analysis.challenge import Panel
from monitor.analysis.thresholds import Rules
from monitor.intake.markers import Marker
from monitor.program.tables.publications import FrozenPanel

FORMAT = 1
ARRAYS = {
    "level": "i1",
    "percent": "<f4",
    "score": "<f4",
    "reference": "i1",
    "central": "i1",
    "positions": "<i2",
}
SEQUENCES = ("labs", "cores", "cases", "absent")
MAPPINGS = ("overrides", "protocols", "issued")


class Damaged(Exception):
    """A frozen panel is missing, or is not what its digest says."""


def freeze(panel: Panel) -> FrozenPanel:
    fields = {
        "format": FORMAT,
        "round": panel.round,
        "marker": panel.marker.model_dump(mode="json"),
        "rules": panel.rules.model_dump(mode="json"),
        "date": panel.date and panel.date.isoformat(),
        "voided": sorted(panel.voided),
        **{name: getattr(panel, name) for name in (*SEQUENCES, *MAPPINGS)},
        **{name: _pack(getattr(panel, name), kind) for name, kind in ARRAYS.items()},
    }
    plain = json.dumps(fields, sort_keys=True, default=dict).encode()
    return FrozenPanel(digest=hashlib.sha256(plain).hexdigest(), content=zlib.compress(plain))


def thaw(frozen: FrozenPanel) -> Panel:
    try:
        plain = zlib.decompress(frozen.content)
    except zlib.error:
        plain = b""
    if hashlib.sha256(plain).hexdigest() != frozen.digest:
        raise Damaged(f"The stored inputs {frozen.digest[:12]} do not match their checksum.")
    fields = json.loads(plain)
    return Panel(
        round=fields["round"],
        marker=Marker.model_validate(fields["marker"]),
        rules=Rules.model_validate(fields["rules"]),
        date=fields["date"] and dt.date.fromisoformat(fields["date"]),
        voided=frozenset(fields["voided"]),
        **{name: tuple(fields[name]) for name in SEQUENCES},  # type: ignore[arg-type]
        **{name: fields[name] for name in MAPPINGS},
        **{name: _unpack(fields[name], kind) for name, kind in ARRAYS.items()},
    )


def load(session: Session, digests: Iterable[str]) -> dict[str, Panel]:
    wanted = set(digests)
    rows = session.scalars(select(FrozenPanel).where(FrozenPanel.digest.in_(wanted)))
    panels = {row.digest: thaw(row) for row in rows}
    if missing := wanted - panels.keys():
        raise Damaged(f"The stored inputs {min(missing)[:12]} are missing.")
    return panels


def _pack(array: np.ndarray | None, kind: str) -> dict[str, Any] | None:
    if array is None:
        return None
    return {"shape": array.shape, "data": base64.b64encode(array.astype(kind).tobytes()).decode()}


def _unpack(packed: dict[str, Any] | None, kind: str) -> Any:
    return packed and np.frombuffer(base64.b64decode(packed["data"]), kind).reshape(packed["shape"]).copy()
