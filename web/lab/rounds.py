"""A lab's rounds: what is due, sending results, and receipts."""

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from monitor.documents.spreadsheet import render_csv, render_xlsx
from monitor.errors import NotFound
from monitor.intake.submission import template
from monitor.program.alerts import actions
from monitor.program.core.database import fetch
from monitor.program.rounds import entry, slides
from monitor.program.rounds.counting import current_submissions, in_order
from monitor.program.submissions import submissions
from monitor.program.tables.rounds import Challenge, Round, Slide
from monitor.program.tables.submissions import Source, Submission
from web.access import for_labs
from web.context import actor, db, write
from web.shared.downloads import download
from web.shared.forms import form_page, text
from web.shared.own_results import own_sheet, receipt_context, require_open
from web.shared.slide_grid import entry_page, typed_entries

blueprint = Blueprint("lab_rounds", __name__, url_prefix="/lab")


class ReplacementForm(FlaskForm):
    reason = text("What is wrong with the slide?")


@blueprint.get("/rounds")
@for_labs
def index() -> ResponseReturnValue:
    ours = Slide.lab_id == actor().lab_id
    query = select(Slide).join(Challenge).where(ours).options(contains_eager(Slide.challenge))
    by_round: dict[Round, list[Slide]] = {}
    for slide in db().scalars(query.order_by(Challenge.marker_id)):
        by_round.setdefault(slide.challenge.round, []).append(slide)
    return render_template(
        "lab/rounds.html",
        rounds=in_order(filter(slides.shown_to_labs, by_round))[::-1],
        slides=by_round,
        can_send=[
            round_
            for round_, own in by_round.items()
            if not all(submissions.why_closed(db(), actor(), slide) for slide in own)
        ],
        sent=current_submissions(db(), ours),
        waiting=any(map(actions.awaits_answer, actions.shared_with(db(), actor()))),
    )


@blueprint.get("/rounds/<int:round_id>")
@for_labs
def show(round_id: int) -> ResponseReturnValue:
    ours = _slides(round_id)
    return render_template(
        "lab/round.html",
        round=ours[0].challenge.round,
        slides=ours,
        sent=current_submissions(db(), Slide.id.in_([slide.id for slide in ours])),
        closed={slide: submissions.why_closed(db(), actor(), slide) for slide in ours},
        drafts={slide: entry.draft_of(db(), slide, Source.OWN) for slide in ours},
        versions={slide: submissions.versions(db(), slide.id) for slide in ours},
        is_late=submissions.is_late,
    )


@blueprint.get("/rounds/<int:round_id>/template.<any(csv, xlsx):kind>")
@for_labs
def blank_template(round_id: int, kind: str) -> ResponseReturnValue:
    ours = _slides(round_id)
    expected = entry.expected([slide.challenge for slide in ours], ours[0].lab.code)
    table = template(expected)
    content = render_csv(table) if kind == "csv" else render_xlsx({"Results": table})
    return download(content, f"round-{expected.round}-lab-{expected.lab}.{kind}")


@blueprint.route("/rounds/<int:round_id>/upload", methods=["GET", "POST"])
@for_labs
def upload(round_id: int) -> ResponseReturnValue:
    ours = _slides(round_id)
    still_open = [slide for slide in ours if not submissions.why_closed(db(), actor(), slide)]
    return _enter(still_open or ours, file_first=True)


@blueprint.route("/slides/<int:slide_id>/results", methods=["GET", "POST"])
@for_labs
def enter(slide_id: int) -> ResponseReturnValue:
    return _enter([slides.visible(db(), actor(), slide_id)])


@blueprint.post("/slides/<int:slide_id>/draft")
@for_labs
def save_draft(slide_id: int) -> ResponseReturnValue:
    slide = slides.visible(db(), actor(), slide_id)
    require_open(slide)
    with write() as tx:
        entry.save_draft(tx, slide, Source.OWN, typed_entries(slide.challenge))
    return "", 204


@blueprint.get("/receipts/<int:submission_id>")
@for_labs
def receipt(submission_id: int) -> ResponseReturnValue:
    submission = fetch(db(), Submission, submission_id)
    slides.visible(db(), actor(), submission.slide_id)
    if submission.source != Source.OWN:
        raise NotFound
    back = url_for("lab_rounds.show", round_id=submission.slide.challenge.round_id)
    return render_template("receipt.html", back=back, **receipt_context(submission))


@blueprint.route("/slides/<int:slide_id>/replacement", methods=["GET", "POST"])
@for_labs
def replacement(slide_id: int) -> ResponseReturnValue:
    slide, form = slides.visible(db(), actor(), slide_id), ReplacementForm()
    back = url_for("lab_rounds.show", round_id=slide.challenge.round_id)

    def ask(tx: Session) -> str:
        slides.request_replacement(tx, actor(), slide_id, form.reason.data)
        return back

    title = f"Ask for another {slide.challenge.marker.name} slide"
    return form_page(
        form, ask, done="The program's staff have your request.", title=title, submit="Ask", back=back
    )


def _slides(round_id: int) -> list[Slide]:
    round_ = fetch(db(), Round, round_id)
    ours = slides.of_round(db(), round_id, actor().lab_id)
    if not ours or not slides.shown_to_labs(round_):
        raise NotFound
    return ours


def _enter(chosen: list[Slide], *, file_first: bool = False) -> ResponseReturnValue:
    if request.method == "GET":  # a POST goes on, so that a refusal comes back with what was typed
        require_open(chosen[0])
    round_ = chosen[0].challenge.round
    back = url_for("lab_rounds.show", round_id=round_.id)
    names = " and ".join(slide.challenge.marker.name for slide in chosen)
    sheets = [own_sheet(slide) for slide in chosen]

    def done(stored: list[Submission]) -> str:
        flash("Received. You will see how you did when the round is published.")
        return url_for("lab_rounds.receipt", submission_id=stored[0].id) if len(stored) == 1 else back

    title = f"{names} results, round {round_.name}"
    return entry_page(sheets, chosen[0].lab.code, done, title=title, back=back, file_first=file_first)
