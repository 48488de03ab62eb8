"""Import past rounds: upload files, check the preview, import, and undo."""

from dataclasses import replace

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileRequired, MultipleFileField
from sqlalchemy.orm import Session
from wtforms import DateField, FieldList, Form, FormField, SelectChoice, SelectField
from wtforms.validators import Optional

from monitor.intake.import_choices import typed_pairs
from monitor.intake.imports import Choices
from monitor.intake.panel import USUAL_SCHEMES
from monitor.program.core import work
from monitor.program.core.database import fetch
from monitor.program.imports import imports
from monitor.program.imports.preview import Preview
from monitor.program.tables.imports import Import, ImportState
from monitor.program.versions import of_program
from monitor.sheets.source import BULK_LIMITS, MB
from web.access import for_managers
from web.changes.declare import rests_on, stands_alone
from web.context import actor, db, write
from web.shared.column_choices import ColumnChoices
from web.shared.forms import errors_shown_on, form_page, line, show, text, uploaded

blueprint = Blueprint("imports", __name__, url_prefix="/staff/history")

COLUMN_CHOICES = ColumnChoices.for_many_labs()
LINKING = {"": None, "yes": True, "no": False}


class UploadForm(FlaskForm):
    files = MultipleFileField(
        "Files of past rounds",
        [FileRequired("Choose at least one file.")],
        description=f"CSV, TSV, xlsx, xls or ods; {BULK_LIMITS.size // MB} MB in all. "
        "With another installation's export, add its settings.json.",
    )


class RoundForm(Form):
    title = line("Name", required=False)
    date = DateField("Date", [Optional()])
    cutoffs = FieldList(line("Cut-off", required=False), max_entries=100)


class ChoicesForm(FlaskForm):
    rounds = FieldList(FormField(RoundForm), max_entries=2000)
    lab_codes = text(
        "Renamed labs",
        required=False,
        longest=100_000,
        description="A line for each: the code in the files, then today's, like 17=017.",
    )
    marker = line("Marker", required=False, description="For files that do not name one.")
    reference = line(
        "Reference", required=False, description="The lab or column that gives it, if not REFERENCE."
    )
    round = line("Round", required=False, description="For files that do not name one.")
    lab = line("Lab", required=False, description="For files that do not name one.")
    linking = SelectField(
        "Equal case ids in two rounds",
        choices=[
            SelectChoice("", "Decide from the ids"),
            SelectChoice("yes", "Are one tumour"),
            SelectChoice("no", "Are only positions"),
        ],
        default="",
    )
    scheme = SelectField(
        "Marking scheme of a panel's grades",
        choices=[
            SelectChoice("", "Decide from the grades"),
            *(SelectChoice(name, f"{name.capitalize()} marks") for name in USUAL_SCHEMES),
        ],
        default="",
    )


@blueprint.route("", methods=["GET", "POST"])
@for_managers
@stands_alone
def index() -> ResponseReturnValue:
    form = UploadForm()
    files = [uploaded(file) for file in form.files.data or ()]
    return form_page(
        form,
        lambda tx: url_for(".preview", import_id=imports.upload(tx, actor(), files).id),
        done="The files have arrived. Nothing is imported until you confirm.",
        template="staff/imports/index.html",
        imports=imports.imports(db(), actor()),
    )


@blueprint.route("/<int:import_id>", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.past_rounds)
def preview(import_id: int) -> ResponseReturnValue:
    batch = fetch(db(), Import, import_id)
    shown = Preview.model_validate(batch.preview) if batch.preview else None
    choices = Choices.model_validate(batch.choices)
    form = ChoicesForm(data=_form_data(choices, shown) if shown else None)
    if form.validate_on_submit() and shown:
        with errors_shown_on(form):
            chosen = _chosen(form, choices, shown)
            with write() as tx:
                # What is imported must be what the preview showed.
                if chosen == choices and "confirm" in request.form:
                    imports.confirm(tx, actor(), import_id)
                else:
                    imports.choose(tx, actor(), import_id, chosen)
            if chosen != choices and "confirm" in request.form:
                flash("Your changes are saved. Check the new preview, then import.")
            return redirect(url_for(".preview", import_id=import_id))
    pending = work.pending(db(), imports.WORK, import_id)
    return show(
        "staff/imports/show.html",
        form,
        batch=batch,
        shown=shown,
        pending=pending,
        stuck=imports.why_stuck(db(), batch) if actor().sees_unpublished else None,
        State=ImportState,
        choices=COLUMN_CHOICES,
    )


@blueprint.post("/<int:import_id>/discard")
@for_managers
@rests_on(of_program.past_rounds)
def discard(import_id: int) -> ResponseReturnValue:
    with write() as tx:
        imports.discard(tx, actor(), import_id)
    flash("The files were discarded.")
    return redirect(url_for(".index"))


@blueprint.post("/<int:import_id>/keep")
@for_managers
@rests_on(of_program.past_rounds)
def keep(import_id: int) -> ResponseReturnValue:
    with write() as tx:
        imports.keep(tx, actor(), import_id)
    flash("The rounds that were stored are kept, and this import no longer holds up reports.")
    return redirect(url_for(".preview", import_id=import_id))


@blueprint.route("/<int:import_id>/undo", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.past_rounds)
def undo(import_id: int) -> ResponseReturnValue:
    back = url_for(".preview", import_id=fetch(db(), Import, import_id).id)

    def act(tx: Session) -> str:
        imports.ask_undo(tx, actor(), import_id)
        return back

    return form_page(
        FlaskForm(),
        act,
        done="The import is being undone.",
        title=f"Undo import {import_id}?",
        intro=(
            "This deletes its calls and grades, with the rounds, labs and untouched alerts that "
            "rest on them alone. What another import also lists stays. You can import the files again."
        ),
        submit="Undo the import",
        back=back,
        danger=True,
    )


def _form_data(choices: Choices, shown: Preview) -> dict[str, object]:
    reading = choices.reading
    return {
        "rounds": [
            {
                "title": choices.round_names.get(found.name, found.name),
                "date": choices.dates.get(found.name, found.date),
                "cutoffs": [choices.cutoffs.get(found.name, {}).get(marker, "") for marker in shown.markers],
            }
            for found in shown.found
        ],
        "lab_codes": "\n".join(map("=".join, choices.lab_codes.items())),
        "marker": reading.marker,
        "reference": reading.reference,
        "round": reading.round,
        "lab": reading.lab,
        "scheme": reading.scheme or "",
        "linking": next(name for name, value in LINKING.items() if value is reading.link_cases),
    }


def _chosen(form: ChoicesForm, before: Choices, shown: Preview) -> Choices:
    rows = [(found, row.data) for found, row in zip(shown.found, form.rounds, strict=False)]
    cutoffs = {
        found.name: {
            marker: typed for marker, typed in zip(shown.markers, row["cutoffs"], strict=False) if typed
        }
        for found, row in rows
    }
    tables = {**before.reading.tables, **COLUMN_CHOICES.posted()}
    reading = replace(
        before.reading,
        marker=form.marker.data or None,
        reference=form.reference.data or None,
        round=form.round.data or None,
        lab=form.lab.data or None,
        scheme=form.scheme.data or None,
        tables={table: chosen for table, chosen in tables.items() if chosen},
        link_cases=LINKING[form.linking.data],
    )
    return Choices(
        reading=reading,
        round_names={found.name: row["title"] for found, row in rows if row["title"] not in ("", found.name)},
        dates={found.name: row["date"] for found, row in rows if row["date"] not in (None, found.date)},
        cutoffs={name: typed for name, typed in cutoffs.items() if typed},
        lab_codes=typed_pairs(form.lab_codes.data, "17=017"),
    )
