"""How many patients a fault reached: the lab's positives, against what its earlier level would have given.

Only totals are compared, so it does not matter in which strata the fault lies, or how it grew.
"""

import numpy as np
from scipy.special import erfcx, expit, gammaincinv, logit

from monitor.stats.arrays import Floats, Indices
from monitor.stats.rates.onset import Onsets
from monitor.stats.rates.readings import Readings
from monitor.stats.rates.runs import summed
from monitor.stats.rates.states import LEAN_DRIFT, USUAL_SIZE

FURTHEST = 20.0  # SDs below 0, beyond which the moments would lose their precision


def patients_reached(
    flagged: Indices, onsets: Onsets, readings: Readings, gaps: Indices, counts: Floats, *, too_few: bool
) -> Floats:
    """Flags x (5%, 50%, 95%), over all of a flag's onsets. `counts` is rows x (tested, positive)."""
    tested, positive = counts.T
    information = tested * readings.information
    figures = [
        tested,
        positive,
        tested * readings.expected,
        information,
        information * readings.centre,
        (information * readings.wobble) ** 2,
        gaps,
    ]
    sums = summed(np.column_stack(figures), gaps, onsets.row, flagged[onsets.flag])
    tested, positive, expected, information, centres, wobbles, months = sums.T

    # What the lab would have had if it had stayed sound. Unlike strata damp a lean's effect on the total.
    usual = expected / tested
    damping = information / (expected * (1 - usual))
    has_past = gaps[onsets.row] > 0
    lean = np.where(has_past, readings.lean[onsets.row], readings.centre[flagged[onsets.flag]])
    log_odds = logit(usual) + damping * (lean - centres / information)
    sound = tested * expit(log_odds)
    slope = damping * sound * expit(-log_odds)
    drift = LEAN_DRIFT**2 * (months - gaps[onsets.row]) / 3  # of a random walk's average
    variance = slope + slope**2 * (readings.lean_sd[onsets.row] ** 2 + drift + wobbles / information**2)

    way = 1 if too_few else -1
    usually = way * (sound - tested * expit(log_odds - way * USUAL_SIZE))
    mean, mean_square = _posterior(way * (sound - positive), variance, usually)
    moments = np.zeros((2, len(flagged)))
    for total, by_onset in zip(moments, (mean, mean_square), strict=True):
        total += np.bincount(onsets.flag, onsets.chance * by_onset)
    return _quantiles(*moments)


def _posterior(shortfall: Floats, variance: Floats, usually: Floats) -> tuple[Floats, Floats]:
    """The mean and mean square of the patients, under a gamma prior of shape 2 and mean `usually`.

    Labs are flagged when chance adds to their fault, so the bare shortfall would count too many. The
    posterior is x times a normal that is cut at 0, so its moments are ratios of that normal's.
    """
    centre, sd = shortfall - 2 * variance / usually, np.sqrt(variance)
    centre = np.maximum(centre, -FURTHEST * sd)
    first = centre + sd * np.sqrt(2 / np.pi) / erfcx(-centre / sd / np.sqrt(2))
    second = centre * first + variance
    third = centre * second + 2 * variance * first
    return second / first, third / first


def _quantiles(mean: Floats, mean_square: Floats) -> Floats:
    """Of a gamma distribution with these moments."""
    variance = np.maximum(mean_square - mean**2, 1e-9)
    return gammaincinv((mean**2 / variance)[:, None], [0.05, 0.5, 0.95]) * (variance / mean)[:, None]
