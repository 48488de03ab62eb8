"""Take in a lab's results, keeping every version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from monitor.errors import Conflict, InputError
from monitor.intake import calls as intake
from monitor.intake.call_fields import CALL_FIELDS
from monitor.intake.markers import NOT_REPORTED
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_answers, require_judge
from monitor.program.core.bulk import insert_calls
from monitor.program.core.database import fetch
from monitor.program.rounds import notices, slides
from monitor.program.rounds.changes import touch
from monitor.program.rounds.counting import COUNTS, current_submissions
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Challenge, Core, LatePolicy, RoundState, Slide
from monitor.program.tables.submissions import Draft, Source, StoredCall, Submission, Withdrawal

MOST_VERSIONS = 100
# What a `Call` and a `StoredCall` both hold, under the same names.
STORED = ("raw", *(call_field.name for call_field in CALL_FIELDS))


@dataclass(frozen=True)
class NewSubmission:
    """One slide's results, as the intake read them."""

    calls: Sequence[intake.Call]
    protocol: Mapping[str, str] = field(default_factory=dict)
    idempotency_key: str | None = None
    reason: str | None = None  # required of staff who enter results for a lab


def submit(tx: Session, actor: Actor, slide_id: int, entry: NewSubmission) -> Submission:
    slide = slides.visible(tx, actor, slide_id)
    slides.lock(tx, slide.id)
    if actor.manages:
        require_judge(actor, slide.lab_id)
        require_answers(actor, slide.challenge.round)
        if not entry.reason:
            raise InputError("Say why you are entering results for this lab.")
    if repeat := already_stored(tx, slide, Source.OWN, entry):
        return repeat
    if refusal := why_closed(tx, actor, slide):
        raise Conflict(refusal)
    if slide.absent:
        slide.absent = False
    if actor.manages:
        notices.about_slide(tx, slide, "Results entered for you", "Please check the receipt.")
    return store(tx, actor, slide, Source.OWN, entry, late=is_late(slide))


def why_closed(session: Session, actor: Actor, slide: Slide) -> str | None:
    """Why this person cannot send results for the slide now, if so."""
    round_ = slide.challenge.round
    if round_.state == RoundState.DRAFT:
        return "This round has not opened yet."
    if slide.excused:
        return "The lab is excused from this slide."
    if actor.manages:
        return None
    if round_.state == RoundState.PUBLISHED:
        return "This round is published, so its results can no longer be changed."
    if slide.locked_at:
        return "The program's staff have locked these results. Contact them if something has to change."
    if not is_late(slide):
        return None
    if round_.late_policy == LatePolicy.REFUSE:
        return "The deadline has passed. Ask the program's staff for more time, or to accept late results."
    if current_submissions(session, Slide.id == slide.id):
        return "The deadline has passed, so your results can no longer be corrected."
    return None


def is_late(slide: Slide) -> bool:
    deadline = slides.deadline_of(slide)
    # The state is checked too, since another machine's clock may have closed the round.
    closed = slide.challenge.round.state != RoundState.OPEN and not slide.extended_until
    return deadline is not None and (closed or now() > deadline)


def already_stored(tx: Session, slide: Slide, source: Source, entry: NewSubmission) -> Submission | None:
    """The submission that this is a retry of. A retry is recognised even after the deadline."""
    if entry.idempotency_key is None:
        return None
    same_key = {"slide_id": slide.id, "source": source, "idempotency_key": entry.idempotency_key}
    earlier = tx.scalar(select(Submission).filter_by(**same_key))
    sent = {call.core: call.raw for call in entry.calls if call.level != NOT_REPORTED}
    if earlier and (raw_calls(tx, earlier), earlier.protocol) != (sent, _protocol(entry)):
        raise Conflict("Different results were already sent under this key. Send these as a correction.")
    return earlier


def store(
    tx: Session, actor: Actor, slide: Slide, source: Source, entry: NewSubmission, *, late: bool = False
) -> Submission:
    """Add a version to a slide that the caller has locked."""
    reported = [call for call in entry.calls if call.level != NOT_REPORTED]
    if not reported:
        raise InputError("Every core is blank. Enter at least one result.")
    newest = tx.scalar(select(func.max(Submission.version)).filter_by(slide_id=slide.id, source=source)) or 0
    if newest >= MOST_VERSIONS and not actor.manages:
        raise Conflict(f"These results were corrected {MOST_VERSIONS} times. Contact the program's staff.")
    submission = Submission(
        slide=slide,
        source=source,
        version=newest + 1,
        author_id=actor.id,
        late=late,
        reason=entry.reason,
        protocol=_protocol(entry),
        idempotency_key=entry.idempotency_key,
    )
    tx.add(submission)
    tx.flush()
    _insert_calls(tx, submission, reported)
    tx.execute(delete(Draft).filter_by(slide_id=slide.id, source=source))
    action = "submitted results" if source == Source.OWN else "recorded a central read"
    after = {"version": submission.version, "cores": len(reported), "late": late, "reason": entry.reason}
    _audit(tx, actor, action, slide, {"version": newest} if newest else None, after)
    touch(tx, [slide.challenge])
    return submission


def withdraw(tx: Session, actor: Actor, submission_id: int, reason: str) -> Submission:
    submission = fetch(tx, Submission, submission_id)
    slide = slides.lock(tx, submission.slide_id)
    require_judge(actor, slide.lab_id)
    require_answers(actor, slide.challenge.round)
    if not tx.scalar(select(Submission.id).where(Submission.id == submission_id, COUNTS)):
        raise Conflict("That version was already replaced or withdrawn.")
    tx.add(Withdrawal(submission_id=submission_id, reason=reason, author_id=actor.id))
    if submission.source == Source.OWN and slide.challenge.round.state == RoundState.PUBLISHED:
        slide.absent = True  # the scheduler marks only closed rounds
    if submission.source == Source.OWN:
        notices.about_slide(tx, slide, "Results withdrawn", "Staff withdrew them, so they no longer count.")
    before = {"version": submission.version, "source": submission.source}
    _audit(tx, actor, "withdrew results", slide, before, {"reason": reason})
    touch(tx, [slide.challenge])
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


def raw_calls(session: Session, submission: Submission) -> dict[str, str]:
    return {call.core: call.raw for call in stored_calls(session, submission) if call.level != NOT_REPORTED}


def last_protocol(session: Session, slide: Slide) -> dict[str, str]:
    """The protocol that the lab last gave for this marker, in any round."""
    query = select(Submission.protocol).join(Slide).join(Challenge).order_by(Submission.id.desc())
    own = query.where(Submission.source == Source.OWN, Slide.lab_id == slide.lab_id)
    given = session.scalars(own.where(Challenge.marker_id == slide.challenge.marker_id).limit(20))
    return next(filter(None, given.all()), {})


def _protocol(entry: NewSubmission) -> dict[str, str]:
    return {name: value.strip() for name, value in entry.protocol.items() if value.strip()}


def _core_ids(session: Session, submission: Submission) -> dict[str, int]:
    query = select(Core.label, Core.id).where(Core.challenge_id == submission.slide.challenge_id)
    return dict(session.connection().execute(query.order_by(Core.id)).all())


def _insert_calls(tx: Session, submission: Submission, calls: Sequence[intake.Call]) -> None:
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
