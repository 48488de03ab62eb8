"""One lab, as staff see it."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from monitor.program.alerts import as_published, inbox
from monitor.program.cohorts import impact
from monitor.program.core import analyses
from monitor.program.core.database import fetch
from monitor.program.corrective import records
from monitor.program.publishing import latest_results
from monitor.program.tables.people import Lab
from monitor.wording import lab_name
from web.access import for_managers
from web.context import actor, db
from web.shared.corrective_action import listed
from web.shared.lab_history import history_page, statistics_page

blueprint = Blueprint("lab_history", __name__, url_prefix="/staff/labs")


@blueprint.get("/<int:lab_id>")
@for_managers
def show(lab_id: int) -> ResponseReturnValue:
    lab = fetch(db(), Lab, lab_id)
    scope = analyses.scope_for(actor())
    verdicts = latest_results.verdicts(db(), scope, lab.code)
    sees_records = actor().sees_corrective_actions(lab_id)
    return history_page(
        "staff/lab_history.html",
        lab,
        scope,
        verdicts=verdicts,
        markers=dict.fromkeys(marker for of_round in verdicts.values() for marker in of_round),
        alerts=as_published.seen_by(
            db(),
            actor(),
            db().scalars(inbox.search(actor(), inbox.Filters(state="all", lab_id=lab_id))).all(),
        ),
        corrective=listed(records.of_lab(db(), actor(), lab_id)[::-1]) if sees_records else [],
        impacts=impact.of_lab(db(), actor(), lab_id),
        refit=analyses.pending_refit(db()) if actor().sees_unpublished else None,
    )


@blueprint.get("/<int:lab_id>/statistics")
@for_managers
def statistics(lab_id: int) -> ResponseReturnValue:
    lab = fetch(db(), Lab, lab_id)
    back = url_for(".show", lab_id=lab_id)
    return statistics_page(lab, analyses.scope_for(actor()), back, back_label=lab_name(lab.code))
