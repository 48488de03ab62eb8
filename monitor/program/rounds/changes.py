"""Tell the analyses that their inputs changed."""

from collections.abc import Iterable

from sqlalchemy import update
from sqlalchemy.orm import Session

from monitor.program.core import work
from monitor.program.tables.rounds import Challenge, ProgramMarker, RoundState, new_stamp


def touch(tx: Session, challenges: Iterable[Challenge]) -> None:
    """Call this last, in the transaction that changed anything that a challenge's challenge holds."""
    begun = [one for one in challenges if one.round.state != RoundState.DRAFT]
    for challenge in sorted(begun, key=lambda one: one.marker_id):  # one lock order, so no deadlock
        challenge.stamp = new_stamp()
        touch_marker(tx, challenge.marker_id)


def touch_marker(tx: Session, marker_id: int) -> None:
    tx.execute(update(ProgramMarker).filter_by(id=marker_id).values(revision=ProgramMarker.revision + 1))
    work.request(tx, work.REFIT, marker_id)
