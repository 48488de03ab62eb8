"""The GEE over a marker's rounds, and what stands in for it where a coefficient is not finite."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from monitor.analysis.columns import Columns, estimate_columns, first_note
from monitor.analysis.grading.accuracy import NOTHING_GRADED
from monitor.analysis.grading.reference import Grading, once_per_grading
from monitor.stats.arrays import Floats, Mask
from monitor.stats.estimate import Z95
from monitor.stats.exact import ratio, sign_test
from monitor.stats.gee import GeeFit, RoundCalls, fit_gee

SIGNIFICANCE = 0.05
# Older rounds add little to the one correlation, and would make a history's cost grow with its square.
ROUNDS_BEHIND_A_FLAG = 20
EXACT = "; p is from an exact paired test."


@dataclass(frozen=True, eq=False)
class Bias:
    """One round's part of a fit."""

    columns: Columns
    direction: Floats  # -1 for fewer positives than the reference, +1 for more
    correlation: float
    converged: bool


class _Series(NamedTuple):
    """The rounds that are fitted together."""

    cutoff: str
    lone_round: str | None


class Longitudinal:
    """Fits of each cut-off's rounds. An educational round is fitted alone, so that it moves no other."""

    def __init__(self, gradings: Sequence[Grading]) -> None:
        self._series: dict[_Series, list[RoundCalls]] = {}
        self._place: dict[Grading, tuple[_Series, int]] = {}
        self._whole: dict[_Series, GeeFit] = {}
        for grading in gradings:
            challenge = grading.challenge
            alone = challenge.thresholds.educational or not challenge.labs
            key = _Series(grading.cutoff.name, challenge.round if alone else None)
            series = self._series.setdefault(key, [])
            self._place[grading] = key, len(series)
            series.append(round_calls(grading))

    def in_hindsight(self, grading: Grading) -> Bias:
        """From every round."""
        key, place = self._place[grading]
        if key not in self._whole:
            self._whole[key] = fit_gee(self._series[key])
        return _bias(grading, self._whole[key], place)

    def at_the_time(self, grading: Grading) -> Bias:
        """From this round and those just before it, so that later rounds never change a flag."""
        key, place = self._place[grading]
        rounds = self._series[key][: place + 1][-ROUNDS_BEHIND_A_FLAG:]
        if len(rounds) == len(self._series[key]):
            return self.in_hindsight(grading)
        return _bias(grading, fit_gee(rounds[-1:], earlier=rounds[:-1]), 0)


def round_calls(grading: Grading) -> RoundCalls:
    calls = np.column_stack([grading.reference, grading.calls])
    return RoundCalls(grading.cases, grading.by_case(~np.isnan(calls)), grading.by_case(calls == 1))


class _Unmodelled(NamedTuple):
    """Per lab."""

    p: Floats
    net_overs: Floats  # cases called too positive, less those called too negative
    no_positives: Mask
    no_negatives: Mask


@once_per_grading
def _without_the_model(grading: Grading) -> _Unmodelled:
    """Where the model gives nothing, an exact paired test counts the cases that a lab missed either way."""
    net_errors = grading.by_case(np.nan_to_num(grading.errors))
    overs = (net_errors > 0).sum(axis=0)
    unders = (net_errors < 0).sum(axis=0)
    return _Unmodelled(
        p=sign_test(overs, unders),
        net_overs=overs - unders,
        no_positives=~(grading.calls == 1).any(axis=0),
        no_negatives=~(grading.calls == 0).any(axis=0),
    )


def _bias(grading: Grading, fit: GeeFit, place: int) -> Bias:
    estimate = fit.estimates[place]
    se = fit.standard_errors[place]
    fitted = se > 0
    _, fn, fp, _ = grading.counts
    compared = grading.counts.sum(axis=0) > 0

    exact_p, net_overs, no_positives, no_negatives = _without_the_model(grading)
    p = np.where(fitted, 2 * ndtr(-np.abs(ratio(estimate, se))), exact_p)
    p[~compared & ~fitted] = np.nan
    direction = np.sign(np.where(fitted, estimate, net_overs))

    # A lab that calls every core alike was left out of the fit. If that is wrong, it is the round's worst.
    estimate = np.select([no_positives & (fn > 0), no_negatives & (fp > 0)], [-np.inf, np.inf], estimate)
    missing = compared & np.isnan(estimate)
    note = first_note(
        (~compared & np.isnan(estimate), NOTHING_GRADED),
        (estimate == -np.inf, "The lab called every core negative, so the coefficient is infinite" + EXACT),
        (estimate == np.inf, "The lab called every core positive, so the coefficient is infinite" + EXACT),
        (missing & (0 not in grading.reference), "No core is graded negative" + EXACT),
        (missing & (1 not in grading.reference), "No core is graded positive" + EXACT),
        (missing & (no_positives | no_negatives), "The lab's calls are all alike, and none is wrong."),
        (missing, "The model did not converge" + EXACT),
    )
    columns = {
        **estimate_columns("gee", estimate, estimate - Z95 * se, estimate + Z95 * se),
        "gee_se": se,
        "gee_p": p,
        "gee_note": note,
        # Calls on ungraded cores can make b significant. They convict nobody without an error of that kind.
        "differs": (p <= SIGNIFICANCE) & np.where(direction < 0, fn > 0, fp > 0),
    }
    return Bias(columns, direction, fit.correlation, fit.converged)
