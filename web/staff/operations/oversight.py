"""The audit trail and the outbox."""

from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from wtforms import DateField, Field, Form, SearchField, SelectChoice, SelectField, ValidationError
from wtforms.validators import Optional

from monitor.program.accounts import labs
from monitor.program.core import dates, delivery
from monitor.program.operations import oversight
from monitor.program.rounds import rounds
from monitor.program.tables.people import User
from web.access import for_impartial_staff
from web.context import actor, db
from web.shared.paging import Page, page_of
from web.staff.operations import audit_changes
from web.templating import program

blueprint = Blueprint("oversight", __name__, url_prefix="/staff")

ENTRIES_A_PAGE = 50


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
    people = dict(db().execute(select(User.id, User.name)).all())
    names = audit_changes.Names(codes, people, program().time_zone)
    shown = {
        "entries": [(entry, audit_changes.lines(entry, names)) for entry in page.rows],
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
