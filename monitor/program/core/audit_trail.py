"""Write the audit trail, in the same transaction as the change."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import inspect
from sqlalchemy.orm import Session

from monitor.program.core.access import Actor
from monitor.program.tables.base import Base, ModelJson
from monitor.program.tables.operations import AuditEntry


def record(
    tx: Session,
    actor: Actor,
    action: str,
    subject: str,
    *,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    round_id: int | None = None,
    lab_id: int | None = None,
) -> None:
    """Give `round_id` whenever the entry could reveal anything about that round."""
    entry = AuditEntry(
        actor_id=actor.id, actor=actor.name, action=action, subject=subject, round_id=round_id, lab_id=lab_id
    )
    entry.before = to_jsonable_python(before)
    entry.after = to_jsonable_python(after)
    tx.add(entry)


def change(
    tx: Session,
    actor: Actor,
    action: str,
    subject: str,
    row: Base,
    values: Mapping[str, Any],
    *,
    reason: str | None = None,
    round_id: int | None = None,
    lab_id: int | None = None,
) -> bool:
    """Set a row's attributes, record those that differ, and say whether any did."""
    changed = {name: value for name, value in values.items() if getattr(row, name) != value}
    if not changed:
        return False
    before = _as_stored(row, changed)
    for name, value in changed.items():
        setattr(row, name, value)
    after = _as_stored(row, changed)
    if reason:
        after["reason"] = reason
    record(tx, actor, action, subject, before=before, after=after, round_id=round_id, lab_id=lab_id)
    return True


def _as_stored(row: Base, names: Iterable[str]) -> dict[str, Any]:
    """A model is recorded as its column has it, since the trail outlives the names in the code."""
    columns = inspect(type(row)).columns
    stored = {}
    for name in names:
        column = columns.get(name)
        if column is not None and isinstance(column.type, ModelJson):
            stored[column.name] = column.type.to_json(getattr(row, name))
        else:
            stored[name] = getattr(row, name)
    return stored
