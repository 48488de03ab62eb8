"""Enrolment, and what happens to each lab's slide."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError, NotFound
from monitor.program.core import audit_trail, mail
from monitor.program.core.access import (
    Actor,
    require_impartial,
    require_judge,
    require_manager,
    require_own_or_manager,
)
from monitor.program.core.database import fetch
from monitor.program.core.service import settings_of
from monitor.program.rounds import notices
from monitor.program.rounds.changes import touch
from monitor.program.rounds.counting import HAS_RESULTS
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Round, RoundState, Slide

REFERENCE_LABS = "reference labs"


@dataclass(frozen=True)
class Shipping:
    section: int | None = None
    dispatched_on: dt.date | None = None
    returned_on: dt.date | None = None


def title(slide: Slide) -> str:
    return f"Lab {slide.lab.code}, {slide.challenge.marker.name}, round {slide.challenge.round.name}"


def deadline_of(slide: Slide) -> dt.datetime | None:
    return max(filter(None, [slide.challenge.round.deadline, slide.extended_until]), default=None)


def of_round(session: Session, round_id: int, lab_id: int | None = None) -> list[Slide]:
    query = select(Slide).join(Challenge).where(Challenge.round_id == round_id).order_by(Challenge.marker_id)
    return list(session.scalars(query if lab_id is None else query.where(Slide.lab_id == lab_id)))


def of_labs(session: Session, round_: Round, labs: Collection[Lab]) -> Sequence[Slide]:
    in_round = Slide.challenge_id.in_([challenge.id for challenge in round_.challenges])
    return session.scalars(select(Slide).where(in_round, Slide.lab_id.in_([lab.id for lab in labs]))).all()


def enrolments(session: Session, round_id: int) -> Sequence[tuple[int, int, bool]]:
    """Challenge id, lab id, and whether the lab is a reference."""
    query = select(Slide.challenge_id, Slide.lab_id, Slide.is_reference).join(Challenge)
    return session.execute(query.where(Challenge.round_id == round_id)).all()


def enrolled_labs(session: Session, round_id: int) -> Sequence[Lab]:
    enrolled = select(Slide.lab_id).join(Challenge).where(Challenge.round_id == round_id)
    return session.scalars(select(Lab).where(Lab.id.in_(enrolled))).all()


def shown_to_labs(round_: Round) -> bool:
    """Labs see only the verdicts of imported rounds, whose cores may be labelled with case ids."""
    return round_.state != RoundState.DRAFT and not round_.imported


def owned(session: Session, actor: Actor, slide_id: int) -> Slide:
    """A lab knows only of its own slides, and of none in a draft round."""
    slide = fetch(session, Slide, slide_id)
    require_own_or_manager(actor, slide.lab_id)
    if not actor.manages and slide.challenge.round.state == RoundState.DRAFT:
        raise NotFound
    return slide


def visible(session: Session, actor: Actor, slide_id: int) -> Slide:
    """A slide whose cores this person may see."""
    slide = owned(session, actor, slide_id)
    if not (actor.manages or shown_to_labs(slide.challenge.round)):
        raise NotFound
    return slide


def lock(tx: Session, slide_id: int) -> Slide:
    """Hold the round against closing or publishing, then the slide against other writers."""
    fetch(tx, Round, fetch(tx, Slide, slide_id).challenge.round_id, share=True)
    return fetch(tx, Slide, slide_id, lock=True)


def enrol(
    tx: Session, actor: Actor, round_id: int, labs: Mapping[int, Collection[int]], references: Collection[int]
) -> None:
    """Set the lab ids enrolled per challenge id. An open round can gain labs, but not lose any."""
    require_manager(actor)
    round_ = fetch(tx, Round, round_id, lock=True)
    if round_.state not in (RoundState.DRAFT, RoundState.OPEN):
        raise Conflict("This round has closed, so its enrolment cannot change.")
    before = _roster(tx, round_)
    known = set(tx.scalars(select(Lab.id)))
    current = {(slide.challenge_id, slide.lab_id): slide for slide in of_round(tx, round_id)}
    wanted = {(one.id, lab_id) for one in round_.challenges for lab_id in known & set(labs.get(one.id, ()))}
    is_draft = round_.state == RoundState.DRAFT
    if not is_draft and current.keys() - wanted:
        raise Conflict("A lab cannot be taken out of an open round. Excuse it on its slide's page.")
    for key in current.keys() - wanted:
        tx.delete(current[key])
    for challenge_id, lab_id in sorted(wanted):
        slide = current.get((challenge_id, lab_id)) or Slide(challenge_id=challenge_id, lab_id=lab_id)
        if is_draft:
            slide.is_reference = lab_id in references
        tx.add(slide)
    after = _roster(tx, round_)
    if after[REFERENCE_LABS] != before[REFERENCE_LABS]:
        require_impartial(actor)  # their calls decide every verdict
    if not is_draft:
        notices.round_opened(tx, round_, Slide.lab_id.in_({lab_id for _, lab_id in wanted - current.keys()}))
    if after != before:
        audit_trail.record(
            tx, actor, "enrolled", f"Round {round_.name}", before=before, after=after, round_id=round_id
        )
        touch(tx, round_.challenges)


def record_shipping(tx: Session, actor: Actor, slide_id: int, shipping: Shipping) -> None:
    require_manager(actor)
    slide = fetch(tx, Slide, slide_id, lock=True)
    if shipping.returned_on and shipping.dispatched_on and shipping.returned_on < shipping.dispatched_on:
        raise InputError(f"{title(slide)}: the slide cannot come back before it was sent.")
    values = asdict(shipping)
    another = (shipping.section, shipping.dispatched_on) != (slide.section, slide.dispatched_on)
    if another and slide.replacement_request:
        values["replacement_request"] = None
        notices.about_slide(tx, slide, "Another slide", "A replacement slide is on its way to you.")
    _change(tx, actor, "recorded shipping", slide, values)


def dispatch_all(tx: Session, actor: Actor, round_id: int, day: dt.date) -> None:
    """Mark every unsent slide as sent, numbering those without a section in the order of cutting."""
    require_manager(actor)
    slides = of_round(tx, fetch(tx, Round, round_id, lock=True).id)
    section = max((slide.section or 0 for slide in slides), default=0)
    for slide in sorted(slides, key=lambda one: (one.lab_id, one.challenge_id)):
        if slide.dispatched_on is None and not slide.excused:
            section += slide.section is None
            _change(
                tx,
                actor,
                "recorded shipping",
                slide,
                {"section": slide.section or section, "dispatched_on": day},
            )


def record_returns(
    tx: Session, actor: Actor, round_id: int, slide_ids: Collection[int], day: dt.date
) -> None:
    require_manager(actor)
    slides = [slide for slide in of_round(tx, round_id) if slide.id in slide_ids]
    if not slides:
        raise InputError("Tick the slides that came back.")
    for slide in slides:
        record_shipping(tx, actor, slide.id, Shipping(slide.section, slide.dispatched_on, day))


def request_replacement(tx: Session, actor: Actor, slide_id: int, reason: str) -> None:
    slide = lock(tx, visible(tx, actor, slide_id).id)
    if slide.challenge.round.state == RoundState.PUBLISHED:
        raise Conflict("This round is published, so its slides can no longer be replaced.")
    if _change(tx, actor, "asked for a replacement slide", slide, {"replacement_request": reason}):
        body = f"{reason}\n\n{settings_of(tx).link(f'/staff/slides/{slide.id}')}"
        mail.send(tx, mail.coordinator_addresses(tx), f"Replacement slide wanted: {title(slide)}", body)


def excuse(tx: Session, actor: Actor, slide_id: int, reason: str) -> None:
    slide = _judged(tx, actor, slide_id)
    if tx.scalar(select(HAS_RESULTS).select_from(Slide).where(Slide.id == slide_id)):
        raise Conflict("This lab has sent results. Withdraw them first, if they should not count.")
    _change(tx, actor, "excused lab", slide, {"excused": reason, "absent": False})
    notices.about_slide(
        tx, slide, "Excused", "Your lab is excused from this slide, and gets no verdict for it."
    )
    touch(tx, [slide.challenge])


def reinstate(tx: Session, actor: Actor, slide_id: int, reason: str) -> None:
    """Undo an excusal or a lock."""
    slide = _judged(tx, actor, slide_id)
    values: dict[str, object] = {"excused": None, "locked_at": None}
    if slide.excused and slide.challenge.round.state == RoundState.PUBLISHED:
        values["absent"] = True  # the scheduler marks only closed rounds
    if _change(tx, actor, "reinstated lab", slide, values, reason):
        notices.about_slide(
            tx, slide, "Reinstated", "This slide is no longer excused or locked for your lab."
        )
    touch(tx, [slide.challenge])


def extend(tx: Session, actor: Actor, slide_id: int, until: dt.datetime, reason: str) -> None:
    slide = _judged(tx, actor, slide_id)
    round_ = slide.challenge.round
    if round_.state not in (RoundState.OPEN, RoundState.CLOSED):
        raise Conflict("A deadline can be extended only from opening until publication.")
    if round_.deadline and until <= round_.deadline:
        raise InputError("The new deadline has to be later than the round's own.")
    _change(tx, actor, "extended deadline", slide, {"extended_until": until, "absent": False}, reason)
    text = (
        f"Your deadline for {slide.challenge.marker.name} is {notices.local_time(until, round_.time_zone)}."
    )
    notices.about_slide(tx, slide, "New deadline", text)
    touch(tx, [slide.challenge])


def freeze_results(tx: Session, actor: Actor, slide: Slide, reason: str) -> None:
    """Stop the lab from correcting results that it is about to hear are wrong."""
    _change(
        tx, actor, "locked submission", lock(tx, slide.id), {"locked_at": slide.locked_at or now()}, reason
    )


def overdue(session: Session) -> list[Slide]:
    """Slides of closed rounds whose lab let its deadline pass, and that are not yet marked so."""
    unextended = Slide.extended_until.is_(None) | (Slide.extended_until <= now())
    query = select(Slide).join(Challenge).join(Round).where(Round.state == RoundState.CLOSED)
    return list(
        session.scalars(query.where(~Slide.absent, Slide.excused.is_(None), unextended, ~HAS_RESULTS))
    )


def mark_absent(tx: Session, actor: Actor, round_id: int) -> None:
    round_ = fetch(tx, Round, round_id, lock=True)
    missing = [slide for slide in overdue(tx) if slide.challenge.round_id == round_.id]
    for slide in missing:
        _change(tx, actor, "marked as not submitted", slide, {"absent": True})
    touch(tx, {slide.challenge for slide in missing})


def _judged(tx: Session, actor: Actor, slide_id: int) -> Slide:
    slide = lock(tx, slide_id)
    require_judge(actor, slide.lab_id)
    return slide


def _change(
    tx: Session, actor: Actor, action: str, slide: Slide, values: Mapping[str, Any], reason: str | None = None
) -> bool:
    round_id = slide.challenge.round_id
    return audit_trail.change(
        tx, actor, action, title(slide), slide, values, reason=reason, round_id=round_id, lab_id=slide.lab_id
    )


def _roster(tx: Session, round_: Round) -> dict[str, list[str]]:
    slides = of_round(tx, round_.id)
    roster = {
        challenge.marker.name: sorted(one.lab.code for one in slides if one.challenge_id == challenge.id)
        for challenge in round_.challenges
    }
    return roster | {REFERENCE_LABS: sorted({one.lab.code for one in slides if one.is_reference})}
