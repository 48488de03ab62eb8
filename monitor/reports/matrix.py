"""The cores x labs grid: a symbol and a style for every call."""

from collections.abc import Collection
from dataclasses import dataclass

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.grading.cores import error_grid
from monitor.intake.bands import level_label
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker

Cell = tuple[str, str]  # style and symbol


@dataclass(frozen=True)
class CallMatrix:
    labs: list[str]
    rows: list[tuple[str, list[Cell]]]  # a core, and its cell for each lab
    key: list[tuple[Cell, str]]


def call_matrix(challenge: ChallengeCalls, labs: Collection[str]) -> CallMatrix:
    order, wanted = error_grid(challenge), set(labs)
    columns = [column for column in order.labs if challenge.labs[column] in wanted]
    levels = range(NOT_REPORTED, len(challenge.marker.cutoffs) + 1)
    cells = {
        (level, error): _cell(challenge.marker, level, error) for level in levels for error in (-1, 0, 1)
    }
    level, error = challenge.level[:, columns].tolist(), order.error[:, columns].tolist()
    rows = [
        (challenge.cores[row], [cells[pair] for pair in zip(level[row], error[row], strict=True)])
        for row in order.cores
    ]
    key = [(cells[one, 0], level_label(challenge.marker, one)) for one in reversed(levels)]
    key += [(("under", "▼"), "lower than the reference"), (("over", "▲"), "higher than the reference")]
    return CallMatrix([challenge.labs[column] for column in columns], rows, key)


def _cell(marker: Marker, level: int, error: int) -> Cell:
    if level < 0:
        return "none", "u" if level == UNINTERPRETABLE else "·"
    if error:
        return ("under", "▼") if error < 0 else ("over", "▲")
    symbol = "−+"[level] if len(marker.cutoffs) == 1 else str(level)
    return "pos" if level else "neg", symbol
