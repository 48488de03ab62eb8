"""The list of rounds, and each round's settings and state."""

import datetime as dt
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import BooleanField, DateTimeLocalField, SelectField
from wtforms.validators import InputRequired, Optional

from monitor.program.core.access import require_scheduler
from monitor.program.core.database import fetch
from monitor.program.panels import repeats
from monitor.program.publishing import publications
from monitor.program.rounds import defaults, enrolment, grading, rounds, splits, standing, turnout
from monitor.program.tables.rounds import Round, RoundState
from monitor.program.versions import of_rounds
from monitor.wording import the_round
from web.access import for_impartial_staff, for_managers
from web.changes.declare import rests_on, stands_alone
from web.context import actor, db
from web.shared.forms import (
    CLOCK_FORMATS,
    CheckboxesField,
    choices,
    form_page,
    in_zone,
    line,
    on_clock,
    text,
    time_zones,
)
from web.staff import grading_fields
from web.staff.previews import PreviewedForm, previewed_page
from web.staff.thresholds_form import LATE_POLICIES, REFERENCES, ThresholdsForm
from web.templating import program

blueprint = Blueprint("rounds", __name__, url_prefix="/staff/rounds")

# A copy takes the way of grading from the program, or one flat round would make all its successors flat.
NOT_COPIED = {"name", "deadline", "opens_at", "grading", "voting", "lone_reference"}

# For each: the use case, the button, the question, and the message afterwards.
MOVES = {
    "open": (
        rounds.open_round,
        "Open",
        "Labs will see the round, and its markers and how they are graded are frozen, with any array maps.",
        "The round is open.",
    ),
    "close": (
        rounds.close_round,
        "Close",
        "The deadline moves to now, and labs can no longer correct what they sent.",
        "The round is closed.",
    ),
    "delete": (
        rounds.delete_draft,
        "Delete",
        "Its enrolment and any array map go with it.",
        "The draft is deleted.",
    ),
}


class ScheduleForm(FlaskForm):
    deadline = DateTimeLocalField("Deadline", [InputRequired()], format=CLOCK_FORMATS)
    time_zone = SelectField("Time zone", choices=time_zones)
    instructions = text("Instructions for labs", required=False)

    def schedule(self, opens_at: dt.datetime | None = None) -> rounds.Schedule:
        zone = self.time_zone.data
        return rounds.Schedule(in_zone(self.deadline.data, zone), zone, opens_at, self.instructions.data)


class DraftForm(ScheduleForm, ThresholdsForm):
    name = line("Name", longest=100, description="For example 14, or 2027-A.")
    markers = CheckboxesField("Markers", coerce=int)
    opens_at = DateTimeLocalField(
        "Opens", [Optional()], format=CLOCK_FORMATS, description="Leave it empty to open the round yourself."
    )
    educational = BooleanField("Educational round: it counts toward no verdict or trend")
    same_array = BooleanField("Copy the array maps too: the slides are cut from the same blocks")
    by_standing = BooleanField(
        "Enrol labs by their standing enrolment",
        default=True,
        description="Untick it for the same labs as in the round that is copied. A marker that no lab "
        "has a standing enrolment for takes those in any case.",
    )

    @classmethod
    def filled_with(cls, data: dict[str, Any]) -> "DraftForm":
        """With fields for each of the program's markers. Those that `data` lacks start as last time."""
        names = {marker.id: marker.name for marker in defaults.markers(db())}
        with_gradings = type(cls.__name__, (cls,), grading_fields.unbound(names))
        form: DraftForm = with_gradings(data=grading_fields.as_data(grading.latest_choices(db())) | data)
        form.markers.choices = choices(names)
        return form

    def terms(self) -> rounds.Terms:
        thresholds = self.thresholds(educational=self.educational.data)
        marker_ids = self.markers.data or ()
        gradings = grading_fields.from_data(self.data, marker_ids)
        return rounds.Terms(self.name.data, marker_ids, thresholds, self.late_policy.data, gradings)

    def draft_schedule(self) -> rounds.Schedule:
        return self.schedule(self.opens_at.data and in_zone(self.opens_at.data, self.time_zone.data))


@blueprint.get("")
@for_managers
def index() -> ResponseReturnValue:
    found = rounds.all_visible(db(), actor())
    running = [round_ for round_ in found if round_.state != RoundState.PUBLISHED]
    return render_template(
        "staff/rounds.html", rounds=found, turnout=turnout.of_rounds(db(), actor(), running)
    )


@blueprint.route("/new", methods=["GET", "POST"])
@for_managers
@stands_alone
def new() -> ResponseReturnValue:
    source_id = request.args.get("copy", type=int)
    source = fetch(db(), Round, source_id) if source_id else None
    data = ThresholdsForm.data_for(program().thresholds, program().late_policy)
    data["time_zone"] = program().time_zone
    if source:
        copied = _form_data(source)
        kept = ("markers",) if source.imported else copied.keys() - NOT_COPIED
        data |= {name: copied[name] for name in kept}
    form = DraftForm.filled_with(data)

    def create(tx: Session) -> str:
        round_ = rounds.create(tx, actor(), form.terms(), form.draft_schedule())
        if source:
            rounds.copy_setup(
                tx,
                actor(),
                source.id,
                round_,
                with_array=form.same_array.data,
                by_standing=form.by_standing.data,
            )
        return url_for(".show", round_id=round_.id)

    has_standing = bool(standing.labs_by_marker(db()))
    page = {"title": "New round", "source": source, "has_standing": has_standing, "back": url_for(".index")}
    return form_page(form, create, done="The draft is saved.", template="staff/round_form.html", **page)


@blueprint.get("/<int:round_id>")
@for_managers
def show(round_id: int) -> ResponseReturnValue:
    round_ = fetch(db(), Round, round_id)
    return render_template(
        "staff/round_overview.html",
        round=round_,
        thresholds=round_.thresholds,
        reference=REFERENCES[round_.thresholds.reference],
        late_policy=LATE_POLICIES[round_.late_policy],
        turnout=turnout.of_rounds(db(), actor(), [round_]),
        missing=rounds.missing_setup(db(), round_) if round_.state == RoundState.DRAFT else [],
        differences=enrolment.differences(db(), actor(), round_),
        repeats_wanted=repeats.wanted_in(db(), actor(), round_),
        shortages=grading.assessor_shortages(db(), round_),
        splits=splits.awaiting(db(), round_) if round_.is_under_way and actor().sees_unpublished else [],
        amendment_due=actor().sees_unpublished and publications.amendment_due(db(), round_),
    )


@blueprint.route("/<int:round_id>/edit", methods=["GET", "POST"])
@for_managers
@rests_on(of_rounds.plan)
def edit(round_id: int) -> ResponseReturnValue:
    round_ = fetch(db(), Round, round_id)
    require_scheduler(actor(), round_)
    back = url_for(".show", round_id=round_id)
    data = _form_data(round_)
    form = DraftForm.filled_with(data) if round_.state == RoundState.DRAFT else ScheduleForm(data=data)

    def save(tx: Session) -> str:
        if isinstance(form, DraftForm):
            rounds.change_terms(tx, actor(), round_id, form.terms())
        schedule = form.draft_schedule() if isinstance(form, DraftForm) else form.schedule()
        rounds.reschedule(tx, actor(), round_id, schedule)
        return back

    template = "staff/round_form.html" if isinstance(form, DraftForm) else "form.html"
    return form_page(
        form, save, done="Saved.", template=template, title=f"Edit {the_round(round_.name)}", back=back
    )


@blueprint.route("/<int:round_id>/reopen", methods=["GET", "POST"])
@for_impartial_staff
@rests_on(of_rounds.plan)
def reopen(round_id: int) -> ResponseReturnValue:
    round_ = fetch(db(), Round, round_id)
    form = ScheduleForm(data=_form_data(round_))
    back = url_for(".show", round_id=round_id)

    def do(tx: Session) -> str:
        rounds.reopen(tx, actor(), round_id, form.schedule())
        return back

    intro = "Every lab can then send or correct results until the new deadline."
    page = {"title": f"Reopen {the_round(round_.name)}", "intro": intro, "submit": "Reopen", "back": back}
    return form_page(form, do, done="The round is open again.", **page)


@blueprint.route("/<int:round_id>/cancel", methods=["GET", "POST"])
@for_impartial_staff
@rests_on(of_rounds.plan)
def cancel(round_id: int) -> ResponseReturnValue:
    round_ = fetch(db(), Round, round_id)
    form = PreviewedForm()
    counts = turnout.of_rounds(db(), actor(), [round_]).values()
    back = url_for(".show", round_id=round_id)

    def save(tx: Session) -> str:
        rounds.cancel(tx, actor(), round_id, form.reason.data)
        return back

    return previewed_page(
        form,
        round_,
        save=save,
        done="The round is cancelled.",
        template="staff/round_cancel.html",
        round=round_,
        received=sum(one.received for one in counts),
        returned=sum(one.returned for one in counts) if round_.has_panel else 0,
        back=back,
    )


@blueprint.route(f"/<int:round_id>/<any({', '.join(MOVES)}):move>", methods=["GET", "POST"])
@for_managers
@rests_on(of_rounds.plan)
def advance(round_id: int, move: str) -> ResponseReturnValue:
    use_case, verb, intro, done = MOVES[move]
    back = url_for(".show", round_id=round_id)
    title = f"{verb} {the_round(fetch(db(), Round, round_id).name)}"

    def do(tx: Session) -> str:
        use_case(tx, actor(), round_id)
        return url_for(".index") if move == "delete" else back

    page: dict[str, Any] = {
        "title": f"{title}?",
        "intro": intro,
        "submit": title,
        "back": back,
        "danger": move != "open",
    }
    return form_page(FlaskForm(), do, done=done, **page)


def _form_data(round_: Round) -> dict[str, Any]:
    return ThresholdsForm.data_for(round_.thresholds, round_.late_policy) | {
        "name": round_.name,
        "markers": [challenge.marker_id for challenge in round_.challenges],
        "opens_at": on_clock(round_.opens_at, round_.time_zone),
        "deadline": on_clock(round_.deadline, round_.time_zone),
        "time_zone": round_.time_zone,
        "instructions": round_.instructions,
        **grading_fields.as_data(grading.choices_in(round_)),
    }
