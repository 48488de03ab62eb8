"""Fill in, review, send: the protocol of a slide that only a panel grades, and that so has no grid."""

from collections.abc import Callable

from flask import flash, redirect, request
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm

from monitor.program.submissions import drafts, submissions
from monitor.program.tables.rounds import Slide
from monitor.program.tables.submissions import Submission
from web.context import actor, write
from web.shared.draft_fields import DISCARDED
from web.shared.forms import errors_shown_on, show, text
from web.shared.protocol_form import ProtocolForm
from web.shared.slide_grid import Step


class SendingForm(FlaskForm):
    reason = text("Why you are entering this for the lab", required=False)


def protocol_page(
    slide: Slide, protocol: ProtocolForm, done: Callable[[list[Submission]], str], **context: object
) -> ResponseReturnValue:
    form = SendingForm()
    step = request.form.get("step")
    notes = protocol.merge_saved()
    if notes and step == Step.SEND:  # nobody sends what they have not reviewed
        step = Step.REVIEW
    context |= {"protocol": protocol, "slide": slide, "notes": notes}
    if step == Step.DISCARD and protocol.draft_url and form.validate():
        with errors_shown_on(form):
            with write() as tx:
                drafts.discard(tx, slide, drafts.LAB, {}, protocol.seen or {})
            flash(DISCARDED)
            return redirect(request.path)
    if step in (Step.REVIEW, Step.SEND) and form.validate():
        with errors_shown_on(form):
            submissions.require_protocol(protocol.read())
            if step == Step.REVIEW:
                return show("shared/protocol.html", form, reviewing=True, **context)
            new = submissions.NewSubmission([], protocol.whole, reason=form.reason.data or None)
            with write() as tx:
                stored = submissions.submit(tx, actor(), slide.id, new)
            return redirect(done([stored]))
    return show("shared/protocol.html", form, reviewing=False, **context)
