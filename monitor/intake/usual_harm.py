"""The table of differences that a marker is graded by until staff give it one of their own."""

import math
from collections.abc import Callable
from functools import lru_cache

from monitor.intake.bands import bands
from monitor.intake.harm import Edge, Harm, Ratios, Severity
from monitor.intake.markers import Marker
from monitor.intake.presets import marker_key

AGREES, TOLERATED, ERROR, MAJOR = Severity

# Endocrine treatment turns on 1%. Its benefit is certain over 10%, and in doubt up to there.
HORMONE_RECEPTOR = (
    (AGREES, ERROR, MAJOR, MAJOR),
    (ERROR, AGREES, TOLERATED, TOLERATED),
    (MAJOR, TOLERATED, AGREES, TOLERATED),
    (MAJOR, MAJOR, TOLERATED, AGREES),
)
# Where its weak, moderate and strong bands begin. An H-score is at most three times the percentage.
RECEPTOR_BANDS = {
    "percent": (Edge(at=1), Edge(at=10, over=True), Edge(at=50)),
    "allred": (Edge(at=3), Edge(at=5), Edge(at=7)),
    "h_score": (Edge(at=1), Edge(at=30, over=True), Edge(at=150)),
}
# Expert labs' Ki-67 values on the same tumours differ severalfold, so only a factor tells.
PROLIFERATION = Ratios(tolerated=2.25, points=5, error=2.75, major=3.5)
# PD-L1 is estimated by eye, and 45% against 55% is no difference in staining.
NEAR_A_CUTOFF = Ratios(tolerated=1.5)
FEWEST_GRADES_FOR_SLACK = 4


@lru_cache(maxsize=256)
def with_harm(marker: Marker) -> Marker:
    """The marker with its table spelled out, as a round freezes it."""
    return marker if marker.harm else marker.model_copy(update={"harm": _usual(marker)})


def _usual(marker: Marker) -> Harm:
    name = marker_key(marker.name)
    thresholds = [cutoff.threshold for cutoff in marker.cutoffs]
    if name in ("er", "pr") and marker.scale in RECEPTOR_BANDS:
        return _of_a_receptor(marker)
    if marker.scale == "nominal":
        return _tabled(marker, _between_patterns)
    if len(marker.grades) >= FEWEST_GRADES_FOR_SLACK and len(thresholds) == len(marker.grades) - 1:
        return _tabled(marker, _by_grades_apart)
    ratios = None
    if name == "ki67" and marker.scale == "percent":
        ratios = PROLIFERATION
    elif name.startswith("pdl1") and not marker.in_steps:
        ratios = NEAR_A_CUTOFF
    return _tabled(marker, _by_cutoffs_crossed, ratios)


def _of_a_receptor(marker: Marker) -> Harm:
    """Its bands are the same wherever a program cuts, so a lost strong tumour is always a major error."""
    edges = tuple(edge for edge in RECEPTOR_BANDS[marker.scale] if not _is_cut_at(marker, edge))
    # Only the edges matter to `bands`, and the table is what is being made.
    banded = marker.model_copy(update={"harm": Harm(table=(), edges=edges)})
    return _tabled(banded, _between_receptor_bands).model_copy(update={"edges": edges})


def _is_cut_at(marker: Marker, edge: Edge) -> bool:
    if marker.in_steps:
        return any(math.ceil(cutoff.threshold) == edge.at for cutoff in marker.cutoffs)
    return any(cutoff.threshold == edge.at for cutoff in marker.cutoffs)


def _between_receptor_bands(marker: Marker, reference: int, reported: int) -> Severity:
    def strength(band: int) -> int:
        return sum(bands(marker)[band].low >= edge.at for edge in RECEPTOR_BANDS[marker.scale])

    if HORMONE_RECEPTOR[strength(reference)][strength(reported)] == MAJOR:
        return MAJOR
    return _by_cutoffs_crossed(marker, reference, reported)


def _tabled(
    marker: Marker, differ: Callable[[Marker, int, int], Severity], ratios: Ratios | None = None
) -> Harm:
    places = range(len(bands(marker)))
    table = []
    for reference in places:
        row = (
            AGREES if reported == reference else differ(marker, reference, reported) for reported in places
        )
        table.append(tuple(row))
    return Harm(table=tuple(table), ratios=ratios)


def _by_cutoffs_crossed(marker: Marker, reference: int, reported: int) -> Severity:
    true_level = marker.level_of(bands(marker)[reference].low)
    given_level = marker.level_of(bands(marker)[reported].low)
    if given_level == true_level:
        return TOLERATED
    # A missed loss of a repair protein is a missed Lynch syndrome, and nothing else will catch it.
    missed_loss = marker.abnormal == "low" and true_level == 0
    return MAJOR if missed_loss or abs(given_level - true_level) > 1 else ERROR


def _by_grades_apart(marker: Marker, reference: int, reported: int) -> Severity:
    """Two sound readers often differ by a grade. HER2's 0+ is as far from 1+ and 2+ as 0 is."""
    steps = marker.grade_steps
    return MAJOR if abs(steps[reported] - steps[reference]) > 1 else TOLERATED


def _between_patterns(marker: Marker, reference: int, reported: int) -> Severity:
    """Normal against abnormal changes the diagnosis. One abnormal pattern for another does not."""
    return MAJOR if marker.level_of(reference) != marker.level_of(reported) else ERROR
