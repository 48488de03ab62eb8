"""What users can set, from the command line, Python, the forms and the API alike."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from monitor.options import ColumnName, ColumnNames, Options, usually
from monitor.studies.marker_panels.samples import SampleColumns

MOST_VALUES = 20_000_000  # training samples x markers in an audit, for memory
MOST_WORK = 1e10  # of an audit: about a minute

Seed = Annotated[int, Field(ge=0, lt=2**32, title="Seed", description="The same seed gives the same report.")]
PanelSize = Annotated[int, Field(ge=1, le=1000, title="Markers in the panel")]


class MarkerOptions(Options):
    outcome: ColumnName = Field(
        title="Outcome",
        description="A column with two values, such as 1 and 0.",
        json_schema_extra=usually(["outcome", "early_relapse", "relapse", "response", "class", "label"]),
    )
    positive: str | None = Field(
        None,
        max_length=200,
        title="Positive value of the outcome",
        description="Unless given: 1 or yes, a word such as relapse, or else the rarer value.",
    )
    negative: str | None = Field(
        None,
        max_length=200,
        title="Negative values of the outcome",
        description="Only for a column of more than two values. Both fields can then list several, as 0,2. "
        "Samples with any other value are left out.",
    )
    markers: ColumnNames = Field(
        (), title="Only these markers", description="If none is chosen, every column of measurements is used."
    )
    ignore: ColumnNames = Field(
        (), title="Not markers", description="Above all, anything that was known only after the outcome."
    )

    @model_validator(mode="after")
    def _negative_needs_positive(self) -> Self:
        if self.negative and not self.positive:
            raise ValueError("Give the positive values of the outcome as well as the negative ones.")
        return self

    def sample_columns(self, patient: str | None) -> SampleColumns:
        return SampleColumns(self.outcome, self.positive, patient, self.markers, self.ignore, self.negative)


class MarkerPanelOptions(MarkerOptions):
    features: PanelSize = 14
    tune: bool = Field(
        False,
        title="Let the data choose a smaller panel",
        description="Tries a half, a quarter and an eighth of that size too, inside every fold. Slower.",
    )
    folds: int = Field(
        5,
        ge=3,
        le=20,
        title="Folds",
        description="Of the cross-validation.",
        json_schema_extra={"section": "Validation"},
    )
    permutations: int = Field(
        499, ge=19, le=9999, title="Permutations", description="Repeats with the outcomes shuffled."
    )
    seed: Seed = 0

    def recipe(self) -> str:
        """More permutations change no estimate, so they are no second try."""
        return self.model_dump_json(exclude={"permutations"})

    @property
    def sizes(self) -> list[int]:
        return [max(1, self.features // part) for part in ((8, 4, 2, 1) if self.tune else (1,))]


class PlatformsOptions(MarkerOptions):
    platform: ColumnName = Field(
        "platform", title="Platform", description="The column that names each row's platform."
    )


class AuditOptions(Options):
    """The defaults are those of the ovarian cancer study that De Smet and colleagues questioned."""

    train: int = Field(51, ge=6, le=2000, title="Training samples")
    test: int = Field(28, ge=2, le=2000, title="Test samples")
    models: int = Field(
        100, ge=1, le=1000, title="Models tried", description="How many were scored on the test set."
    )
    claimed: float | None = Field(
        None, ge=0, le=100, title="Claimed accuracy", description="A percentage or a share: 86 or 0.86."
    )
    markers: int = Field(20_000, ge=1, le=60_000, title="Markers or genes measured")
    features: PanelSize = 14
    subsample: float = Field(0.7, ge=0.1, le=1, title="Share of the training samples that each model saw")
    prevalence: float = Field(0.5, ge=0.01, le=0.99, title="Share of the samples with the outcome")
    seed: Seed = 0

    @model_validator(mode="after")
    def _can_be_simulated(self) -> Self:
        positives, values = round(self.train * self.prevalence), self.train * self.markers
        if self.features > self.markers:
            raise ValueError("A panel cannot have more markers than were measured.")
        if min(positives, self.train - positives) < 3:
            raise ValueError("At that share, fewer than 3 training samples have one of the outcomes.")
        work = self.models * (values + 500 * self.train * self.features + 5 * self.test * self.models)
        if values > MOST_VALUES or work > MOST_WORK:
            raise ValueError("This study is too large to simulate. Give fewer markers or fewer models.")
        return self
