"""How a hidden staining level shows on each marker's scale, for synthetic programs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from monitor.intake.markers import UNINTERPRETABLE, Marker
from monitor.intake.own_words import always_counted
from monitor.intake.presets import HER2_GRADES, HER2_GRADES_WITH_ULTRALOW, PRESETS, presets_for, usual_name
from monitor.stats.arrays import Floats

STATED_PERCENTS = np.array([1, 3, 5, 10, 15, 20, 30, 40, 50, 60, 70, 75, 80, 90, 95, 100])
PD_L1_CONTRAST = 2.5
KI67_PER_LEVEL = 0.25  # in the logarithm of the percentage


@dataclass(frozen=True)
class SimulatedScale:
    """A scale of grades or patterns, from the faintest stain to the strongest."""

    shown: tuple[int, ...]  # places among the marker's grades
    bounds: tuple[float, ...]  # the staining levels between them
    typical: tuple[float, ...]  # the staining level of each
    shares: tuple[float, ...]  # of cases


GRADINGS: dict[tuple[str, ...], SimulatedScale] = {
    HER2_GRADES: SimulatedScale((0, 1, 2, 3), (0, 4, 8), (-3, 2, 6, 11.5), (0.35, 0.2, 0.15, 0.3)),
    HER2_GRADES_WITH_ULTRALOW: SimulatedScale(
        (0, 1, 2, 3, 4), (-4, 0, 4, 8), (-7, -2, 2, 6, 11.5), (0.2, 0.15, 0.2, 0.15, 0.3)
    ),
    # A faint stain makes wild type look null, and a strong one makes it look overexpressed.
    PRESETS["p53"].grades: SimulatedScale((2, 0, 1), (0, 6), (-3.5, 3, 9.5), (0.15, 0.5, 0.35)),
}


@dataclass(frozen=True, eq=False)
class Seen:
    level: NDArray[np.int8]
    percent: NDArray[np.float32] | None = None
    score: NDArray[np.float32] | None = None


def marker_named(name: str) -> Marker:
    """A ready-made marker, or else one in percent like ER."""
    preset = next(iter(presets_for(name)), Marker(name=name, scale="percent"))
    return preset.model_copy(update={"name": name})


def contrast(marker: Marker) -> float:
    """How much further apart its cases lie than ER's. PD-L1 has a cut-off where ER's amounts are roughest."""
    return PD_L1_CONTRAST if len(marker.cutoffs) > 1 else 1


def see(stain: Floats, marker: Marker, habit: Floats | float = 0) -> Seen:
    """`stain` is NaN where a core is lost. `habit` shifts the amounts that a reader states."""
    lost = np.isnan(stain)
    thresholds = [cutoff.threshold for cutoff in marker.cutoffs]
    if marker.grades:
        grading = GRADINGS[marker.grades]
        values = np.array(grading.shown)[np.searchsorted(grading.bounds, stain)]
    elif usual_name(marker.name) == "Ki-67":
        values = np.minimum(100, np.round(thresholds[0] * np.exp(KI67_PER_LEVEL * (stain + habit))))
    else:
        values = np.where(stain > 0, _stated_percent((stain + habit) / contrast(marker)), 0)
    level = np.where(lost, UNINTERPRETABLE, np.searchsorted(thresholds, values, side="right")).astype(np.int8)
    amounts = np.where(lost, np.nan, values).astype(np.float32)
    if marker.scale == "binary":
        return Seen(level)
    return Seen(level, percent=amounts) if marker.scale == "percent" else Seen(level, score=amounts)


def _stated_percent(seen: Floats) -> NDArray[np.integer]:
    midpoints = (STATED_PERCENTS[1:] + STATED_PERCENTS[:-1]) / 2
    return STATED_PERCENTS[np.searchsorted(midpoints, 100 * ndtr((seen - 3) / 1.3))]


def needs_amounts(marker: Marker) -> bool:
    """Whether a word says too little, so that a table gives each result as an amount."""
    return bool(marker.grades) or (always_counted(marker) and bool(presets_for(marker.name)))


def result_texts(marker: Marker) -> list[str]:
    """By whole value if the marker needs amounts, and else by level."""
    if marker.grades:
        return list(marker.grades)
    if not needs_amounts(marker):
        return list(marker.words)
    written = "{}%" if marker.scale == "percent" else "CPS {}"
    return [written.format(value) for value in range(int(marker.highest) + 1)]
