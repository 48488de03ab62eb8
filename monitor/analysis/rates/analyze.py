"""One marker's counts into its `RatesAnalysis`."""

import numpy as np
import pandas as pd

from monitor.analysis.rates.arranging import Arranged, arrange
from monitor.analysis.rates.case_mix import case_mixes
from monitor.analysis.rates.published import PublishedRates, published_rates
from monitor.analysis.rates.result import Basis, RatesAnalysis
from monitor.analysis.rates.spells import SIDES, Histories, kinds
from monitor.analysis.rates.yearly_funnel import FUNNEL_COLUMNS, yearly_funnel
from monitor.stats.arrays import Indices
from monitor.stats.rates.founding import founding
from monitor.stats.rates.readings import Readings
from monitor.stats.rates.reports import Reports
from monitor.stats.rates.watch import watch

FEWEST_LABS = 5  # with patients, before any lab is judged by the others' counts
SURE_CENTRE = 0.1  # the SD in log odds below which published rates no longer matter

_PERIOD = {"lab": "str", "first_month": "int64", "months": "int64"}
_FIGURES = ("expected", "low", "high", "chance_too_few", "chance_too_many")
COLUMNS = {
    "periods": {
        **_PERIOD,
        "tested": "int64",
        "positive": "int64",
        **dict.fromkeys(_FIGURES, "float64"),
        "kind": "str",
        "case_mix": "str",
    },
    "flags": {**_PERIOD, "kind": "str", "message": "str"},
    "program": {
        "last_month": "int64",
        "basis": "str",
        "labs": "int64",
        "spread": "float64",
        "rate": "float64",
    },
    "funnel": FUNNEL_COLUMNS,
}


def analyze_rates(marker: str, counts: pd.DataFrame) -> RatesAnalysis:
    """`counts` is a `count_table`, in which no two of a lab's periods overlap."""
    if counts.empty:
        tables = {name: pd.DataFrame(columns=list(kinds)).astype(kinds) for name, kinds in COLUMNS.items()}
        return RatesAnalysis(marker, spells=(), **tables)

    published = published_rates(marker)
    arranged = arrange(counts, published)
    reports = arranged.reports
    labs = _labs_so_far(reports)
    readings, hindsight = _read(counts, arranged, labs, published)
    bases = _bases(labs, readings, published)
    program = _program(reports, labs, readings, bases)

    alphabetical = np.argsort(np.argsort(arranged.labs))
    order = np.argsort(alphabetical[reports.lab], kind="stable")
    readings = readings.take(order)
    periods = _periods(arranged, order, readings)
    histories = Histories(marker, periods, readings, hindsight.take(order), bases[order].tolist())
    flags = periods.loc[list(histories.messages), [*_PERIOD, "kind"]].reset_index(drop=True)
    flags["message"] = pd.Series(list(histories.messages.values()), dtype="str")
    funnel = yearly_funnel(arranged, FEWEST_LABS, published=published is not None)
    return RatesAnalysis(marker, periods, flags, program, funnel, tuple(histories.spells()))


def _labs_so_far(reports: Reports) -> Indices:
    """Per report: how many labs had counted a patient by the end of its period."""
    with_patients = np.flatnonzero(reports.tested.any(axis=1))
    _, firsts = np.unique(reports.lab[with_patients], return_index=True)
    return np.searchsorted(np.sort(reports.last_month[with_patients[firsts]]), reports.last_month, "right")


def _read(
    counts: pd.DataFrame, arranged: Arranged, labs: Indices, published: PublishedRates | None
) -> tuple[Readings, Readings]:
    """As they were read at the time, and as they are read once there are enough labs.

    Until then, each lab is watched as if it were the only one.
    """
    reports = arranged.reports
    is_early = labs < FEWEST_LABS
    parts, rows = [], []
    pooled = None
    if not is_early.all():
        founded = founding(reports, int(reports.last_month[~is_early].min()))
        pooled = watch(reports, founded, published=published is not None)
        rows.append(np.flatnonzero(~is_early))
        parts.append(pooled.take(rows[0]))
    if is_early.any():
        early = counts[counts["first_month"] + counts["months"] - 1 <= reports.last_month[is_early].max()]
        for lab in np.unique(reports.lab[is_early]):
            own = arrange(early[early["lab"] == arranged.labs[lab]], published)
            rows.append(np.flatnonzero(is_early & (reports.lab == lab)))
            parts.append(watch(own.reports, None, published=published is not None))
    at_the_time = Readings.joined(parts).take(np.argsort(np.concatenate(rows)))
    return at_the_time, pooled or at_the_time


def _bases(labs: Indices, readings: Readings, published: PublishedRates | None) -> np.ndarray:
    bases = np.empty(len(labs), dtype=object)
    bases[:] = [Basis.PROGRAM]
    if published:
        bases[readings.centre_sd > SURE_CENTRE] = [Basis.BOTH]
    bases[labs < FEWEST_LABS] = [Basis.PUBLISHED if published else Basis.OWN]
    return bases


def _program(reports: Reports, labs: Indices, readings: Readings, bases: np.ndarray) -> pd.DataFrame:
    months, firsts, sizes = np.unique(reports.last_month, return_index=True, return_counts=True)
    table = {
        "last_month": months,
        "basis": [str(basis) for basis in bases[firsts]],
        "labs": labs[firsts],
        "spread": readings.spread[firsts],
        "rate": np.add.reduceat(readings.rate, firsts) / sizes,
    }
    return pd.DataFrame(table).astype(COLUMNS["program"])


def _periods(arranged: Arranged, order: Indices, readings: Readings) -> pd.DataFrame:
    reports = arranged.reports
    tested = reports.tested.sum(axis=1)[order]
    table = {
        "lab": arranged.labs[reports.lab[order]],
        "first_month": (reports.last_month - reports.months + 1)[order],
        "months": reports.months[order],
        "tested": tested,
        "positive": reports.positive.sum(axis=1)[order],
        "expected": readings.expected,
        "low": readings.low,
        "high": readings.high,
        **{
            f"chance_{kind}": readings.chances[:, side].sum(axis=1).clip(0, 1) for kind, side in SIDES.items()
        },
        "kind": kinds(readings, tested),
        "case_mix": case_mixes(reports)[order],
    }
    return pd.DataFrame(table).astype(COLUMNS["periods"])
