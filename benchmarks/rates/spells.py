"""How true a spell's onset, patients and end are, and how often the band holds, in synthetic programs.

Run: python -m benchmarks.rates.spells [programs]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.rates.simulated import FIRST_MONTH, HER2, Program, World, draw, lab_code
from monitor.analysis.rates.analyze import analyze_rates
from monitor.analysis.rates.result import RateKind, RatesAnalysis

USUAL = World(months=36, onsets=(0, 23), faults=(0.05, 0.1, 0.2, -0.6) * 3)
WORLDS = {
    "ER, monthly": USUAL,
    "Quarterly": replace(USUAL, lengths=(3,)),
    "Large labs": replace(USUAL, yearly_patients=2000),
    "Gross faults (40% to all missed)": replace(USUAL, faults=(0.4, 0.7, 1.0) * 3),
    "HER2": replace(USUAL, marker="HER2", rates=HER2, faults=(0.5, -0.05, -0.1, -0.6) * 3),
    "Faults grow over a year": replace(USUAL, ramp=12),
    "Faults grow over two years": replace(USUAL, ramp=24, onsets=(0, 11)),
    "Faults mostly in grade 3": replace(USUAL, weak_only=True, faults=(0.2, 0.3) * 5),
    "Faults from the first month": replace(USUAL, onsets=(0, 0)),
    "Totals only": replace(USUAL, totals_labs=1),
    "All fall by 0.15 a year": replace(USUAL, trend=-0.15),
    "4 labs": replace(USUAL, labs=4, faults=(0.1, 0.2, 0.3), onsets=(0, 11)),
}
FIXED = World(onsets=(6, 18), lasts=12, faults=(0.05, 0.1, 0.2, -0.6) * 3)
LOOKS = (12, 18, 24, 30, 36)  # months at which each program is analysed


def true_spells(program: Program, analysis: RatesAnalysis) -> Iterator[dict]:
    for spell in analysis.spells:
        lab = int(spell.lab)
        fault, onset = program.fault[lab], FIRST_MONTH + program.onset[lab]
        is_right_way = fault > 0 if spell.kind == RateKind.TOO_FEW else fault < 0
        if not is_right_way or spell.last_flagged.last_month < onset:
            continue
        wrong = program.wrong[: spell.last_flagged.last_month - FIRST_MONTH + 1, lab].sum()
        yield {
            "fault": fault,
            "error": max(spell.onset.first_month - onset, onset - spell.onset.last_month, 0),
            "covered": spell.earliest_onset.first_month <= onset,
            "spare": max(onset - spell.earliest_onset.first_month, 0),
            "in_range": round(spell.patients_low) <= wrong <= round(spell.patients_high),
            "ratio": spell.patients / max(wrong, 1),
            "is_over": spell.is_over,
            "outlasts": spell.last_period.last_month + 1 - onset,
            "flags_outlast": spell.last_flagged.last_month + 1 - onset,
        }


def calibration(name: str, world: World, programs: int) -> str:
    rng = np.random.default_rng(list(name.encode()))
    spells, inside = [], []
    for number in range(programs):
        program = draw(world, rng)
        counts = program.counts[program.counts["first_month"] < FIRST_MONTH + LOOKS[number % len(LOOKS)]]
        analysis = analyze_rates(world.marker, counts)
        spells += true_spells(program, analysis)
        sound = analysis.periods[
            analysis.periods["lab"].isin(map(lab_code, np.flatnonzero(program.fault == 0)))
        ]
        inside += (sound["positive"] / sound["tested"]).dropna().pipe(_within, sound).tolist()
    found = pd.DataFrame(spells)
    onset = f"{(found['error'] <= 2).mean():.0%} | {found['covered'].mean():.0%}"
    onset += f" | {found['spare'].median():.0f}"
    patients = f"{found['in_range'].mean():.0%} | {found['ratio'].median():.2f}"
    return f"| {name} | {len(found)} | {onset} | {patients} | {np.mean(inside):.1%} |"


def _within(rates: pd.Series, periods: pd.DataFrame) -> pd.Series:
    return rates.between(periods["low"][rates.index], periods["high"][rates.index])


def recovery(programs: int) -> Iterator[str]:
    rng = np.random.default_rng(0)
    drawn = (draw(FIXED, rng) for _ in range(programs))
    found = pd.DataFrame(row for one in drawn for row in true_spells(one, analyze_rates("ER", one.counts)))
    for fault, spells in found.groupby("fault"):
        flags, spell = ((spells[column] - FIXED.lasts).clip(0) for column in ("flags_outlast", "outlasts"))
        months = " | ".join(f"{one.median():.0f} ({one.quantile(0.9):.0f})" for one in (flags, spell))
        yield f"| {fault:.0%} | {len(spells)} | {months} | {spells['is_over'].mean():.0%} |"


if __name__ == "__main__":
    programs = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    onset = "Onset within 2 months | Review in time | Months to spare"
    print(f"| World | Spells | {onset} | Range holds | Ratio | In band |")
    for name, world in WORLDS.items():
        print(calibration(name, world, programs), flush=True)
    print("\n| Fault | Spells | Months flagged after the fix | Months of spell after it | Over by the end |")
    print(*recovery(programs // 2), sep="\n")
