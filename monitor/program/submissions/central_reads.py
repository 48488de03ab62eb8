"""Central reads: an assessor scores a lab's returned slide, knowing it only by its blind code."""

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session, contains_eager

from monitor.errors import NotFound
from monitor.program.core.access import Actor, require_assessor
from monitor.program.rounds import slides
from monitor.program.rounds.counting import COUNTS, HAS_RESULTS
from monitor.program.submissions import submissions
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Challenge, LatePolicy, Round, RoundState, Slide
from monitor.program.tables.submissions import Source, Submission

IS_READ = exists().where(Submission.slide_id == Slide.id, Submission.source == Source.CENTRAL, COUNTS)


def readable(actor: Actor) -> Select[Slide]:
    """In the order of their blind codes, since any other order could hint at the lab."""
    require_assessor(actor)
    query = select(Slide).join(Challenge).join(Round).options(contains_eager(Slide.challenge))
    query = query.where(Slide.returned_on.is_not(None), Round.counts)
    if actor.lab_id:  # another lab's stained slide would show this assessor an open round's answers
        query = query.where(Slide.lab_id != actor.lab_id, Round.id.not_in(_unfinished(actor.lab_id)))
    return query.order_by(Round.id.desc(), Challenge.marker_id, Slide.blind_code)


def _unfinished(lab_id: int) -> Select[int]:
    """The rounds that are open, or closed while this lab can still send results."""
    has_more_time = Slide.extended_until > now()
    may_send_late = (Round.late_policy == LatePolicy.ACCEPT) & ~HAS_RESULTS
    # `correlate(None)`: these range over all rounds and slides, not the one in the enclosing query.
    closed_but_waiting = (
        select(Round.id)
        .join(Challenge)
        .join(Slide)
        .where(Round.state == RoundState.CLOSED, Slide.lab_id == lab_id, Slide.excused.is_(None))
        .where(has_more_time | may_send_late)
        .correlate(None)
    )
    unfinished = (Round.state == RoundState.OPEN) | Round.id.in_(closed_but_waiting)
    return select(Round.id).where(unfinished).correlate(None)


def find(session: Session, actor: Actor, challenge_id: int, blind_code: str) -> Slide:
    query = readable(actor).where(Slide.challenge_id == challenge_id, Slide.blind_code == blind_code)
    slide = session.scalar(query)
    if slide is None:
        raise NotFound
    return slide


def record(
    tx: Session, actor: Actor, challenge_id: int, blind_code: str, new: submissions.NewSubmission
) -> None:
    slide = find(tx, actor, challenge_id, blind_code)
    slides.lock(tx, slide.id)
    if not submissions.already_stored(tx, slide, Source.CENTRAL, new):
        submissions.store(tx, actor, slide, Source.CENTRAL, new)
