"""A made-up breast cancer cohort with recurrences, for the demo and for benchmarks."""

import numpy as np
import pandas as pd

from monitor.stats.frailty.simulate import WeibullProcess, simulate_intervals

COVARIATES = ("age", "er", "grade", "nodes")
# Per year of age over 58, ER positive, grade 2, grade 3 and positive nodes; times in days.
RECURRENCE = WeibullProcess(1.1, 6000, (-0.01, -0.5, 0.3, 0.7, 0.7))
DEATH = WeibullProcess(1.4, 8500, (0.025, -0.7, 0.3, 0.8, 0.8))
THETA, ALPHA = 1.0, 1.2


def synthetic_cohort(patients: int = 1200, seed: int = 0) -> pd.DataFrame:
    """A row per interval, in whole days. No row describes a real person."""
    rng = np.random.default_rng(seed)
    age = rng.normal(58, 11, patients).clip(28, 88).round()
    grade = rng.choice([1, 2, 3], patients, p=[0.2, 0.45, 0.35])
    er = rng.random(patients) < np.array([0.92, 0.83, 0.55])[grade - 1]
    nodes = rng.random(patients) < 0.4
    x = np.column_stack([age - 58, er, grade == 2, grade == 3, nodes])
    rows = simulate_intervals(x, RECURRENCE, DEATH, THETA, ALPHA, rng.uniform(1500, 4400, patients), rng)
    days = pd.Series(np.ceil(rows.stop - rows.start).astype(int))
    stop = days.groupby(rows.patient).cumsum()
    return pd.DataFrame(
        {
            "id": [f"SYN-{number + 1:05d}" for number in rows.patient],
            "t.start": stop - days,
            "t.stop": stop,
            "event": rows.recurred.astype(int),
            "death": (rows.died[rows.patient] & ~rows.recurred).astype(int),
            "age": age[rows.patient].astype(int),
            "er": np.where(er, "positive", "negative")[rows.patient],
            "grade": np.array(["G1", "G2", "G3"])[grade - 1][rows.patient],
            "nodes": np.where(nodes, "positive", "negative")[rows.patient],
        }
    )
