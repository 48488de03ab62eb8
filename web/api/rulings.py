"""Staff's rulings on labs that split."""

import datetime as dt
from typing import Any

from apiflask import APIBlueprint
from pydantic import Field

from monitor.intake.markers import Name
from monitor.program.rounds import splits
from monitor.program.rounds.counting import standing_split_ruling
from monitor.program.rounds.decisions import MovedVerdict
from monitor.program.tables.rounds import SplitChoice
from web.access import for_managers
from web.api.common import Input, Line, Output, Text, challenge_of
from web.context import API_PREFIX, actor, db, write

blueprint = APIBlueprint("api_rulings", __name__, tag="Rounds", url_prefix=API_PREFIX)


class MarkerIn(Input):
    marker: Name


class PreviewIn(Input):
    dry_run: bool = Field(False, description="Say whose verdict would move, and store nothing.")


class MovedOut(Output):
    moved: list[MovedVerdict]


# Splits


class CampsOut(Output):
    version: str = Field(description="Send it back as `reviewed`.")
    less: splits.Camp
    more: splits.Camp
    cores: list[splits.DisputedCore]


class SplitRulingOut(Output):
    choice: SplitChoice
    reason: str
    at: dt.datetime


class SplitOut(Output):
    camps: CampsOut | None = Field(description="As they would stand with no ruling. Null if there are none.")
    ruling: SplitRulingOut | None
    awaits_ruling: bool = Field(description="Publication waits.")


class SplitRulingIn(MarkerIn):
    choice: SplitChoice = Field(description="The camp that is right, `all` to let every lab vote, or `lift`.")
    reason: Text = Field(description="Labs read it in their reports.")
    reviewed: Line | None = Field(None, description="The `version` of the camps. Lifting needs none.")


@blueprint.get("/rounds/<int:round_id>/split")
@for_managers
@blueprint.input(MarkerIn, location="query", arg_name="query")
@blueprint.output(SplitOut)
def get_split(round_id: int, query: MarkerIn) -> dict[str, Any]:
    """Read the two camps that the labs fall into on one marker, and the ruling in force."""
    challenge = challenge_of(round_id, query.marker)
    camps = splits.camps(db(), actor(), challenge)
    return {
        "camps": camps,
        "ruling": standing_split_ruling(db(), challenge.id),
        "awaits_ruling": camps is not None and challenge in splits.awaiting(db(), challenge.round),
    }


@blueprint.post("/rounds/<int:round_id>/split")
@for_managers
@blueprint.input(SplitRulingIn, arg_name="sent")
@blueprint.input(PreviewIn, location="query", arg_name="query")
@blueprint.output(MovedOut)
def rule_on_split(round_id: int, sent: SplitRulingIn, query: PreviewIn) -> dict[str, Any]:
    """Say which camp is right. A ruling replaces the one before it."""
    challenge = challenge_of(round_id, sent.marker)
    decision = splits.SplitDecision(sent.choice, sent.reason, sent.reviewed)
    moved = splits.moved_verdicts(db(), actor(), challenge, decision)
    if not query.dry_run:
        with write() as tx:
            splits.rule(tx, actor(), challenge.id, decision)
    return {"moved": moved}
