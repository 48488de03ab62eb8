"""Which labs take part in a round, for which markers, and which of them are its reference labs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_impartial, require_manager
from monitor.program.core.database import fetch
from monitor.program.rounds import notices, slides
from monitor.program.rounds.changes import touch
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Round, RoundState, Slide
from monitor.wording import round_title

Place = tuple[int, int]  # a challenge's id and a lab's: what has one slide


@dataclass(frozen=True)
class Roster:
    """A round's enrolment in lab codes."""

    labs: dict[str, list[str]]  # by marker name
    reference_labs: list[str]

    def for_audit(self) -> dict[str, list[str]]:
        return self.labs | {"reference labs": self.reference_labs}


def roster(session: Session, round_: Round) -> Roster:
    labs: dict[str, list[str]] = {challenge.marker.name: [] for challenge in round_.challenges}
    references = set()
    for slide in sorted(slides.of_round(session, round_.id), key=lambda one: one.lab.code):
        labs[slide.challenge.marker.name].append(slide.lab.code)
        if slide.is_reference:
            references.add(slide.lab.code)
    return Roster(labs, sorted(references))


def places(session: Session, round_id: int) -> Sequence[tuple[int, int, bool]]:
    """Challenge id, lab id, and whether the lab is a reference."""
    query = select(Slide.challenge_id, Slide.lab_id, Slide.is_reference).join(Challenge)
    return session.execute(query.where(Challenge.round_id == round_id)).all()


def enrolled_labs(session: Session, round_id: int) -> Sequence[Lab]:
    enrolled = select(Slide.lab_id).join(Challenge).where(Challenge.round_id == round_id)
    return session.scalars(select(Lab).where(Lab.id.in_(enrolled))).all()


def enrol(
    tx: Session,
    actor: Actor,
    round_id: int,
    labs: Mapping[int, Collection[int]],
    references: Collection[int] | None = None,
) -> Roster:
    """Set the lab ids enrolled per challenge id. An open round can gain labs, but not lose any.

    With no `references`, the reference labs stay as they are.
    """
    require_manager(actor)
    round_ = fetch(tx, Round, round_id, lock=True)
    if round_.state not in (RoundState.DRAFT, RoundState.OPEN):
        raise Conflict("This round has closed, so its enrolment cannot change.")
    is_draft = round_.state == RoundState.DRAFT
    before = roster(tx, round_)
    current = {(slide.challenge_id, slide.lab_id): slide for slide in slides.of_round(tx, round_id)}
    wanted = _wanted_places(tx, round_, labs)
    reference_ids = _reference_ids(round_, current.values(), wanted, references)

    dropped = current.keys() - wanted
    if dropped and not is_draft:
        raise Conflict("A lab cannot be taken out of an open round. Excuse it on its slide's page.")
    for place in dropped:
        tx.delete(current[place])
    for challenge_id, lab_id in sorted(wanted):
        slide = current.get((challenge_id, lab_id)) or Slide(challenge_id=challenge_id, lab_id=lab_id)
        if is_draft:
            slide.is_reference = lab_id in reference_ids
        tx.add(slide)

    after = roster(tx, round_)
    if after.reference_labs != before.reference_labs:
        require_impartial(actor)  # their calls decide every verdict
    if not is_draft:
        newcomers = {lab_id for _, lab_id in wanted - current.keys()}
        notices.round_opened(tx, round_, Slide.lab_id.in_(newcomers))
    if after != before:
        audit_trail.record(
            tx,
            actor,
            "enrolled",
            round_title(round_.name),
            before=before.for_audit(),
            after=after.for_audit(),
            round_id=round_id,
        )
        touch(tx, round_.challenges)
    return after


def _wanted_places(tx: Session, round_: Round, labs: Mapping[int, Collection[int]]) -> set[Place]:
    known = set(tx.scalars(select(Lab.id)))  # undoing an import can remove a lab that a form still lists
    wanted = set()
    for challenge in round_.challenges:
        for lab_id in known.intersection(labs.get(challenge.id, ())):
            wanted.add((challenge.id, lab_id))
    return wanted


def _reference_ids(
    round_: Round, current: Collection[Slide], wanted: set[Place], named: Collection[int] | None
) -> set[int]:
    standing = {slide.lab_id for slide in current if slide.is_reference}
    if named is None or set(named) == standing:
        return standing
    if round_.state != RoundState.DRAFT:
        raise Conflict("This round has opened, so its reference labs cannot change.")
    enrolled = {lab_id for _, lab_id in wanted}
    if not enrolled.issuperset(named):
        raise InputError("A reference lab has to be enrolled too.")
    return set(named)
