"""A panel at each of its cut-offs: who called what, and what the right call is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import Panel
from monitor.intake.markers import NOT_REPORTED, Cutoff
from monitor.stats.exact import Floats

# With fewer, one bad lab's dissent ungrades the very cores that it got wrong.
LEAST_PARTICIPANTS = 5


@dataclass(frozen=True, eq=False)
class Grading:
    """Rows are the panel's cores and columns its labs. A call is 1, 0, or NaN for none.

    A voided core keeps its row, with no calls and no reference.
    """

    panel: Panel
    index: int  # of the cut-off
    calls: Floats
    reference: Floats  # per core; NaN where ungraded

    @property
    def cutoff(self) -> Cutoff:
        return self.panel.marker.cutoffs[self.index]

    @property
    def subject(self) -> str:
        """The marker as a sentence names it: "ER", or "HER2 (2+ or more)" among several cut-offs."""
        marker = self.panel.marker
        return f"{marker.name} ({self.cutoff.name})" if len(marker.cutoffs) > 1 else marker.name

    @cached_property
    def graded(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.reference)

    @cached_property
    def errors(self) -> Floats:
        """+1 for a false positive, -1 for a false negative, 0 for a right call, otherwise NaN."""
        return self.calls - self.reference[:, None]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Rows tp, fn, fp and tn, with a column per lab."""
        return np.array(
            [(self.calls[self.reference == truth] == call).sum(axis=0) for truth in (1, 0) for call in (1, 0)]
        )

    @cached_property
    def central_errors(self) -> Floats:
        """Like `errors`, for assessors' reads of the labs' slides."""
        if self.panel.central is None:
            return np.full(self.calls.shape, np.nan)
        return dichotomize(self.panel.central, self.index) - self.reference[:, None]

    @cached_property
    def cases(self) -> tuple[str, ...]:
        """The distinct cases, in the order of the rows of `by_case`."""
        return tuple(dict.fromkeys(self.panel.cases))

    def by_case(self, values: NDArray) -> Floats:
        """Add up a cores x anything matrix over each case's cores, which are not independent."""
        if len(self.cases) == len(values):
            return values.astype(float)
        row = {case: number for number, case in enumerate(self.cases)}
        totals = np.zeros((len(row), *values.shape[1:]))
        np.add.at(totals, [row[case] for case in self.panel.cases], values)
        return totals


def grade(panel: Panel) -> list[Grading]:
    """One grading per cut-off, lowest first."""
    level = np.where(voided(panel)[:, None], NOT_REPORTED, panel.level)
    return [
        Grading(panel, index, dichotomize(level, index), _reference(panel, index))
        for index in range(len(panel.marker.cutoffs))
    ]


def roster(panel: Panel) -> tuple[str, ...]:
    """The labs that get a row in the round's results: those that submitted, then the absent."""
    submitted = set(panel.labs)
    return (*panel.labs, *(lab for lab in panel.absent if lab not in submitted))


def with_absent(values: NDArray, panel: Panel) -> NDArray:
    """Extend a column of the submitting labs to the whole roster, with nothing for the absent."""
    if not panel.absent:
        return values
    nothing = {"f": np.nan, "O": None}.get(values.dtype.kind, 0)
    return np.append(values, np.full(len(roster(panel)) - len(values), nothing, dtype=values.dtype))


def dichotomize(level: NDArray[np.integer], index: int) -> Floats:
    return np.where(level < 0, np.nan, level > index)


def voided(panel: Panel) -> NDArray[np.bool_]:
    return np.array([core in panel.voided for core in panel.cores], dtype=bool)


def reference_source(panel: Panel) -> str:
    """Whose calls give the reference: "staff", "reference_labs" or "participants"."""
    if panel.rules.reference != "auto":
        return panel.rules.reference
    if panel.reference is not None and (panel.reference >= 0).any():
        return "staff"
    return "reference_labs" if set(panel.rules.reference_labs) & set(panel.labs) else "participants"


def ballots(panel: Panel) -> NDArray[np.int8]:
    """The levels given by the labs that vote. Under a staff reference everyone's votes are only shown."""
    if reference_source(panel) != "reference_labs":
        return panel.level
    return panel.level[:, [lab in panel.rules.reference_labs for lab in panel.labs]]


def why_no_reference(panel: Panel) -> str | None:
    """Why the round's source can grade nothing yet, if that is so."""
    source = reference_source(panel)
    if source == "staff":
        given = panel.reference is not None and (panel.reference >= 0).any()
        return None if given else "The staff's reference calls have not been entered."
    voters = int((ballots(panel) >= 0).any(axis=0).sum())
    if source == "reference_labs":
        return None if voters else "No reference lab has submitted."
    if voters >= LEAST_PARTICIPANTS:
        return None
    too_few = (
        f"A consensus of participants needs {LEAST_PARTICIPANTS} submissions, and this round has {voters}."
    )
    remedy = (
        "Reference calls from staff" if panel.rules.reference == "auto" else "Staff's override of each core"
    )
    return f"{too_few} {remedy} would allow verdicts."


def least_votes(panel: Panel) -> int:
    """A participant's lone vote is no consensus: it could only agree with itself."""
    return 2 if reference_source(panel) == "participants" else 1


def _reference(panel: Panel, index: int) -> Floats:
    if why_no_reference(panel):
        reference = np.full(len(panel.cores), np.nan)
    elif panel.reference is not None and reference_source(panel) == "staff":
        reference = dichotomize(panel.reference, index)
    else:
        reference = _consensus(ballots(panel), index, panel.rules.consensus, least_votes(panel))
    for row, core in enumerate(panel.cores):
        if core in panel.overrides:
            level = panel.overrides[core]
            reference[row] = level > index if level >= 0 else np.nan
    reference[voided(panel)] = np.nan
    return reference


def _consensus(votes: NDArray[np.int8], index: int, share: float, least: int) -> Floats:
    cast, positive = (votes >= 0).sum(axis=1), (votes > index).sum(axis=1)
    agreed = np.maximum(positive, cast - positive) >= share * cast - 1e-9
    return np.where(agreed & (cast >= least), 2 * positive > cast, np.nan)
