"""Appeals against published verdicts."""

from typing import Any

from apiflask import APIBlueprint

from monitor.errors import NotFound
from monitor.program.core.database import fetch
from monitor.program.publishing import appeals
from monitor.program.rounds import slides
from monitor.program.tables.publications import Appeal
from monitor.program.tables.rounds import Round
from web.access import for_labs, for_labs_and_managers, for_managers
from web.api import publications as models
from web.context import API_PREFIX, actor, db, write

blueprint = APIBlueprint("api_appeals", __name__, tag="Appeals", url_prefix=API_PREFIX)


@blueprint.get("/appeals")
@for_labs_and_managers
@blueprint.output(models.AppealsOut)
def list_appeals() -> dict[str, Any]:
    """List appeals, the undecided first. A lab gets its own."""
    return {"appeals": list(map(_appeal, appeals.listed(db(), actor())))}


@blueprint.post("/rounds/<int:round_id>/appeals")
@for_labs
@blueprint.input(models.AppealIn, arg_name="sent")
@blueprint.output(models.AppealOut, status_code=201)
def file_appeal(round_id: int, sent: models.AppealIn) -> dict[str, Any]:
    """Appeal your lab's verdict for one marker."""
    for slide in slides.of_round(db(), fetch(db(), Round, round_id).id, actor().lab_id):
        if slide.challenge.marker.name.casefold() == sent.marker.casefold():
            with write() as tx:
                return _appeal(appeals.file(tx, actor(), slide.id, sent.grounds))
    raise NotFound


@blueprint.post("/appeals/<int:appeal_id>/decision")
@for_managers
@blueprint.input(models.DecisionIn, arg_name="sent")
@blueprint.output(models.AppealOut)
def decide_appeal(appeal_id: int, sent: models.DecisionIn) -> dict[str, Any]:
    """Decide an appeal in whose verdict you had no part. Upholding it amends the round's reports."""
    with write() as tx:
        return _appeal(appeals.decide(tx, actor(), appeal_id, appeals.AppealDecision(**sent.model_dump())))


def _appeal(appeal: Appeal) -> dict[str, Any]:
    challenge = appeal.slide.challenge
    about = {"lab": appeal.slide.lab.code, "marker": challenge.marker.name, "round": challenge.round.name}
    return about | {
        name: getattr(appeal, name) for name in models.AppealOut.model_fields.keys() - about.keys()
    }
