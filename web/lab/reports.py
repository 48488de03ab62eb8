"""A published report and its files, for the lab that it is about and for staff."""

from flask import Blueprint, Response, render_template

from monitor.program.publishing import appeals, published_reports
from monitor.program.rounds import slides
from monitor.program.tables.publications import Report
from web.access import for_labs_and_managers
from web.context import actor, db
from web.shared.downloads import download

blueprint = Blueprint("reports", __name__, url_prefix="/reports")

FILE = f"<any({', '.join(map(repr, published_reports.FILES))}):name>"


@blueprint.get("/<int:report_id>")
@for_labs_and_managers
def show(report_id: int) -> str:
    return page(published_reports.visible(db(), actor(), report_id))


@blueprint.get(f"/<int:report_id>/{FILE}")
@for_labs_and_managers
def file(report_id: int, name: str) -> Response:
    return download(
        *published_reports.render(db(), published_reports.visible(db(), actor(), report_id), name)
    )


def page(report: Report) -> str:
    round_ = report.publication.round
    issues = published_reports.issues(db(), round_.id, report.lab_id)
    lodged = [one for one in appeals.listed(db(), actor(), round_.id) if one.slide.lab_id == report.lab_id]
    may_appeal = report.lab_id and report is issues[0] and not actor().manages
    own = slides.of_round(db(), round_.id, report.lab_id) if may_appeal else []
    return render_template(
        "lab/report.html",
        report=report,
        round=round_,
        issues=issues,
        summary=published_reports.summary_of(db(), report.publication),
        appeals=lodged,
        appealable=[slide for slide in own if not appeals.why_not(slide, report, lodged)],
        code_of=published_reports.code_of,
    )
