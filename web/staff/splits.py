"""Two camps of labs, and staff's ruling on which is right."""

from flask import url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session
from wtforms import HiddenField, RadioField
from wtforms.validators import InputRequired

from monitor.program.core.database import fetch
from monitor.program.rounds import splits
from monitor.program.rounds.counting import standing_split_ruling
from monitor.program.tables.rounds import Challenge, SplitChoice
from web.context import actor, db
from web.shared.forms import choices
from web.staff.previews import PreviewedForm, previewed_page

RULINGS = {
    SplitChoice.LESS: "The labs that report less are right",
    SplitChoice.MORE: "The labs that report more are right",
    SplitChoice.ALL: "There is no real split: every lab votes",
}


class SplitForm(PreviewedForm):
    choice = RadioField("Ruling", [InputRequired()])
    reviewed = HiddenField()


def split_page(challenge_id: int) -> ResponseReturnValue:
    challenge = fetch(db(), Challenge, challenge_id)
    camps = splits.camps(db(), actor(), challenge)
    standing = standing_split_ruling(db(), challenge_id)
    offered = dict(RULINGS) if camps else {}
    if standing:
        offered[SplitChoice.LIFT] = "Lift the earlier ruling"
    form = SplitForm()
    form.choice.choices = choices(offered)
    reviewed = form.reviewed.data
    form.reviewed.data = camps.version if camps else ""  # the page that comes back shows today's camps
    back = url_for(".show", challenge_id=challenge_id)

    def decision() -> splits.SplitDecision:
        return splits.SplitDecision(SplitChoice(form.choice.data), form.reason.data, reviewed)

    def save(tx: Session) -> str:
        splits.rule(tx, actor(), challenge_id, decision())
        return back

    return previewed_page(
        form,
        challenge.round,
        subject=lambda: f"{form.choice.data} {reviewed}",
        preview=lambda: splits.moved_verdicts(db(), actor(), challenge, decision()),
        save=save,
        done="The ruling is recorded.",
        template="staff/split.html",
        challenge=challenge,
        camps=camps,
        standing=standing,
        outdated=splits.is_outdated(db(), challenge),
        rulings=RULINGS,
        back=back,
    )
