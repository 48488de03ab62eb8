"""Run as `python -m benchmarks.drill [SEED [TIMES]]`. It exits with 1 if a check fails.

TIMES makes it that many times longer; with 0 it has only the faults in jobs. All data are synthetic.
"""

import sys

from benchmarks.drill import drill

SIZES = {"production": (28, 400), "embedded": (16, 150)}  # faults, and acknowledged submissions

seed = int(sys.argv[1]) if sys.argv[1:] else 0
times = int(sys.argv[2]) if sys.argv[2:] else 1
failed = False
for set_up, (faults, submissions) in SIZES.items():
    outcome = drill(set_up, times * faults, times * submissions, seed, with_jobs=True)
    print(
        f"{set_up}: {outcome.faults.total()} faults and {outcome.acknowledged:,} acknowledged submissions "
        f"in {outcome.seconds:.0f} s"
    )
    for name, count in [*sorted(outcome.faults.items()), *outcome.counts.items()]:
        print(f"{count:8,} {name}")
    print("\n".join(f"FAILED: {one}" for one in outcome.problems) or "Every check passed.", flush=True)
    failed |= bool(outcome.problems)
sys.exit(failed)
