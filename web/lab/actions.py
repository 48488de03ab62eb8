"""Early warnings and requests for corrective action, and the lab's answers."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session

from monitor.program.alerts import actions, threads
from monitor.program.versions import of_program
from web.access import for_labs
from web.changes.declare import rests_on
from web.context import actor, db
from web.shared.forms import form_page, text

blueprint = Blueprint("lab_actions", __name__, url_prefix="/lab/actions")


class AnswerForm(FlaskForm):
    answer = text("Your answer", description="The cause, what you changed, and which patients you reviewed.")


@blueprint.get("")
@for_labs
def index() -> ResponseReturnValue:
    return render_template("lab/actions.html", threads=threads.of_lab(db(), actor()))


@blueprint.route("/<int:number>", methods=["GET", "POST"])
@for_labs
@rests_on(of_program.thread)
def answer(number: int) -> ResponseReturnValue:
    thread = threads.numbered(db(), actor(), number)
    form = AnswerForm()
    back = url_for(".index")

    def send(tx: Session) -> str:
        actions.record_answer(tx, actor(), thread.events[0].alert_id, form.answer.data)
        return back

    title = f"Answer about {thread.marker}"
    return form_page(
        form,
        send,
        done="Your answer is recorded.",
        template="lab/answer.html",
        thread=thread,
        title=title,
        submit="Send",
        back=back,
    )
