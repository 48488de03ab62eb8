"""Hold calls against a reference by the marker's table of differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.grading.spans import Spans, distances, nearest
from monitor.analysis.thresholds import Thresholds
from monitor.intake.bands import bands, level_ends
from monitor.intake.harm import Ratios, Severity
from monitor.intake.markers import Marker
from monitor.stats.arrays import Floats, Indices, Mask

Ranks = NDArray[np.int8]  # of severities
PerLab = NDArray[np.intp]

NOT_JUDGED = -1
AGREES, TOLERATED, ERROR, MAJOR = (severity.rank for severity in Severity)

USUAL_SLIDE = 40  # cases
NEARLY_A_LEVEL = 0.85  # of its width
# Tolerances grow with the scatter of the round's sound labs, in SDs of one call.
SDS_TOLERATED = 2.4
MOST_STRETCH = 2  # of a factor's logarithm
SDS_TO_BE_MAJOR = 3
FEWEST_LABS_FOR_SCATTER = 5
HELD_IN_MEAN = 0.756  # of min(|z|, its 90th percentile), for a standard normal z
HIGHEST_MEASURED = 0.9  # of the scale; nearer its top, calls have no room to differ


def severities(marker: Marker, reference: Spans, calls: Spans, scatter: float = 0) -> Ranks:
    """`scatter` is that of the round's sound labs, from `scatter_of`."""
    assert marker.harm is not None
    true, reported = nearest(reference, calls)
    table = np.array([[severity.rank for severity in row] for row in marker.harm.table], dtype=np.int8)
    ranks = table[band_of(marker, true), band_of(marker, reported)]
    if marker.harm.ratios:
        true_is_amount = _is_amount(marker, reference)
        call_is_amount = _is_amount(marker, calls)
        power = stretch(marker.harm.ratios, scatter)
        by_ratio = _by_ratio(
            ranks, true, reported, marker.harm.ratios, power, true_is_amount & call_is_amount
        )
        # Two neighbouring levels touch, so no factor lies between them.
        ranks = np.where(true_is_amount | call_is_amount, by_ratio, ranks)
    if scatter:
        # A difference that sound labs make by chance on this slide is not a major error.
        by_chance = np.abs(distances(marker, reference, calls)) < SDS_TO_BE_MAJOR * scatter
        crossed = levels_of(marker, true) != levels_of(marker, reported)
        ranks = np.where((ranks == MAJOR) & by_chance, np.where(crossed, ERROR, TOLERATED), ranks)
    return np.where(np.isnan(reported), NOT_JUDGED, ranks).astype(np.int8)


def _is_amount(marker: Marker, spans: Spans) -> Mask:
    """Whether a value says more than its level. "1-49%" does not, and is graded as a word is."""
    widths = np.array([high - low for low, high in level_ends(marker)])
    return spans.high - spans.low < NEARLY_A_LEVEL * widths[levels_of(marker, spans.low)]


def levels_of(marker: Marker, values: Floats) -> Indices:
    return np.searchsorted([cutoff.threshold for cutoff in marker.cutoffs], values, side="right")


def band_of(marker: Marker, values: Floats) -> Indices:
    starts = [band.low for band in bands(marker)[1:]]
    return np.searchsorted(starts, values, side="right")


def _by_ratio(
    ranks: Ranks, true: Floats, reported: Floats, ratios: Ratios, power: float, both_amounts: Mask
) -> Ranks:
    larger = np.maximum(true, reported)
    smaller = np.minimum(true, reported)

    def beyond(factor: Floats | float | None) -> Mask:
        if factor is None:
            return np.zeros(ranks.shape, dtype=bool)
        return (larger > factor**power * smaller) & (larger - smaller > ratios.points)

    in_table = ranks >= ERROR
    # The value behind a word lies past the cut-off that stands in for it, so a word has half the room.
    tolerated = np.where(both_amounts, ratios.tolerated, np.sqrt(ratios.tolerated))
    ranks = np.where(beyond(tolerated), ranks, np.minimum(ranks, TOLERATED))
    ranks = np.where(beyond(ratios.error), np.maximum(ranks, ERROR), ranks)
    return np.where(beyond(ratios.major) & in_table, MAJOR, ranks)


def scatter_of(marker: Marker, peers: Spans) -> float:
    """The SD of one call about its core's median, on the even scale. It is 0 where calls are only words."""
    assert marker.harm is not None
    if marker.scale in ("binary", "nominal") or peers.low.shape[1] < FEWEST_LABS_FOR_SCATTER:
        return 0
    median = peers.median()
    if marker.in_steps:  # most calls are spot on, so it is the middle lab's root mean square
        distance = distances(marker, median, peers)
        squares = np.nansum(distance**2, axis=0) / (~np.isnan(distance)).sum(axis=0).clip(1)
        return float(np.sqrt(np.median(squares)))
    # The ratios of small values are mostly rounding.
    smallest = max(marker.harm.ratios.points if marker.harm.ratios else 0, 1)
    inside = (median.low > smallest) & (median.low <= HIGHEST_MEASURED * marker.highest)
    measured = peers.exact & median.exact & inside
    if measured.any(axis=0).sum() < FEWEST_LABS_FOR_SCATTER:
        return 0
    # A mean with its farthest tenth held in. Amounts come in fives, which would make a median jump.
    sizes = np.abs(distances(marker, median, peers)[measured])
    return float(np.minimum(sizes, np.quantile(sizes, 0.9)).mean() / HELD_IN_MEAN)


def stretch(ratios: Ratios, scatter: float) -> float:
    """The power to which each of a marker's factors is raised, to fit the round's sound labs."""
    return float(np.clip(SDS_TOLERATED * scatter / np.log(ratios.tolerated), 1, MOST_STRETCH))


def staffs_answers(
    marker: Marker, cores: Sequence[str], answers: Mapping[str, Mapping[str, Severity]], calls: Spans
) -> Ranks:
    """The severities that staff gave to answers on single cores; NOT_JUDGED where they gave none."""
    ranks = np.full(calls.low.shape, NOT_JUDGED, dtype=np.int8)
    for row, core in enumerate(cores):
        if core not in answers:
            continue
        given = [answers[core].get(band.name) for band in bands(marker)]
        by_band = np.array(
            [NOT_JUDGED if severity is None else Severity(severity).rank for severity in given]
        )
        for lab in np.flatnonzero(calls.called[row]):
            # A range takes the mildest of its bands, and the marker's table if staff left one to it.
            first, last = band_of(marker, np.array([calls.low[row, lab], calls.high[row, lab]]))
            covered = by_band[first : last + 1]
            ranks[row, lab] = TOLERATED if TOLERATED in covered else covered.min()
    return ranks


def with_answers(ranks: Ranks, by_staff: Ranks) -> Ranks:
    """Staff's word on a core replaces the table's, unless the call agrees with the reference."""
    return np.where((by_staff != NOT_JUDGED) & (ranks > AGREES), by_staff, ranks)


def case_weights(cases: Sequence[str]) -> Floats:
    """Per core, so that each case counts once."""
    _, case_of_core, cores = np.unique(cases, return_inverse=True, return_counts=True)
    return 1 / cores[case_of_core]


def worst_by_case(cases: Sequence[str], values: NDArray) -> NDArray:
    """Cores x anything into cases x anything. Several cores of one tumour are one chance to be wrong."""
    names, case_of_core = np.unique(cases, return_inverse=True)
    if len(names) == len(cases):
        return values
    order = np.argsort(case_of_core, kind="stable")
    firsts = np.searchsorted(case_of_core[order], np.arange(len(names)))
    return np.maximum.reduceat(values[order], firsts, axis=0)


@dataclass(frozen=True, eq=False)
class ErrorTally:
    """Per lab, in cases or in cores."""

    judged: PerLab
    errors: PerLab  # major ones too
    majors: PerLab

    @classmethod
    def of(cls, ranks: Ranks) -> "ErrorTally":
        return cls((ranks >= AGREES).sum(axis=0), (ranks >= ERROR).sum(axis=0), (ranks == MAJOR).sum(axis=0))

    def fails(self, thresholds: Thresholds) -> Mask:
        limit = majors_that_fail(thresholds, int(self.judged.max(initial=0)))
        return falls_short(self.judged - self.errors, self.judged, thresholds.pass_mark) | (
            self.majors >= limit
        )


def majors_that_fail(thresholds: Thresholds, cases: int) -> int:
    """A longer slide gives more chances to slip."""
    return max(thresholds.major_errors, thresholds.major_errors * cases // USUAL_SLIDE)


def falls_short(part: NDArray | float, whole: NDArray | float, share: float) -> Mask:
    """Exactly the share is enough, however the product rounds."""
    return np.less(part, share * whole - 1e-9)
