"""A lab's own results on a slide, entered by the lab or by staff for it."""

from collections.abc import Callable, Sequence

from flask import render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from monitor.intake.calls import describe
from monitor.program.rounds import progress
from monitor.program.submissions import drafts, submissions
from monitor.program.tables.rounds import RoundState, Slide
from monitor.program.tables.submissions import Submission
from web.context import actor, db
from web.shared.protocol_form import DRAFT_PART, ProtocolForm
from web.shared.protocol_page import protocol_page
from web.shared.slide_grid import SlideGrid, as_rows, grid_page


def entry_page(
    chosen: Sequence[Slide], done: Callable[[list[Submission]], str], **context: object
) -> ResponseReturnValue:
    """Several slides must all take calls."""
    if not chosen[0].challenge.takes_calls:
        return protocol_page(chosen[0], own_protocol(chosen[0]), done, **context)
    return grid_page([own_grid(slide) for slide in chosen], chosen[0].lab, done, **context)


def own_grid(slide: Slide) -> SlideGrid[Submission]:
    def store(tx: Session, new: submissions.NewSubmission) -> Submission:
        return submissions.submit(tx, actor(), slide.id, new)

    grid = SlideGrid(slide.challenge, store, protocol=own_protocol(slide), draft_url=_draft_url(slide))
    if _shows_saved(slide):
        grid.fill_from(slide, drafts.LAB)
    return grid


def own_protocol(slide: Slide) -> ProtocolForm:
    """The protocol that would be carried forward is shown, for the lab to correct."""
    protocol = ProtocolForm.of(slide.challenge, submissions.last_protocol(db(), slide))
    if _shows_saved(slide):
        protocol.fill_from(drafts.draft_of(db(), slide, drafts.LAB))
        protocol.draft_url = _draft_url(slide, DRAFT_PART)
    return protocol


def _shows_saved(slide: Slide) -> bool:
    """A lab gets a published round's page only to be refused, and what counts now may await an amendment."""
    return actor().sees_unpublished or slide.challenge.round.state != RoundState.PUBLISHED


def _draft_url(slide: Slide, part: str | None = None) -> str | None:
    if actor().manages:  # a slide has one draft, and it is the lab's
        return None
    return url_for("lab_rounds.save_draft", slide_id=slide.id, part=part)


def receipt_page(submission: Submission, back: str) -> str:
    challenge = submission.slide.challenge
    calls = submissions.stored_calls(db(), submission)
    known = progress.of_slide(db(), actor(), submission.slide)
    return render_template(
        "shared/receipt.html",
        submission=submission,
        newest=known.versions(submission.source)[0],
        is_withdrawn=submission in known.withdrawn,
        rows=as_rows(challenge),
        entries={call.core: call.raw for call in calls},
        understood={call.core: describe(call, challenge.definition) for call in calls},
        known=known,
        back=back,
    )
