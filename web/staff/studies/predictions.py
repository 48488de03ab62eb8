"""Enter a patient, or upload a file of them, and see the risk of death."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from flask import Blueprint
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import DateField, Field, FloatField, RadioField, SelectChoice, SelectField, StringField
from wtforms.validators import InputRequired, Length, Optional
from wtforms.widgets import NumberInput

from monitor.documents.about import report_xlsx
from monitor.documents.document import Document
from monitor.errors import InputError
from monitor.option_wording import with_labels
from monitor.program.cohorts import cohort_reports, marker_links, predictions
from monitor.studies.prognosis.options import Window
from monitor.studies.prognosis.prediction import AUDIT_ONLY, Predictions
from monitor.studies.prognosis.report.prediction import prediction_document
from monitor.studies.prognosis.result import PrognosisModel
from web.access import for_managers
from web.changes.declare import repeatable
from web.context import actor, db
from web.shared import forms
from web.shared.downloads import download
from web.shared.options_form import option_fields

blueprint = Blueprint("predictions", __name__, url_prefix="/staff/cohorts/reports/<int:report_id>/predict")


@blueprint.route("", methods=["GET", "POST"])
@for_managers
@repeatable
def patient(report_id: int) -> ResponseReturnValue:
    model, result = predictions.model_of(db(), actor(), report_id), None
    # Fields are numbered, because a covariate may have any name.
    factors = {name: f"factor_{number}" for number, name in enumerate(model.levels)}
    form = _form({field: _factor(model, name) for name, field in factors.items()} | _follow_up_fields(model))
    if form.validate_on_submit():
        typed = form.data
        values = {name: typed[field] for name, field in factors.items()}
        entered = predictions.Patient(
            "1", values, typed["recurrence_times"].splitlines(), typed.get("entry"), typed["at"]
        )
        with _errors_on_fields(form, factors):
            result = predictions.for_patients(model, [entered], horizon=typed["horizon"])
    return _page(report_id, model, form, result)


@blueprint.route("/file", methods=["GET", "POST"])
@for_managers
@repeatable
def file(report_id: int) -> ResponseReturnValue:
    model, result = predictions.model_of(db(), actor(), report_id), None
    form = _form(_file_fields(model))
    if form.validate_on_submit():
        with forms.errors_shown_on(form):
            upload = forms.uploaded(form["file"].data)
            stated = {name: form[name].data for name in ("sheet", *Window.model_fields) if form[name].data}
            result = predictions.for_file(model, upload, **stated)
        labels = Window.schemas() | {"sheet": {"title": "Sheet"}}
        form.form_errors[:] = [with_labels(message, labels) for message in form.form_errors]
    if result and form["output"].data == "xlsx":
        return download(report_xlsx(result.tables(), _document(report_id, result)), "predictions.xlsx")
    return _page(report_id, model, form, result)


def _page(
    report_id: int, model: PrognosisModel, form: FlaskForm, result: Predictions | None
) -> ResponseReturnValue:
    return forms.show(
        "staff/studies/prognosis/predict.html",
        form,
        report=marker_links.prognosis_report(db(), actor(), report_id),
        model=model,
        notice=AUDIT_ONLY,
        document=_document(report_id, result).freeze() if result else None,
    )


def _document(report_id: int, result: Predictions) -> Document:
    source = cohort_reports.source(marker_links.prognosis_report(db(), actor(), report_id))
    return replace(prediction_document(result), footer=f"The model is that of {source}")


def _form(fields: Mapping[str, Field]) -> FlaskForm:
    form: FlaskForm = type("PredictionForm", (FlaskForm,), dict(fields))()
    return form


def _factor(model: PrognosisModel, name: str) -> Field:
    if levels := model.levels[name]:
        return SelectField(
            name, [InputRequired()], choices=[SelectChoice("", "Choose"), *map(SelectChoice, levels)]
        )
    help_text = "In the cohort: {:g} to {:g}.".format(*model.ranges[name])
    return FloatField(name, [InputRequired()], description=help_text, widget=NumberInput(step="any"))


def _follow_up_fields(model: PrognosisModel) -> dict[str, Field]:
    since = f"{model.unit or 'time'} since entry"
    either = f"Dates, or {since}" if model.unit else since.capitalize()
    entry = (
        {"entry": DateField("Date of entry", [Optional()], description="Needed if you give dates.")}
        if model.unit
        else {}
    )
    return entry | {
        "recurrence_times": forms.text(
            "Recurrences",
            required=False,
            description=f"{either}, one to a line. Empty if none.",
            render_kw={"rows": 3},
        ),
        "at": StringField(
            "Alive at",
            [InputRequired(), Length(max=40)],
            default=f"{model.at:g}",
            description=f"{either.replace('Dates', 'A date')}. Later recurrences are not counted.",
        ),
        "horizon": _time(model, "Horizon", model.horizon),
    }


def _file_fields(model: PrognosisModel) -> dict[str, Field]:
    outputs = [SelectChoice("page", "On this page"), SelectChoice("xlsx", "As an Excel file")]
    return {
        "file": FileField("File", [FileRequired()], description="CSV or Excel, up to 20,000 rows."),
        "at": _time(model, "Alive at", model.at),
        "horizon": _time(model, "Horizon", model.horizon),
        "sheet": forms.line("Sheet", required=False, description="Only for a workbook with several tables."),
        **option_fields(Window, "unit", "recurred", "died"),
        "output": RadioField("Results", choices=outputs, default="page"),
    }


def _time(model: PrognosisModel, label: str, default: float) -> Field:
    label += f" ({model.unit})" if model.unit else ""
    return StringField(label, [InputRequired()], default=f"{default:g}", widget=NumberInput(step="any"))


@contextmanager
def _errors_on_fields(form: FlaskForm, factors: Mapping[str, str]) -> Iterator[None]:
    """The patient is read as a row of a table, so a problem names its column."""
    try:
        yield
    except InputError as error:
        for problem in error.problems:
            column = problem.core or (problem.where or "").partition(", column ")[2]
            name = factors.get(column, column)
            if name in form:
                form[name].errors = [*form[name].errors, problem.message]
            else:
                form.form_errors.append(problem.message)
