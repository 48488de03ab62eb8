"""The spread of a group of labs, and its division into two, unmoved by a few that are far out."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, Mask

NORMAL_MAD = 1.483
HELD_AT = 1.5  # SDs
HELD_IN_SD = 1.134  # makes up for holding them in
MOST_STEPS = 100


def robust_sd(values: Floats) -> float:
    """Algorithm A of ISO 13528, which is Huber's proposal 2. It is 0 when most of the values are equal."""
    centre = float(np.median(values))
    sd = NORMAL_MAD * float(np.median(np.abs(values - centre)))
    for _ in range(MOST_STEPS):
        if sd == 0:
            break
        held = values.clip(centre - HELD_AT * sd, centre + HELD_AT * sd)
        before = sd
        centre = float(held.mean())
        sd = HELD_IN_SD * float(held.std(ddof=1))
        if abs(sd - before) < 1e-6 * sd:
            break
    return sd


@dataclass(frozen=True, eq=False)
class Division:
    upper: Mask
    separation: float  # between the two groups' means, in SDs within them; about 2.7 for one normal group


def best_division(values: Floats) -> Division:
    """Into the two groups with the least spread within them. It takes three values or more."""
    count = len(values)
    order = np.argsort(values, kind="stable")
    centred = values[order] - values.mean()
    below = np.arange(1, count)
    gap = -centred.cumsum()[:-1] * (1 / below + 1 / (count - below))
    between = gap**2 * below * (count - below) / count
    cut = int(between.argmax())
    within = max(float(centred @ centred - between[cut]), 0) / (count - 2)
    upper = np.zeros(count, dtype=bool)
    upper[order[cut + 1 :]] = True
    return Division(upper, float(gap[cut] / max(np.sqrt(within), 1e-9)))
