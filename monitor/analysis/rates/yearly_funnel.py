"""The funnel of each calendar year, from that year's counts alone."""

import numpy as np
import pandas as pd
from scipy.special import expit

from monitor.analysis.rates.arranging import Arranged
from monitor.intake.rates.periods import MONTHS_IN_YEAR
from monitor.stats.rates.funnel import Z_95, Z_998, funnel, pooled_rates
from monitor.stats.rates.spread import PUBLISHED_SPREAD

LIMITS = {"low_95": -Z_95, "high_95": Z_95, "low_998": -Z_998, "high_998": Z_998}
FUNNEL_COLUMNS = {
    "year": "int64",
    "lab": "str",
    "tested": "int64",
    "positive": "int64",
    **dict.fromkeys(["expected", "adjusted", "adjusted_tested", "target", *LIMITS], "float64"),
}


def yearly_funnel(arranged: Arranged, fewest_labs: int, *, published: bool) -> pd.DataFrame:
    """With fewer labs than that, the allowance is a fixed one, about any published rates."""
    reports = arranged.reports
    years = reports.last_month // MONTHS_IN_YEAR
    has_patients = reports.tested.any(axis=1)
    columns: dict[str, list] = {name: [] for name in FUNNEL_COLUMNS}
    for year in np.unique(years[has_patients]).tolist():
        strata = reports.strata.known_by((year + 1) * MONTHS_IN_YEAR - 1)
        of_year = reports.part((years == year) & has_patients, strata)
        labs, place = np.unique(of_year.lab, return_inverse=True)
        tested, positive = np.zeros((2, len(labs), len(strata.labels)))
        np.add.at(tested, place, of_year.tested)
        np.add.at(positive, place, of_year.positive)

        is_small = len(labs) < fewest_labs
        pooled = pooled_rates(tested, positive, strata.covers())
        rates = expit(strata.starting) if is_small and published else pooled
        drawn = funnel(tested, positive, rates, PUBLISHED_SPREAD if is_small else None)
        counts = {"tested": tested.sum(axis=1), "positive": positive.sum(axis=1)}
        figures = {
            "expected": drawn.expected,
            "adjusted": drawn.adjusted,
            "adjusted_tested": drawn.adjusted_tested,
            "target": drawn.target,
        }
        limits = {name: drawn.limit(z) for name, z in LIMITS.items()}
        named = {"year": year, "lab": arranged.labs[labs], **counts, **figures, **limits}
        for name, values in named.items():
            columns[name] += np.broadcast_to(values, len(labs)).tolist()
    return pd.DataFrame(columns).astype(FUNNEL_COLUMNS).sort_values(["lab", "year"], ignore_index=True)
