"""The thresholds that a round freezes, as form fields. Their limits are those of `Thresholds`."""

from typing import Any

from flask_wtf import FlaskForm
from pydantic import ValidationError
from wtforms import FloatField, IntegerField, RadioField, SelectField
from wtforms.validators import InputRequired, NoneOf, NumberRange
from wtforms.widgets import NumberInput

from monitor.analysis.thresholds import Thresholds
from monitor.program.tables.rounds import LatePolicy
from web.shared.forms import choices

SHARES = ("consensus", "pass_mark", "least_called", "drift_false_alarms")  # typed as percentages
PLAIN = (
    "grading",
    "voting",
    "major_errors",
    "reference",
    "lone_reference",
    "persistent_rounds",
    "persistent_window",
)

REFERENCES = {
    "auto": "Staff's calls if entered, else the reference labs, else all participants",
    "staff": "Staff's calls",
    "reference_labs": "Consensus of the reference labs",
    "participants": "Consensus of all participants",
}
GRADINGS = {
    "harm": "By harm: small differences are tolerated, and errors that change treatment weigh most",
    "flat": "Flat pass mark: every core on the wrong side of a cut-off counts the same",
}
VOTINGS = {
    "sound_labs": "Sound labs: a minority that fails together is left out, and staff rule on a split",
    "every_lab": "Every lab, however it did",
}
LONE_REFERENCES = {"checked": "Checked against the other labs", "trusted": "Taken on trust"}
LATE_POLICIES = {
    LatePolicy.REFUSE: "Refused, unless staff accept them",
    LatePolicy.ACCEPT: "Accepted until publication, and marked late",
}

RANGE = "Number must be between %(min)g and %(max)g."
_SCHEMA = Thresholds.model_json_schema()["properties"]


def _limits(name: str, scale: int = 1) -> list[Any]:
    """The model's limits in the units that are typed, so that the browser and the message give them."""
    limits = _SCHEMA[name]
    lowest = scale * limits.get("minimum", limits.get("exclusiveMinimum"))
    validators = [InputRequired(), NumberRange(lowest, scale * limits["maximum"], RANGE)]
    if "exclusiveMinimum" in limits:
        validators.append(NoneOf([lowest], f"This has to be above {lowest:g}."))
    return validators


def _percentage(name: str, label: str, description: str) -> Any:
    return FloatField(label, _limits(name, 100), widget=NumberInput(step="any"), description=description)


class ThresholdsForm(FlaskForm):
    """Subclass it, fill it with `data=data_for(...)`, and read `thresholds()` and `late_policy.data`."""

    grading = RadioField(
        "Grading",
        choices=choices(GRADINGS),
        description="For a flat 90%, choose the flat pass mark, and let every lab vote.",
    )
    major_errors = IntegerField(
        "Major errors that fail a slide",
        _limits("major_errors"),
        description="In cases, when grading by harm. Beyond 40 cases, the number grows in proportion.",
    )
    reference = SelectField("Reference", choices=choices(REFERENCES))
    voting = RadioField("Who votes in a consensus", choices=choices(VOTINGS))
    lone_reference = SelectField(
        "A lone reference lab",
        choices=choices(LONE_REFERENCES),
        description="If checked, it cannot grade a core against most labs, or fail many, until staff rule.",
    )
    consensus = _percentage("consensus", "Consensus threshold (%)", "Agreement needed to grade a core.")
    pass_mark = _percentage(
        "pass_mark", "Pass mark (%)", "The share of cases with no error; under a flat pass mark, of cores."
    )
    least_called = _percentage(
        "least_called", "Cores called for a verdict (%)", "With fewer of the graded cores, not evaluable."
    )
    late_policy = SelectField("Late results", choices=choices(LATE_POLICIES), coerce=LatePolicy)
    drift_false_alarms = _percentage(
        "drift_false_alarms",
        "Drift false-alarm rate (%)",
        "How often a healthy lab is flagged in a round. A lower rate finds drift later.",
    )
    persistent_rounds = IntegerField("Persistent problem: bad rounds", _limits("persistent_rounds"))
    persistent_window = IntegerField("Persistent problem: out of the last", _limits("persistent_window"))

    def validate(self, extra_validators: Any = None) -> bool:
        if not super().validate(extra_validators):
            return False
        try:
            self.thresholds()
        except ValidationError as error:  # each value is sound, but they do not fit together
            for problem in error.errors():
                self[problem["loc"][0]].errors.append(problem["msg"])
            return False
        return True

    @staticmethod
    def data_for(thresholds: Thresholds, late_policy: LatePolicy) -> dict[str, Any]:
        data = thresholds.model_dump()
        for name in SHARES:
            data[name] = f"{100 * data[name]:g}"
        data["late_policy"] = late_policy
        return data

    def thresholds(self, *, educational: bool = False) -> Thresholds:
        values = {name: self[name].data for name in PLAIN}
        for name in SHARES:
            values[name] = round(self[name].data / 100, 9)  # 1.1 / 100 is 0.011000000000000001
        return Thresholds(**values, educational=educational)
