"""Map a cohort's columns, follow the worker, and read or download the report."""

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from monitor.program.cohorts import cohort_files, cohort_reports, cohorts
from monitor.program.cohorts.kinds import kind_named
from monitor.program.cohorts.report_kind import ReportKind
from monitor.program.tables.cohorts import CohortReport, ReportState
from monitor.program.versions import of_program
from web.access import for_managers
from web.changes.declare import rests_on
from web.context import actor, db, write
from web.shared import forms
from web.shared.downloads import download
from web.shared.options_form import OptionsForm
from web.staff.studies.cohort_forms import HeldOutForm

blueprint = Blueprint("cohort_reports", __name__, url_prefix="/staff/cohorts")


@blueprint.route("/<int:cohort_id>/reports/<kind_name>", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.cohort)
def map_columns(cohort_id: int, kind_name: str) -> ResponseReturnValue:
    cohort, kind = cohorts.get(db(), actor(), cohort_id), kind_named(kind_name)
    form_class = HeldOutForm if cohort.seal and kind.scores_held_out else OptionsForm
    like = _starting_report(kind)
    earlier = like.options if like else cohort_reports.last_choices(db(), cohort_id, kind.name)
    # A failed report spent no use. After a finished one, another use must be chosen afresh.
    retrying_held_out = bool(like and like.held_out and like.state != ReportState.DONE)
    form = form_class.of(kind.options, cohort.latest.columns, earlier, use_held_out_set=retrying_held_out)
    if form.validate_on_submit():
        options = form.chosen()
        held_out = isinstance(form, HeldOutForm) and form.use_held_out_set.data
        with form.marking_errors(), write() as tx:
            report = cohort_reports.request(tx, actor(), cohort_id, kind.name, options, held_out=held_out)
            return redirect(url_for(".show", report_id=report.id))
    excerpt = cohort_files.first_rows(db(), cohort.latest)
    return forms.show("staff/studies/cohorts/mapping.html", form, cohort=cohort, kind=kind, excerpt=excerpt)


@blueprint.get("/reports/<int:report_id>")
@for_managers
def show(report_id: int) -> str:
    report = cohort_reports.get(db(), actor(), report_id)
    status, kind = cohort_reports.status(db(), report), kind_named(report.kind)
    return render_template(
        "staff/studies/cohorts/report.html",
        report=report,
        kind=kind,
        status=status,
        document=cohort_reports.document(db(), report).freeze() if status.state == "done" else None,
        options=kind.options.schemas(),
    )


@blueprint.get("/reports/<int:report_id>.<any(pdf, xlsx, json):ending>")
@for_managers
def file(report_id: int, ending: str) -> Response:
    report = cohort_reports.finished(db(), actor(), report_id)
    return download(*cohort_reports.render(db(), report, ending))


def _starting_report(kind: ReportKind) -> CohortReport | None:
    like = request.args.get("like", type=int)
    report = cohort_reports.get(db(), actor(), like) if like else None
    return report if report and report.kind == kind.name else None
