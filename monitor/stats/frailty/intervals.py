"""Patients' follow-up, as intervals that may end in a recurrence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

Timescale = Literal["calendar", "gap"]


@dataclass(frozen=True, eq=False)
class Intervals:
    """A row per interval (start, stop], sorted by patient and time. Only `died` is per patient."""

    patient: np.ndarray  # 0, 1, 2... with none left out
    start: np.ndarray
    stop: np.ndarray
    recurred: np.ndarray
    at_risk: np.ndarray  # False where a recurrence would not have been recorded
    x: np.ndarray
    died: np.ndarray

    @classmethod
    def of_survivors(
        cls, x: np.ndarray, recurrences: Sequence[Sequence[float]], until: np.ndarray
    ) -> "Intervals":
        """Patients alive at `until`, each with a row of `x`. Later recurrences are left out."""
        stops = [
            [*sorted(t for t in times if t <= end), end]
            for times, end in zip(recurrences, until, strict=True)
        ]
        patient = np.repeat(np.arange(len(stops)), [len(one) for one in stops])
        start = np.array([t for one in stops for t in (0, *one[:-1])], dtype=float)
        recurred = np.diff(patient, append=-1) == 0
        stop = np.array([t for one in stops for t in one], dtype=float)
        return cls(patient, start, stop, recurred, np.ones_like(recurred), x[patient], np.zeros(len(x), bool))

    def __len__(self) -> int:
        return len(self.died)

    @cached_property
    def first(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.patient, prepend=-1))

    @cached_property
    def last(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.patient, append=-1))

    @property
    def follow_up(self) -> np.ndarray:
        return self.stop[self.last]

    @property
    def earlier_recurrences(self) -> np.ndarray:
        """For each row, how many its patient had before it."""
        before = np.cumsum(self.recurred) - self.recurred
        return before - before[self.first][self.patient]

    def count(self, rows: np.ndarray) -> np.ndarray:
        """Per patient, how many of the marked rows are theirs."""
        return np.bincount(self.patient[rows], minlength=len(self))

    def origin(self, timescale: Timescale) -> np.ndarray:
        """For each row, when its clock started. Only a recurrence restarts it, not a change of covariate."""
        if timescale == "calendar":
            return np.zeros_like(self.start)
        restarts = np.roll(self.recurred, 1)
        restarts[self.first] = True
        return self.start[restarts][np.cumsum(restarts) - 1]

    def take(self, patients: np.ndarray) -> "Intervals":
        """These patients, by number. One who is named twice becomes two."""
        lengths = (self.last - self.first + 1)[patients]
        patient = np.repeat(np.arange(len(patients)), lengths)
        rows = np.arange(len(patient)) + (self.last[patients] + 1 - np.cumsum(lengths))[patient]
        columns = (self.start, self.stop, self.recurred, self.at_risk, self.x)
        start, stop, recurred, at_risk, x = (column[rows] for column in columns)
        return Intervals(patient, start, stop, recurred, at_risk, x, self.died[patients])

    def until_first_recurrence(self) -> "Intervals":
        """As a registry sees them that records no later one."""
        before = self.earlier_recurrences == 0
        return replace(self, recurred=self.recurred & before, at_risk=self.at_risk & before)
