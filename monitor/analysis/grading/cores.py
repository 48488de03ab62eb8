"""A round seen core by core: the reference and its votes, a lab's wrong calls, and the grid of errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, first_note, or_none, repeated, text
from monitor.analysis.grading.assessment import assess, call_spans
from monitor.analysis.grading.reference import Grading, grade
from monitor.analysis.grading.severity import AGREES, ERROR, NOT_JUDGED, TOLERATED, Ranks, severities
from monitor.analysis.grading.sources import least_votes, reference_source, voided, why_no_reference
from monitor.analysis.grading.spans import Spans, spans_of
from monitor.analysis.once import once_for_each
from monitor.intake.bands import level_label, value_label
from monitor.intake.harm import Severity
from monitor.intake.markers import NOT_REPORTED
from monitor.stats.arrays import Indices, Mask
from monitor.stats.exact import ratio
from monitor.wording import percent_as_set

SMALLEST_CROWD = 5  # among fewer labs, a share or a range tells one lab how another did
LEFT_OUT_OF_RANGE = 0.1  # of the peers at each end, and always one: the extremes are single labs' own


@dataclass(frozen=True, eq=False)
class Marks:
    """Cores x labs: how each call counts toward the verdict, under the round's way of grading."""

    severity: Ranks
    direction: NDArray[np.int8]  # -1 reported too low, +1 too high


@dataclass(frozen=True)
class WrongCore:
    core: str
    severity: Severity
    call: str  # its level in words
    value: str  # with its amount, if the lab gave one
    reference: str
    reference_value: str
    peers_range: str | None  # None among too few
    central: str | None  # the assessors' read of the lab's slide
    direction: str  # "under" or "over"
    cause: str | None  # "staining" or "reading", where a central read tells
    peers_agreeing: float  # share of the other labs that got it right; NaN without any


@dataclass(frozen=True, eq=False)
class ErrorGrid:
    cores: Indices  # rows of the challenge, in the order to show them
    labs: Indices  # its columns, likewise
    error: NDArray[np.int8]  # in the challenge's order: -1 called too low, +1 too high, otherwise 0


def marks(gradings: Sequence[Grading]) -> Marks:
    challenge = gradings[0].challenge
    assessment = assess(challenge)
    if challenge.thresholds.grading == "harm":
        return Marks(assessment.severity, assessment.direction)
    errors = np.array([grading.errors for grading in gradings])
    direction = np.sign(np.nansum(errors, axis=0)).astype(np.int8)
    severity = np.select(
        [np.isnan(errors).all(axis=0), direction == 0, assessment.accepted],
        [NOT_JUDGED, AGREES, TOLERATED],
        ERROR,
    )
    return Marks(severity.astype(np.int8), direction)


def core_columns(gradings: Sequence[Grading]) -> Columns:
    challenge = gradings[0].challenge
    marker = challenge.marker
    lowest, highest = _reference_levels(gradings)
    levels = range(len(gradings) + 1)
    labels = [level_label(marker, level) for level in levels]
    cast = challenge.level[:, assess(challenge).voters]
    votes = np.column_stack([(cast == level).sum(axis=1) for level in levels])

    source = repeated(reference_source(challenge), len(challenge.cores))
    source[[core in challenge.overrides for core in challenge.cores]] = "override"
    source[voided(challenge)] = "void"
    graded = _graded(gradings)
    # Under flat grading a core can count at some cut-offs only, and that needs its reason too.
    wholly_graded = lowest == highest if challenge.thresholds.grading == "flat" else graded
    return {
        "round": repeated(challenge.round, len(challenge.cores)),
        "core": text(challenge.cores),
        "case": text(challenge.cases),
        "reference": np.where(lowest == highest, lowest, -1),
        "reference_label": text(_reference_labels(gradings)),
        "source": source,
        "votes": text([_spell_votes(labels, row) for row in votes.tolist()]),
        "voters": votes.sum(axis=1),
        "agreement": ratio(votes.max(axis=1), votes.sum(axis=1)),
        "reason": or_none(_why_ungraded(challenge, source, votes.sum(axis=1)), ~wholly_graded),
        "graded": graded,
        "reference_value": text(_reference_values(gradings)),
        "peers_range": text(_peers_ranges(challenge)),
    }


def _spell_votes(labels: Sequence[str], votes: Sequence[int]) -> str:
    return ", ".join(f"{label}: {count}" for label, count in zip(labels, votes, strict=True) if count)


def _graded(gradings: Sequence[Grading]) -> Mask:
    """The cores that count toward verdicts."""
    challenge = gradings[0].challenge
    if challenge.thresholds.grading == "harm":
        return assess(challenge).graded
    return np.any([grading.graded for grading in gradings], axis=0)


def _reference_levels(gradings: Sequence[Grading]) -> tuple[NDArray, NDArray]:
    """Per core, the lowest and highest level that its graded cut-offs allow."""
    references = np.array([grading.reference for grading in gradings])
    return (references == 1).sum(axis=0), len(gradings) - (references == 0).sum(axis=0)


def _reference_labels(gradings: Sequence[Grading]) -> list[str]:
    marker = gradings[0].challenge.marker
    labels = []
    for lowest, highest in np.column_stack(_reference_levels(gradings)).tolist():
        any_level = highest - lowest == len(gradings)
        labels.append("ungraded" if any_level else level_label(marker, lowest, highest))
    return labels


def _reference_values(gradings: Sequence[Grading]) -> list[str]:
    """What each core was graded against, with its amount where amounts count."""
    challenge = gradings[0].challenge
    if challenge.thresholds.grading == "flat":
        return _reference_labels(gradings)
    assessment = assess(challenge)
    ends = zip(
        assessment.graded, assessment.reference.low[:, 0], assessment.reference.high[:, 0], strict=True
    )
    return [value_label(challenge.marker, low, high) if graded else "ungraded" for graded, low, high in ends]


@once_for_each
def _peers_ranges(challenge: ChallengeCalls) -> list[str | None]:
    """Per core, what most of the sound labs reported."""
    peers = call_spans(challenge).of_labs(assess(challenge).camps.peers)
    ranges: list[str | None] = []
    for lows, highs, stated, called in zip(peers.low, peers.high, peers.stated, peers.called, strict=True):
        if called.sum() < SMALLEST_CROWD:
            ranges.append(None)
            continue
        # One lab's bare "positive" would stretch a range of amounts over the whole scale.
        shown = stated if stated.sum() >= SMALLEST_CROWD and 2 * stated.sum() > called.sum() else called
        left_out = max(1, int(LEFT_OUT_OF_RANGE * shown.sum()))
        low = np.sort(lows[shown])[left_out]
        high = np.sort(highs[shown])[-1 - left_out]
        ranges.append(value_label(challenge.marker, low, high))
    return ranges


def _why_ungraded(challenge: ChallengeCalls, source: NDArray, voters: NDArray) -> NDArray:
    everywhere = np.ones(len(source), dtype=bool)
    unready = why_no_reference(challenge)
    return first_note(
        (source == "void", "Staff voided this core."),
        (source == "override", "Staff withdrew this core's reference."),
        (everywhere & bool(unready), unready or ""),
        (source == "staff", "The reference has no interpretable call for this core."),
        (
            assess(challenge).doubts.contested,
            "One reference lab called this core, and most other labs disagree.",
        ),
        (voters < least_votes(challenge), "Too few labs could interpret this core."),
        (everywhere, f"Fewer than {percent_as_set(challenge.thresholds.consensus)} of the votes agree."),
    )


def central_spans(challenge: ChallengeCalls) -> Spans:
    """The assessors' reads of the labs' own slides."""
    if challenge.central is None:
        return spans_of(challenge.marker, np.full(challenge.level.shape, NOT_REPORTED))
    return spans_of(challenge.marker, challenge.central, challenge.central_ends)


def central_findings(challenge: ChallengeCalls) -> tuple[Mask, Mask]:
    """Cores x labs: where assessors found a lab's differing call due to its stain, and where to its reading.

    Neither holds where they read a third result, or gave only a word for a core whose amount is in question.
    """
    if challenge.central is None:
        nowhere = np.zeros(challenge.level.shape, dtype=bool)
        return nowhere, nowhere
    assessment = assess(challenge)
    reference = assessment.reference
    central = central_spans(challenge)
    own_side = _side(reference, spans_of(challenge.marker, challenge.level))
    central_side = _side(reference, spans_of(challenge.marker, challenge.central))
    crossed = (own_side != 0) & central.called
    staining = crossed & (central_side == own_side)
    reading = crossed & (central_side == 0)

    in_amount = (own_side == 0) & (assessment.severity >= ERROR) & central.stated
    central_wrong = severities(assessment.marker, reference, central, assessment.scatter) >= ERROR
    staining |= in_amount & central_wrong & (_side(reference, central) == assessment.direction)
    reading |= in_amount & ~central_wrong
    return staining, reading & ~central_wrong


def _side(reference: Spans, calls: Spans) -> NDArray[np.int_]:
    """-1 for a call that lies wholly under the reference, +1 over it, otherwise 0."""
    return (calls.low > reference.high).astype(int) - (calls.high < reference.low)


class CoreByCore:
    """A round's calls beside its reference and its peers, worked out once for all its labs."""

    def __init__(self, challenge: ChallengeCalls) -> None:
        gradings = grade(challenge)
        self.challenge = challenge
        self.marks = marks(gradings)
        self._calls = call_spans(challenge)
        self._references = _reference_labels(gradings)
        self._reference_values = _reference_values(gradings)
        self._peers_ranges = _peers_ranges(challenge)
        self._staining, self._reading = central_findings(challenge)

    def value(self, row: int, column: int) -> str:
        """One call as the lab gave it."""
        if not self._calls.called[row, column]:
            return level_label(self.challenge.marker, int(self.challenge.level[row, column]))
        return value_label(self.challenge.marker, self._calls.low[row, column], self._calls.high[row, column])

    def reference_value(self, row: int) -> str:
        return self._reference_values[row]

    def wrong_cores(self, lab: str, at_least: Severity = Severity.ERROR) -> list[WrongCore]:
        """In the challenge's order."""
        if lab not in self.challenge.labs:
            return []
        column = self.challenge.labs.index(lab)
        rows = np.flatnonzero(self.marks.severity[:, column] >= at_least.rank)
        return [self._wrong_core(row, column) for row in rows.tolist()]

    def _wrong_core(self, row: int, column: int) -> WrongCore:
        challenge = self.challenge
        central = NOT_REPORTED if challenge.central is None else int(challenge.central[row, column])
        cause = None
        if self._staining[row, column] or self._reading[row, column]:
            cause = "staining" if self._staining[row, column] else "reading"
        others = np.delete(self.marks.severity[row], column)
        judged = others >= AGREES
        return WrongCore(
            core=challenge.cores[row],
            severity=list(Severity)[self.marks.severity[row, column]],
            call=level_label(challenge.marker, int(challenge.level[row, column])),
            value=self.value(row, column),
            reference=self._references[row],
            reference_value=self._reference_values[row],
            peers_range=self._peers_ranges[row],
            central=None if central == NOT_REPORTED else level_label(challenge.marker, central),
            direction="under" if self.marks.direction[row, column] < 0 else "over",
            cause=cause,
            peers_agreeing=float(ratio((judged & (others < ERROR)).sum(), judged.sum())),
        )


def wrong_cores(challenge: ChallengeCalls, lab: str, at_least: Severity = Severity.ERROR) -> list[WrongCore]:
    return CoreByCore(challenge).wrong_cores(lab, at_least)


def error_grid(challenge: ChallengeCalls) -> ErrorGrid:
    """Cores run from the most to the least often positive, and labs from the most errors to the fewest.

    Sound results then form two solid bands. An outlying lab is a broken column at the left, and a
    core that the labs split on is a mottled row where the bands meet.
    """
    gradings = grade(challenge)
    marked = marks(gradings)
    error = marked.direction * (marked.severity >= ERROR)
    calls = np.concatenate([grading.calls for grading in gradings], axis=1)
    positive = ratio((calls == 1).sum(axis=1), (~np.isnan(calls)).sum(axis=1))
    uncalled = (challenge.level < 0).sum(axis=0)
    labs = np.lexsort((-uncalled, -np.abs(error).sum(axis=0)))
    return ErrorGrid(np.argsort(-positive, kind="stable"), labs, error)
