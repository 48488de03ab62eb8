"""Write the audit trail, in the same transaction as the change."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from monitor.program.core.access import Actor
from monitor.program.tables.base import Base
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
    entry.before, entry.after = to_jsonable_python(before), to_jsonable_python(after)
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
    after = {name: value for name, value in values.items() if getattr(row, name) != value}
    if not after:
        return False
    before = {name: getattr(row, name) for name in after}
    for name, value in after.items():
        setattr(row, name, value)
    after |= {"reason": reason} if reason else {}
    record(tx, actor, action, subject, before=before, after=after, round_id=round_id, lab_id=lab_id)
    return True
