"""Everything known about one marker in one round: the unit that analyses are built from."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from monitor.analysis.thresholds import Thresholds
from monitor.intake.call_fields import ANALYSED_FIELDS, CallField
from monitor.intake.harm import Severity
from monitor.intake.markers import Marker
from monitor.intake.panel import GradedOn, Panel
from monitor.intake.protocols import Spellings


@dataclass(frozen=True, eq=False)
class ChallengeCalls:
    """Matrices are cores x labs, and hold levels as `monitor.intake.markers` defines them."""

    round: str
    marker: Marker
    thresholds: Thresholds
    labs: tuple[str, ...]  # those that submitted calls
    cores: tuple[str, ...]
    cases: tuple[str, ...]  # per core; equal ids are one tumour, in this round or another
    level: NDArray[np.int8]  # this and the amounts below are the `ANALYSED_FIELDS`
    percent: NDArray[np.float32] | None = None  # NaN where not given
    score: NDArray[np.float32] | None = None
    low: NDArray[np.float32] | None = None  # the ends of a range, on the marker's own scale
    high: NDArray[np.float32] | None = None
    reference: NDArray[np.int8] | None = None  # the staff's level per core
    reference_ends: NDArray[np.float32] | None = (
        None  # 2 x cores: the lowest and highest value that they gave
    )
    central: NDArray[np.int8] | None = None  # assessors' reads of the labs' own slides
    central_ends: NDArray[np.float32] | None = None  # 2 x cores x labs: the amounts in those
    positions: NDArray[np.int16] | None = None  # per core, its row and column on the slide
    date: datetime.date | None = None
    voided: frozenset[str] = frozenset()  # cores
    overrides: Mapping[str, int] = field(default_factory=dict)  # core -> reference level
    absent: tuple[str, ...] = ()  # enrolled labs that let the deadline pass
    protocols: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # lab -> field -> value
    issued: Mapping[str, str] = field(default_factory=dict)  # lab -> verdict on record, which stands
    # Core -> band -> how staff grade that answer on this core, in place of the marker's table.
    answers: Mapping[str, Mapping[str, Severity]] = field(default_factory=dict)
    ruled_sound: tuple[str, ...] = ()  # the labs whose consensus staff chose when the labs split
    sections: Mapping[str, int] = field(
        default_factory=dict
    )  # lab -> how deep in the block its slide was cut
    panel: Panel | None = None
    # What staff have merged. `protocols` follow it already; an earlier round's may not.
    spellings: Spellings = field(default_factory=dict)
    secret: str = ""  # that no lab knows. It seeds the noise in what is published on protocols.

    @property
    def takes_calls(self) -> bool:
        return self.panel is None or self.panel.with_calls

    @property
    def graded_on(self) -> GradedOn:
        return GradedOn.of(calls=self.takes_calls, panel=self.panel is not None)

    @cached_property
    def participants(self) -> tuple[str, ...]:
        """The labs that sent calls, then those that only returned a slide to the panel."""
        if self.panel is None:
            return self.labs
        return tuple(dict.fromkeys([*self.labs, *natsorted(self.panel.grades)]))


def call_matrices(matrix_of: Callable[[CallField], NDArray]) -> dict[str, Any]:
    """The arguments of `ChallengeCalls` that hold the labs' calls. An amount that no lab gave is None."""
    matrices = {}
    for call_field in ANALYSED_FIELDS:
        matrix = matrix_of(call_field)
        never_given = call_field.is_amount and np.isnan(matrix).all()
        matrices[call_field.name] = None if never_given else matrix
    return matrices
