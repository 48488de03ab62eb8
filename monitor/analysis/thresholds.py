"""The thresholds that a round freezes, with every limit on them. Pages, the API and files all check here.

Rounds and published reports load through `Thresholds`, so a limit can be tightened only with a migration.
"""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from monitor.errors import InputError, Problem

ReferenceSource = Literal["auto", "staff", "reference_labs", "participants"]

LONGEST_WINDOW = 50


class ThresholdChanges(BaseModel, frozen=True, extra="forbid"):
    """Only those that are named replace the program's."""

    # "auto" takes the staff's calls if there are any, then the reference labs', then everyone's.
    reference: ReferenceSource = "auto"
    reference_labs: tuple[str, ...] = ()
    # "sound_labs" leaves out a minority that fails together, and gives no verdict while the labs are split.
    voting: Literal["sound_labs", "every_lab"] = "sound_labs"
    # "checked" leaves it to staff when one reference lab is against most labs, on a core or on the slide.
    lone_reference: Literal["checked", "trusted"] = "checked"
    # "flat" counts every core on the wrong side of a cut-off alike, and asks nothing else of a lab.
    grading: Literal["harm", "flat"] = "harm"
    major_errors: int = Field(2, ge=1, le=40)  # that fail a slide of up to 40 cases
    consensus: float = Field(0.8, gt=0.5, le=1)
    pass_mark: float = Field(0.9, gt=0, le=1)
    least_called: float = Field(0.6, ge=0, le=1)  # share of graded cores needed for a verdict
    persistent_rounds: int = Field(3, ge=1, le=LONGEST_WINDOW)
    persistent_window: int = Field(5, ge=1, le=LONGEST_WINDOW)
    drift_false_alarms: float = Field(0.011, ge=0.0005, le=0.1)  # per healthy lab and round
    educational: bool = False


class Thresholds(ThresholdChanges, frozen=True, validate_default=True):
    """A whole set, whose values have to fit each other."""

    @field_validator("persistent_window")
    @classmethod
    def _holds_the_bad_rounds(cls, window: int, info: ValidationInfo) -> int:
        bad_rounds = info.data.get("persistent_rounds", 0)  # missing if it was itself refused
        if bad_rounds > window:
            raise PydanticCustomError(
                "window_too_short",
                "No lab can have {bad_rounds} bad rounds of the last {window}. "
                "Lower the first number, or raise the second.",
                {"bad_rounds": bad_rounds, "window": window},
            )
        return window

    def changed_by(self, *changes: ThresholdChanges, where: str = "rules") -> "Thresholds":
        """A later change has the last word. `where` places the error if the outcome does not fit together."""
        values = self.model_dump()
        for change in changes:
            values |= change.model_dump(exclude_unset=True)
        try:
            return Thresholds.model_validate(values)
        except ValidationError as error:
            problems = [Problem(one["msg"], f"{where}, {one['loc'][0]}") for one in error.errors()]
            raise InputError(*problems) from error
