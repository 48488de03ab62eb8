"""Every feature through each interface that it has, at the usual size and ten times that.

Run as `python -m benchmarks.breadth [FEATURE...]`. All data are synthetic, and the servers are this
script's own, on loopback. Work that a worker does is timed from the request to the stored result.
"""

import os
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from tabulate import tabulate

from benchmarks.breadth import other_evidence, program, start_up, studies
from benchmarks.breadth.cells import FACTORS, INTERFACES, Table

FEATURES = (*program.FEATURES, *other_evidence.FEATURES, *studies.FEATURES)
START_UP = "start-up"
CHOICES = (*FEATURES, START_UP)


def show(table: Table) -> None:
    def cell(feature: str, interface: str) -> str:
        seconds = [table.seconds.get((feature, interface, factor)) for factor in FACTORS]
        return " / ".join(map(_rounded, seconds)) if any(seconds) else ""

    rows = [[name, *(cell(name, one) for one in INTERFACES)] for name in FEATURES if name in table.wanted]
    print("Seconds at the usual size / at ten times that")
    print(tabulate(rows, ["Feature", *INTERFACES], tablefmt="github"))


def _rounded(seconds: float | None) -> str:
    return "not run" if seconds is None else f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}"


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CHOICES):
        raise SystemExit(f"There is no feature {', '.join(unknown)}. Choose from {', '.join(CHOICES)}.")
    started, found = time.perf_counter(), Table(set(sys.argv[1:] or CHOICES))
    studies.measure(found)
    program.measure(found)
    other_evidence.measure(found)
    if found.seconds:
        show(found)
    if START_UP in found.wanted:
        start_up.report()
    print(f"The whole run took {time.perf_counter() - started:.0f} s.")
