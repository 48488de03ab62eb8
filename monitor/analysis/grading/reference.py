"""A challenge at each of its cut-offs: who called what, and what the right call is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess
from monitor.analysis.grading.severity import case_weights, falls_short
from monitor.analysis.grading.sources import least_votes, reference_source, voided, why_no_reference
from monitor.analysis.once import once_for_each
from monitor.intake.bands import level_label
from monitor.intake.markers import NOT_REPORTED, Cutoff
from monitor.stats.arrays import Floats, Mask

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Grading:
    """Rows are the challenge's cores and columns its labs. A call is 1, 0, or NaN for none.

    A voided core keeps its row, with no calls and no reference.
    """

    challenge: ChallengeCalls
    index: int  # of the cut-off
    calls: Floats
    reference: Floats  # per core; NaN where ungraded

    @property
    def cutoff(self) -> Cutoff:
        return self.challenge.marker.cutoffs[self.index]

    @property
    def subject(self) -> str:
        """The marker as a sentence names it: "ER", or "HER2 (2+ or more)" among several cut-offs."""
        marker = self.challenge.marker
        return f"{marker.name} ({self.cutoff.name})" if len(marker.cutoffs) > 1 else marker.name

    @property
    def sides(self) -> tuple[str, str]:
        """What a call under this cut-off is called, and one that reaches it."""
        marker = self.challenge.marker
        top = len(marker.cutoffs)
        # Not "positive": to a pathologist, HER2 1+ is negative whichever cut-off is meant.
        return level_label(marker, 0, self.index), level_label(marker, self.index + 1, top)

    @property
    def key(self) -> dict[str, str]:
        """The columns that name it in a result table."""
        return {"round": self.challenge.round, "cutoff": self.cutoff.name}

    @cached_property
    def graded(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.reference)

    @cached_property
    def errors(self) -> Floats:
        """+1 for a false positive, -1 for a false negative, 0 for a right call, otherwise NaN."""
        return self.calls - self.reference[:, None]

    @cached_property
    def wrong(self) -> NDArray[np.bool_]:
        return np.abs(self.errors) == 1

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Rows tp, fn, fp and tn, with a column per lab."""
        return _counts(self)

    @cached_property
    def margin_pairs(self) -> NDArray[np.int64]:
        """`pairs_among` the calls on positive cores, and among those on negative ones."""
        return _margin_pairs(self)

    @cached_property
    def graded_pairs(self) -> NDArray[np.int64]:
        """`pairs_among` the calls on all graded cores."""
        return self.pairs_among(~np.isnan(self.errors))

    def pairs_among(self, counted: Mask) -> NDArray[np.int64]:
        """Per lab, the pairs of its counted cores that come from one case. They widen its limits."""
        cores = self.by_case(counted).astype(np.int64)
        return (cores * (cores - 1) // 2).sum(axis=0)

    @cached_property
    def central_errors(self) -> Floats:
        """Like `errors`, for assessors' reads of the labs' slides."""
        if self.challenge.central is None:
            return np.full(self.calls.shape, np.nan)
        return dichotomize(self.challenge.central, self.index) - self.reference[:, None]

    @cached_property
    def cases(self) -> tuple[str, ...]:
        """The distinct cases, in the order of the rows of `by_case`."""
        return tuple(dict.fromkeys(self.challenge.cases))

    @cached_property
    def case_weights(self) -> Floats:
        return case_weights(self.challenge.cases)

    def by_case(self, values: NDArray) -> Floats:
        """Add up a cores x anything matrix over each case's cores, which are not independent."""
        if len(self.cases) == len(values):
            return values.astype(float)
        row = {case: number for number, case in enumerate(self.cases)}
        totals = np.zeros((len(row), *values.shape[1:]))
        np.add.at(totals, [row[case] for case in self.challenge.cases], values)
        return totals


Rounds = Sequence[Sequence[Grading]]  # oldest first, each with a grading per cut-off


def once_per_grading(work_out: Callable[[Grading], T]) -> Callable[[Grading], T]:
    """`once_for_each`, for each cut-off. Keep only small results so: a worker holds every round's."""
    results_of: Callable[[ChallengeCalls], dict[int, T]] = once_for_each(lambda _: {})

    @wraps(work_out)
    def remembered(grading: Grading) -> T:
        by_cutoff = results_of(grading.challenge)
        if grading.index not in by_cutoff:
            by_cutoff[grading.index] = work_out(grading)
        return by_cutoff[grading.index]

    return remembered


@once_per_grading
def _counts(grading: Grading) -> NDArray[np.int64]:
    on_positives = grading.calls[grading.reference == 1]
    on_negatives = grading.calls[grading.reference == 0]
    tp = (on_positives == 1).sum(axis=0)
    fn = (on_positives == 0).sum(axis=0)
    fp = (on_negatives == 1).sum(axis=0)
    tn = (on_negatives == 0).sum(axis=0)
    return np.array([tp, fn, fp, tn])


@once_per_grading
def _margin_pairs(grading: Grading) -> NDArray[np.int64]:
    called = ~np.isnan(grading.calls)
    return np.array([grading.pairs_among(called & (grading.reference == side)[:, None]) for side in (1, 0)])


def grade(challenge: ChallengeCalls) -> list[Grading]:
    """One grading per cut-off, lowest first."""
    level = np.where(voided(challenge)[:, None], NOT_REPORTED, challenge.level)
    return [
        Grading(challenge, index, dichotomize(level, index), _reference(challenge, index))
        for index in range(len(challenge.marker.cutoffs))
    ]


@once_for_each
def roster(challenge: ChallengeCalls) -> tuple[str, ...]:
    """The labs that get a row in the round's results: those that took part, then the absent."""
    return tuple(dict.fromkeys([*challenge.participants, *challenge.absent]))


def with_absent(values: NDArray, challenge: ChallengeCalls) -> NDArray:
    """Extend a column of the calling labs to the whole roster, with nothing for those without calls."""
    if not challenge.absent and challenge.panel is None:
        return values
    nothing = {"f": np.nan, "O": None}.get(values.dtype.kind, 0)
    return np.append(values, np.full(len(roster(challenge)) - len(values), nothing, dtype=values.dtype))


def dichotomize(level: NDArray[np.integer], index: int) -> Floats:
    return np.where(level < 0, np.nan, level > index)


def _reference(challenge: ChallengeCalls, index: int) -> Floats:
    if why_no_reference(challenge):
        reference = np.full(len(challenge.cores), np.nan)
    elif challenge.reference is not None and reference_source(challenge) == "staff":
        reference = dichotomize(challenge.reference, index)
    else:
        assessment = assess(challenge)
        votes = np.where(assessment.doubts.outvoted, NOT_REPORTED, challenge.level)[:, assessment.voters]
        reference = _consensus(votes, index, challenge.thresholds.consensus, least_votes(challenge))
        reference[assessment.doubts.contested] = np.nan
    for row, core in enumerate(challenge.cores):
        if core in challenge.overrides:
            level = challenge.overrides[core]
            reference[row] = level > index if level >= 0 else np.nan
    reference[voided(challenge)] = np.nan
    return reference


def _consensus(votes: NDArray[np.int8], index: int, share: float, least: int) -> Floats:
    cast = (votes >= 0).sum(axis=1)
    positive = (votes > index).sum(axis=1)
    agreed = ~falls_short(np.maximum(positive, cast - positive), cast, share)
    return np.where(agreed & (cast >= least), 2 * positive > cast, np.nan)
