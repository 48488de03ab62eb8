"""How soon rule `drift` catches a mild drift, beside the GEE rule, in synthetic programs of many shapes.

python -m benchmarks.drift [--effort 1]
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from tabulate import tabulate

from monitor.analysis.analyze import analyze_marker
from monitor.analysis.simulate import Fault, Scheme, simulate_challenges

USUAL = Scheme(labs=72, rounds=16, cores=45, markers=("ER",), lost=0.16)
FOLLOWED = 9  # rounds; a drift that is missed counts as one more
SHAPES = {
    "72 labs": USUAL,
    "10 labs": replace(USUAL, labs=10),
    "30 labs": replace(USUAL, labs=30),
    "300 labs": replace(USUAL, labs=300),
    "20 cores": replace(USUAL, cores=20),
    "3 cores per case": replace(USUAL, cores_per_case=3),
    "3% weak cores": replace(USUAL, weak=0.03),
    "40% weak cores": replace(USUAL, weak=0.4),
    "Twice the harmless variation": replace(USUAL, lab_sd=0.2, run_sd=0.3),
    "Three times the readers' habits": replace(USUAL, habit_sd=0.9),
}


def trial(scheme: Scheme, seed: int, found: dict[str, dict[str, list[float]]]) -> None:
    """One lab in ten drifts by 1, from a round between 5 and 8."""
    faults = [
        Fault(("under", "over")[(place + seed) % 2], (lab,), start=5 + (place + seed) // 2 % 4, size=1)
        for place, lab in enumerate(scheme.lab_codes[: scheme.labs // 10])
    ]
    challenges = [
        replace(challenge, protocols={}) for challenge in simulate_challenges(scheme, faults, seed)["ER"]
    ]
    plain = analyze_marker([replace(challenge, percent=None) for challenge in challenges]).flags
    measured = analyze_marker(challenges).flags
    rules = {
        "GEE": plain[plain["rule"] == "gee"],
        "calls": plain[plain["rule"] == "drift"],
        "percent": measured[measured["rule"] == "drift"],
    }
    for rule, flags in rules.items():
        healthy = scheme.lab_codes[len(faults) :]
        found[rule]["false"].append(flags["lab"].isin(healthy).sum() / (len(healthy) * scheme.rounds))
        found[rule]["rounds"] += [_rounds_to_catch(flags, fault) for fault in faults]


def _rounds_to_catch(flags: pd.DataFrame, fault: Fault) -> int:
    right = flags[(flags["lab"] == fault.labs[0]) & (flags["kind"] == f"{fault.kind}_staining")]
    waits = right["round"].astype(int) - fault.start + 1
    return int(min([*waits[waits > 0], FOLLOWED + 1]))


def compare(name: str, scheme: Scheme, effort: float) -> list[str]:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    programs = max(round(effort * np.clip(2400 / scheme.labs, 10, 100)), 1)
    for seed in range(programs):
        trial(scheme, seed, found)
    cells = [f"{np.mean(one['rounds']):.1f} at {np.mean(one['false']):.2%}" for one in found.values()]
    return [name, str(programs), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="scales the number of programs")
    effort = parser.parse_args().effort
    print("Simulated: mean rounds to the first flag, at false alarms per healthy lab-round")
    rows = [compare(name, scheme, effort) for name, scheme in SHAPES.items()]
    print(tabulate(rows, ["Program", "Runs", "GEE rule", "Drift, calls", "Drift, percentages"], "github"))


if __name__ == "__main__":
    main()
