"""How often the calibration report is wrong about a perfect tool, by simulation.

Run: python -m benchmarks.calibration_errors [COHORTS]
"""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd

from monitor.studies.calibration.synthetic import HORIZON, simulate_cohort
from monitor.studies.calibration.validation import calibrate_predictions


def truth() -> dict[str, float]:
    """From the true chances of very many patients, with no censoring and none of the report's code."""
    chance = np.sort(simulate_cohort(1_000_000, marker_effect=0).predicted_survival)
    # Tied patients are interchangeable, so taking them in any order counts a tie as half.
    dead_below = np.cumsum(1 - chance) - (1 - chance) / 2
    area = chance @ dead_below / (chance.sum() * (1 - chance).sum())
    return {"survival": chance.mean(), "AUC": area, "Brier": np.mean(chance * (1 - chance))}


def trial(patients: int, seed: int, true: dict[str, float]) -> dict[str, bool]:
    cohort = simulate_cohort(patients, seed, marker_effect=0)
    result = calibrate_predictions(
        cohort.predicted_survival,
        cohort.time_years,
        cohort.status,
        HORIZON,
        added=cohort[["her2"]],
        seed=seed,
    )
    aware = result.censoring_aware
    found = {"survival": aware.overall.observed, "AUC": aware.accuracy.auc, "Brier": aware.accuracy.brier}
    return {
        "tool rejected, censoring-aware": aware.overall.test.p < 0.05,
        "tool rejected, complete cases": result.complete_case.overall.test.p < 0.05,
        "idle marker found": aware.added[0].effect.test.p < 0.05,
    } | {f"{name} interval covers": one.low <= true[name] <= one.high for name, one in found.items()}


if __name__ == "__main__":
    cohorts, true = int(sys.argv[1]) if sys.argv[1:] else 1000, truth()
    shares = {
        f"{size} patients": pd.DataFrame(trial(size, seed, true) for seed in range(1, cohorts + 1)).mean()
        for size in (60, 200, 600)
    }
    print(pd.DataFrame(shares).map("{:.1%}".format))
