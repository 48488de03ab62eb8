"""How often the lab rules and tests fire, and intervals miss, on simulated data whose truth is known.

Run: python -m benchmarks.lab_error_rates
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis.files.program import analyze_program
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.stats.pooling import pool

RULES = ("gee", "concordance", "persistent")
SCHEMES = {  # and how many programs of each
    "60 labs, 12 rounds": (Scheme(labs=60, rounds=12), 16),
    "60 labs, 12 rounds, no lasting differences": (Scheme(labs=60, rounds=12, lab_sd=0), 16),
    "60 labs, 3 rounds": (Scheme(labs=60, rounds=3), 25),
    "8 labs, 12 rounds": (Scheme(labs=8, rounds=12), 60),
    "60 labs, 6 rounds, 2 cores a case": (Scheme(labs=60, rounds=6, cores_per_case=2), 16),
}


def shares(scheme: Scheme, programs: int, faults: list[Fault]) -> pd.Series:
    """Among the faulty labs if there are any: flags per lab and round, and tests with p <= 0.05."""
    labs = {lab for fault in faults for lab in fault.labs}
    found = []
    for seed in range(programs):
        tables = analyze_program(simulate_challenges(scheme, faults, seed)).tables()
        results, flags, by_round, by_marker = (
            tables[name][tables[name]["lab"].isin(labs)] if labs else tables[name]
            for name in ("results", "flags", "labs", "lab_by_marker")
        )
        found.append(
            {
                **{rule: (flags["rule"] == rule).sum() / len(results) for rule in RULES},
                "lab x round": (by_round["lab_by_round_p"][by_round["marker"] == "ER"] <= 0.05).mean(),
                "lab x marker": (by_marker["p"] <= 0.05).mean(),
            }
        )
    return pd.DataFrame(found).mean()


def coverage(spread: float, labs: int = 1000) -> float:
    """Of the median round's accuracy, over labs with 2 to 13 rounds of 6 to 34 cases."""
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.9, 0.999, (labs, 1))
    n = rng.integers(6, 35, (labs, 13)) * (np.arange(13) < rng.integers(2, 14, (labs, 1)))
    pooled = pool(rng.binomial(n, expit(logit(truth) + spread * rng.normal(size=n.shape))), n)
    return float(((pooled.low <= truth[:, 0]) & (truth[:, 0] <= pooled.high)).mean())


if __name__ == "__main__":
    rows = {f"healthy: {name}": shares(*scheme, []) for name, scheme in SCHEMES.items()}
    usual, labs = Scheme(labs=120, rounds=12), tuple(f"{lab:03d}" for lab in range(1, 13))
    rows["steady lean, both markers"] = shares(
        usual, 20, [Fault("under", labs, marker=one) for one in ("ER", "PR")]
    )
    rows["steady lean, ER only"] = shares(usual, 6, [Fault("under", labs)])
    rows["lean from round 7, ER only"] = shares(usual, 6, [Fault("under", labs, start=7)])
    print(pd.DataFrame(rows).T.map("{:.1%}".format).to_string())
    print("Coverage of the pooled interval:", *(f"{coverage(t):.1%} at t = {t};" for t in (0, 0.5, 1, 1.5)))
