"""Each lab's recent calls against how often its peers called the same cores positive."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, gammainc

from monitor.analysis.columns import estimate_columns, first_note, text
from monitor.analysis.grading.reference import Grading
from monitor.analysis.tables import Parts, rows
from monitor.analysis.trends.mixups import case_weights
from monitor.stats.arrays import Floats
from monitor.stats.drift.tracker import LEAST_LABS
from monitor.stats.estimate import Z95
from monitor.stats.exact import clopper_pearson, ratio
from monitor.stats.peer_calibration import Tally, intercepts, lines, peer_rates, tally

BANDS = ("clear negative", "likely negative", "borderline", "weak positive", "strong positive")
EDGES = (0.11, 0.35, 0.65, 0.89)  # four unanimous peers give a rate of 0.9
SIGNIFICANCE, Z = 0.01, 2.576
FINDINGS = {
    "erratic": "Disagrees with its peers on clear negatives and strong positives alike.",
    "loses_strong": "Loses strong positives as well as weak ones.",
    "overcalls_clear": "Calls even clear negatives positive.",
    "loses_weak": "Loses weak positives, but keeps the strong ones.",
    "overcalls_borderline": "Calls borderline cores positive too often, but not clear negatives.",
    "in_line": "In line with its peers.",
}


def calibrate_labs(series: Sequence[Grading], parts: Parts) -> None:
    """Add each lab's line and curve over the recent rounds, so that an old fault passes out of view."""
    usable = [
        one
        for one in series
        if len(one.challenge.labs) >= LEAST_LABS and not one.challenge.thresholds.educational
    ]
    recent = usable[-usable[-1].challenge.thresholds.persistent_window :] if usable else []
    numbers: dict[str, int] = {}
    calls = [_calls(grading, numbers) for grading in recent]
    if not any(one[0].size for one in calls):
        return
    counts = tally(*map(np.concatenate, zip(*calls, strict=True)))
    labs = text(list(numbers))[: len(counts.cores)]
    rate = expit(counts.log_odds)
    band = (np.searchsorted(EDGES, rate)[:, None] == np.arange(len(BANDS))).astype(float)
    cases, called, expected = counts.cores @ band, counts.positive @ band, (counts.cores * rate) @ band
    fitted = _fitted(counts)
    pattern = _pattern(cases, called, expected, fitted)
    span = {"first_round": recent[0].challenge.round, "last_round": recent[-1].challenge.round}
    words = {"pattern": pattern, "finding": [FINDINGS[name] for name in pattern]}
    table = rows(
        "lab_calibration", len(labs), recent[-1], lab=labs, cases=cases.sum(axis=1), **span | words | fitted
    )
    seen = cases.any(axis=1)
    parts["lab_calibration"].append({name: values[seen] for name, values in table.items()})

    lab, which = np.nonzero(cases)
    cases, called, expected = (values[lab, which].round(6) for values in (cases, called, expected))
    shares = estimate_columns("called", ratio(called, cases), *clopper_pearson(called, cases))
    curve = {"lab": labs[lab], "band": text(BANDS)[which], "cases": cases, "peers": expected / cases}
    parts["lab_curves"].append(rows("lab_curves", len(lab), recent[-1], **curve | shares))


def _calls(grading: Grading, numbers: dict[str, int]) -> tuple[np.ndarray, Floats, Floats, Floats]:
    labs = np.array([numbers.setdefault(lab, len(numbers)) for lab in grading.challenge.labs])
    rates = peer_rates(grading.calls)
    core, lab = np.nonzero(~np.isnan(rates))
    return labs[lab], rates[core, lab], grading.calls[core, lab], case_weights(grading.challenge)[core]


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
