"""Staff's rulings on labs that split, and their answers for single cores."""

import datetime as dt
from typing import Any, Literal

from apiflask import APIBlueprint
from pydantic import Field

from monitor.errors import InputError
from monitor.intake.expected import CoreFinder
from monitor.intake.harm import Severity
from monitor.intake.markers import Name
from monitor.program.core.access import require_impartial
from monitor.program.rounds import answers, splits
from monitor.program.rounds.answers import AnswersDecision
from monitor.program.rounds.counting import standing_answers, standing_split_ruling
from monitor.program.rounds.decisions import MovedVerdict
from monitor.program.tables.rounds import Challenge, Core, SplitChoice
from monitor.program.versions import of_rounds
from web.access import for_managers
from web.api.common import Input, Line, Output, Text, challenge_of
from web.changes.declare import rests_on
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
@rests_on(of_rounds.publication)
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
@rests_on(of_rounds.publication)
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


# Answers for single cores


Answers = dict[Name, Literal["tolerated", "error", "major"]]


class CoreAnswersOut(Output):
    answers: Answers
    reason: str


class AnswersOut(Output):
    bands: list[str] = Field(description="The answers that can be named.")
    cores: dict[str, CoreAnswersOut] = Field(description="By label, those with answers of their own.")


class AnswersIn(MarkerIn):
    core: Name
    answers: Answers = Field(
        default_factory=dict,
        max_length=100,
        description="By band, how it counts on this core. `tolerated` is acceptable. None lifts them all.",
        examples=[{"1+": "tolerated"}],
    )
    amplified: bool = Field(False, description="An amplified HER2 2+: every lower score is a major error.")
    reason: Text = Field("", description="Needed once the round has opened. Labs read it in their reports.")

    def decision(self, challenge: Challenge) -> AnswersDecision:
        given = {band: Severity(severity) for band, severity in self.answers.items()}
        if self.amplified:
            lower_scores = answers.amplified(challenge.definition)
            if lower_scores is None:
                raise InputError("Only a HER2 core can be marked as amplified.")
            given |= lower_scores
        return AnswersDecision(given, self.reason)


@blueprint.get("/rounds/<int:round_id>/answers")
@for_managers
@rests_on(of_rounds.publication)
@blueprint.input(MarkerIn, location="query", arg_name="query")
@blueprint.output(AnswersOut)
def list_answers(round_id: int, query: MarkerIn) -> dict[str, Any]:
    """List the cores of one marker on which staff grade some answers in their own way."""
    require_impartial(actor())
    challenge = challenge_of(round_id, query.marker)
    return {"bands": answers.band_names(challenge.definition), "cores": standing_answers(db(), challenge.id)}


@blueprint.post("/rounds/<int:round_id>/answers")
@for_managers
@rests_on(of_rounds.publication)
@blueprint.input(AnswersIn, arg_name="sent")
@blueprint.input(PreviewIn, location="query", arg_name="query")
@blueprint.output(MovedOut)
def set_answers(round_id: int, sent: AnswersIn, query: PreviewIn) -> dict[str, Any]:
    """Replace one core's answers."""
    require_impartial(actor())
    challenge = challenge_of(round_id, sent.marker)
    core = _core(challenge, sent.core)
    decision = sent.decision(challenge)
    moved = answers.moved_verdicts(db(), actor(), core, decision)
    if not query.dry_run:
        with write() as tx:
            answers.set_answers(tx, actor(), core.id, decision)
    return {"moved": moved}


def _core(challenge: Challenge, label: str) -> Core:
    cores = {core.label: core for core in challenge.cores}
    found = CoreFinder(list(cores)).find(label)
    if found is None:
        raise InputError(f"The {challenge.marker.name} slide has no core “{label}”.")
    return cores[found]
