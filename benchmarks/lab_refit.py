"""CPU time and memory of one marker's analysis, on simulated programs. Run: python -m benchmarks.lab_refit"""

import os
import resource
from dataclasses import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.timing import cpu_seconds
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.simulate import Scheme, simulate_challenges
from monitor.analysis.stored import MarkerAnalysis
from tests.support.labs import read_back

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


def measure(name: str, challenges: list[ChallengeCalls], others: list[ChallengeCalls], repeats: int) -> None:
    done: list[MarkerAnalysis] = []
    full = cpu_seconds(lambda: done.append(analyze_marker(challenges, others=others)), repeats)
    analysis = done[0]
    size = len(analysis.to_bytes()) + len(analysis.state_to_bytes())
    changed = [*challenges[:-1], corrected(challenges[-1])]
    refit = cpu_seconds(lambda: analyze_marker(changed, analysis, others), repeats)
    storage = cpu_seconds(lambda: read_back(analysis), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name}: full {full:.2f} s, refit {refit:.3f} s, store and load {storage:.3f} s "
        f"({size / 1e6:.1f} MB), peak memory so far {peak:.0f} MB"
    )


if __name__ == "__main__":
    usual = simulate_challenges(Scheme(labs=88, rounds=13))
    measure("88 labs x 13 rounds", usual["ER"], usual["PR"], 5)
    large = simulate_challenges(Scheme(labs=1000, rounds=40, reused=0))
    measure("1,000 labs x 40 rounds", large["ER"], large["PR"], 1)
    measure(f"the same with {CONTROLS} control cases", with_controls(large["ER"]), large["PR"], 1)
