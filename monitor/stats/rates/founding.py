"""The level against which a program's first labs are read, once there are enough labs to learn one.

Left to set it themselves, a first lab's fault would become the program's rate, and later pass for a lean.
"""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.rates.baseline import fit_baseline
from monitor.stats.rates.reports import Reports

LOOSE_SPREAD = 1.0  # in log odds, so that a lab at fault keeps its distance from the rest


@dataclass(frozen=True, eq=False)
class Founding:
    month: int  # the first with enough labs
    baseline: Floats  # of the median lab by then


def founding(reports: Reports, month: int) -> Founding:
    strata = reports.strata.known_by(month)
    so_far = reports.part(reports.last_month <= month, strata)
    tested, positive = np.zeros((2, so_far.lab.max() + 1, len(strata.labels)))
    np.add.at(tested, so_far.lab, so_far.tested)
    np.add.at(positive, so_far.lab, so_far.positive)
    fitted, leans = fit_baseline(
        tested, positive, strata, LOOSE_SPREAD, strata.starting, np.zeros(len(tested))
    )
    return Founding(month, fitted + np.median(leans[tested.any(axis=1)]))
