"""How many cores a round needs, and what drift it can reveal."""

from functools import lru_cache

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, IntegerField
from wtforms.validators import InputRequired

from monitor.analysis.planning import PlanOptions, make_plan
from monitor.reports.plan import plan_document
from web.access import for_managers
from web.shared.forms import errors_shown_on, percentage, show

blueprint = Blueprint("planning", __name__, url_prefix="/staff/planning")

SCHEMAS = PlanOptions.schemas()
SHARES = {name for name, schema in SCHEMAS.items() if schema["type"] == "number"}  # typed as percentages


def _field(name: str) -> object:
    schema = SCHEMAS[name]
    title, default, about = schema["title"], schema["default"], schema["description"]
    if name in SHARES:
        low, high = 100 * schema.get("minimum", 0), 100 * schema.get("maximum", 1)
        return percentage(f"{title} (%)", low, high, default=f"{100 * default:g}", description=about)
    if schema["type"] == "boolean":
        return BooleanField(title, default=default, description=about)
    return IntegerField(title, [InputRequired()], default=default, description=about)


PlanForm = type("PlanForm", (FlaskForm,), {name: _field(name) for name in SCHEMAS})


@blueprint.get("", endpoint="form")
@for_managers
def plan() -> ResponseReturnValue:
    """A GET, so that a plan can be bookmarked and passed on."""
    form, blocks = PlanForm(request.args or None, meta={"csrf": False}), []
    if request.args and form.validate():
        with errors_shown_on(form):
            values = {name: form[name].data / 100 if name in SHARES else form[name].data for name in SCHEMAS}
            blocks = _planned(PlanOptions.parse(**values))
    return show("staff/planning.html", form, blocks=blocks)


@lru_cache(maxsize=32)
def _planned(options: PlanOptions) -> list[object]:
    blocks: list[object] = plan_document(make_plan(options)).freeze()["blocks"]
    return blocks
