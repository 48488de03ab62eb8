"""Upload, rename and delete cohorts, and seal a held-out set."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.program.cohorts import cohort_reports, cohorts, seals
from monitor.program.cohorts.kinds import all_kinds
from monitor.program.core.database import fetch
from monitor.program.tables.cohorts import CohortVersion
from monitor.program.versions import of_program
from monitor.studies.independence_notice import LABELS
from web.access import for_administrators, for_managers
from web.changes.declare import rests_on, stands_alone
from web.context import actor, db, service, write
from web.shared import forms
from web.staff.studies.cohort_forms import CohortForm, DeleteForm, RenameForm, SealForm, VersionForm

blueprint = Blueprint("cohorts", __name__, url_prefix="/staff/cohorts")

UPLOAD_PAGE = "staff/studies/cohorts/upload.html"


@blueprint.get("")
@for_managers
def index() -> str:
    return render_template("staff/studies/cohorts/index.html", cohorts=cohorts.all_cohorts(db(), actor()))


@blueprint.route("/new", methods=["GET", "POST"])
@for_managers
@stands_alone
def upload() -> ResponseReturnValue:
    form = CohortForm()
    if form.validate_on_submit():
        with forms.errors_shown_on(form):
            if file := form.checked_file():
                with write() as tx:
                    cohort = cohorts.create(tx, actor(), form.name.data, file)
                flash("Uploaded. Choose a report, or first seal some patients for a later test.")
                return _uploaded(cohort.id)
    return forms.show(UPLOAD_PAGE, form, title="Upload a cohort", back=url_for(".index"))


@blueprint.get("/<int:cohort_id>")
@for_managers
def show(cohort_id: int) -> str:
    cohort = cohorts.get(db(), actor(), cohort_id)
    reports = cohort_reports.of_cohort(db(), cohort_id)
    return render_template(
        "staff/studies/cohorts/show.html",
        cohort=cohort,
        kinds=all_kinds(),
        reports=list(zip(reports, cohort_reports.statuses(db(), reports), strict=True)),
        uses=cohort_reports.held_out_uses(db(), cohort_id),
        labels=LABELS,
    )


@blueprint.route("/<int:cohort_id>/versions", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.cohort)
def add_version(cohort_id: int) -> ResponseReturnValue:
    cohort, form = cohorts.get(db(), actor(), cohort_id), VersionForm()
    if form.validate_on_submit():
        with forms.errors_shown_on(form):
            if file := form.checked_file(cohort.latest):
                with write() as tx:
                    version = cohorts.add_version(tx, actor(), cohort_id, file)
                flash(f"Uploaded as version {version.number}.")
                return _uploaded(cohort_id)
    intro = (
        "Upload the whole cohort again, with the same patient ids. Its reports are made again from the new "
        "file, except those on the held-out set. Earlier reports stay."
    )
    title = f"New version of {cohort.name}"
    return forms.show(UPLOAD_PAGE, form, title=title, intro=intro, back=_page(cohort_id))


@blueprint.route("/<int:cohort_id>/seal", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.cohort)
def seal(cohort_id: int) -> ResponseReturnValue:
    cohort, form = cohorts.get(db(), actor(), cohort_id), SealForm()
    if cohort.seal:
        flash("This cohort already has a held-out set. A seal cannot be changed or lifted.")
        return redirect(_page(cohort_id))
    form.offer(cohort.latest.columns)
    if form.validate_on_submit():
        with forms.errors_shown_on(form):
            rule = form.rule()
            if form.confirmed_version.data != str(cohort.latest.number):
                size = seals.size_of(actor(), cohort.latest, rule)
                page = "staff/studies/cohorts/confirm_seal.html"
                return forms.show(page, form, cohort=cohort, rule=rule, size=size)
            flash(f"Sealed {seals.seal(service(), actor(), cohort_id, rule).size:,} patients.")
            return redirect(_page(cohort_id))
    form.confirmed_version.data = ""  # whatever is sent next has not been confirmed
    intro = (
        "No report will see these patients until you choose to score a model on them. A seal cannot be "
        "lifted."
    )
    if cohort_reports.of_cohort(db(), cohort_id):
        intro += " Patients whom this cohort's reports have used can no longer give an independent test."
    title = f"Seal a held-out set of {cohort.name}"
    return forms.show("form.html", form, title=title, intro=intro, submit="Continue", back=_page(cohort_id))


@blueprint.route("/<int:cohort_id>/rename", methods=["GET", "POST"])
@for_managers
@rests_on(of_program.cohort)
def rename(cohort_id: int) -> ResponseReturnValue:
    cohort = cohorts.get(db(), actor(), cohort_id)
    form = RenameForm(obj=cohort)

    def act(tx: Session) -> str:
        return _page(cohorts.rename(tx, actor(), cohort_id, form.name.data).id)

    return forms.form_page(form, act, done="Renamed.", title=f"Rename {cohort.name}", back=_page(cohort_id))


@blueprint.route("/<int:cohort_id>/delete", methods=["GET", "POST"])
@for_administrators
@rests_on(of_program.cohort)
def delete(cohort_id: int) -> ResponseReturnValue:
    name = cohorts.get(db(), actor(), cohort_id).name
    form = DeleteForm()

    def act(tx: Session) -> str:
        if form.name.data != name:
            raise InputError(f"That is not this cohort's name. Type {name} to delete it.")
        cohorts.delete_cohort(tx, actor(), cohort_id)
        return url_for(".index")

    return forms.form_page(
        form,
        act,
        done=f"{name} was deleted.",
        title=f"Delete {name}",
        intro="Its files and reports are removed for good. The record of which ids each report used stays, "
        "so uploading these patients again does not make them an independent test.",
        submit="Delete the cohort",
        danger=True,
        back=_page(cohort_id),
    )


@blueprint.route("/versions/<int:version_id>/erase", methods=["GET", "POST"])
@for_administrators
@rests_on(of_program.cohort_file)
def erase(version_id: int) -> ResponseReturnValue:
    version = fetch(db(), CohortVersion, version_id)

    def act(tx: Session) -> str:
        return _page(cohorts.erase(tx, actor(), version_id).cohort_id)

    return forms.form_page(
        FlaskForm(),
        act,
        done="The file was erased.",
        title=f"Erase version {version.number} of {version.cohort.name}",
        intro="The file is removed for good. Its reports stay, with the record of which ids they used.",
        submit="Erase the file",
        danger=True,
        back=_page(version.cohort_id),
    )


def _uploaded(cohort_id: int) -> ResponseReturnValue:
    """The page's script goes on by itself: following a redirect would use up the flashed message."""
    if request.accept_mimetypes.best == "application/json":
        return {}, 201, {"Location": _page(cohort_id)}
    return redirect(_page(cohort_id))


def _page(cohort_id: int) -> str:
    return url_for("cohorts.show", cohort_id=cohort_id)
