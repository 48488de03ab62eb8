"""The audit trail and the outbox."""

import datetime as dt
import re
from contextlib import suppress
from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from wtforms import DateField, Field, Form, SearchField, SelectChoice, SelectField, ValidationError
from wtforms.validators import Optional

from monitor.program.accounts import labs
from monitor.program.core import dates, delivery
from monitor.program.operations import oversight
from monitor.program.rounds import rounds
from monitor.program.rounds.notices import local_time
from monitor.program.tables.operations import AuditEntry
from web.access import for_impartial_staff
from web.context import actor, db
from web.shared.paging import Page, page_of
from web.templating import program

blueprint = Blueprint("oversight", __name__, url_prefix="/staff")

ENTRIES_A_PAGE = 50
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")


def _plausible(_form: Form, field: Field) -> None:
    if field.data and not dates.is_plausible(field.data):
        raise ValidationError("Check the year.")


class AuditForm(Form):
    words = SearchField("Search", name="q")
    lab_id = SelectField("Lab", name="lab", coerce=int, default=0)
    round_id = SelectField("Round", name="round", coerce=int, default=0)
    first_day = DateField("From", [Optional(), _plausible], name="first")
    last_day = DateField("To", [Optional(), _plausible], name="last")


@blueprint.get("/audit")
@for_impartial_staff
def audit_trail() -> ResponseReturnValue:
    form = AuditForm(request.args)
    codes = {lab.id: lab.code for lab in db().scalars(labs.search())}
    form.lab_id.choices = _any_or(codes)
    form.round_id.choices = _any_or({one.id: one.name for one in reversed(rounds.all_rounds(db()))})
    form.validate()
    sought = oversight.Sought(
        **{name: value for name, value in form.data.items() if value and name not in form.errors}
    )
    page: Page[Any] = page_of(oversight.audit_trail(actor(), sought, program().time_zone), ENTRIES_A_PAGE)
    shown = {
        "entries": [(entry, _changes(entry, codes)) for entry in page.rows],
        "addresses": oversight.addresses(db(), page.rows),
    }
    return render_template("staff/operations/audit.html", form=form, page=page, section="Manage", **shown)


@blueprint.get("/outbox")
@for_impartial_staff
def outbox() -> ResponseReturnValue:
    page: Page[Any] = page_of(oversight.outbox(actor(), request.args.get("q", "")), ENTRIES_A_PAGE)
    deliveries = delivery.of_letters(db(), page.rows)
    return render_template("staff/operations/outbox.html", page=page, deliveries=deliveries, section="Manage")


def _any_or(names: dict[int, str]) -> list[SelectChoice]:
    return [SelectChoice(str(key), name) for key, name in ({0: "Any"} | names).items()]


def _changes(entry: AuditEntry, codes: dict[int, str]) -> list[tuple[str, ...]]:
    return [
        ("lab", *(codes.get(one, "") for one in values)) if name == "lab_id" else (name, *map(_text, values))
        for name, *values in oversight.differences(entry)
    ]


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {text}" for name, part in value.items() if (text := _text(part)))
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) and MOMENT.fullmatch(value):
        with suppress(ValueError, OverflowError):  # someone's own words may only look like a time
            return local_time(dt.datetime.fromisoformat(value), program().time_zone)
    return "" if value is None else str(value)
