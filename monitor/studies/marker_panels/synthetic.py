"""Synthetic expression data, for the demo, the tests and the benchmarks."""

import numpy as np
import pandas as pd


def synthetic_samples(
    patients: int = 79,
    genes: int = 500,
    *,
    planted: int = 0,
    effect: float = 1.2,
    prevalence: float = 0.5,
    seed: int = 0,
) -> pd.DataFrame:
    """Standard normal noise, but for the first `planted` genes: `effect` higher in patients who relapse."""
    rng = np.random.default_rng(seed)
    relapse = rng.permutation(np.arange(patients) < round(prevalence * patients))
    values = rng.standard_normal((patients, genes))
    values[relapse, :planted] += effect
    known = {"patient": [f"S{seed}-{row + 1:03}" for row in range(patients)], "relapse": relapse.astype(int)}
    measured = pd.DataFrame(values.round(4), columns=[f"G{gene + 1}" for gene in range(genes)])
    return pd.concat([pd.DataFrame(known), measured], axis=1)


def second_platform(samples: pd.DataFrame, *, failing: int = 0, seed: int = 0) -> pd.DataFrame:
    """The same patients, measured again in other units. The first `failing` genes read only noise."""
    rng = np.random.default_rng([seed, 1])
    values = samples.iloc[:, 2:] + 0.4 * rng.standard_normal((len(samples), samples.shape[1] - 2))
    values.iloc[:, :failing] = rng.standard_normal((len(samples), failing))
    return pd.concat([samples.iloc[:, :2], (20 + 3 * values).round(4)], axis=1)
