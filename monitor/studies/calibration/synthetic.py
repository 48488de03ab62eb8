"""A synthetic breast cancer cohort. No row describes a real person."""

import numpy as np
import pandas as pd
from scipy.special import expit

HORIZON = 10
IN_TOOL = ("age", "size_mm", "nodes", "grade", "er")
ADDED = ("her2", "ki67", "mitotic_index", "signature")
WEIBULL_SHAPE = 1.2
TYPICAL_HAZARD = 0.24  # cumulative, at the horizon


def simulate_cohort(patients: int = 900, seed: int = 0, *, marker_effect: float = 1.0) -> pd.DataFrame:
    """A tool's 10-year predictions and what became of the patients.

    The tool knows age, size, nodes, grade and ER. Survival also depends on HER2 and on a gene signature,
    which it ignores; Ki-67 and the mitotic index only follow the grade. With a `marker_effect` of 0 the tool
    is perfectly calibrated.
    """
    random = np.random.default_rng(seed)
    cohort = _tumours(random, patients)
    hazard = TYPICAL_HAZARD * np.exp(
        0.015 * (cohort.age - 55)
        + 0.5 * np.log(cohort.size_mm / 20)
        + 0.45 * np.log1p(cohort.nodes)
        + 0.35 * (cohort.grade - 2)
        + 0.3 * (cohort.er == "negative")
        - 0.25
    )
    ignored = 0.7 * (cohort.her2 == "positive") + 0.6 * (cohort.signature == "poor") - 0.15
    death = HORIZON * (random.exponential(size=patients) / (hazard * np.exp(marker_effect * ignored))) ** (
        1 / WEIBULL_SHAPE
    )
    # Patients entered over eleven years, and a few moved away.
    last_contact = np.minimum(random.uniform(6, 17, patients), random.exponential(80, patients))
    cohort.insert(1, "predicted_survival", np.exp(-hazard).round(3).clip(0.001))
    cohort.insert(2, "time_years", np.minimum(death, last_contact).round(3).clip(0.003))
    cohort.insert(3, "status", (death <= last_contact).astype(int))
    return cohort


def _tumours(random: np.random.Generator, n: int) -> pd.DataFrame:
    def either(chance: np.ndarray, yes: str, no: str) -> np.ndarray:
        return np.where(random.random(n) < chance, yes, no)

    aggression = random.normal(size=n)
    size = np.exp(3 + 0.15 * aggression + random.normal(0, 0.45, n)).round().clip(2, 120).astype(int)
    grade = np.digitize(aggression + random.normal(0, 0.6, n), [-0.9, 0.45]) + 1
    spread = random.random(n) < expit(-0.5 + 0.04 * (size - 20))
    return pd.DataFrame(
        {
            "patient_id": [f"SYN{number:04d}" for number in range(1, n + 1)],
            "hospital": random.choice(["North", "South"], n, p=[0.6, 0.4]),
            "age": random.normal(56, 11, n).round().clip(26, 88).astype(int),
            "size_mm": size,
            "nodes": spread * random.geometric(0.3, n),
            "grade": grade,
            "er": either(expit(1.4 - 0.8 * aggression), "positive", "negative"),
            "her2": either(expit(-1.8 + 0.6 * aggression), "positive", "negative"),
            "ki67": pd.array((100 * expit(-2.8 + 0.65 * grade + random.normal(0, 0.6, n))).round(), "Int64"),
            "mitotic_index": np.clip(grade + random.choice([-1, 0, 1], n, p=[0.35, 0.55, 0.1]), 1, 3),
            "signature": either(expit(0.1 + 1.1 * aggression), "poor", "good"),
        }
    ).assign(ki67=lambda cohort: cohort.ki67.mask(random.random(n) < 0.06))
