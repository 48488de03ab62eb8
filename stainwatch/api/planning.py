"""Before any slide is cut: `plan` and `simulate`."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from monitor.analysis.planning import Plan, PlanOptions, make_plan
from monitor.analysis.simulate import Scheme, read_fault, simulate_table


def plan(**options: Any) -> Plan:
    """Find the cores needed to show an accuracy, and the drift that a planned round can detect.

    Shares run from 0 to 1.

    Parameters
    ----------
    accuracy : float, default 0.95
        A good lab's sensitivity and specificity.
    lower_limit : float, default 0.9
        What the 95% interval must stay above.
    cores : int, default 45
        Per slide, one per case.
    labs : int, default 40
        The number taking part.
    negative : float, default 0.28
        The share of negative cores.
    weak : float, default 0.14
        The share of weak positive cores.
    lost : float, default 0.16
        The share of uninterpretable calls.
    percentages : bool, default True
        Whether labs give percentages, and not just positive or negative.
    false_alarms : float, optional
        The share of healthy labs flagged for drift in a round. By default, as in a new program.

    Returns
    -------
    Plan
        The DataFrames `sample_size`, which is exact, and `detection` and `detectable`, which are simulated.
        `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If an option is unknown or out of range, or the lower limit is not below the accuracy.

    Examples
    --------
    Even a lab that makes no errors needs 36 positive cases to show a sensitivity above 90%:

    >>> import stainwatch
    >>> planned = stainwatch.plan(accuracy=1, lower_limit=0.9, cores=20, labs=10)
    >>> print(planned.sample_size["cases"][0])
    36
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
    """Make a synthetic program with known faults, as the table that `analyze` reads.

    Parameters
    ----------
    labs : int, default 40
        The number of labs. Their codes are 001, 002 and so on.
    rounds : int, default 12
        The number of rounds.
    cores : int, default 50
        Per slide.
    markers : list of str, default ("ER", "PR")
        HER2 is scored 0 to 3+, and others in percent.
    faults : str or list of str, optional
        Each is a kind and its details, such as ``"under lab=7 from=5 change=lot"``. The kinds are under,
        over, rotated, mirrored, flipped, shifted, swapped, uninterpretable and balanced.
    seed : int, default 0
        The same seed gives the same table.

    Returns
    -------
    DataFrame
        A row per round, marker, lab and core, with the reference as the lab REFERENCE.

    Raises
    ------
    InputError
        If a fault cannot be read, or the program is too large.

    Examples
    --------
    >>> import stainwatch
    >>> calls = stainwatch.simulate(labs=3, rounds=2, cores=10, markers=["ER"], faults="under lab=2 from=2")
    >>> sorted(set(calls["lab"]))
    ['001', '002', '003', 'REFERENCE']
    >>> len(calls)
    80
    """
    names = tuple(name.strip() for name in (markers.split(",") if isinstance(markers, str) else markers))
    planted = [read_fault(text) for text in ([faults] if isinstance(faults, str) else faults)]
    return simulate_table(Scheme(labs, rounds, cores, names), planted, seed)
