"""A lab's rounds: what is due, sending results, and receipts."""

from itertools import chain

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session

from monitor.documents.spreadsheet import render_csv, render_xlsx
from monitor.intake.submission import template
from monitor.program.alerts import threads
from monitor.program.rounds import entry, progress, slides
from monitor.program.rounds.counting import in_order
from monitor.program.submissions import drafts, submissions
from monitor.program.tables.rounds import Slide
from monitor.program.tables.submissions import Submission
from monitor.program.versions import of_rounds
from monitor.wording import joined, the_round
from web.access import for_labs
from web.changes.declare import repeatable, rests_on
from web.context import actor, db
from web.shared.downloads import download
from web.shared.forms import form_page, text
from web.shared.own_results import entry_page, own_protocol, receipt_page
from web.shared.protocol_form import DRAFT_PART
from web.shared.slide_grid import autosave

blueprint = Blueprint("lab_rounds", __name__, url_prefix="/lab")


class ReplacementForm(FlaskForm):
    reason = text("What is wrong with the slide?")


@blueprint.get("/rounds")
@for_labs
def index() -> ResponseReturnValue:
    by_round = slides.of_own_lab(db(), actor())
    can_send = [round_ for round_, ours in by_round.items() if _still_open(ours)]
    return render_template(
        "lab/rounds.html",
        rounds=in_order(by_round)[::-1],
        slides=by_round,
        can_send=can_send,
        unsent=drafts.unsent(db(), actor().lab_id),
        known=progress.of_slides(db(), actor(), list(chain(*by_round.values()))),
        waiting=any(thread.awaits_answer for thread in threads.of_lab(db(), actor())),
    )


@blueprint.get("/rounds/<int:round_id>")
@for_labs
def show(round_id: int) -> ResponseReturnValue:
    ours = slides.visible_in_round(db(), actor(), round_id)
    return render_template(
        "lab/round.html",
        round=ours[0].challenge.round,
        slides=ours,
        known=progress.of_slides(db(), actor(), ours),
        closed={slide: submissions.why_closed(db(), actor(), slide) for slide in ours},
        drafts={slide: drafts.draft_of(db(), slide, drafts.LAB) for slide in ours},
        is_late=submissions.is_late,
        takes_file=any(slide.challenge.takes_calls for slide in _still_open(ours)),
    )


@blueprint.get("/rounds/<int:round_id>/template.<any(csv, xlsx):kind>")
@for_labs
def blank_template(round_id: int, kind: str) -> ResponseReturnValue:
    ours = slides.visible_in_round(db(), actor(), round_id)
    expected = entry.expected([slide.challenge for slide in ours], ours[0].lab.code)
    table = template(expected)
    content = render_csv(table) if kind == "csv" else render_xlsx({"Results": table})
    return download(content, f"round-{expected.round}-lab-{expected.lab}.{kind}")


@blueprint.route("/rounds/<int:round_id>/upload", methods=["GET", "POST"])
@for_labs
@rests_on(of_rounds.own_results_in_round)
def upload(round_id: int) -> ResponseReturnValue:
    ours = slides.visible_in_round(db(), actor(), round_id)
    called = [slide for slide in ours if slide.challenge.takes_calls]
    if not called:  # a file holds results, and the round's page says what to send instead
        return redirect(url_for(".show", round_id=round_id))
    # With none open, the page goes on to say why not.
    return _enter(_still_open(called) or called, file_first=True)


@blueprint.route("/slides/<int:slide_id>/results", methods=["GET", "POST"])
@for_labs
@rests_on(of_rounds.own_results)
def enter(slide_id: int) -> ResponseReturnValue:
    return _enter([slides.visible(db(), actor(), slide_id)])


@blueprint.post("/slides/<int:slide_id>/draft")
@for_labs
@repeatable
def save_draft(slide_id: int) -> ResponseReturnValue:
    slide = slides.visible(db(), actor(), slide_id)
    if request.args.get("part") == DRAFT_PART:
        return own_protocol(slide).autosave(
            lambda tx, typed, seen: submissions.save_protocol_draft(tx, actor(), slide_id, typed, seen)
        )
    return autosave(slide, lambda tx, typed, seen: submissions.save_draft(tx, actor(), slide_id, typed, seen))


@blueprint.get("/receipts/<int:submission_id>")
@for_labs
def receipt(submission_id: int) -> ResponseReturnValue:
    submission = submissions.visible(db(), actor(), submission_id)
    back = url_for("lab_rounds.show", round_id=submission.slide.challenge.round_id)
    return receipt_page(submission, back)


@blueprint.route("/slides/<int:slide_id>/replacement", methods=["GET", "POST"])
@for_labs
@rests_on(of_rounds.replacement)
def replacement(slide_id: int) -> ResponseReturnValue:
    slide = slides.visible(db(), actor(), slide_id)
    form = ReplacementForm()
    back = url_for("lab_rounds.show", round_id=slide.challenge.round_id)

    def ask(tx: Session) -> str:
        slides.request_replacement(tx, actor(), slide_id, form.reason.data)
        return back

    title = f"Ask for another {slide.challenge.marker.name} slide"
    return form_page(form, ask, done="Your request is recorded.", title=title, submit="Ask", back=back)


def _still_open(ours: list[Slide]) -> list[Slide]:
    return [slide for slide in ours if not submissions.why_closed(db(), actor(), slide)]


def _enter(chosen: list[Slide], *, file_first: bool = False) -> ResponseReturnValue:
    """The page on which to enter these slides of one round."""
    if request.method == "GET":  # a POST goes on, so that a refusal comes back with what was typed
        submissions.require_open(db(), actor(), chosen[0])
    round_ = chosen[0].challenge.round
    back = url_for("lab_rounds.show", round_id=round_.id)

    def done(stored: list[Submission]) -> str:
        flash("Received. You will see how you did when the round is published.")
        if len(stored) > 1:  # the round's page links to each receipt
            return back
        return url_for("lab_rounds.receipt", submission_id=stored[0].id)

    markers = joined(slide.challenge.marker.name for slide in chosen)
    what = "results" if chosen[0].challenge.takes_calls else "protocol"
    title = f"{markers} {what}, {the_round(round_.name)}"
    return entry_page(chosen, done, title=title, back=back, file_first=file_first)
