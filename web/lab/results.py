"""A lab's published results, its history and its appeals. All of it comes from snapshots."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session

from monitor.errors import NotFound
from monitor.program.core import analyses
from monitor.program.publishing import appeals, published_reports
from monitor.program.rounds import slides
from monitor.program.tables.analyses import Scope
from monitor.program.tables.people import Lab
from monitor.program.versions import of_rounds
from monitor.wording import the_round
from web.access import for_labs
from web.changes.declare import rests_on
from web.context import actor, db
from web.lab import reports
from web.shared.forms import form_page, text
from web.shared.lab_history import history_page, statistics_page

blueprint = Blueprint("lab_results", __name__, url_prefix="/lab/results")


class AppealForm(FlaskForm):
    grounds = text(
        "Why is the verdict wrong?",
        description="Name the cores or the panel's findings that you dispute. Give no patient's details.",
    )


@blueprint.get("")
@for_labs
def index() -> ResponseReturnValue:
    results = published_reports.results_of(db(), _lab())
    markers = dict.fromkeys(marker for result in results for marker in result.verdicts)
    return history_page("lab/results.html", _lab(), Scope.PUBLISHED, results=results, markers=markers)


@blueprint.get("/statistics")
@for_labs
def statistics() -> ResponseReturnValue:
    return statistics_page(_lab(), Scope.PUBLISHED, back=url_for(".index"), back_label="Results")


@blueprint.get("/<int:round_id>")
@for_labs
def show(round_id: int) -> ResponseReturnValue:
    for result in published_reports.results_of(db(), _lab()):
        if result.round.id == round_id:
            if result.report:
                return reports.page(result.report)
            return render_template("lab/imported_result.html", result=result)
    if analyses.being_replaced(db(), Scope.PUBLISHED):  # an imported round is known only from its analysis
        return redirect(url_for(".index"))
    raise NotFound("Your lab has no published results for this round.")


@blueprint.route("/appeal/<int:slide_id>", methods=["GET", "POST"])
@for_labs
@rests_on(of_rounds.own_verdict)
def appeal(slide_id: int) -> ResponseReturnValue:
    challenge = slides.owned(db(), actor(), slide_id).challenge
    form = AppealForm()
    back = url_for(".show", round_id=challenge.round_id)

    def act(tx: Session) -> str:
        appeals.file(tx, actor(), slide_id, form.grounds.data)
        return back

    return form_page(
        form,
        act,
        done="Your appeal is recorded. The decision will appear on this page.",
        title=f"Appeal your {challenge.marker.name} verdict in {the_round(challenge.round.name)}",
        intro="Someone who had no part in the verdict decides. It stands until then.",
        submit="Send appeal",
        back=back,
        section="Results",
    )


def _lab() -> Lab:
    return db().get_one(Lab, actor().lab_id)
