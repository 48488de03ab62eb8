"""Describe a study, and see what pure noise would have scored in it."""

from flask import Blueprint, Response, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from monitor.documents.document import Document
from monitor.errors import Conflict
from monitor.program.cohorts import claim_audits
from monitor.program.core import work
from monitor.studies.marker_panels.options import AuditOptions
from web.access import for_managers
from web.changes.declare import stands_alone
from web.context import actor, db, write
from web.shared import forms
from web.shared.downloads import download
from web.shared.options_form import OptionsForm
from web.shared.paging import page_of

blueprint = Blueprint("claim_audits", __name__, url_prefix="/staff/accuracy-audits")


@blueprint.route("", methods=["GET", "POST"])
@for_managers
@stands_alone
def index() -> ResponseReturnValue:
    form = OptionsForm.of(AuditOptions)
    if form.validate_on_submit():
        with form.marking_errors():
            options = AuditOptions.parse(**form.chosen())
            with write() as tx:
                audit = claim_audits.request(tx, actor(), options)
            return redirect(url_for(".show", audit_id=audit.id))
    return forms.show(
        "staff/studies/claim_audits/index.html", form, page=page_of(claim_audits.newest_first(actor()))
    )


@blueprint.get("/<int:audit_id>")
@for_managers
def show(audit_id: int) -> str:
    audit = claim_audits.get(db(), actor(), audit_id)
    waiting = work.pending(db(), claim_audits.WORK, audit_id)
    return render_template("staff/studies/claim_audits/show.html", audit=audit, waiting=waiting)


@blueprint.get("/<int:audit_id>.pdf")
@for_managers
def pdf(audit_id: int) -> Response:
    from monitor.documents.pdf import render_pdf  # Typst is large, and most requests never need it

    document = claim_audits.get(db(), actor(), audit_id).document
    if document is None:
        raise Conflict("This audit is not finished.")
    return download(render_pdf(Document.thaw(document)), f"accuracy-audit-{audit_id}.pdf")
