"""The risk of dying in (t, t + w] for a patient alive at t (Mauguen et al., Stat Med 2013;32:5366-5380)."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from monitor.errors import InputError
from monitor.stats.frailty.baselines import Splines
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.likelihood import LOG_THETA, Spells
from monitor.stats.frailty.model import JointModel
from monitor.stats.frailty.quadrature import marginalise

# What is known of the recurrences by t: exactly these; at least these; or nothing.
RiskKind = Literal["exactly", "at_least", "ignored"]
KINDS: tuple[RiskKind, ...] = get_args(RiskKind)


def death_risk(
    model: JointModel, intervals: Intervals, t: ArrayLike, w: ArrayLike, kind: RiskKind
) -> np.ndarray:
    """Each patient's risk and its 95% limits (3 × patients), by the delta method on log(−log(1 − risk))."""
    return -np.expm1(-model.limits(*window_hazard(model, intervals, t, w, kind)))


def window_hazard(
    model: JointModel, intervals: Intervals, t: ArrayLike, w: ArrayLike, kind: RiskKind
) -> tuple[np.ndarray, np.ndarray]:
    """−log(1 − risk) and its gradient (parameters × patients). Nothing after `t` is looked at."""
    now = np.broadcast_to(np.asarray(t, float), len(intervals))
    end = now + np.asarray(w, float)
    require_followed(end.max(), model.follow_up)
    known = _known_spells(model, intervals, now, kind)
    recurrences = np.bincount(known.patient[known.event], minlength=len(intervals))
    a, a_gradient = model.cumulative("recurrence", known)
    current = intervals.first + np.maximum(intervals.count(intervals.start <= now[intervals.patient]) - 1, 0)
    alive = np.zeros(len(intervals), bool)

    def log_survival(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        b, b_gradient = model.cumulative("death", Spells.since_entry(time, alive, intervals.x[current]))
        marginal = marginalise(recurrences, alive, a, b, model.theta, model.alpha)
        gradient = a_gradient * marginal.gradient[0] + b_gradient * marginal.gradient[1]
        gradient[LOG_THETA:] = marginal.gradient[2:]
        return marginal.value, gradient

    (before, before_gradient), (after, after_gradient) = log_survival(now), log_survival(end)
    return np.maximum(before - after, 0), before_gradient - after_gradient


def followed(time: ArrayLike, follow_up: float) -> np.ndarray:
    return np.less_equal(time, follow_up * (1 + 1e-9))


def require_followed(time: float, follow_up: float) -> None:
    if not followed(time, follow_up):
        raise InputError(
            f"The horizon ends at {time:g}, past the cohort's longest follow-up ({follow_up:g}). "
            "Choose an earlier time or a shorter horizon, in the unit of the cohort's times."
        )


def _known_spells(model: JointModel, intervals: Intervals, now: np.ndarray, kind: RiskKind) -> Spells:
    until = now[intervals.patient]
    seen = intervals.recurred & (intervals.stop <= until)
    if kind == "at_least":
        until = np.maximum.reduceat(intervals.stop * seen, intervals.first)[intervals.patient]
    rows = intervals.at_risk & (seen | (intervals.start < until)) & (kind != "ignored")
    origin = intervals.origin(model.timescale)[rows]
    start, stop = intervals.start[rows] - origin, np.minimum(intervals.stop, until)[rows] - origin
    if isinstance(model.recurrence, Splines):
        # Nobody in the cohort was at risk for longer, so later time says nothing about the frailty.
        start, stop = np.minimum([start, stop], model.recurrence.knots[-1])
    return Spells(len(intervals), intervals.patient[rows], start, stop, seen[rows], intervals.x[rows])
