"""How often the lab rules and tests fire, and intervals miss, on simulated data whose truth is known.

Run: python -m benchmarks.lab_error_rates [--only rules|coverage|references]
"""

import argparse
import os
from dataclasses import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.files.program import analyze_program
from monitor.analysis.grading.verdicts import awaits_ruling, challenge_verdicts
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.intake.markers import UNINTERPRETABLE
from monitor.intake.presets import PRESETS
from monitor.stats.pooling import pool

RULES = ("gee", "concordance", "persistent")
SCHEMES = {  # and how many programs of each
    "60 labs, 12 rounds": (Scheme(labs=60, rounds=12), 16),
    "60 labs, 12 rounds, no lasting differences": (Scheme(labs=60, rounds=12, lab_sd=0), 16),
    "60 labs, 3 rounds": (Scheme(labs=60, rounds=3), 25),
    "8 labs, 12 rounds": (Scheme(labs=8, rounds=12), 60),
    "60 labs, 6 rounds, 2 cores a case": (Scheme(labs=60, rounds=6, cores_per_case=2), 16),
}
# Cores to a case, and the correlation of their errors.
CLUSTERS = ((1, 0), (2, 0.5), (2, 1), (3, 0.5), (3, 1))
ONE_LAB = Thresholds(reference="reference_labs", reference_labs=("001",))
REFERENCES = {
    "staff": Thresholds(),
    "staff, flat grading": Thresholds(grading="flat"),
    "participants": Thresholds(reference="participants"),
    "three reference labs": Thresholds(reference="reference_labs", reference_labs=("001", "002", "003")),
    "one reference lab": ONE_LAB,
    "one reference lab, trusted": ONE_LAB.model_copy(update={"lone_reference": "trusted"}),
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


def clustered_round(
    rng: np.random.Generator, name: str, accuracy: np.ndarray, cores_per_case: int, correlation: float
) -> ChallengeCalls:
    """54 cores, two thirds of them positive. Each lab is right with its `accuracy`, and loses a tenth."""
    cases = np.arange(54) // cores_per_case
    reference = (np.arange(54) < 36).astype(np.int8)
    own, of_case = rng.random((2, 54, len(accuracy))) < accuracy
    together = rng.random(own.shape) < correlation
    right = np.where(together[cases], of_case[cases], own)
    level = np.where(right, reference[:, None], 1 - reference[:, None])
    return ChallengeCalls(
        round=name,
        marker=PRESETS["ER"],
        thresholds=Thresholds(),
        labs=tuple(map(str, range(len(accuracy)))),
        cores=tuple(map(str, range(54))),
        cases=tuple(f"{name}-{case}" for case in cases),
        level=np.where(rng.random(level.shape) < 0.1, UNINTERPRETABLE, level).astype(np.int8),
        reference=reference,
    )


def clustered_coverage(cores_per_case: int, correlation: float, labs: int = 1000) -> dict[str, float]:
    """Of labs whose accuracy is 80% to 99%, over 4 rounds. Patient impact has the simple limits."""
    rng = np.random.default_rng(0)
    accuracy = rng.uniform(0.8, 0.99, labs)
    rounds = [clustered_round(rng, name, accuracy, cores_per_case, correlation) for name in "1234"]
    analysis = analyze_marker(rounds)

    def covered(table: pd.DataFrame, name: str) -> float:
        truth = accuracy[table["lab"].astype(int)]
        return float(((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"])).mean())

    return {
        **{name: covered(analysis.results, name) for name in ("sensitivity", "specificity", "concordance")},
        "pooled": covered(analysis.labs, "sensitivity"),
        "simple": covered(analysis.labs, "simple_sensitivity"),
    }


def print_error_rates() -> None:
    rows = {f"healthy: {name}": shares(*scheme, []) for name, scheme in SCHEMES.items()}
    usual, labs = Scheme(labs=120, rounds=12), tuple(f"{lab:03d}" for lab in range(1, 13))
    rows["steady lean, both markers"] = shares(
        usual, 20, [Fault("under", labs, marker=one) for one in ("ER", "PR")]
    )
    rows["steady lean, ER only"] = shares(usual, 6, [Fault("under", labs)])
    rows["lean from round 7, ER only"] = shares(usual, 6, [Fault("under", labs, start=7)])
    print(pd.DataFrame(rows).T.map("{:.1%}".format).to_string())


def print_coverage() -> None:
    print("Coverage of the pooled interval:", *(f"{coverage(t):.1%} at t = {t};" for t in (0, 0.5, 1, 1.5)))
    rows = {
        f"{cores} to a case, correlation {correlation}": clustered_coverage(cores, correlation)
        for cores, correlation in CLUSTERS
    }
    print(pd.DataFrame(rows).T.map("{:.1%}".format).to_string())


def outcomes(challenges: list[ChallengeCalls], thresholds: Thresholds, faulty: tuple[str, ...]) -> pd.Series:
    """Shares of the slides in rounds that are not split, and of the rounds."""
    challenges = [replace(challenge, thresholds=thresholds) for challenge in challenges]
    verdicts = pd.concat([challenge_verdicts(one) for one in challenges if not awaits_ruling(one)])
    failed = verdicts["verdict"] == "unsatisfactory"
    sound = ~verdicts["lab"].isin(faulty)
    return pd.Series(
        {
            "sound: cases wrong": verdicts["error_cases"][sound].sum() / verdicts["cases"][sound].sum(),
            "sound: failed": failed[sound].mean(),
            "faulty: failed": failed[~sound].mean(),
            "split": np.mean([awaits_ruling(one) for one in challenges]),
        }
    )


def print_references() -> None:
    """The default world of `stainwatch simulate`, under each kind of reference."""
    for faulty in ((), ("037", "038", "039", "040"), ("001",)):
        faults = [Fault("under", faulty, marker=name) for name in Scheme().markers if faulty]
        programs = [simulate_challenges(Scheme(), faults, seed) for seed in range(10)]
        challenges = [one for program in programs for rounds in program.values() for one in rounds]
        rows = {name: outcomes(challenges, thresholds, faulty) for name, thresholds in REFERENCES.items()}
        print("Labs that under-stain:", ", ".join(faulty) or "none")
        print(pd.DataFrame(rows).T.dropna(axis=1).map("{:.1%}".format).to_string())


if __name__ == "__main__":
    parts = {"rules": print_error_rates, "coverage": print_coverage, "references": print_references}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for part in [only] if only else parts:
        parts[part]()
