"""Staff's own answers for single cores."""

from typing import Any

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session
from wtforms import BooleanField, FieldList, SelectField

from monitor.errors import InputError
from monitor.intake.harm import Severity
from monitor.intake.markers import Marker
from monitor.program.core.access import require_impartial
from monitor.program.core.database import fetch
from monitor.program.rounds import answers
from monitor.program.rounds.counting import standing_answers
from monitor.program.tables.rounds import Challenge, Core, RoundState
from monitor.program.versions import of_rounds
from web.access import for_managers
from web.changes.declare import rests_on
from web.context import actor, db
from web.shared.forms import choices, form_page, text
from web.shared.slide_grid import as_rows
from web.staff.previews import READ_BY_LABS, PreviewedForm, previewed_page

blueprint = Blueprint("answers", __name__, url_prefix="/staff")

COUNTS_AS = {
    "": "As usual for this marker",
    Severity.TOLERATED: "Acceptable",
    Severity.ERROR: "An error",
    Severity.MAJOR: "A major error",
}


class AnswersForm(PreviewedForm):
    amplified = BooleanField(
        "This is an amplified 2+: any lower score is a major error",
        description="Scored lower, the tumour would never go on to ISH.",
    )
    bands = FieldList(SelectField(choices=choices(COUNTS_AS)))

    def decision(self, marker: Marker) -> answers.AnswersDecision:
        names = answers.band_names(marker)
        if len(self.bands) != len(names):
            raise InputError("The marker has changed since you opened this page. Open it again.")
        chosen = zip(names, self.bands.data, strict=True)
        given = {name: Severity(severity) for name, severity in chosen if severity}
        if self.amplified.data:
            given |= answers.amplified(marker) or {}
        return answers.AnswersDecision(given, self.reason.data)


class DraftAnswersForm(AnswersForm):
    reason = text("Reason (optional)", required=False, description=READ_BY_LABS)


@blueprint.get("/results/<int:challenge_id>/answers")
@for_managers
def index(challenge_id: int) -> ResponseReturnValue:
    require_impartial(actor())
    challenge = fetch(db(), Challenge, challenge_id)
    return render_template(
        "staff/answers.html",
        challenge=challenge,
        rows=as_rows(challenge),
        cores={core.label: core for core in challenge.cores},
        standing=standing_answers(db(), challenge_id),
    )


@blueprint.route("/cores/<int:core_id>/answers", methods=["GET", "POST"])
@for_managers
@rests_on(of_rounds.core)
def edit(core_id: int) -> ResponseReturnValue:
    require_impartial(actor())
    core = fetch(db(), Core, core_id)
    challenge = fetch(db(), Challenge, core.challenge_id)
    marker = challenge.definition
    is_draft = challenge.round.state == RoundState.DRAFT
    form = (DraftAnswersForm if is_draft else AnswersForm)(data=_form_data(core, marker))
    for field, name in zip(form.bands, answers.band_names(marker), strict=False):
        field.label.text = f"Reported as {name}"
    back = url_for(".index", challenge_id=challenge.id)

    def save(tx: Session) -> str:
        answers.set_answers(tx, actor(), core_id, form.decision(marker))
        return back

    page: dict[str, Any] = {
        "done": "The answers are saved.",
        "template": "staff/core_answers.html",
        "challenge": challenge,
        "core": core,
        "can_be_amplified": answers.amplified(marker) is not None,
        "back": back,
    }
    if is_draft:  # no verdict can move yet
        return form_page(form, save, **page)
    return previewed_page(
        form,
        challenge.round,
        subject=lambda: f"{form.amplified.data} {form.bands.data}",
        preview=lambda: answers.moved_verdicts(db(), actor(), core, form.decision(marker)),
        save=save,
        **page,
    )


def _form_data(core: Core, marker: Marker) -> dict[str, Any]:
    """What the tick for an amplified tumour stands for is not chosen a second time below it."""
    standing = answers.of_core(core)
    lower_scores = answers.amplified(marker) or {}
    is_amplified = bool(lower_scores) and lower_scores.items() <= standing.items()
    ticked = lower_scores if is_amplified else {}
    return {
        "amplified": is_amplified,
        "bands": ["" if name in ticked else standing.get(name, "") for name in answers.band_names(marker)],
        "reason": core.answers[-1].reason if standing else "",
    }
