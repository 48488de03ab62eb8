"""Appeals against published verdicts."""

import datetime as dt
from typing import Any, Literal

from apiflask import APIBlueprint
from pydantic import BaseModel, Field

from monitor.errors import NotFound
from monitor.intake.presets import find_marker
from monitor.program.core.database import fetch
from monitor.program.publishing import appeals
from monitor.program.rounds import slides
from monitor.program.tables.publications import Appeal, AppealState
from monitor.program.tables.rounds import Round
from monitor.program.versions import of_rounds
from web.access import for_labs, for_labs_and_managers, for_managers
from web.changes.declare import rests_on
from web.context import API_PREFIX, actor, db, write
from web.shared.forms import LONGEST_TEXT


class AppealIn(BaseModel, extra="forbid"):
    marker: str
    grounds: str = Field(min_length=1, max_length=LONGEST_TEXT)


class DecisionIn(BaseModel, extra="forbid"):
    upheld: bool
    explanation: str = Field(min_length=1, max_length=LONGEST_TEXT)
    verdict: Literal["satisfactory", "unsatisfactory", "not evaluable"] | None = Field(
        None, description="Leave it out to grade the results as staff have since corrected them."
    )


class AppealOut(BaseModel):
    id: int
    lab: str
    marker: str
    round: str
    verdict: str
    grounds: str
    filed_at: dt.datetime
    state: AppealState | Literal["decided"] = Field(
        description="Staff from another lab get `decided`, and no more, until the round is amended."
    )
    explanation: str | None
    corrected_verdict: str | None
    decided_at: dt.datetime | None


class AppealsOut(BaseModel):
    appeals: list[AppealOut]


blueprint = APIBlueprint("api_appeals", __name__, tag="Appeals", url_prefix=API_PREFIX)


@blueprint.get("/appeals")
@for_labs_and_managers
@blueprint.output(AppealsOut)
def list_appeals() -> dict[str, Any]:
    """List appeals, the undecided first. A lab gets its own."""
    return {"appeals": list(map(_appeal, appeals.listed(db(), actor())))}


@blueprint.post("/rounds/<int:round_id>/appeals")
@for_labs
@rests_on(of_rounds.own_reports)
@blueprint.input(AppealIn, arg_name="sent")
@blueprint.output(AppealOut, status_code=201)
def file_appeal(round_id: int, sent: AppealIn) -> dict[str, Any]:
    """Appeal your lab's verdict for one marker."""
    own = slides.of_round(db(), fetch(db(), Round, round_id).id, actor().lab_id)
    marker = find_marker(sent.marker, [slide.challenge.marker.name for slide in own])
    for slide in own:
        if slide.challenge.marker.name == marker:
            with write() as tx:
                return _appeal(appeals.file(tx, actor(), slide.id, sent.grounds))
    raise NotFound


@blueprint.post("/appeals/<int:appeal_id>/decision")
@for_managers
@rests_on(of_rounds.appeal)
@blueprint.input(DecisionIn, arg_name="sent")
@blueprint.output(AppealOut)
def decide_appeal(appeal_id: int, sent: DecisionIn) -> dict[str, Any]:
    """Decide an appeal in whose verdict you had no part. Upholding it amends the round's reports."""
    with write() as tx:
        return _appeal(appeals.decide(tx, actor(), appeal_id, appeals.AppealDecision(**sent.model_dump())))


def _appeal(appeal: Appeal) -> dict[str, Any]:
    challenge = appeal.slide.challenge
    about: dict[str, Any] = {
        "lab": appeal.slide.lab.code,
        "marker": challenge.marker.name,
        "round": challenge.round.name,
    }
    if appeals.state_known_to(db(), actor(), appeal) == appeals.DECIDED:
        about |= {"state": appeals.DECIDED, "explanation": None, "corrected_verdict": None}
    return about | {name: getattr(appeal, name) for name in AppealOut.model_fields.keys() - about.keys()}
