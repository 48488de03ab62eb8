"""What is read from each report."""

from dataclasses import dataclass, fields

import numpy as np

from monitor.stats.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Readings:
    """A row per report, from what was known when its period ended."""

    expected: Floats
    low: Floats
    high: Floats
    before: Floats  # reports x states: the chances without this report
    chances: Floats  # and with it
    flag_line: Floats  # the chance of a fault that is enough for a flag
    information: Floats  # of one of its patients, about a sound lab's lean
    wobble: Floats  # an SD
    centre: Floats  # the lean that `expected` is for. A watch measures all its leans from one level.
    lean: Floats  # the lab's, if it was sound until this report, and without it
    lean_sd: Floats
    spread: Floats  # this and the next two are the program's
    centre_sd: Floats
    rate: Floats

    @classmethod
    def joined(cls, parts: list["Readings"]) -> "Readings":
        return cls(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)))

    def take(self, rows: Indices) -> "Readings":
        return Readings(*(getattr(self, one.name)[rows] for one in fields(self)))
