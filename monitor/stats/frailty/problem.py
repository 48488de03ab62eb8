"""Set up the joint model for a cohort, and find its maximum."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import null_space

from monitor.errors import InputError
from monitor.stats.estimate import Z95
from monitor.stats.frailty.baselines import Baseline, Splines, Weibull
from monitor.stats.frailty.intervals import Intervals, Timescale
from monitor.stats.frailty.likelihood import ALPHA, LOG_THETA, Likelihood, Process, Spells
from monitor.stats.frailty.model import JointModel
from monitor.stats.frailty.newton import Box, Point, maximise
from monitor.stats.frailty.smoothing import choose_smoothing

FEWEST_EVENTS = 3
LOG_THETA_RANGE = (math.log(1e-4), math.log(100))  # the lower end stands for no heterogeneity
LARGEST_ALPHA = 15.0
HARDLY_SMOOTHED = 1e6  # what a chosen κ is divided by
MOST_BENDING = 0.1  # standard errors
MOST_EASINGS = 12
NO_VARIANCE = 1e-10  # as a share of the largest
ALIKE = 1e-3  # in standard deviations of the covariates

NO_MAXIMUM = (
    "The model did not converge, so there is no result. There are probably too few events for it: "
    "use fewer covariates, merge rare levels, choose the Weibull baseline or fix alpha at 1."
)
NO_ASSOCIATION = (
    "The model did not converge, so there is no result: these data put no limit on alpha, the association "
    "between recurrences and death. Fix alpha at 1, or try the other baseline or timescale."
)


@dataclass(frozen=True)
class Specification:
    baseline: Literal["splines", "weibull"] = "splines"
    timescale: Timescale = "calendar"
    knots: int = 8
    smoothing: tuple[float, float] | None = None  # κ for recurrence and death; chosen if None
    alpha: float | None = None  # estimated if None

    @property
    def chooses_smoothing(self) -> bool:
        return self.baseline == "splines" and self.smoothing is None


def event_spells(intervals: Intervals, timescale: Timescale, centre: np.ndarray) -> tuple[Spells, Spells]:
    """Time at risk of a recurrence, and of death. Death takes its covariates from the last row."""
    rows, origin, x = intervals.at_risk, intervals.origin(timescale), intervals.x - centre
    start, stop = (intervals.start - origin)[rows], (intervals.stop - origin)[rows]
    recurrence = Spells(
        len(intervals), intervals.patient[rows], start, stop, intervals.recurred[rows], x[rows]
    )
    return recurrence, Spells.since_entry(intervals.follow_up, intervals.died, x[intervals.last])


class FitProblem:
    def __init__(self, intervals: Intervals, specification: Specification) -> None:
        self.specification, self.follow_up = specification, float(intervals.stop.max())
        self.reference = _reference_patient(intervals.x[intervals.first])
        # The penalty shrinks the baseline, and the coefficients make up for it unless that is the average
        # patient's. A κ that is given keeps frailtypack's meaning, and acts on the reference patient.
        self.centre = _average_patient(intervals) if specification.chooses_smoothing else self.reference
        spells = event_spells(intervals, specification.timescale, self.centre)
        _require_events(*spells)
        recurrence, death = (Process(one, _baseline(one, specification)) for one in spells)
        self.smoothing = specification.smoothing or (_smoothing(recurrence), _smoothing(death))
        self.likelihood = Likelihood(recurrence, death, self.smoothing)

    def solve(self) -> tuple[Point, Box]:
        """Smoothing is chosen on the cohort's hazard, but acts on that of a patient with a frailty of 1.

        Where the two differ much, the penalty bends the hazard ratios. So a chosen smoothing is eased
        until they lie near those of a fit that is hardly smoothed.
        """
        start, box = self._start()
        top, held = self._maximise(start, box)
        if not self.specification.chooses_smoothing:
            return top, held
        recurrence, death = self.likelihood.processes
        rough = maximise(Likelihood(recurrence, death, self._eased(HARDLY_SMOOTHED)), top.parameters, held)
        for _ in range(MOST_EASINGS):
            if rough is None or not self._bent(top, rough, held):
                break
            penalties = self.likelihood.penalties(top.parameters)
            smoothing = self._eased(np.where(penalties == penalties.max(), 10, 1))
            likelihood = Likelihood(recurrence, death, smoothing)
            eased = maximise(likelihood, top.parameters, held)
            if (
                eased is None
                or (held.inside(eased.parameters) != held.inside(top.parameters))[LOG_THETA:].any()
            ):
                break  # the data cannot support a rougher curve
            self.smoothing, self.likelihood, top = smoothing, likelihood, eased
        return top, held

    def _eased(self, by: np.ndarray | float) -> tuple[float, float]:
        recurrence, death = np.divide(self.smoothing, by).tolist()
        return recurrence, death

    def _bent(self, top: Point, rough: Point, box: Box) -> bool:
        """Whether smoothing moves a coefficient, θ or alpha by more than a little of its standard error."""
        effects = box.inside(top.parameters) & box.inside(rough.parameters)
        for process, part in zip(self.likelihood.processes, self.likelihood.parts, strict=True):
            effects[part][: process.baseline.size] = False
        se = np.sqrt(inverse_information(top, box).diagonal())
        return bool((np.abs(top.parameters - rough.parameters) > MOST_BENDING * se)[effects].any())

    def _maximise(self, start: np.ndarray, box: Box) -> tuple[Point, Box]:
        if self.specification.alpha is not None:
            box = box.holding(ALPHA, self.specification.alpha)
        top = maximise(self.likelihood, start, box)
        if self.specification.alpha is None and not (top and box.inside(top.parameters)[LOG_THETA:].all()):
            return self._solve_without_association(start, box.holding(ALPHA, 1.0))
        if top is None or top.parameters[LOG_THETA] >= LOG_THETA_RANGE[1]:
            raise InputError(NO_MAXIMUM)
        return top, box

    def _solve_without_association(self, start: np.ndarray, box: Box) -> tuple[Point, Box]:
        """Without heterogeneity alpha has no effect. Only then is it harmless to fix it."""
        top = maximise(self.likelihood, start, box)
        uniform = top and maximise(
            self.likelihood, top.parameters, box.holding(LOG_THETA, LOG_THETA_RANGE[0])
        )
        if not (top and uniform):
            raise InputError(NO_MAXIMUM)
        if top.value - uniform.value > Z95**2 / 2:
            raise InputError(NO_ASSOCIATION)
        return top, box

    def _start(self) -> tuple[np.ndarray, Box]:
        """Constant hazards and no covariate effects."""
        rows = []  # each parameter's start, then its place in the Box
        for process in self.likelihood.processes:
            constant = process.baseline.constant(process.spells.rate)
            if isinstance(process.baseline, Splines):
                rows += [(eta, 0.0, np.inf, np.inf, eta / 8) for eta in constant]
            else:
                rows += [(value, -np.inf, np.inf, 2.0, np.inf) for value in constant]
            rows += [(0.0, -np.inf, np.inf, 2 / (sd or 1), np.inf) for sd in process.spells.x.std(axis=0)]
        rows.append((math.log(0.5), *LOG_THETA_RANGE, 1.5, np.inf))
        rows.append((1.0, -LARGEST_ALPHA, LARGEST_ALPHA, 1.0, np.inf))
        start, *limits = np.array(rows).T
        return start, Box(*limits)

    def model(self, top: Point, covariance: np.ndarray) -> JointModel:
        recurrence, death = self.likelihood.processes
        return JointModel(
            timescale=self.specification.timescale,
            recurrence=recurrence.baseline,
            death=death.baseline,
            centre=tuple(self.centre.tolist()),
            follow_up=self.follow_up,
            parameters=tuple(top.parameters.tolist()),
            covariance=tuple(map(tuple, covariance.tolist())),
        )


def inverse_information(top: Point, box: Box) -> np.ndarray:
    """Zero for the parameters that are fixed or on a bound."""
    free = np.ix_(*[box.inside(top.parameters)] * 2)
    information = -top.hessian[free]
    scale = 1 / np.sqrt(np.maximum(np.abs(information.diagonal()), 1e-200))
    values, vectors = np.linalg.eigh(information * scale * scale[:, None])
    if values[0] < -1e-8:  # a saddle, not a maximum
        raise InputError(NO_MAXIMUM)
    covariance = np.zeros_like(top.hessian)
    covariance[free] = (vectors / np.maximum(values, 1e-15)) @ vectors.T * scale * scale[:, None]
    return covariance


def _reference_patient(x: np.ndarray) -> np.ndarray:
    """Zero, or the mean where nobody is near zero (age), so that such a patient could exist."""
    return np.where((x.min(axis=0) > 0) | (x.max(axis=0) < 0), x.mean(axis=0), 0.0)


def _average_patient(intervals: Intervals) -> np.ndarray:
    """The mean at entry, without the patients of a level that has no recurrences or no deaths.

    That level's coefficient runs off to minus infinity. It would drag the baseline of an average that
    included it along, and the fit would never end.
    """
    at_entry = intervals.x[intervals.first]
    varies = np.ptp(intervals.x, axis=0) > 0
    standard = intervals.x[:, varies] / intervals.x[:, varies].std(axis=0)
    counted = np.ones(len(at_entry), bool)
    for events in (standard[intervals.recurred], standard[intervals.last[intervals.died]]):
        if events.size:
            # Combinations of covariates in which the events never differ. A reference level has no column.
            apart = events - events[0]
            unvaried = null_space(apart.T @ apart, rcond=NO_VARIANCE)
            counted &= (np.abs((standard[intervals.first] - events[0]) @ unvaried) < ALIKE).all(axis=1)
    return (at_entry[counted] if counted.any() else at_entry).mean(axis=0)


def _baseline(spells: Spells, specification: Specification) -> Baseline:
    if specification.baseline == "weibull":
        return Weibull(float(np.median(spells.stop)))
    return Splines(tuple(np.linspace(0, spells.stop.max(), specification.knots).tolist()))


def _smoothing(process: Process) -> float:
    return (
        choose_smoothing(process.spells, process.baseline) if isinstance(process.baseline, Splines) else 0.0
    )


def _require_events(recurrence: Spells, death: Spells) -> None:
    problems = [
        f"The {name} fall on too few different times: {count}, where the model needs {FEWEST_EVENTS} or more."
        if count
        else f"There are no {name}, and the model needs both recurrences and deaths."
        for name, spells in (("recurrences", recurrence), ("deaths", death))
        if (count := len(np.unique(spells.stop[spells.event]))) < FEWEST_EVENTS
    ]
    if problems:
        raise InputError(*problems)
