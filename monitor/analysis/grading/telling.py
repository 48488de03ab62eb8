"""The cores that tell a failed stain from a sound one. Nobody passes on the others alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.analysis.grading.severity import AGREES, ERROR, TOLERATED, Ranks, severities, worst_by_case
from monitor.analysis.grading.spans import Spans
from monitor.intake.bands import level_label
from monitor.intake.markers import Marker
from monitor.stats.arrays import Mask

FEWEST_TO_MISS_ALL = 3  # cases; a sound lab can slip on one or two that lie near the cut-off


class TellingCores(NamedTuple):
    name: str  # of their cases: "positive"
    blanket: float  # the one answer that a failed stain gives everywhere
    cores: Mask


def telling_cores(marker: Marker, reference: Spans, scatter: float) -> list[TellingCores]:
    """Those that a dead stain would get wrong and, where loss is the finding, a blanket "retained"."""
    blankets = {0.0: level_label(marker, 1) if len(marker.cutoffs) == 1 else "clearly positive"}
    if marker.abnormal == "low":
        blankets[marker.highest] = level_label(marker, 0)
    return [
        TellingCores(name, blanket, refutes(marker, reference, blanket, scatter)[:, 0])
        for blanket, name in blankets.items()
    ]


def refutes(marker: Marker, values: Spans, blanket: float, scatter: float = 0) -> Mask:
    """The values against which the blanket answer would be an error."""
    everywhere = np.full(values.low.shape, blanket)
    answer = Spans(everywhere, everywhere, np.ones(everywhere.shape, dtype=bool))
    # Of Ki-67, even a low core shows a dead stain. But the cases that matter are those past the cut-off.
    crosses = (values.low >= marker.cutoffs[0].threshold) != bool(blanket)
    return crosses & (severities(marker, values, answer, scatter) >= ERROR)


def without_slack(severity: Ranks, telling: Mask, found: Mask, cases: Sequence[str]) -> Ranks:
    """A lab that found none of the telling cases has not slipped, so its near misses on them are errors.

    HER2 1+ for a 2+ is tolerated, but not from a lab that scored no tumour above 1+.
    """
    judged = telling[:, None] & (severity >= AGREES)
    found_none = ~(judged & found).any(axis=0)
    many = worst_by_case(cases, judged).sum(axis=0) >= FEWEST_TO_MISS_ALL
    missed_plainly = (judged & (severity >= ERROR)).any(axis=0)
    near_misses = judged & (severity == TOLERATED) & found_none & (many | missed_plainly)
    return np.where(near_misses, ERROR, severity).astype(np.int8)
