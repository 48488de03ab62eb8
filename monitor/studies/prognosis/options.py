"""What a user chooses about a prognosis report."""

from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.options import ColumnName, ColumnNames, Options, usually
from monitor.studies.cohort.events import DeathValues, RecurrenceValues
from monitor.studies.cohort.units import Unit
from monitor.studies.prognosis.intervals import AT_RISK, DEATH, RECURRENCE, START, STOP

MOST_COVARIATES = 30


class PrognosisOptions(Options):
    covariates: ColumnNames = Field(
        (), max_length=MOST_COVARIATES, title="Covariates", description="For both recurrence and death."
    )
    unit: Unit | None = Field(
        None,
        title="Unit of time",
        description="Of the file's times. Needed to enter a patient's recurrences as dates.",
    )
    at: float | None = Field(
        None,
        ge=0,
        title="Predict from",
        description="Time since entry. Unless given, it suits the follow-up.",
    )
    horizon: float | None = Field(
        None,
        gt=0,
        title="Horizon",
        description="How far ahead to predict. Unless given, it suits the follow-up.",
    )
    start: ColumnName | None = Field(
        None,
        title="Start of interval",
        json_schema_extra=usually(START, needed=True) | {"section": "Columns, and their codes"},
    )
    stop: ColumnName | None = Field(
        None, title="End of interval", json_schema_extra=usually(STOP, needed=True)
    )
    recurrence: ColumnName | None = Field(
        None,
        title="Recurrence",
        description="1 if the interval ends in one.",
        json_schema_extra=usually(RECURRENCE, needed=True),
    )
    recurred: RecurrenceValues = ""
    death: ColumnName | None = Field(
        None,
        title="Death",
        description="1 on the last row of a patient who died.",
        json_schema_extra=usually(DEATH, needed=True),
    )
    died: DeathValues = ""
    at_risk: ColumnName | None = Field(
        None,
        title="At risk",
        description="0 where a recurrence would not have been recorded.",
        json_schema_extra=usually(AT_RISK),
    )
    baseline: Literal["splines", "weibull"] = Field(
        "splines",
        title="Baseline hazards",
        json_schema_extra={
            "section": "Model",
            "labels": {"splines": "Penalised splines", "weibull": "Weibull"},
        },
    )
    timescale: Literal["calendar", "gap"] = Field(
        "calendar",
        title="Clock for recurrences",
        json_schema_extra={
            "labels": {"calendar": "Time since entry", "gap": "Time since the last recurrence"}
        },
    )
    recorded: Literal["auto", "all", "first"] = Field(
        "auto",
        title="Recurrences recorded",
        json_schema_extra={"labels": {"auto": "Tell from the data", "all": "All", "first": "Only the first"}},
    )
    references: str = Field(
        "",
        max_length=2000,
        title="Reference levels",
        description="For example: er=positive; grade=1. Otherwise the first in alphabetical order.",
    )
    alpha: float | None = Field(
        None,
        ge=-10,
        le=10,
        title="Fixed association",
        description="Alpha is estimated unless given. 1 is one shared frailty.",
    )
    knots: int = Field(8, ge=4, le=20, title="Knots of each spline")
    recurrence_kappa: float | None = Field(
        None,
        ge=0,
        le=1e40,
        title="Smoothing of recurrences",
        description="Chosen from the data unless given.",
    )
    death_kappa: float | None = Field(
        None, ge=0, le=1e40, title="Smoothing of death", description="Give both smoothings, or neither."
    )

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.recurrence_kappa is None) != (self.death_kappa is None):
            raise ValueError("Give the smoothing of both recurrences and death, or of neither.")
        return self


class PredictionTimes(Options):
    """The stretch of time that a stored model predicts for."""

    at: float | None = Field(
        None,
        ge=0,
        title="Predict from",
        description="Time since entry, for patients without their own. "
        "Unless given, as in the model's report.",
    )
    horizon: float | None = Field(
        None,
        gt=0,
        title="Horizon",
        description="How far ahead to predict. Unless given, as in the model's report.",
    )
    unit: Unit | None = Field(
        None,
        title="Unit of the patients' times",
        description="If it is not the model's. The horizon and the results stay in the model's unit.",
    )


class Window(PredictionTimes):
    """With the codes of a file that is laid out as a cohort."""

    recurred: RecurrenceValues = ""
    died: DeathValues = ""


class MarkerStatusOptions(Options):
    """Where a cohort holds a marker's true status."""

    column: ColumnName = Field(
        title="Marker column", description="Each patient's true status or measurement."
    )
    positive: str = Field(
        "",
        max_length=200,
        title="Positive means",
        description="The positive levels (2+, 3+), or the lowest positive value (10). For one code alone, "
        "write =0. Not needed for positive/negative or 1/0.",
    )
    horizon: float | None = Field(
        None, gt=0, title="Survival at", description="Time since entry. Unless given, it suits the follow-up."
    )
