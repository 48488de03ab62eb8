"""One way to show a form, run its use case, and show it again with what went wrong."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from flask import flash, g, redirect, render_template
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from werkzeug.datastructures import FileStorage
from wtforms import FloatField, SelectChoice, SelectMultipleField, StringField, TextAreaField
from wtforms.validators import DataRequired, InputRequired, Length, NumberRange
from wtforms.widgets import NumberInput

from monitor.errors import Conflict, InputError, Stale
from monitor.sheets.source import Upload
from web.context import write
from web.errors import changed_nothing, report_outage

LONGEST_LINE = 200
LONGEST_TEXT = 4000
CLOCK_FORMATS = ["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]


def _strip(text: str | None) -> str:
    return (text or "").strip()


def _text_checks(required: bool, longest: int) -> list[Callable[..., None]]:
    checks: list[Callable[..., None]] = [Length(max=longest)]
    if required:
        checks.insert(0, DataRequired())
    return checks


# In a form's class body WTForms makes an unbound stand-in of each field, so these three return `Any`.
def line(label: str, *checks: Any, required: bool = True, longest: int = LONGEST_LINE, **options: Any) -> Any:
    return StringField(label, [*_text_checks(required, longest), *checks], filters=[_strip], **options)


def text(label: str, *, required: bool = True, longest: int = LONGEST_TEXT, **options: Any) -> Any:
    return TextAreaField(label, _text_checks(required, longest), filters=[_strip], **options)


def percentage(label: str, low: float, high: float, **options: Any) -> Any:
    return FloatField(
        label, [InputRequired(), NumberRange(low, high)], widget=NumberInput(step="any"), **options
    )


def choices(labels: Mapping[Any, str]) -> list[SelectChoice]:
    return [SelectChoice(str(value), label) for value, label in labels.items()]


class CheckboxesField(SelectMultipleField):
    """Drawn by the `field` macro as a group of checkboxes."""


class ReasonForm(FlaskForm):
    reason = text("Reason", description="It is kept in the audit trail.")


@cache
def time_zones() -> list[str]:
    """Places only: a zone such as Etc/GMT+5 has the opposite sign to the one that people expect."""
    places = [name for name in available_timezones() if "/" in name and not name.startswith("Etc/")]
    return ["UTC", *sorted(places)]


def in_zone(local: dt.datetime, time_zone: str) -> dt.datetime:
    """A clock time as typed. One that the change to or from summer time skips or repeats is refused."""
    moment = local.replace(tzinfo=ZoneInfo(time_zone))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise InputError(
            f"The clocks change at {local:%H:%M} on that day in {time_zone}. Choose another hour."
        )
    return moment


def on_clock(moment: dt.datetime | None, time_zone: str) -> dt.datetime | None:
    """The reverse of `in_zone`."""
    if moment is None:
        return None
    return moment.astimezone(ZoneInfo(time_zone)).replace(tzinfo=None)


def uploaded(file: FileStorage) -> Upload:
    return Upload(file.filename or "", file.read())


@contextmanager
def errors_shown_on(form: FlaskForm) -> Iterator[None]:
    """Bad input and conflicts end the block and land on the form, which keeps what was typed."""
    try:
        yield
    except InputError as error:
        form.form_errors.extend(str(error).splitlines())
    except Stale:
        pass  # the page's frame says what changed
    except Conflict as error:
        form.form_errors.append(str(error))
    except OperationalError as error:
        if not changed_nothing(error):
            raise
        form.form_errors.append(report_outage(error))
        g.outage = True


def form_page(
    form: FlaskForm, act: Callable[[Session], str], *, done: str, template: str = "form.html", **context: Any
) -> ResponseReturnValue:
    """`act` runs in one transaction and returns where to go next.

    form.html takes `title`, and optionally `intro`, `submit` (the button), `back` (a URL) and `danger`.
    """
    if form.validate_on_submit():
        with errors_shown_on(form):
            with write() as tx:  # inside, so that a refusal rolls back before it is shown
                destination = act(tx)
            flash(done)
            return redirect(destination)
    return show(template, form, **context)


def show(template: str, form: FlaskForm, **context: Any) -> ResponseReturnValue:
    if g.get("changes"):  # the stale page may have lacked these fields, and then their errors would mislead
        for field in form:
            field.errors = ()
    status = 503 if "outage" in g else 409 if g.get("changes") else 422 if form.errors else 200
    return render_template(template, form=form, **context), status
