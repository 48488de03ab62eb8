"""What to validate, and which columns hold it. A column left unset is looked for under its usual names."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from monitor.options import ColumnName, ColumnNames, Options, usually
from monitor.studies.cohort.events import DeathValues
from monitor.studies.cohort.follow_up import DEATH_DATE, END, START, STATUS, TIME
from monitor.studies.cohort.predictions import PREDICTED, Scale, unstated_direction
from monitor.studies.cohort.units import Unit

MOST_FACTORS = 30


class CalibrationOptions(Options):
    horizon: float = Field(
        10, gt=0, le=100, title="Horizon in years", description="The time that survival is predicted for."
    )
    predictor: Literal["survival", "risk", "npi", "cox"] | None = Field(
        None,
        title="Predictions",
        description="Unless given, a column of survival or risk, as its header and the deaths show.",
        json_schema_extra={
            "labels": {
                "survival": "A column of predicted survival",
                "risk": "A column of predicted risk of death",
                "npi": "The Nottingham Prognostic Index (10 years)",
                "cox": "A Cox model of the tool's factors, fitted on other patients",
            }
        },
    )
    predicted: ColumnName | None = Field(
        None,
        title="Predicted column",
        description="Shares or percentages.",
        json_schema_extra=usually(PREDICTED),
    )
    status: ColumnName | None = Field(
        None, title="Status", description="Whether the patient died.", json_schema_extra=usually(STATUS)
    )
    died: DeathValues = ""
    time: ColumnName | None = Field(
        None,
        title="Follow-up time",
        description="To death or last contact.",
        json_schema_extra=usually(TIME),
    )
    unit: Unit | None = Field(
        None,
        title="Unit of follow-up time",
        description="Unless given, as the column's name says, or else years if that is plausible.",
    )
    in_tool: ColumnNames = Field(
        (), max_length=MOST_FACTORS, title="Factors that the tool uses", description="Tested together."
    )
    added: ColumnNames = Field(
        (),
        max_length=MOST_FACTORS,
        title="New markers",
        description="Each is tested for what it adds to the tool.",
    )
    compare: ColumnName | None = Field(
        None, title="Cohorts to compare", description="A column that names each patient's cohort or hospital."
    )
    scale: Scale | None = Field(
        None,
        title="Scale of the predictions",
        description="Unless given, it is told from the values.",
        json_schema_extra={
            "section": "Scale, and dates in place of a time",
            "labels": {
                "shares": "Shares, from 0 to 1",
                "percentages": "Percentages, from 0 to 100",
                "mixed": "Percentages where over 1, and otherwise shares",
            },
        },
    )
    start: ColumnName | None = Field(
        None,
        title="Date of diagnosis or surgery",
        description="In place of a follow-up time.",
        json_schema_extra=usually(START),
    )
    end: ColumnName | None = Field(None, title="Date of last contact", json_schema_extra=usually(END))
    death_date: ColumnName | None = Field(
        None,
        title="Date of death",
        description="Can stand in for the status.",
        json_schema_extra=usually(DEATH_DATE),
    )
    size: ColumnName | None = Field(
        None,
        title="Tumour size",
        description="In mm, unless the column's name says cm.",
        json_schema_extra={"section": "For the Nottingham Prognostic Index"},
    )
    nodes: ColumnName | None = Field(None, title="Number of positive nodes")
    grade: ColumnName | None = Field(None, title="Grade", description="1, 2 or 3.")
    cuts: str = Field(
        "",
        max_length=2000,
        title="Cut points",
        description="For example: ki67=20; age=40,60. Other measurements are cut into thirds.",
        json_schema_extra={"section": "Levels and random draws"},
    )
    references: str = Field(
        "",
        max_length=2000,
        title="Reference levels",
        description="For example: er=positive; grade=G1. Otherwise the first in alphabetical order.",
    )
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="Of the bootstrap and of cross-validation."
    )

    def settled(self, headers: Sequence[str]) -> Self:
        predictor = self.predictor or unstated_direction(headers, self.predicted)
        return self.model_copy(update={"predictor": predictor})
