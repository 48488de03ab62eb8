"""The cores x labs grid: a symbol and a style for every call."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.assessment import assess, call_spans
from monitor.analysis.grading.cores import error_grid, marks
from monitor.analysis.grading.reference import grade
from monitor.analysis.grading.severity import ERROR, MAJOR, TOLERATED
from monitor.intake.bands import level_label
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker

Cell = tuple[str, str]  # style and symbol
CellKind = tuple[Cell, str, NDArray[np.bool_]]  # with its meaning, and the calls that are of it


@dataclass(frozen=True)
class CallMatrix:
    labs: list[str]
    rows: list[tuple[str, list[Cell]]]  # a core, and its cell for each lab
    key: list[tuple[Cell, str]]  # of the cells that are shown and do not speak for themselves


def call_matrix(challenge: ChallengeCalls, labs: Collection[str]) -> CallMatrix:
    order = error_grid(challenge)
    wanted = set(labs)
    columns = [column for column in order.labs if challenge.labs[column] in wanted]
    if split := assess(challenge).camps.split:  # side by side, the camps show as two blocks
        columns.sort(key=lambda column: not split.lower[column])
    kinds = [*_differences(challenge), *_calls(challenge)]
    # A call is of the first kind that fits it.
    kind_of = np.argmax([calls[:, columns] for _, _, calls in kinds], axis=0)
    cells = [cell for cell, _, _ in kinds]
    shown = [kinds[kind] for kind in np.unique(kind_of)]
    results = _typical_results(challenge)
    rows = sorted(order.cores, key=lambda row: -results[row])  # equal ones stay in the order of their votes
    return CallMatrix(
        labs=[challenge.labs[column] for column in columns],
        rows=[(challenge.cores[row], [cells[kind] for kind in kind_of[row].tolist()]) for row in rows],
        key=[(cell, meaning) for cell, meaning, _ in shown if cell[1] != meaning],
    )


def _typical_results(challenge: ChallengeCalls) -> NDArray[np.float64]:
    """By core: the reference's, or else the median lab's. A core with neither comes last."""
    assessment = assess(challenge)
    reference = assessment.reference
    median = call_spans(challenge).median()
    results = np.where(assessment.graded[:, None], reference.low + reference.high, median.low + median.high)
    return np.nan_to_num(results[:, 0] / 2, nan=-np.inf)


def _differences(challenge: ChallengeCalls) -> list[CellKind]:
    marked = marks(grade(challenge))
    major = marked.severity == MAJOR
    error = marked.severity == ERROR
    tolerated = marked.severity == TOLERATED
    if challenge.marker.scale == "nominal":  # no pattern is lower than another
        return [
            (("major", "✕!"), "major error", major),
            (("under", "✕"), "error", error),
            (("tolerated", "≈"), "tolerated", tolerated),
        ]
    lower = marked.direction < 0
    higher = marked.direction > 0
    return [
        (("major", "▼!"), "major error, too low", major & lower),
        (("major", "▲!"), "major error, too high", major),
        (("under", "▼"), "error, too low", error & lower),
        (("over", "▲"), "error, too high", error),
        (("tolerated", "▽"), "lower, but tolerated", tolerated & lower),
        (("tolerated", "△"), "higher, but tolerated", tolerated & higher),
    ]


def _calls(challenge: ChallengeCalls) -> list[CellKind]:
    marker = challenge.marker
    kinds: list[CellKind] = [(("none", "○"), "the core had run out", assess(challenge).ran_out)]
    for level in range(len(marker.cutoffs), NOT_REPORTED - 1, -1):
        kinds.append((_cell(marker, level), level_label(marker, level), challenge.level == level))
    return kinds


def _cell(marker: Marker, level: int) -> Cell:
    if level < 0:
        return "none", "u" if level == UNINTERPRETABLE else "·"
    return "pos" if level else "neg", _symbol(marker, level)


def _symbol(marker: Marker, level: int) -> str:
    if len(marker.cutoffs) == 1:
        return "−+"[level]
    label = level_label(marker, level)
    return label if len(label) <= len("2+") else str(level)
