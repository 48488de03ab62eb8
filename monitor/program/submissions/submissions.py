"""Take in a lab's results, keeping every version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError, NotFound
from monitor.intake import calls as intake
from monitor.intake.call_fields import CALL_FIELDS
from monitor.intake.markers import NOT_REPORTED
from monitor.intake.protocol_values import laid_over, read_protocol
from monitor.intake.protocols import Protocol, respelled
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_answers, require_impartial
from monitor.program.core.arrival import arrived
from monitor.program.core.bulk import insert_calls
from monitor.program.core.database import fetch
from monitor.program.rounds import notices, progress, protocol_lists, slides
from monitor.program.rounds.changes import touch
from monitor.program.rounds.counting import COUNTS, current_submission, raw_calls
from monitor.program.submissions import drafts
from monitor.program.tables.base import now
from monitor.program.tables.panels import RepeatSlide
from monitor.program.tables.publications import Publication
from monitor.program.tables.rounds import Challenge, Core, LatePolicy, Round, RoundState, Slide
from monitor.program.tables.submissions import (
    VERSIONS_PER_SOURCE,
    Draft,
    Source,
    StoredCall,
    Submission,
    Withdrawal,
)

MOST_VERSIONS = 100
PROTOCOL_LOOKBACK = 20  # submissions
# What a `Call` and a `StoredCall` both hold, under the same names.
STORED = ("raw", *(call_field.name for call_field in CALL_FIELDS))


@dataclass(frozen=True)
class NewSubmission:
    """One slide's results, as the intake read them."""

    calls: Sequence[intake.Call]
    protocol: Mapping[str, str] = field(default_factory=dict)  # left out is carried forward; blank clears
    idempotency_key: str | None = None
    reason: str | None = None  # required of staff who enter results for a lab

    @property
    def reported(self) -> list[intake.Call]:
        return [call for call in self.calls if call.level != NOT_REPORTED]

    def protocol_over(self, earlier: Mapping[str, str], marker: str) -> dict[str, str]:
        return read_protocol(laid_over(self.protocol, earlier), marker)


def submit(tx: Session, actor: Actor, slide_id: int, new: NewSubmission) -> Submission:
    """Store a lab's own results as the slide's next version, and leave a refit pending."""
    slide = slides.visible(tx, actor, slide_id)
    slides.lock(tx, slide.id)
    if actor.manages:
        require_impartial(actor)
        if not new.reason:
            raise InputError("Say why you are entering results for this lab.")
    # Before the deadline is looked at: a lab that never got its receipt may ask again too late.
    if first_attempt := already_stored(tx, slide, Source.OWN, new):
        return first_attempt
    require_open(tx, actor, slide)

    if slide.challenge.takes_calls:  # a protocol alone bears on no verdict
        slide.absent = False
        slides.drop_verdict(tx, actor, slide, "New results were entered.")
    if actor.manages:
        what = "Results" if slide.challenge.takes_calls else "Protocol"
        notices.about_slide(tx, slide, f"{what} entered for you", "Please check the receipt.")
    new = replace(new, protocol=new.protocol_over(last_protocol(tx, slide), slide.challenge.marker.name))
    return store(tx, actor, slide, Source.OWN, new, late=is_late(slide))


def save_draft(
    tx: Session, actor: Actor, slide_id: int, entries: drafts.Entries, seen: drafts.Entries | None = None
) -> drafts.Merged:
    slide = slides.visible(tx, actor, slide_id)
    require_open(tx, actor, slide)
    return drafts.save(tx, slide, drafts.LAB, entries, seen)


def save_protocol_draft(
    tx: Session, actor: Actor, slide_id: int, typed: Protocol, seen: Protocol
) -> drafts.Merged:
    slide = slides.visible(tx, actor, slide_id)
    require_open(tx, actor, slide)
    fetch(tx, Slide, slide.id, lock=True)  # first, since a submission changes what is carried forward
    spellings = protocol_lists.spellings(tx, slide.challenge.marker_id)
    return drafts.save_protocol(tx, slide, respelled(last_protocol(tx, slide), spellings), typed, seen)


def require_open(session: Session, actor: Actor, slide: Slide) -> None:
    """Refuse as `submit` would. Pages ask first, so that nobody types a slide in vain."""
    if actor.manages:
        require_impartial(actor)
    if refusal := why_closed(session, actor, slide):
        raise Conflict(refusal)


def why_closed(session: Session, actor: Actor, slide: Slide) -> str | None:
    """Why this person cannot send results for the slide now, if so."""
    round_ = slide.challenge.round
    what = "results" if slide.challenge.takes_calls else "protocol"
    if round_.state == RoundState.DRAFT:
        return "This round has not opened yet."
    if round_.state == RoundState.CANCELLED:
        return "This round was cancelled, so it takes no results."
    if round_.state == RoundState.PUBLISHED and not actor.sees_unpublished:
        return f"This round is published, so its {what} can no longer be changed."
    if slide.excused:
        return "The lab is excused from this slide."
    if actor.manages:  # staff may enter results at any later time, giving their reason
        return None
    if slide.locked_at:
        return "The program's staff have locked these results. Contact them if something has to change."
    if _is_being_published(session, round_) and current_submission(session, slide.id):
        return f"This round is being published, so your {what} can no longer be corrected."
    if not is_late(slide):
        return None
    if round_.late_policy == LatePolicy.REFUSE:
        return "The deadline has passed. Ask the program's staff for more time, or to accept late results."
    if current_submission(session, slide.id):  # only first results are accepted late
        return f"The deadline has passed, so your {what} can no longer be corrected."
    return None


def _is_being_published(session: Session, round_: Round) -> bool:
    """Its authoriser has signed the results as they stand, though a lab's extension may still run."""
    if round_.state != RoundState.CLOSED:
        return False
    building = select(Publication.id).filter_by(round_id=round_.id, halted=None)
    return session.scalar(building) is not None


def is_late(slide: Slide) -> bool:
    """By when the request arrived. The round may have closed while it waited its turn."""
    deadline = slides.deadline_of(slide)
    if deadline is None:
        return False
    arrived_at = arrived().at
    if arrived_at > deadline:
        return True
    round_ = slide.challenge.round
    if round_.state == RoundState.OPEN or slide.extended_until:
        return False
    # A close that seems yet to come was made by a clock ahead of this one, and it stands.
    closed_meanwhile = round_.closed_at is not None and arrived_at <= round_.closed_at <= now()
    return not closed_meanwhile


def already_stored(tx: Session, slide: Slide, source: Source, new: NewSubmission) -> Submission | None:
    """The submission that this is a retry of, if any."""
    if new.idempotency_key is None:
        return None
    same_key = select(Submission).filter_by(
        slide_id=slide.id, source=source, idempotency_key=new.idempotency_key
    )
    earlier = tx.scalar(same_key)
    if earlier is None:
        return None
    same_calls = raw_calls(tx, earlier) == {call.core: call.raw for call in new.reported}
    # A retry carries forward what its first attempt did, whatever was sent in between.
    same_protocol = new.protocol_over(earlier.protocol, slide.challenge.marker.name) == earlier.protocol
    if not (same_calls and same_protocol):
        raise Conflict("Different results were already sent under this key. Send these as a correction.")
    return earlier


def store(
    tx: Session, actor: Actor, slide: Slide, source: Source, new: NewSubmission, *, late: bool = False
) -> Submission:
    """Add a version to a slide that the caller has locked."""
    reported = new.reported
    _require_content(slide, new)
    newest = tx.scalar(select(func.max(Submission.version)).filter_by(slide_id=slide.id, source=source)) or 0
    if newest >= (VERSIONS_PER_SOURCE if actor.manages else MOST_VERSIONS):
        raise Conflict(f"These results were corrected {newest} times. Contact the program's staff.")

    # What waited behind a publication is not in it, and has to be dated after it: see `progress`.
    is_correction = slide.challenge.round.state == RoundState.PUBLISHED
    owner = drafts.Owner.of(actor, source)
    submission = Submission(
        slide=slide,
        source=source,
        reader_id=owner.reader_id,
        version=newest + 1,
        author_id=actor.id,
        received_at=now() if is_correction else arrived().at,
        late=late,
        reason=new.reason,
        protocol=dict(new.protocol),
        idempotency_key=new.idempotency_key,
    )
    tx.add(submission)
    tx.flush()  # the calls need its id
    if reported:
        store_calls(tx, submission, reported)
    tx.execute(delete(Draft).filter_by(slide_id=slide.id, **owner._asdict()))

    own_action = "submitted results" if reported else "submitted a protocol"
    action = own_action if source == Source.OWN else "recorded a central read"
    before = {"version": newest} if newest else None
    after = {"version": submission.version, "cores": len(reported), "late": late, "reason": new.reason}
    _audit(tx, actor, action, slide, before, after)
    touch(tx, [slide.challenge])
    return submission


def _require_content(slide: Slide, new: NewSubmission) -> None:
    if slide.challenge.takes_calls:
        if not new.reported:
            raise InputError("Every core is blank. Enter at least one result.")
    elif new.reported:
        marker = slide.challenge.marker.name
        raise InputError(f"A panel grades {marker} in this round, so it takes a protocol and no results.")
    else:
        require_protocol(new.protocol)


def require_protocol(protocol: Mapping[str, str]) -> None:
    if not protocol:
        raise InputError("Give the protocol that the slide was stained with.")


def withdraw(tx: Session, actor: Actor, submission_id: int, reason: str) -> Submission:
    """The version is kept, but it and those before it no longer count."""
    submission = fetch(tx, Submission, submission_id)
    slide = slides.lock(tx, submission.slide_id)
    require_impartial(actor)
    if not tx.scalar(select(Submission.id).where(Submission.id == submission_id, COUNTS)):
        raise Conflict("That version was already replaced or withdrawn.")

    tx.add(Withdrawal(submission_id=submission_id, reason=reason, author_id=actor.id))
    if submission.source == Source.OWN:
        if slide.challenge.takes_calls:
            slides.drop_verdict(tx, actor, slide, "The results were withdrawn.")
            if slide.challenge.round.state == RoundState.PUBLISHED:
                slide.absent = True  # the scheduler marks only closed rounds
        notices.about_slide(tx, slide, "Results withdrawn", "Staff withdrew them, so they no longer count.")
    before = {"version": submission.version, "source": submission.source}
    _audit(tx, actor, "withdrew results", slide, before, {"reason": reason})
    touch(tx, [slide.challenge])
    return submission


def visible(session: Session, actor: Actor, submission_id: int) -> Submission:
    """A submission whose calls this person may see. A lab learns of a central read only from its report."""
    submission = fetch(session, Submission, submission_id)
    slide = slides.visible(session, actor, submission.slide_id)
    if submission not in progress.of_slide(session, actor, slide).submissions:
        raise NotFound
    if actor.manages:
        require_answers(actor, slide.challenge.round)
    elif submission.source != Source.OWN:
        raise NotFound
    return submission


def versions(session: Session, slide_id: int, source: Source = Source.OWN) -> list[Submission]:
    """Newest first."""
    query = select(Submission).filter_by(slide_id=slide_id, source=source)
    return list(session.scalars(query.order_by(Submission.version.desc())))


def stored_calls(session: Session, submission: Submission) -> list[intake.Call]:
    """A call for every core of the slide, blank ones too."""
    columns = [getattr(StoredCall, name) for name in STORED]
    query = select(StoredCall.core_id, *columns).filter_by(submission_id=submission.id)
    by_core = {}
    for core_id, *values in session.execute(query):
        by_core[core_id] = dict(zip(STORED, values, strict=True))
    blank = {"raw": "", "level": NOT_REPORTED}
    core_ids = _core_ids(session, submission)
    return [intake.Call(label, **by_core.get(core_id, blank)) for label, core_id in core_ids.items()]


def last_protocol(session: Session, slide: Slide) -> dict[str, str]:
    """The protocol that the lab last gave for this slide, or else for this marker in any round.

    Each submission holds the whole of it, so an empty one was cleared. An import may just lack it.
    An earlier round's repeat slide was stained later than its first.
    """
    is_this_slide = Slide.id == slide.id
    # Staff's correction of a published round tells of an old stain, and may await its amendment.
    is_in_its_time = (
        Round.published_at.is_(None)
        | Submission.author_id.is_(None)
        | (Submission.received_at <= Round.published_at)
    )
    newest_first = (
        select(Submission.protocol, RepeatSlide.protocol, Round.imported)
        .select_from(Submission)
        .join(Slide)
        .join(Challenge)
        .join(Round)
        .outerjoin(RepeatSlide, (RepeatSlide.slide_id == Slide.id) & ~is_this_slide)
        .where(Slide.lab_id == slide.lab_id, Challenge.marker_id == slide.challenge.marker_id)
        .where(Submission.source == Source.OWN, is_this_slide | is_in_its_time)
        .order_by(is_this_slide.desc(), Round.imported, Submission.received_at.desc(), Submission.id.desc())
        .limit(PROTOCOL_LOOKBACK)
    )
    for protocol, of_repeat, imported in session.execute(newest_first).all():
        if of_repeat or protocol or not imported:
            return of_repeat or protocol
    return {}


def _core_ids(session: Session, submission: Submission) -> dict[str, int]:
    """By label, in the slide's order."""
    query = select(Core.label, Core.id).where(Core.challenge_id == submission.slide.challenge_id)
    return dict(session.connection().execute(query.order_by(Core.id)).all())


def store_calls(tx: Session, submission: Submission, calls: Sequence[intake.Call]) -> None:
    core_ids = _core_ids(tx, submission)
    columns = {
        "submission_id": [submission.id] * len(calls),
        "core_id": [core_ids[call.core] for call in calls],
    }
    for name in STORED:
        columns[name] = [getattr(call, name) for call in calls]
    insert_calls(tx.connection(), columns)


def _audit(
    tx: Session,
    actor: Actor,
    action: str,
    slide: Slide,
    before: Mapping[str, object] | None,
    after: Mapping[str, object],
) -> None:
    where = {"round_id": slide.challenge.round_id, "lab_id": slide.lab_id}
    audit_trail.record(tx, actor, action, slides.title(slide), before=before, after=after, **where)
