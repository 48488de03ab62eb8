"""A decision that can move verdicts is sent twice: to see whose would move, and to confirm it."""

from collections.abc import Callable
from typing import Any

from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import HiddenField

from monitor.program.rounds.decisions import MovedVerdict
from web.shared.forms import errors_shown_on, form_page, show, text

READ_BY_LABS = "Labs read this in their reports, so name no lab and no case."


class PreviewedForm(FlaskForm):
    reason = text("Reason", description=READ_BY_LABS)
    previewed = HiddenField()  # the decision whose effect staff have seen


def previewed_page(
    form: PreviewedForm,
    *,
    subject: Callable[[], str],
    preview: Callable[[], list[MovedVerdict]],
    save: Callable[[Session], str],
    done: str,
    template: str,
    **context: Any,
) -> ResponseReturnValue:
    """`subject` spells out a valid form's decision, so that another choice gets a preview of its own."""
    if form.validate_on_submit() and form.previewed.data != subject():
        with errors_shown_on(form):
            context["moved"] = preview()
            form.previewed.data = subject()
        return show(template, form, **context)
    return form_page(form, save, done=done, template=template, **context)
