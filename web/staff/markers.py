"""Define the markers that rounds can test."""

import re
from typing import Any

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import FloatField, RadioField, SelectChoice
from wtforms.validators import Optional
from wtforms.widgets import NumberInput

from monitor.intake.markers import Marker
from monitor.program.core.database import fetch
from monitor.program.rounds import defaults
from monitor.program.tables.rounds import ProgramMarker
from web.access import for_managers
from web.context import actor, db
from web.shared.forms import form_page, line

blueprint = Blueprint("markers", __name__, url_prefix="/staff/markers")

SCALES = {
    "percent": "Percentage of cells",
    "ordinal": "Graded",
    "allred": "Allred score",
    "h_score": "H-score",
    "binary": "Only positive or negative",
}
BETWEEN_GRADES = re.compile("[;,]")
# A comma between digits may be a decimal comma, so it separates nothing and the value is refused.
BETWEEN_NUMBERS = re.compile(r";|(?<!\d),|,(?!\d)")


class MarkerForm(FlaskForm):
    name = line("Name", longest=100, description="For example: Ki-67 or PD-L1.")
    scale = RadioField("Scale", choices=[SelectChoice(*one) for one in SCALES.items()], default="percent")
    grades = line("Grades", required=False, description="For a graded scale, lowest first: 0, 1+, 2+, 3+.")
    cutoffs = line(
        "Cut-offs",
        required=False,
        description="A result is positive from this value, inclusive. Put a comma and a space between "
        "several, as in 1, 50; labs are graded at each. Left blank, a graded scale has one at every step.",
    )
    low_positive_to = FloatField(
        "Low positive up to (%)",
        [Optional()],
        widget=NumberInput(step="any"),
        description="Optional. Changes how a result is worded, not how it is graded.",
    )

    def marker(self) -> Marker:
        grades = _items(self.grades.data, BETWEEN_GRADES)
        cutoffs = _items(self.cutoffs.data, BETWEEN_GRADES if grades else BETWEEN_NUMBERS)
        return defaults.define_marker(
            self.name.data, self.scale.data, grades, cutoffs, self.low_positive_to.data
        )


def _items(text: str, separator: re.Pattern[str]) -> list[str]:
    return [item.strip() for item in separator.split(text) if item.strip()]


def _as_typed(row: ProgramMarker) -> dict[str, Any]:
    marker = row.definition
    thresholds = [] if marker.scale == "binary" else [one.threshold for one in marker.cutoffs]
    cutoffs = [marker.grades[int(one)] if marker.grades else f"{one:g}" for one in thresholds]
    return marker.model_dump() | {"grades": ", ".join(marker.grades), "cutoffs": ", ".join(cutoffs)}


@blueprint.get("")
@for_managers
def index() -> ResponseReturnValue:
    markers = {row.id: _as_typed(row) for row in defaults.markers(db())}
    return render_template("staff/markers.html", markers=markers, scales=SCALES, section="Manage")


@blueprint.route("/new", methods=["GET", "POST"])
@for_managers
def add() -> ResponseReturnValue:
    form = MarkerForm()
    back = url_for(".index")

    def act(tx: Session) -> str:
        defaults.add_marker(tx, actor(), form.marker())
        return back

    return form_page(form, act, done="Marker added.", title="Add a marker", back=back, section="Manage")


@blueprint.route("/<int:marker_id>", methods=["GET", "POST"])
@for_managers
def edit(marker_id: int) -> ResponseReturnValue:
    row = fetch(db(), ProgramMarker, marker_id)
    form = MarkerForm(data=_as_typed(row))
    back = url_for(".index")

    def act(tx: Session) -> str:
        defaults.change_marker(tx, actor(), marker_id, form.marker())
        return back

    intro = (
        "Existing rounds keep the definition that they have. A draft takes this one when its set-up is saved."
    )
    return form_page(
        form, act, done="Saved.", title=f"Marker {row.name}", intro=intro, back=back, section="Manage"
    )
