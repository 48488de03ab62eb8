"""A draft follows its markers' definitions until it opens, and is then graded by them for good."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.intake.markers import Marker
from monitor.intake.usual_harm import with_harm
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor
from monitor.program.core.database import fetch
from monitor.program.rounds import answers, decisions, references
from monitor.program.tables.rounds import Challenge, Core, Round, RoundState


def locked_challenges(tx: Session, marker_id: int) -> list[Challenge]:
    """A marker's, in drafts. Call this before locking the marker: opening a round locks in that order."""
    drafts = select(Round.id).join(Challenge)
    drafts = drafts.where(Challenge.marker_id == marker_id, Round.state == RoundState.DRAFT)
    for round_id in tx.scalars(drafts.order_by(Round.id)).all():
        fetch(tx, Round, round_id, lock=True)
    # Asked again, since one may have opened while we waited.
    query = select(Challenge).where(Challenge.marker_id == marker_id, Challenge.round_id.in_(drafts))
    return list(tx.scalars(query))


def follow_markers(tx: Session, actor: Actor, challenges: Iterable[Challenge]) -> None:
    """The caller holds their rounds' locks."""
    for challenge in challenges:
        _define(tx, actor, "followed marker", challenge, challenge.marker.definition)


def freeze_markers(tx: Session, actor: Actor, challenges: Iterable[Challenge]) -> None:
    """With the table of differences spelled out, so that no later default can regrade the round."""
    for challenge in challenges:
        _define(tx, actor, "froze marker", challenge, with_harm(challenge.marker.definition))


def has_unreadable_reference(challenge: Challenge) -> bool:
    """Whether any reference call means nothing on the marker's scale as it is now."""
    calls = references.reread(challenge.cores, challenge.marker.definition)
    return any(core.reference_raw and core.label not in calls for core in challenge.cores)


def _define(tx: Session, actor: Actor, action: str, challenge: Challenge, marker: Marker) -> None:
    subject = decisions.title(challenge)
    values = {"definition": marker}
    if audit_trail.change(tx, actor, action, subject, challenge, values, round_id=challenge.round_id):
        answers.drop_lost_bands(tx, actor, challenge)
    _reread_reference(challenge.cores, marker)


def _reread_reference(cores: Sequence[Core], marker: Marker) -> None:
    """What staff typed is kept, even where it no longer reads: the round cannot open until they mend it."""
    calls = references.reread(cores, marker)
    for core in cores:
        core.reference_level = calls[core.label].level if core.label in calls else None
    references.store_amounts(cores, marker)
