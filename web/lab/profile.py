"""A lab's own details."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from monitor.program.accounts import people
from monitor.program.core.database import fetch
from monitor.program.tables.people import Lab
from monitor.program.versions import of_program
from web.access import for_labs
from web.changes.declare import rests_on
from web.context import actor, db
from web.shared.caseload_form import CaseloadForm
from web.shared.forms import form_page

blueprint = Blueprint("lab_profile", __name__)


@blueprint.route("/lab/profile", methods=["GET", "POST"])
@for_labs
@rests_on(of_program.own_caseload)
def form() -> ResponseReturnValue:
    lab = fetch(db(), Lab, actor().lab_id or 0)
    caseload = CaseloadForm.of(lab)

    def act(tx: Session) -> str:
        caseload.save(tx, lab.id)
        return url_for(".form")

    users = [user for user in people.of_lab(db(), lab.id) if user.active]
    return form_page(caseload, act, done="Saved.", template="lab/profile.html", lab=lab, users=users)
