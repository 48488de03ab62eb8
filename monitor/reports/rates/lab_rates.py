"""All that a lab may see of a marker's rates. Its pages, its API and its pack are made from this alone.

It gets its own counts and spells, and a band in whole percents. It gets no count of labs, no spread, no
funnel and no unrounded figure, since those move with each other lab's counts.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from monitor.analysis.rates.result import Basis, CaseMix, RateKind, RatesAnalysis, RateSpell
from monitor.analysis.rates.words import to_two_figures
from monitor.documents.rows import as_tuples
from monitor.intake.rates.periods import ReportingPeriod

FEWEST_PATIENTS = 100  # with fewer, even a lab that misses one positive in ten usually looks sound
LATEST_PERIODS = 3  # a lab is not called in line while these, added up, lie outside the band


class Standing(StrEnum):
    TOO_FEW = "too_few"
    TOO_MANY = "too_many"
    OUTSIDE = "outside_the_range"  # but not flagged
    IN_LINE = "in_line"
    TOO_LITTLE = "too_little_to_say"


@dataclass(frozen=True)
class PeriodRate:
    period: ReportingPeriod
    tested: int
    positive: int
    # Shares, in whole percents. None where nothing could be expected.
    expected: float | None
    low: float | None
    high: float | None
    flag: RateKind | None
    message: str | None  # of the flag

    @property
    def rate(self) -> float | None:
        return self.positive / self.tested if self.tested else None


@dataclass(frozen=True)
class LabSpell:
    """A `RateSpell` without its evidence, and with patients rounded as its message has them."""

    kind: RateKind
    onset: ReportingPeriod
    earliest_onset: ReportingPeriod
    first_flagged: ReportingPeriod
    last_flagged: ReportingPeriod
    last_period: ReportingPeriod
    is_over: bool
    patients: int
    patients_low: int
    patients_high: int
    message: str


@dataclass(frozen=True)
class LabRates:
    lab: str
    marker: str
    year: int | None  # the one calendar year that it is cut down to
    basis: Basis  # for its last period. Never `BOTH`, which would hint at how many labs report.
    case_mix: CaseMix  # of that period too
    standing: Standing
    periods: tuple[PeriodRate, ...]  # oldest first, and at least one
    spells: tuple[LabSpell, ...]

    @property
    def open_spell(self) -> LabSpell | None:
        return next((spell for spell in reversed(self.spells) if not spell.is_over), None)


def lab_rates(analysis: RatesAnalysis, lab: str, year: int | None = None) -> LabRates | None:
    """None if the lab has no counts, or none in that year."""
    periods = _periods(analysis, lab)
    spells = [lab_spell(spell) for spell in analysis.spells if spell.lab == lab]
    if year is not None:
        periods = [one for one in periods if one.period.first_day.year <= year]
        spells = [spell for spell in spells if _touches(spell, year)]
    shown = [one for one in periods if year in (None, one.period.first_day.year)]
    if not shown:
        return None
    standing = _standing(periods, spells)
    basis = _basis(analysis.program, shown[-1].period)
    own = rows_of(analysis.periods, lab)
    case_mix = CaseMix(own.loc[own["first_month"] == shown[-1].period.first_month, "case_mix"].item())
    return LabRates(lab, analysis.marker, year, basis, case_mix, standing, tuple(shown), tuple(spells))


def lab_spell(spell: RateSpell) -> LabSpell:
    return LabSpell(
        kind=spell.kind,
        onset=spell.onset,
        earliest_onset=spell.earliest_onset,
        first_flagged=spell.first_flagged,
        last_flagged=spell.last_flagged,
        last_period=spell.last_period,
        is_over=spell.is_over,
        patients=to_two_figures(spell.patients),
        patients_low=to_two_figures(spell.patients_low),
        patients_high=to_two_figures(spell.patients_high),
        message=spell.message,
    )


def _standing(periods: Sequence[PeriodRate], spells: Sequence[LabSpell]) -> Standing:
    for spell in reversed(spells):
        if not spell.is_over:
            return Standing(spell.kind.value)
    judged = [one for one in periods if one.tested and one.expected is not None]
    if sum(one.tested for one in judged) < FEWEST_PATIENTS:
        return Standing.TOO_LITTLE
    latest = judged[-LATEST_PERIODS:]
    fewest = sum(one.tested * (one.low or 0) for one in latest)
    most = sum(one.tested * (one.high or 1) for one in latest)
    is_inside = fewest <= sum(one.positive for one in latest) <= most
    return Standing.IN_LINE if is_inside else Standing.OUTSIDE


def rows_of(table: pd.DataFrame, lab: str) -> pd.DataFrame:
    return table[table["lab"] == lab]


def _periods(analysis: RatesAnalysis, lab: str) -> list[PeriodRate]:
    messages = dict(as_tuples(rows_of(analysis.flags, lab), "first_month", "message"))
    columns = ("first_month", "months", "tested", "positive", "expected", "low", "high", "kind")
    rows = as_tuples(rows_of(analysis.periods, lab), *columns)
    return [
        PeriodRate(
            period=ReportingPeriod(first_month, months),
            tested=tested,
            positive=positive,
            expected=_whole_percent(expected, round),
            low=_whole_percent(low, math.floor),
            high=_whole_percent(high, math.ceil),
            flag=RateKind(kind) if kind else None,
            message=messages.get(first_month),
        )
        for first_month, months, tested, positive, expected, low, high, kind in rows
    ]


def _whole_percent(share: float, to_whole: Callable[[float], int]) -> float | None:
    if math.isnan(share):
        return None
    percents = round(100 * share, 6)  # or else 0.29 would be rounded down to 28%
    return to_whole(percents) / 100


def _basis(program: pd.DataFrame, period: ReportingPeriod) -> Basis:
    """A later month's basis would tell of labs that have reported since."""
    by_then = program[program["last_month"] <= period.last_month]
    basis = Basis(by_then["basis"].iloc[-1])
    return Basis.PROGRAM if basis == Basis.BOTH else basis


def _touches(spell: LabSpell, year: int) -> bool:
    return spell.onset.first_day.year <= year <= spell.last_period.first_day.year
