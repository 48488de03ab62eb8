"""A form made from the class that declares its options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from flask_wtf import FlaskForm
from wtforms import BooleanField, Field, SelectChoice, SelectField, StringField
from wtforms.validators import InputRequired
from wtforms.widgets import NumberInput

from monitor.errors import InputError
from monitor.options import Options, Schema
from monitor.sheets.sheet import key
from web.shared.forms import CheckboxesField, errors_shown_on, percentage

MOST_LISTED = 80  # with more columns, as in a file of genes, their names are typed
MOST_OFFERED = 400  # in a list that takes one
NOT_CHOSEN = SelectChoice("", "Not chosen")


class OptionsForm(FlaskForm):
    """Make one with `of`. A subclass may declare fields of its own, which come first."""

    schemas: ClassVar[Mapping[str, Schema]]
    blank_means_default: ClassVar[bool] = True  # otherwise a number that has a default must be filled in

    @classmethod
    def of(
        cls,
        options: type[Options],
        columns: Sequence[str] = (),
        earlier: Mapping[str, Any] | None = None,
        **form_arguments: Any,
    ) -> Self:
        """`columns` are the headers to choose from, and `earlier` holds the choices to start from."""
        headers = {key(column): column for column in columns}
        schemas = options.schemas()
        fields = {}
        for name, schema in schemas.items():
            if schema.get("items", schema).get("format") == "column":
                fields[name] = _column_field(name, schema, headers, earlier or {})
            else:
                start = (earlier or {}).get(name, schema.get("default"))
                fields[name] = _value_field(schema, start, blank_ok=cls.blank_means_default)
        form: Self = type(cls.__name__, (cls,), {**fields, "schemas": schemas})(**form_arguments)
        return form

    def chosen(self) -> dict[str, Any]:
        """As typed, since the options check themselves. Blank means none if allowed, or else the default."""
        values = {}
        for name, schema in self.schemas.items():
            typed = self[name].data
            if typed not in ("", None):
                values[name] = typed / 100 if schema.get("format") == "share" else typed
            elif {"type": "null"} in schema.get("anyOf", ()):
                values[name] = None
        return values

    def sections(self) -> dict[str, list[Field]]:
        """The options' fields under their headings. The first heading is empty."""
        heading = ""
        found: dict[str, list[Field]] = {}
        for name, schema in self.schemas.items():
            heading = schema.get("section", heading)
            found.setdefault(heading, []).append(self[name])
        return found

    def needs_attention(self, fields: Sequence[Field]) -> bool:
        """Whether one of them must name a column, and no header suggested which."""
        return any(self.schemas[field.name].get("needed") and not field.data for field in fields)

    @contextmanager
    def marking_errors(self) -> Iterator[None]:
        """As `errors_shown_on`, and a problem with one option also marks its field."""
        with errors_shown_on(self):
            try:
                yield
            except InputError as error:
                for problem in error.problems:
                    if problem.core in self:
                        self[problem.core].errors = [problem.message]
                raise


def option_fields(options: type[Options], *names: str) -> dict[str, Field]:
    """Some of the options, for a form that is put together by hand."""
    schemas = options.schemas()
    return {name: _value_field(schemas[name], schemas[name].get("default"), blank_ok=True) for name in names}


def _value_field(schema: Schema, start: Any, *, blank_ok: bool) -> Field:
    label = schema["title"]
    description = schema.get("description", "")
    if "enum" in schema:
        return SelectField(label, description=description, choices=_choices(schema), default=start or "")
    if schema["type"] == "boolean":
        return BooleanField(label, description=description, default=start)
    if schema.get("format") == "share":
        low = 100 * schema.get("minimum", 0)
        high = 100 * schema.get("maximum", 1)
        return percentage(f"{label} (%)", low, high, description=description, default=f"{100 * start:g}")
    if schema["type"] in ("integer", "number"):
        checks = [] if blank_ok or schema.get("default") is None else [InputRequired()]
        widget = NumberInput(step="any" if schema["type"] == "number" else None)
        return StringField(label, checks, description=description, default=start, widget=widget)
    return StringField(label, description=description, default=start)


def _choices(schema: Schema) -> list[SelectChoice]:
    labels = schema.get("labels", {})
    choices = [NOT_CHOSEN] if schema.get("default") is None else []
    for value in schema["enum"]:
        choices.append(SelectChoice(value, labels.get(value, value.capitalize())))
    return choices


def _column_field(name: str, schema: Schema, headers: Mapping[str, str], earlier: Mapping[str, Any]) -> Field:
    label = schema["title"]
    description = schema.get("description", "")
    start = earlier.get(name, schema.get("default"))
    choices = [SelectChoice(header) for header in headers.values()]

    if schema["type"] == "array":
        ticked = _present(start or (), headers)
        if len(headers) > MOST_LISTED:
            description += " Type the columns' names, with commas between them."
            return StringField(label, description=description, default=", ".join(ticked))
        return CheckboxesField(label, description=description, choices=choices, default=ticked)

    likely = [start] if name in earlier else [start, *schema.get("usually", ()), name]
    first = next(iter(_present(likely, headers)), "")
    checks = [] if "default" in schema else [InputRequired()]
    if len(headers) > MOST_OFFERED:
        return StringField(label, checks, description=description, default=first)
    return SelectField(label, checks, description=description, choices=[NOT_CHOSEN, *choices], default=first)


def _present(names: Sequence[str | None], headers: Mapping[str, str]) -> list[str]:
    """Those of the names that the file has, as it spells them."""
    return [headers[key(name)] for name in names if name and key(name) in headers]
