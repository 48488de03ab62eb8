"""CPU time and memory of one marker's analysis, on simulated programs. Run: python -m benchmarks.lab_refit"""

import os
import resource
import subprocess
import sys
from dataclasses import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.timing import cpu_seconds
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.simulate import Scheme, simulate_challenges
from monitor.analysis.stored import MarkerAnalysis
from monitor.reports.lab_charts import forest_chart, history_chart

CONTROLS = 3


def with_controls(challenges: list[ChallengeCalls]) -> list[ChallengeCalls]:
    """The first round's first cores come back in every round, which links all of them."""
    first = challenges[0]

    def reused(challenge: ChallengeCalls, name: str) -> np.ndarray:
        return np.concatenate([getattr(first, name)[:CONTROLS], getattr(challenge, name)[CONTROLS:]])

    names = ("level", "percent", "reference")
    return [
        replace(
            one, cases=(*first.cases[:CONTROLS], *one.cases[CONTROLS:]), **{n: reused(one, n) for n in names}
        )
        for one in challenges
    ]


def corrected(challenge: ChallengeCalls) -> ChallengeCalls:
    """One lab changes ten calls."""
    level = challenge.level.copy()
    level[:10, 0] = level[:10, 0] == 0
    return replace(challenge, level=level)


def measure(
    name: str, challenges: list[ChallengeCalls], others: list[ChallengeCalls], repeats: int
) -> MarkerAnalysis:
    done: list[MarkerAnalysis] = []
    full = cpu_seconds(lambda: done.append(analyze_marker(challenges, others=others)), repeats)
    analysis, stored = done[0], done[0].to_bytes()
    changed = [*challenges[:-1], corrected(challenges[-1])]
    refit = cpu_seconds(lambda: analyze_marker(changed, analysis, others), repeats)
    storage = cpu_seconds(lambda: MarkerAnalysis.from_bytes(analysis.to_bytes()), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name}: full {full:.2f} s, refit {refit:.3f} s, store and load {storage:.3f} s "
        f"({len(stored) / 1e6:.1f} MB), peak memory so far {peak:.0f} MB"
    )
    return analysis


def measure_charts(analysis: MarkerAnalysis) -> None:
    rows = analysis.results[analysis.results["lab"] == "001"]
    history = cpu_seconds(lambda: history_chart({"ER": rows, "PR": rows}), 9)
    forest = cpu_seconds(lambda: forest_chart(rows, analysis.labs.iloc[0]), 9)
    print(f"  history chart {1000 * history:.0f} ms, forest plot {1000 * forest:.0f} ms")


def measure_command(path: str) -> None:
    def run() -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "stainwatch", "analyze", path, "--json"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    print(f"`analyze` on the reference program, whole process: {np.median([run() for _ in range(3)]):.2f} s")


if __name__ == "__main__":
    if folder := os.environ.get("STAINWATCH_REFERENCE_DATA"):
        measure_command(f"{folder}/program/results.csv")
    usual = simulate_challenges(Scheme(labs=88, rounds=13))
    measure_charts(measure("88 labs x 13 rounds", usual["ER"], usual["PR"], 5))
    large = simulate_challenges(Scheme(labs=1000, rounds=40, reused=0))
    measure("1,000 labs x 40 rounds", large["ER"], large["PR"], 1)
    measure(f"the same with {CONTROLS} control cases", with_controls(large["ER"]), large["PR"], 1)
