"""What a lab's own positivity rates say of a change. The words give its own counts alone."""

import datetime as dt
import math

import pandas as pd

from monitor.analysis.rates.result import RateKind, RatesAnalysis
from monitor.intake.rates.periods import ReportingPeriod, month_number
from monitor.reports.corrective.facts import Effect, NextResults
from monitor.stats.recovery import Fault, Pooled, has_recovered
from monitor.wording import counted, month_in_words, percent

EITHER_FAULT = (Fault(-1), Fault(1))
NO_COUNTS = "The lab has no rates yet for a period that began after the change."
TOO_LITTLE = "That is too little evidence either way, and further counts will add to it."


def since(
    analysis: RatesAnalysis | None, lab: str, changed_on: dt.date, raised_on: dt.date, *, was_flagged: bool
) -> NextResults:
    """Periods are added up until they decide it. Later trouble is a new problem if it follows `raised_on`."""
    if analysis is None:
        return NextResults(Effect.NOT_YET_KNOWN, [NO_COUNTS])
    periods = analysis.periods
    own = periods[(periods["lab"] == lab) & (periods["tested"] > 0) & periods["expected"].notna()]
    later = own[own["first_month"] > month_number(changed_on)]
    if later.empty:
        return NextResults(Effect.NOT_YET_KNOWN, [NO_COUNTS])
    faults = _faults(analysis, own, lab, changed_on) if was_flagged else EITHER_FAULT
    for length in range(1, len(later) + 1):
        so_far = later.iloc[:length]
        pooled = _pooled(so_far)
        spread = _spread(analysis, _period(so_far, -1))
        recovered = has_recovered(pooled, spread, faults, is_flagged=bool(so_far["kind"].iloc[-1]))
        if recovered is None:
            continue
        if recovered and (relapse := _first_flagged(later.iloc[length:], raised_on)):
            finding = f"The lab's rates were flagged for {relapse.in_words}, which is after the change."
            return NextResults(Effect.NOT_BORNE_OUT, [finding])
        if recovered:
            finding = "That is within the lab's expected range."
            return NextResults(Effect.BORNE_OUT, [f"{_counts(so_far)} {finding}"])
        finding = f"That is too {'few' if pooled.shift < 0 else 'many'} for the lab's expected range."
        return NextResults(Effect.NOT_BORNE_OUT, [f"{_counts(so_far)} {finding}"])
    return NextResults(Effect.NOT_YET_KNOWN, [f"{_counts(later)} {TOO_LITTLE}"])


def _first_flagged(periods: pd.DataFrame, before: dt.date) -> ReportingPeriod | None:
    has_ended = periods["first_month"] + periods["months"] <= month_number(before)
    flagged = periods[has_ended & periods["kind"].astype(bool)]
    return _period(flagged, 0) if len(flagged) else None


def _faults(analysis: RatesAnalysis, own: pd.DataFrame, lab: str, changed_on: dt.date) -> tuple[Fault, ...]:
    """That of the lab's last spell before the change."""
    spells = [one for one in analysis.spells if one.lab == lab and one.onset.first_day <= changed_on]
    if not spells:
        return EITHER_FAULT
    spell = spells[-1]
    last_month = min(spell.last_period.last_month, month_number(changed_on))
    during = own[own["first_month"].between(spell.onset.first_month, last_month)]
    way = -1 if spell.kind == RateKind.TOO_FEW else 1
    return (Fault(way, _pooled(during) if len(during) else None),)


def _pooled(periods: pd.DataFrame) -> Pooled:
    tested = int(periods["tested"].sum())
    expected = float((periods["expected"] * periods["tested"]).sum()) / tested
    return Pooled(tested, int(periods["positive"].sum()), expected)


def _spread(analysis: RatesAnalysis, period: ReportingPeriod) -> float:
    """As it was known at the time. A lab that is compared with its own past has none."""
    known = analysis.program.loc[analysis.program["last_month"] <= period.last_month, "spread"]
    spread = float(known.iloc[-1]) if len(known) else math.nan
    return 0 if math.isnan(spread) else spread


def _period(periods: pd.DataFrame, place: int) -> ReportingPeriod:
    return ReportingPeriod(int(periods["first_month"].iloc[place]), int(periods["months"].iloc[place]))


def _counts(periods: pd.DataFrame) -> str:
    pooled = _pooled(periods)
    first = month_in_words(_period(periods, 0).first_day)
    last = month_in_words(_period(periods, -1).last_day)
    when = f"In {first}" if first == last else f"From {first} to {last}"
    share = percent(pooled.positive / pooled.tested, 0)
    return f"{when}, {pooled.positive:,} of {counted(pooled.tested, 'patient')} tested positive ({share})."
