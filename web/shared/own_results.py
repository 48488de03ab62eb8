"""A lab's own results on a slide, entered by the lab or by staff for it."""

from typing import Any

from flask import url_for

from monitor.errors import Conflict
from monitor.intake.calls import describe
from monitor.program.submissions import submissions
from monitor.program.tables.rounds import Slide
from monitor.program.tables.submissions import Source, Submission
from web.context import actor, db
from web.shared.slide_grid import SlideGrid, as_rows


def require_open(slide: Slide) -> None:
    if refusal := submissions.why_closed(db(), actor(), slide):
        raise Conflict(refusal)


def own_sheet(slide: Slide) -> SlideGrid:
    return SlideGrid.of_slide(
        slide,
        Source.OWN,
        store=lambda tx, results: submissions.submit(tx, actor(), slide.id, results),
        protocol=dict(submissions.last_protocol(db(), slide)),
        draft_url=None if actor().manages else url_for("lab_rounds.save_draft", slide_id=slide.id),
    )


def receipt_context(submission: Submission) -> dict[str, Any]:
    """For the `receipt` macro."""
    challenge = submission.slide.challenge
    calls = submissions.stored_calls(db(), submission)
    marker = challenge.definition
    return {
        "submission": submission,
        "newest": submissions.versions(db(), submission.slide_id, submission.source)[0],
        "rows": as_rows(challenge),
        "entries": {call.core: call.raw for call in calls},
        "understood": {call.core: describe(call, marker) for call in calls},
    }
