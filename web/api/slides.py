"""Staff's exceptions for one lab: more time, and lifting a verdict that is on record."""

import datetime as dt
from typing import Any

from apiflask import APIBlueprint, EmptySchema
from pydantic import Field

from monitor.program.core.database import fetch
from monitor.program.rounds import extensions, slides
from monitor.program.tables.rounds import Round
from monitor.program.versions import of_rounds
from web.access import for_impartial_staff, for_managers
from web.api.common import Input, Output, Text
from web.api.rounds import Moment
from web.changes.declare import rests_on
from web.context import API_PREFIX, actor, db, write

blueprint = APIBlueprint("api_slides", __name__, tag="Rounds", url_prefix=API_PREFIX)


class ReasonIn(Input):
    reason: Text = Field(min_length=1, description="It is kept in the audit trail.")


class ExtensionIn(ReasonIn):
    until: Moment


class ExtensionOut(Output):
    slide_id: int
    lab: str
    marker: str
    until: dt.datetime
    has_results: bool = Field(description="Publication waits only for a slide that has none.")


class ExtensionsOut(Output):
    extensions: list[ExtensionOut]


@blueprint.get("/rounds/<int:round_id>/extensions")
@for_managers
@blueprint.output(ExtensionsOut)
def list_extensions(round_id: int) -> dict[str, Any]:
    """List the extensions that are running."""
    rows = [
        ExtensionOut(
            slide_id=one.slide.id,
            lab=one.slide.lab.code,
            marker=one.slide.challenge.marker.name,
            until=one.slide.extension,
            has_results=one.has_results,
        )
        for one in extensions.as_known_to(db(), actor(), fetch(db(), Round, round_id))
    ]
    return {"extensions": rows}


@blueprint.put("/slides/<int:slide_id>/extension")
@for_managers
@rests_on(of_rounds.slide)
@blueprint.input(ExtensionIn, arg_name="sent")
@blueprint.output(EmptySchema, status_code=204)
def extend(slide_id: int, sent: ExtensionIn) -> str:
    """Give a lab a later deadline for one slide."""
    with write() as tx:
        slides.extend(tx, actor(), slide_id, sent.until, sent.reason)
    return ""


@blueprint.post("/slides/<int:slide_id>/end-extension")
@for_managers
@rests_on(of_rounds.slide)
@blueprint.input(ReasonIn, arg_name="sent")
@blueprint.output(EmptySchema, status_code=204)
def end_extension(slide_id: int, sent: ReasonIn) -> str:
    """Put a lab back on the round's own deadline."""
    with write() as tx:
        slides.end_extension(tx, actor(), slide_id, sent.reason)
    return ""


@blueprint.post("/slides/<int:slide_id>/lift-verdict")
@for_impartial_staff
@rests_on(of_rounds.slide)
@blueprint.input(ReasonIn, arg_name="sent")
@blueprint.output(EmptySchema, status_code=204)
def lift_verdict(slide_id: int, sent: ReasonIn) -> str:
    """Lift a verdict that was set on appeal or imported. The lab sees it in the next amendment."""
    with write() as tx:
        slides.lift_verdict(tx, actor(), slide_id, sent.reason)
    return ""
