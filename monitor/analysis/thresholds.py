"""The thresholds that a round freezes."""

from typing import Literal

from pydantic import BaseModel, Field

ReferenceSource = Literal["auto", "staff", "reference_labs", "participants"]


class Thresholds(BaseModel, frozen=True, extra="forbid"):
    # "auto" takes the staff's calls if there are any, then the reference labs', then everyone's.
    reference: ReferenceSource = "auto"
    reference_labs: tuple[str, ...] = ()
    consensus: float = Field(0.8, gt=0.5, le=1)
    pass_mark: float = Field(0.9, gt=0, le=1)
    least_called: float = Field(0.6, ge=0, le=1)  # share of graded cores needed for a verdict
    persistent_rounds: int = Field(3, ge=1)
    persistent_window: int = Field(5, ge=1)
    drift_false_alarms: float = Field(0.011, ge=0.0005, le=0.1)  # per healthy lab and round
    educational: bool = False
