"""How much it matters when a lab's call differs from the reference. Each marker has its own answer."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator


class Severity(StrEnum):
    """Mildest first."""

    AGREES = "agrees"
    TOLERATED = "tolerated"
    ERROR = "error"  # counts against the pass mark
    MAJOR = "major"  # an error too, and a few fail a slide by themselves

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Edge(BaseModel, frozen=True, extra="forbid"):
    """Where one band of a measured scale ends and the next begins."""

    at: FiniteFloat
    over: bool = False  # whether `at` itself is still in the lower band, as 10% is in "1 to 10%"


class Ratios(BaseModel, frozen=True, extra="forbid"):
    """For a marker whose sound readings differ by a factor. Each applies where either is an amount."""

    tolerated: FiniteFloat = Field(gt=1, le=100)  # up to this factor, even across a cut-off
    points: FiniteFloat = Field(0, ge=0)  # or up to this many points, since 2% is twice 1%
    error: FiniteFloat | None = Field(None, le=100)  # beyond this, an error wherever it lies
    major: FiniteFloat | None = Field(None, le=100)  # beyond this, an error of the table is major

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if any(factor is not None and factor < self.tolerated for factor in (self.error, self.major)):
            raise ValueError("The factor for an error cannot be under the factor that is tolerated.")
        return self


class Harm(BaseModel, frozen=True, extra="forbid"):
    """A marker's bands are its grades, or else the stretches between its cut-offs and these `edges`."""

    table: tuple[tuple[Severity, ...], ...]  # a row per band of the reference, a column per band reported
    edges: tuple[Edge, ...] = Field((), max_length=20)
    ratios: Ratios | None = None

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        for band, row in enumerate(self.table):
            if len(row) != len(self.table):
                raise ValueError("The table of differences needs as many columns as rows.")
            agreeing = [column for column, severity in enumerate(row) if severity == Severity.AGREES]
            if agreeing != [band]:
                raise ValueError(
                    "In the table of differences, a result agrees with itself and with no other."
                )
        return self
