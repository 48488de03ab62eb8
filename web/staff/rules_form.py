"""The thresholds that a round freezes, as form fields."""

from typing import Any

from flask_wtf import FlaskForm
from wtforms import IntegerField, SelectField, ValidationError
from wtforms.validators import InputRequired, NumberRange

from monitor.analysis.thresholds import Thresholds
from monitor.program.tables.rounds import LatePolicy
from web.shared.forms import choices, percentage

SHARES = ("consensus", "pass_mark", "least_called", "drift_false_alarms")  # typed as percentages
PLAIN = ("reference", "persistent_rounds", "persistent_window")

REFERENCES = {
    "auto": "Staff's calls if entered, else the reference labs, else all participants",
    "staff": "Staff's calls",
    "reference_labs": "Consensus of the reference labs",
    "participants": "Consensus of all participants",
}
LATE_POLICIES = {
    LatePolicy.REFUSE: "Refused, unless staff accept them",
    LatePolicy.ACCEPT: "Accepted until publication, and marked late",
}


class RulesForm(FlaskForm):
    """Subclass it, fill it with `data=RulesForm.data_for(...)`, and read `rules()` and `late_policy.data`."""

    reference = SelectField("Reference", choices=choices(REFERENCES))
    consensus = percentage(
        "Consensus threshold (%)", 51, 100, description="Agreement needed to grade a core."
    )
    pass_mark = percentage(
        "Pass mark (%)", 1, 100, description="Concordance needed for a satisfactory verdict."
    )
    least_called = percentage(
        "Cores called for a verdict (%)", 0, 100, description="With fewer of the graded cores, not evaluable."
    )
    late_policy = SelectField("Late results", choices=choices(LATE_POLICIES), coerce=LatePolicy)
    drift_false_alarms = percentage(
        "Drift false-alarm rate (%)",
        0.05,
        10,
        description="How often a healthy lab is flagged in a round. A lower rate finds drift later.",
    )
    persistent_rounds = IntegerField("Persistent problem: bad rounds", [InputRequired(), NumberRange(1, 50)])
    persistent_window = IntegerField(
        "Persistent problem: out of the last", [InputRequired(), NumberRange(1, 50)]
    )

    def validate_persistent_window(self, field: IntegerField) -> None:
        if (field.data or 0) < (self.persistent_rounds.data or 0):
            raise ValidationError("This cannot be less than the number of bad rounds.")

    @staticmethod
    def data_for(stored: dict[str, Any], late_policy: LatePolicy) -> dict[str, Any]:
        rules = Thresholds.model_validate(stored).model_dump()
        shares = {name: f"{100 * rules[name]:g}" for name in SHARES}
        return rules | shares | {"late_policy": late_policy}

    def rules(self, **more: Any) -> Thresholds:
        shares = {name: round(self[name].data / 100, 9) for name in SHARES}
        return Thresholds(**shares, **{name: self[name].data for name in PLAIN}, **more)
