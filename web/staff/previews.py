"""A decision is sent twice if it can move verdicts, or if labs would not read its reason as typed."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from flask import g
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import HiddenField

from monitor.program.core.access import require_impartial
from monitor.program.rounds import withholding
from monitor.program.rounds.decisions import MovedVerdict
from monitor.program.tables.rounds import Round
from web.context import actor, db
from web.shared.forms import errors_shown_on, form_page, show, text

READ_BY_LABS = "Every lab reads this, so name no lab and no case."


class PreviewedForm(FlaskForm):
    reason = text("Reason", description=READ_BY_LABS)
    previewed = HiddenField()  # the decision whose effect staff have seen


def previewed_page(
    form: PreviewedForm,
    round_: Round,
    *,
    subject: Callable[[], str] = str,
    preview: Callable[[], list[MovedVerdict]] | None = None,
    save: Callable[[Session], str],
    done: str,
    template: str,
    **context: Any,
) -> ResponseReturnValue:
    """`subject` spells out a valid form's decision, so that another choice gets a preview of its own."""
    if g.get("changes"):  # the preview that was seen no longer holds
        form.previewed.data = ""
    if form.validate_on_submit():
        require_impartial(actor())  # what is withheld would tell a case id
        labs_read = withholding.for_round(db(), round_)(form.reason.data)
        to_confirm = subject()
        if labs_read != form.reason.data:
            to_confirm += f" {sha256(labs_read.encode()).hexdigest()}"
        if to_confirm and form.previewed.data != to_confirm:
            with errors_shown_on(form):
                if preview:
                    context["moved"] = preview()
                context["labs_read"] = labs_read
                form.previewed.data = to_confirm
            return show(template, form, **context)
    return form_page(form, save, done=done, template=template, **context)
