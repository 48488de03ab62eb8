"""Calls as values on the marker's own scale. A word or a range confines the value to a span."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from monitor.intake.bands import level_ends
from monitor.intake.markers import Marker
from monitor.stats.arrays import Floats, Mask

FEWEST_EXACT = 3  # amounts that place the median within a level or a range

# Distances are taken on a scale where a reader's noise is about even. Its ends are held in, since
# 0% against 0.5% or 97% against 100% says nothing about a stain.
LOWEST_SHARE = 0.003
HIGHEST_SHARE = 0.97
LOG_OFFSET = 0.5
LOGIT_STEP = 3.0  # from a negative to a weak positive


class Style(IntEnum):
    """How a lab states its results, from the coarsest."""

    WORDS = 0
    RANGES = 1
    EXACT = 2


@dataclass(frozen=True, eq=False)
class Spans:
    """Cores x labs, or cores x 1 for a reference. NaN where there is no interpretable call."""

    low: Floats
    high: Floats
    stated: Mask  # whether an amount or a range was given, and not only a level

    @property
    def called(self) -> Mask:
        return ~np.isnan(self.low)

    @property
    def exact(self) -> Mask:
        return self.low == self.high

    def of_labs(self, labs: Mask) -> "Spans":
        return Spans(self.low[:, labs], self.high[:, labs], self.stated[:, labs])

    def where(self, condition: Mask, otherwise: "Spans | None" = None) -> "Spans":
        return Spans(
            np.where(condition, self.low, otherwise.low if otherwise else np.nan),
            np.where(condition, self.high, otherwise.high if otherwise else np.nan),
            np.where(condition, self.stated, otherwise.stated if otherwise else False),
        )

    def median(self) -> "Spans":
        """Per core. It is always something that a lab could have said: no grade is averaged."""
        exact = self.exact
        among_exact = _lower_median(np.where(exact, self.low, np.nan))
        # Words and ranges vote too, each for its value nearest to what the exact amounts say.
        value = _lower_median(np.clip(among_exact, self.low, self.high))
        enough = exact.sum(axis=1, keepdims=True) >= FEWEST_EXACT
        placed = enough & (exact & (self.low == value)).any(axis=1, keepdims=True)
        low = np.where(placed, value, _lower_median(self.low))
        high = np.where(placed, value, _lower_median(self.high))
        mostly_stated = 2 * self.stated.sum(axis=1, keepdims=True) > self.called.sum(axis=1, keepdims=True)
        return Spans(low, high, placed | mostly_stated)


def spans_of(marker: Marker, level: NDArray[np.integer], ends: NDArray[np.floating] | None = None) -> Spans:
    """`ends` stacks the lowest and highest values that were stated, with NaN where only a level was."""
    whole_levels = np.array([*level_ends(marker), (np.nan, np.nan)])
    row = np.where(level < 0, -1, level)
    foot = whole_levels[row, 0]
    top = whole_levels[row, 1]
    if ends is None:
        return Spans(foot, top, np.zeros(level.shape, dtype=bool))
    stated = ~np.isnan(ends[0]) & (level >= 0)
    # Rounding undoes single precision, which would put a value of 0.1 beside an edge at 0.1.
    low, high = np.where(stated, np.clip(ends.astype(float).round(3), foot, top), [foot, top])
    return Spans(low, high, stated)


def stated_ends(
    marker: Marker, percent: NDArray | None, score: NDArray | None, low: NDArray | None, high: NDArray | None
) -> NDArray | None:
    """The `ends` for `spans_of`, from calls' stored fields."""
    amount = percent if marker.scale == "percent" else score
    if marker.scale == "binary" or (amount is None and low is None):
        return None
    if low is None or high is None:
        ends = np.array([amount, amount])
    else:
        ends = np.where(np.isnan(low), np.nan if amount is None else amount, [low, high])
    return None if np.isnan(ends).all() else ends


def styles(marker: Marker, calls: Spans) -> NDArray[np.int8]:
    """Per lab, by most of its calls above the lowest level: many write a word for their negatives."""
    above = calls.low > level_ends(marker)[0][1]
    half = above.sum(axis=0) / 2
    exact = (above & calls.exact).sum(axis=0) >= half
    stated = (above & calls.stated).sum(axis=0) >= half
    return np.select([exact, stated], [Style.EXACT, Style.RANGES], Style.WORDS).astype(np.int8)


def nearest(reference: Spans, calls: Spans) -> tuple[Floats, Floats]:
    """The closest pair of values that the two allow, so that a range is never blamed for its width."""
    reported = np.clip(reference.low, calls.low, calls.high)
    return np.clip(reported, reference.low, reference.high), reported


def distances(marker: Marker, reference: Spans, calls: Spans) -> Floats:
    """Each call's distance above the reference, on the even scale."""
    true, reported = nearest(reference, calls)
    distance = _even(marker, reported) - _even(marker, true)
    # A word on the wrong side of a cut-off is not a near miss, though its span comes close.
    by_word = ~(reference.stated & calls.stated) & (not marker.in_steps)
    return np.where(by_word, np.sign(reported - true) * np.maximum(np.abs(distance), step(marker)), distance)


def step(marker: Marker) -> float:
    """The distance that a plainly wrong call is worth: a grade, a factor of e, or a lost weak positive."""
    return 1.0 if marker.in_steps or _is_log(marker) else LOGIT_STEP


def _is_log(marker: Marker) -> bool:
    in_factors = marker.harm is not None and marker.harm.ratios is not None and marker.harm.ratios.error
    return marker.scale == "number" or bool(in_factors)


def _even(marker: Marker, values: Floats) -> Floats:
    if marker.scale == "nominal":  # patterns have no order, but are normal or not
        return np.where(np.isnan(values), np.nan, values >= marker.cutoffs[0].threshold)
    if marker.grades:
        return np.interp(values, np.arange(len(marker.grades)), marker.grade_steps)
    if marker.in_steps:
        return values
    if _is_log(marker):
        return np.log(values + LOG_OFFSET)
    share = values / marker.highest
    floor = min(0.01, marker.cutoffs[0].threshold / marker.highest)
    return logit(np.where(share < floor, min(LOWEST_SHARE, floor / 3), np.minimum(share, HIGHEST_SHARE)))


def _lower_median(values: Floats) -> Floats:
    """Of each row, as a column; NaN is left out."""
    if not values.shape[1]:
        return np.full((len(values), 1), np.nan)
    middle = ((~np.isnan(values)).sum(axis=1, keepdims=True) - 1).clip(0) // 2
    return np.take_along_axis(np.sort(values, axis=1), middle, axis=1)
