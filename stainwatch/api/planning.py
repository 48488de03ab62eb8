"""Before any slide is cut: `plan` and `simulate`."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from monitor.analysis.planning import Plan, PlanOptions, make_plan
from monitor.analysis.simulate import Scheme, read_fault, simulate_table


def plan(**options: Any) -> Plan:
    """The cores needed for a wanted lower limit, and the drift that a planned round can detect.

    The keywords are `accuracy`, `lower_limit`, `cores`, `labs`, `negative`, `weak`, `lost`, `percentages`
    and `false_alarms`. Shares run from 0 to 1.
    """
    return make_plan(PlanOptions.parse(**options))


def simulate(
    *,
    labs: int = Scheme.labs,
    rounds: int = Scheme.rounds,
    cores: int = Scheme.cores,
    markers: str | Sequence[str] = Scheme.markers,
    faults: str | Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """A synthetic program, as the table that `analyze` reads.

    A fault is written as on the command line, such as "under lab=7 from=5 change=lot".
    """
    names = tuple(name.strip() for name in (markers.split(",") if isinstance(markers, str) else markers))
    planted = [read_fault(text) for text in ([faults] if isinstance(faults, str) else faults)]
    return simulate_table(Scheme(labs, rounds, cores, names), planted, seed)
