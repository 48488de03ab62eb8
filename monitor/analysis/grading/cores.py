"""A round seen core by core: the reference and its votes, a lab's wrong calls, and the grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, first_note, or_none, repeated, text
from monitor.analysis.grading.reference import (
    Grading,
    ballots,
    grade,
    least_votes,
    reference_source,
    voided,
    why_no_reference,
)
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker
from monitor.stats.exact import ratio


@dataclass(frozen=True)
class WrongCore:
    core: str
    call: str
    reference: str
    central: str | None  # the assessors' read of the lab's slide
    direction: str  # "under" or "over"
    cause: str | None  # "staining" or "reading", where a central read tells
    peers_agreeing: float  # share of the other labs that agree with the reference; NaN without any


@dataclass(frozen=True, eq=False)
class ErrorGrid:
    cores: NDArray[np.intp]  # rows of the challenge, in the order to show them
    labs: NDArray[np.intp]  # its columns, likewise
    error: NDArray[np.int8]  # in the challenge's order: -1 called too low, +1 too high, otherwise 0


def level_label(marker: Marker, level: int, up_to: int | None = None) -> str:
    """A level in words. With `up_to`, a span of levels, as for a core graded at only some cut-offs."""
    if level < 0:
        return {UNINTERPRETABLE: "uninterpretable", NOT_REPORTED: "not reported"}[level]
    cutoffs, top = marker.cutoffs, level if up_to is None else up_to
    if len(cutoffs) == 1:
        return "positive" if level else "negative"
    low = cutoffs[level - 1].threshold if level else 0
    high = cutoffs[top].threshold if top < len(cutoffs) else np.inf
    if grades := [name for score, name in enumerate(marker.grades) if low <= score < high]:
        return grades[0] if len(grades) == 1 else f"{grades[0]} to {grades[-1]}"
    unit = "%" if marker.scale == "percent" else ""
    if high == np.inf:
        return f"{low:g}{unit} or more"
    return f"{low:g}{unit} to under {high:g}{unit}" if level else f"under {high:g}{unit}"


def core_columns(gradings: Sequence[Grading]) -> Columns:
    challenge = gradings[0].challenge
    lowest, highest = _reference_span(gradings)
    labels = [level_label(challenge.marker, level) for level in range(len(gradings) + 1)]
    cast = ballots(challenge)
    votes = np.array([(cast == level).sum(axis=1) for level in range(len(labels))]).T
    source = repeated(reference_source(challenge), len(challenge.cores))
    source[[core in challenge.overrides for core in challenge.cores]] = "override"
    source[voided(challenge)] = "void"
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
        "reason": or_none(_why_ungraded(challenge, source, votes.sum(axis=1)), lowest != highest),
    }


def _spell_votes(labels: Sequence[str], votes: Sequence[int]) -> str:
    return ", ".join(f"{label}: {count}" for label, count in zip(labels, votes, strict=True) if count)


def _reference_span(gradings: Sequence[Grading]) -> tuple[NDArray, NDArray]:
    """Per core, the lowest and highest level that its graded cut-offs allow."""
    references = np.array([grading.reference for grading in gradings])
    return (references == 1).sum(axis=0), len(gradings) - (references == 0).sum(axis=0)


def _reference_labels(gradings: Sequence[Grading]) -> list[str]:
    marker = gradings[0].challenge.marker
    return [
        "ungraded" if high - low == len(gradings) else level_label(marker, low, high)
        for low, high in zip(*(ends.tolist() for ends in _reference_span(gradings)), strict=True)
    ]


def _why_ungraded(challenge: ChallengeCalls, source: NDArray, voters: NDArray) -> NDArray:
    everywhere, unready = np.ones(len(source), dtype=bool), why_no_reference(challenge)
    return first_note(
        (source == "void", "Staff voided this core."),
        (source == "override", "Staff withdrew this core's reference."),
        (everywhere & bool(unready), unready or ""),
        (source == "staff", "The reference has no interpretable call for this core."),
        (voters < least_votes(challenge), "Too few labs could interpret this core."),
        (everywhere, f"Fewer than {100 * challenge.thresholds.consensus:g}% of the votes agree."),
    )


def wrong_cores(challenge: ChallengeCalls, lab: str) -> list[WrongCore]:
    """The cores that a lab got wrong at any cut-off, in the challenge's order."""
    if lab not in challenge.labs:
        return []
    gradings, column = grade(challenge), challenge.labs.index(lab)
    error, judged = _errors(gradings)
    references = _reference_labels(gradings)
    agreeing = ratio((judged & (error == 0)).sum(axis=1), judged.sum(axis=1) - 1)
    found = []
    for row in np.flatnonzero(error[:, column]):
        central = NOT_REPORTED if challenge.central is None else int(challenge.central[row, column])
        stain_wrong = any(
            abs(one.errors[row, column] * one.central_errors[row, column]) == 1 for one in gradings
        )
        found.append(
            WrongCore(
                core=challenge.cores[row],
                call=level_label(challenge.marker, int(challenge.level[row, column])),
                reference=references[row],
                central=None if central == NOT_REPORTED else level_label(challenge.marker, central),
                direction="under" if error[row, column] < 0 else "over",
                cause=None if central < 0 else "staining" if stain_wrong else "reading",
                peers_agreeing=float(agreeing[row]),
            )
        )
    return found


def error_grid(challenge: ChallengeCalls) -> ErrorGrid:
    """Cores run from the most to the least often positive, and labs from the most errors to the fewest.

    Sound results then form two solid bands. An outlying lab is a broken column at the left, and a
    core that the labs split on is a mottled row where the bands meet.
    """
    gradings = grade(challenge)
    error, _ = _errors(gradings)
    calls = np.concatenate([grading.calls for grading in gradings], axis=1)
    positive = ratio((calls == 1).sum(axis=1), (~np.isnan(calls)).sum(axis=1))
    labs = np.lexsort((-(challenge.level < 0).sum(axis=0), -np.abs(error).sum(axis=0)))
    return ErrorGrid(np.argsort(-positive, kind="stable"), labs, error)


def _errors(gradings: Sequence[Grading]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """Each call's direction of error over all cut-offs, and whether it was judged at any."""
    errors = np.array([grading.errors for grading in gradings])
    return np.sign(np.nansum(errors, axis=0)).astype(np.int8), ~np.isnan(errors).all(axis=0)
