"""A marker's scale cut into levels and bands, and values on it in the marker's own words."""

import math
from functools import lru_cache
from typing import NamedTuple

from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker

# An open end, as in "under 1%", is moved inward by this much: enough to survive single precision.
JUST = 0.001


class Band(NamedTuple):
    """Closed at both ends. On a graded scale the values are the grades' places, from 0."""

    name: str
    low: float
    high: float


@lru_cache(maxsize=256)
def bands(marker: Marker) -> tuple[Band, ...]:
    """The rows and columns of the marker's table of differences, lowest first."""
    if marker.grades:
        return tuple(Band(grade, place, place) for place, grade in enumerate(marker.grades))
    starts = [cutoff.threshold for cutoff in marker.cutoffs]
    if marker.harm:
        starts += [edge.at + JUST * edge.over for edge in marker.harm.edges]
    return tuple(Band(_stretch_label(marker, *ends), *ends) for ends in _stretches(marker, sorted(starts)))


@lru_cache(maxsize=256)
def level_ends(marker: Marker) -> tuple[tuple[float, float], ...]:
    """The lowest and highest value of each level."""
    return _stretches(marker, [cutoff.threshold for cutoff in marker.cutoffs])


def _stretches(marker: Marker, starts: list[float]) -> tuple[tuple[float, float], ...]:
    if marker.in_steps:
        lows = [float(math.ceil(start)) for start in starts]
        highs = [low - 1 for low in lows]
    else:
        lows = starts
        highs = [round(start - JUST, 6) for start in starts]
    return tuple(zip([0, *lows], [*highs, marker.highest], strict=True))


def level_label(marker: Marker, level: int, up_to: int | None = None) -> str:
    """A level in words. With `up_to`, a span of levels, as for a core graded at only some cut-offs."""
    if level < 0:
        return {UNINTERPRETABLE: "uninterpretable", NOT_REPORTED: "not reported"}[level]
    if len(marker.cutoffs) == 1:
        return marker.words[level]
    ends = level_ends(marker)
    return _stretch_label(marker, ends[level][0], ends[level if up_to is None else up_to][1])


def value_label(marker: Marker, low: float, high: float) -> str:
    """A value or a range as a pathologist writes it: "8%", "11 to 33%", "2+", "lost"."""
    ends = (round(float(low), 3), round(float(high), 3))
    if ends in level_ends(marker) and not (marker.grades and low == high):
        return level_label(marker, level_ends(marker).index(ends))
    if ends == (0, marker.highest) and len(marker.cutoffs) == 1 and not marker.grades:
        return " or ".join(marker.words)  # as when labs gave only the words, and differed
    return _stretch_label(marker, *ends)


def _stretch_label(marker: Marker, low: float, high: float) -> str:
    if marker.scale == "binary":
        return " or ".join(marker.words[int(low) : int(high) + 1])
    if marker.grades:
        names = marker.grades[math.floor(low) : math.ceil(high) + 1]
        if marker.scale == "nominal" or len(names) == 1:
            return " or ".join(names)
        return f"{names[0]} to {names[-1]}"
    unit = "%" if marker.scale == "percent" else ""
    if low == high:
        return f"{round(low, 2):g}{unit}"
    foot = round(low, 2)
    top = round(high, 2)
    from_text = f"over {foot:g}{unit}" if low > foot else f"{foot:g}{unit}"
    to_text = f"under {top:g}{unit}" if high < top else f"{top:g}{unit}"
    if high >= marker.highest and low > 0:
        return from_text if low > foot else f"{from_text} or more"
    if low == 0 and high < top:
        return to_text
    return f"{from_text} to {to_text}"
