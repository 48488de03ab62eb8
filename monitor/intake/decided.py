"""What staff decided about a past round, which no table of calls holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from monitor.intake.calls import Call
from monitor.intake.harm import Severity


@dataclass(frozen=True)
class Rulings:
    """Beside the calls, the marker and the thresholds, these decide a challenge's verdicts."""

    voided: frozenset[str]  # cores
    overrides: Mapping[str, int]  # core -> reference level
    answers: Mapping[str, Mapping[str, Severity]]  # core -> band -> severity
    reference_labs: frozenset[str]
    ruled_sound: frozenset[str]  # the labs whose consensus counts


@dataclass(frozen=True)
class Decided:
    rulings: Rulings
    positions: Mapping[str, tuple[int, int]]  # by core
    central: Mapping[str, list[Call]]  # by lab: the agreed read of its slide
    takes_calls: bool  # even if no lab sent any
