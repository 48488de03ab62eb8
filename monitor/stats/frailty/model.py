"""A fitted model, as plain numbers that survive JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.stats.estimate import Z95, Estimate
from monitor.stats.frailty.baselines import Baseline
from monitor.stats.frailty.intervals import Timescale
from monitor.stats.frailty.likelihood import ALPHA, LOG_THETA, Process, Spells

Event = Literal["recurrence", "death"]
EVENTS: tuple[Event, ...] = ("recurrence", "death")


@dataclass(frozen=True)
class JointModel:
    timescale: Timescale
    recurrence: Baseline
    death: Baseline
    centre: tuple[float, ...]  # the covariates at which the baselines are fitted
    follow_up: float  # the longest; nothing is predicted past it
    parameters: tuple[float, ...]  # laid out as in the likelihood
    covariance: tuple[tuple[float, ...], ...]  # zero for a parameter that is fixed or on a bound

    def __post_init__(self) -> None:
        size = self.part("death").stop + 2
        if {len(self.parameters), len(self.covariance), *map(len, self.covariance)} != {size}:
            raise ValueError("the parameters do not match the baselines and covariates")

    @property
    def theta(self) -> float:
        return float(np.exp(self.parameters[LOG_THETA]))

    @property
    def alpha(self) -> float:
        return self.parameters[ALPHA]

    def baseline(self, event: Event) -> Baseline:
        return self.recurrence if event == "recurrence" else self.death

    def part(self, event: Event) -> slice:
        """Where an event's baseline parameters, and then its coefficients, lie."""
        start = 0 if event == "recurrence" else self.part("recurrence").stop
        return slice(start, start + self.baseline(event).size + len(self.centre))

    def coefficient_indices(self, event: Event) -> range:
        return range(self.part(event).stop - len(self.centre), self.part(event).stop)

    def wald(self, index: int) -> Estimate:
        return Estimate.wald(self.parameters[index], self.covariance[index][index] ** 0.5)

    def cumulative(self, event: Event, spells: Spells) -> tuple[np.ndarray, np.ndarray]:
        """Each patient's cumulative hazard at a frailty of 1, and its gradient (parameters × patients)."""
        centred = spells.x - np.array(self.centre)
        exposed = Spells(
            spells.patients, spells.patient, spells.start, spells.stop, spells.event & False, centred
        )
        exposure = Process(exposed, self.baseline(event)).exposure(
            np.array(self.parameters[self.part(event)])
        )
        gradient = np.zeros((len(self.parameters), spells.patients))
        gradient[self.part(event)] = exposure.gradient
        return np.maximum(exposure.total, 0), gradient

    def standard_errors(self, gradient: np.ndarray) -> np.ndarray:
        """By the delta method, of quantities with these gradients (parameters × quantities)."""
        return np.sqrt(np.maximum((np.array(self.covariance) @ gradient * gradient).sum(axis=0), 0))

    def limits(self, hazard: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Cumulative hazards with their 95% limits, symmetric in the log: 3 × quantities.

        Where the hazard is 0 the data set no upper limit by this method, and it is NaN.
        """
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            spread = np.exp(Z95 * self.standard_errors(gradient) / hazard)
            return np.stack([hazard, np.where(hazard > 0, hazard / spread, 0), hazard * spread])

    def baseline_curve(self, event: Event, times: np.ndarray, covariates: Sequence[float]) -> np.ndarray:
        """The cumulative hazard of a patient with these covariates and a frailty of 1, and its limits."""
        x = np.tile(np.array(covariates), (len(times), 1))
        return self.limits(*self.cumulative(event, Spells.since_entry(times, np.zeros(len(x), bool), x)))
