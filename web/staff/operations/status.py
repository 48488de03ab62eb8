"""Queues, failed work and scheduled jobs."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from monitor.program.operations import status
from web.access import for_impartial_staff
from web.changes.declare import repeatable
from web.context import actor, db, write

blueprint = Blueprint("status", __name__, url_prefix="/staff/status")


@blueprint.get("")
@for_impartial_staff
def show() -> ResponseReturnValue:
    page = {"status": status.read(db()), "troubled": status.troubled(db()), "jobs": status.JOB_TITLES}
    return render_template("staff/operations/status.html", **page)


@blueprint.post("/retry")
@for_impartial_staff
@repeatable
def retry() -> ResponseReturnValue:
    with write() as tx:
        status.retry_failed(tx, actor())
    flash("It will be tried again now.")
    return redirect(url_for(".show"))
