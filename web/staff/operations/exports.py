"""All results as one download."""

from flask import Blueprint, Response

from monitor.program.operations.exports import export_archive
from web.access import for_impartial_staff
from web.context import actor, service
from web.shared.downloads import download

blueprint = Blueprint("exports", __name__, url_prefix="/staff")


@blueprint.get("/export.zip")
@for_impartial_staff
def everything() -> Response:
    return download(export_archive(service(), actor()), "stainwatch-export.zip")
