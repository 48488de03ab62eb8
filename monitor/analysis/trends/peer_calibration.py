"""Each lab's recent calls against how often its peers called the same cores positive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammainc

from monitor.analysis.columns import Columns, estimate_columns, first_note, stack, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.tables import PEER_CALIBRATION, PEER_CURVES
from monitor.stats.arrays import Floats
from monitor.stats.drift.tracker import LEAST_LABS
from monitor.stats.estimate import Z95
from monitor.stats.exact import clopper_pearson, ratio
from monitor.stats.peer_calibration import Tally, intercepts, lines, peer_rates, tally

BANDS = ("clear negative", "likely negative", "borderline", "weak positive", "strong positive")
EDGES = (0.11, 0.35, 0.65, 0.89)  # four unanimous peers give a rate of 0.9
SIGNIFICANCE = 0.01
Z = 2.576  # two-sided, at that level
FINDINGS = {
    "erratic": "Disagrees with its peers on clear negatives and strong positives alike.",
    "loses_strong": "Loses strong positives as well as weak ones.",
    "overcalls_clear": "Calls even clear negatives positive.",
    "loses_weak": "Loses weak positives, but keeps the strong ones.",
    "overcalls_borderline": "Calls borderline cores positive too often, but not clear negatives.",
    "in_line": "In line with its peers.",
}


@dataclass(frozen=True)
class PeerCalibration:
    lines: Columns
    curves: Columns


def calibrate_labs(series: Sequence[Grading]) -> PeerCalibration | None:
    """Each lab's line and curve over the recent rounds, so that an old fault passes out of view."""
    usable = [
        grading
        for grading in series
        if len(grading.challenge.labs) >= LEAST_LABS and not grading.challenge.thresholds.educational
    ]
    if not usable:
        return None
    recent = usable[-usable[-1].challenge.thresholds.persistent_window :]
    number_of_lab: dict[str, int] = {}
    calls = stack([_calls(grading, number_of_lab) for grading in recent])
    if not calls["lab"].size:
        return None
    counts = tally(calls["lab"], calls["peer_rate"], calls["call"], calls["weight"])
    labs = text(list(number_of_lab))[: len(counts.cores)]

    # Labs x bands.
    peer_rate = expit(counts.log_odds)
    in_band = (np.searchsorted(EDGES, peer_rate)[:, None] == np.arange(len(BANDS))).astype(float)
    cases = counts.cores @ in_band
    called = counts.positive @ in_band
    expected = (counts.cores * peer_rate) @ in_band

    fitted = _fitted(counts)
    pattern = _pattern(cases, called, expected, fitted)
    cutoff = recent[-1].cutoff.name
    rows = PEER_CALIBRATION.rows(
        len(labs),
        cutoff=cutoff,
        lab=labs,
        first_round=recent[0].challenge.round,
        last_round=recent[-1].challenge.round,
        pattern=pattern,
        finding=[FINDINGS[name] for name in pattern],
        cases=cases.sum(axis=1),
        **fitted,
    )
    compared = cases.any(axis=1)
    return PeerCalibration(
        lines={name: values[compared] for name, values in rows.items()},
        curves=_curves(cutoff, labs, cases, called, expected),
    )


def _calls(grading: Grading, number_of_lab: dict[str, int]) -> Columns:
    """A row per call that has peers."""
    numbers = np.array([number_of_lab.setdefault(lab, len(number_of_lab)) for lab in grading.challenge.labs])
    rates = peer_rates(grading.calls)
    core, lab = np.nonzero(~np.isnan(rates))
    return {
        "lab": numbers[lab],
        "peer_rate": rates[core, lab],
        "call": grading.calls[core, lab],
        "weight": grading.case_weights[core],
    }


def _curves(cutoff: str, labs: np.ndarray, cases: Floats, called: Floats, expected: Floats) -> Columns:
    lab, band = np.nonzero(cases)
    # Rounded, or sums of thirds could make a lab call more cases than it had.
    cases = cases[lab, band].round(6)
    called = called[lab, band].round(6)
    expected = expected[lab, band].round(6)
    return PEER_CURVES.rows(
        len(lab),
        cutoff=cutoff,
        lab=labs[lab],
        band=text(BANDS)[band],
        cases=cases,
        peers=expected / cases,
        **estimate_columns("called", ratio(called, cases), *clopper_pearson(called, cases)),
    )


def _fitted(counts: Tally) -> dict[str, np.ndarray]:
    shift, shift_se = intercepts(counts)
    line, line_se = lines(counts)
    slope, slope_se = line[:, 1], line_se[:, 1]
    alike = np.isnan(shift), "The lab called every core the same way."
    separated = (
        np.isnan(slope),
        "Its calls never cross the peers' ranking of the cores, so the slope is infinite.",
    )
    return {
        **estimate_columns("intercept", shift, shift - Z95 * shift_se, shift + Z95 * shift_se),
        **estimate_columns("slope", slope, slope - Z95 * slope_se, slope + Z95 * slope_se),
        "slope_intercept": line[:, 0],
        "intercept_note": first_note(alike),
        "slope_note": first_note(alike, separated),
    }


def _pattern(cases: Floats, called: Floats, expected: Floats, fitted: dict[str, np.ndarray]) -> np.ndarray:
    """The arrays are labs x bands."""
    z = Z95 * fitted["intercept"] / (fitted["intercept_high"] - fitted["intercept"])
    strong = _too_many(cases[:, -1] - called[:, -1], cases[:, -1] - expected[:, -1])
    clear = _too_many(called[:, 0], expected[:, 0])
    tests = (strong & clear, strong, clear, z < -Z, z > Z, np.ones_like(strong))
    return first_note(*zip(tests, FINDINGS, strict=True))


def _too_many(count: Floats, expected: Floats) -> np.ndarray:
    """By the Poisson upper tail."""
    return (count >= 2) & (gammainc(count.clip(1), expected) < SIGNIFICANCE)
