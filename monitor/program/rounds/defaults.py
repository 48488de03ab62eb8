"""The program's defaults and markers. A round copies them, so changing them alters none that has opened."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError
from monitor.intake.markers import Cutoff, Marker, Scale
from monitor.intake.presets import marker_key
from monitor.intake.read_options import with_cutoffs
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_manager
from monitor.program.core.database import fetch
from monitor.program.rounds import drafts
from monitor.program.tables.rounds import Challenge, Program, ProgramMarker


def change(tx: Session, actor: Actor, **values: Any) -> None:
    require_manager(actor)
    audit_trail.change(tx, actor, "changed settings", "Program", fetch(tx, Program, 1, lock=True), values)


def markers(session: Session) -> list[ProgramMarker]:
    return list(session.scalars(select(ProgramMarker).order_by(ProgramMarker.id)))


def is_in_use(session: Session, marker_id: int) -> bool:
    return session.scalar(select(Challenge.id).filter_by(marker_id=marker_id).limit(1)) is not None


def define_marker(
    name: str, scale: Scale, grades: Sequence[str], cutoffs: Sequence[str], low_positive_to: float | None
) -> Marker:
    """From a definition as staff type it."""
    if scale == "binary" and cutoffs:
        raise InputError("A marker that is only positive or negative has no cut-offs. Choose another scale.")
    if scale not in ("binary", "ordinal") and not cutoffs:
        raise InputError("Give the value from which a result is positive.")
    if (scale == "ordinal") != bool(grades):
        raise InputError("Give grades for a graded scale, and for no other.")
    marker = with_cutoffs(Marker(name=name), scale, cutoffs, grades)
    first = marker.cutoffs[0].threshold
    if low_positive_to is not None and not (scale == "percent" and first < low_positive_to <= 100):
        raise InputError("Low positive needs a percentage scale, and a limit from the first cut-off to 100.")
    return marker.model_copy(update={"low_positive_to": low_positive_to})


def add_marker(tx: Session, actor: Actor, marker: Marker) -> ProgramMarker:
    require_manager(actor)
    _require_free_name(tx, marker.name)
    row = ProgramMarker(name=marker.name, definition=marker)
    tx.add(row)
    tx.flush()
    audit_trail.record(tx, actor, "added marker", f"Marker {marker.name}", after=marker.model_dump())
    return row


def change_marker(tx: Session, actor: Actor, marker_id: int, marker: Marker) -> None:
    require_manager(actor)
    in_drafts = drafts.locked_challenges(tx, marker_id)
    row = fetch(tx, ProgramMarker, marker_id, lock=True)
    if marker.name != row.name:
        if is_in_use(tx, marker_id):
            raise Conflict(f"Rounds have used {row.name}, so its name cannot change.")
        _require_free_name(tx, marker.name, but=marker_id)
    marker = _linked(marker, row.definition)
    values = {"name": marker.name, "definition": marker}
    audit_trail.change(tx, actor, "changed marker", f"Marker {row.name}", row, values)
    drafts.follow_markers(tx, actor, in_drafts)


def _linked(marker: Marker, earlier: Marker) -> Marker:
    """A cut-off's name links it across rounds, so one that stays keeps its name when others come or go."""
    if (marker.scale, marker.grades) != (earlier.scale, earlier.grades):
        return marker
    names = {one.threshold: one.name for one in earlier.cutoffs}
    cutoffs = [
        Cutoff(name=names.get(one.threshold, one.name), threshold=one.threshold) for one in marker.cutoffs
    ]
    return marker.model_copy(update={"cutoffs": tuple(cutoffs)})


def _require_free_name(tx: Session, name: str, but: int | None = None) -> None:
    """Files name a marker in any of its spellings, so no two markers may share one."""
    for other in markers(tx):
        if other.id != but and marker_key(other.name) == marker_key(name):
            raise InputError(f"The program already has this marker, as {other.name}.")
