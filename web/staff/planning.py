"""How many cores a round needs, and what drift it can reveal."""

from functools import lru_cache

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from monitor.analysis.planning import PlanOptions, make_plan
from monitor.reports.plan import plan_document
from web.access import for_managers
from web.shared.forms import show
from web.shared.options_form import OptionsForm

blueprint = Blueprint("planning", __name__, url_prefix="/staff/planning")


class PlanForm(OptionsForm):
    blank_means_default = False


@blueprint.get("", endpoint="form")
@for_managers
def plan() -> ResponseReturnValue:
    """A GET, so that a plan can be bookmarked and passed on."""
    form = PlanForm.of(PlanOptions, formdata=request.args or None, meta={"csrf": False})
    blocks = []
    if request.args and form.validate():
        with form.marking_errors():
            blocks = _planned(PlanOptions.parse(**form.chosen()))
    return show("staff/planning.html", form, blocks=blocks)


@lru_cache(maxsize=32)
def _planned(options: PlanOptions) -> list[object]:
    blocks: list[object] = plan_document(make_plan(options)).freeze()["blocks"]
    return blocks
