"""The cohort pages' forms. The mapping form is built from a kind of report's options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from flask_wtf import FlaskForm
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField, Field, FloatField, RadioField, SelectChoice, SelectField, StringField
from wtforms.validators import NumberRange, Optional
from wtforms.widgets import NumberInput

from monitor.errors import InputError
from monitor.options import Options
from monitor.sheets.sheet import key
from web.shared.forms import CheckboxesField, errors_shown_on, line

MOST_LISTED = 80  # with more columns, as in a file of genes, their names are typed
NOT_CHOSEN = SelectChoice("", "Not chosen")
USE_HELD_OUT = "use_held_out_set"


class Named:
    name = line("Name of the cohort")  # declared before the file's fields, to be drawn first


class VersionForm(FlaskForm):
    file = FileField(
        "File",
        [FileRequired()],
        description="CSV or Excel, up to 50 MB, with no names, addresses or birth dates.",
    )
    id_column = line(
        "Column of patient ids",
        required=False,
        description="Leave blank if it has a usual name, such as patient_id.",
    )
    sheet = line("Sheet", required=False, description="Only for a workbook with several tables.")


class CohortForm(Named, VersionForm):
    pass


class SealForm(FlaskForm):
    by = RadioField(
        "Which patients",
        choices=[SelectChoice("share", "A random share"), SelectChoice("column", "Those marked in a column")],
        default="share",
    )
    share = FloatField(
        "Random share (%)", [Optional(), NumberRange(1, 99)], default=30, widget=NumberInput(step="any")
    )
    column = line("Column", required=False, description="For example: set")
    value = line("Value that marks a held-out patient", required=False, description="For example: test")


def mapping_form(
    options: type[Options], columns: Sequence[str], earlier: Mapping[str, Any], *, held_out: bool = False
) -> FlaskForm:
    """`earlier` holds the options of a report to start from. `held_out` offers the sealed patients."""
    headers = {key(column): column for column in columns}
    fields = {name: _field(name, schema, headers, earlier) for name, schema in options.schemas().items()}
    if held_out:
        warning = (
            "This use is recorded. Once the held-out patients have been seen, no other model is "
            "independent of them."
        )
        fields[USE_HELD_OUT] = BooleanField("Score on the held-out set", description=warning)
    form: FlaskForm = type("MappingForm", (FlaskForm,), fields)()
    return form


def chosen_options(form: FlaskForm, options: type[Options]) -> dict[str, Any]:
    """As typed, since the options check themselves. Blank means none if allowed, or else the default."""
    return {
        name: None if form[name].data in ("", None) else form[name].data
        for name, schema in options.schemas().items()
        if form[name].data not in ("", None) or {"type": "null"} in schema.get("anyOf", ())
    }


@contextmanager
def errors_marked_on(form: FlaskForm) -> Iterator[None]:
    """As `errors_shown_on`, and a problem with one option also marks its field."""
    with errors_shown_on(form):
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                if problem.core in form:
                    form[problem.core].errors = [problem.message]
            raise


def sections(form: FlaskForm, options: type[Options]) -> dict[str, list[Field]]:
    """The fields under their headings. The first heading is empty."""
    heading, found = "", dict[str, list[Field]]()
    for name, schema in options.schemas().items():
        heading = schema.get("section", heading)
        found.setdefault(heading, []).append(form[name])
    return found


def _field(
    name: str, schema: dict[str, Any], headers: Mapping[str, str], earlier: Mapping[str, Any]
) -> Field:
    default = earlier.get(name, schema.get("default"))
    look = {"label": schema.get("title", name), "description": schema.get("description", "")}
    if schema.get("items", {}).get("format") == "column":
        return _columns(look, _found(headers, default or ()), headers)
    if schema.get("format") == "column":
        usual = [default] if name in earlier else [default, *schema.get("usually", ()), name]
        return _column(look, next(iter(_found(headers, usual)), ""), headers)
    if "enum" in schema:
        labels = schema.get("labels", {})
        choices = [
            SelectChoice(str(value), labels.get(value, str(value).capitalize())) for value in schema["enum"]
        ]
        blank = [NOT_CHOSEN] if schema.get("default") is None else []
        return SelectField(**look, choices=[*blank, *choices], default=default or "")
    if schema.get("type") == "boolean":
        return BooleanField(**look, default=default)
    if schema.get("type") in ("integer", "number"):
        return StringField(**look, default=default, widget=NumberInput(step="any"))
    return StringField(**look, default=default)


def _column(look: dict[str, str], default: str, headers: Mapping[str, str]) -> Field:
    if len(headers) > MOST_LISTED:
        return StringField(**look, default=default)
    return SelectField(**look, choices=[NOT_CHOSEN, *map(SelectChoice, headers.values())], default=default)


def _columns(look: dict[str, str], default: list[str], headers: Mapping[str, str]) -> Field:
    if len(headers) > MOST_LISTED:
        description = f"{look['description']} Type the columns' names, with commas between them."
        return StringField(look["label"], description=description, default=", ".join(default))
    return CheckboxesField(**look, choices=list(map(SelectChoice, headers.values())), default=default)


def _found(headers: Mapping[str, str], names: Sequence[str | None]) -> list[str]:
    return [headers[key(name)] for name in names if name and key(name) in headers]
