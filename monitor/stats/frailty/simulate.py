"""Draw patients from the model, with Weibull baselines in calendar time."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.frailty.intervals import Intervals


@dataclass(frozen=True)
class WeibullProcess:
    shape: float
    scale: float
    coefficients: tuple[float, ...]


def simulate_intervals(
    x: np.ndarray,
    recurrence: WeibullProcess,
    death: WeibullProcess,
    theta: float,
    alpha: float,
    censored_at: np.ndarray,
    rng: np.random.Generator,
) -> Intervals:
    frailty = rng.gamma(1 / theta, theta, len(x)) if theta else np.ones(len(x))
    death_risk = frailty**alpha * np.exp(x @ death.coefficients)
    lifetime = death.scale * (rng.exponential(size=len(x)) / death_risk) ** (1 / death.shape)
    end = np.minimum(lifetime, censored_at)
    counts = rng.poisson(
        frailty * np.exp(x @ recurrence.coefficients) * (end / recurrence.scale) ** recurrence.shape
    )
    patient = np.repeat(np.arange(len(x)), counts + 1)
    recurred = np.diff(patient, append=-1) == 0
    # Given their number, a Poisson process's events are uniform in its cumulative hazard.
    stop = end[patient] * np.where(recurred, rng.random(len(patient)) ** (1 / recurrence.shape), 1)
    stop = stop[np.lexsort((stop, patient))]
    start = np.roll(stop * recurred, 1)
    return Intervals(
        patient, start, stop, recurred, np.ones_like(recurred), x[patient], lifetime <= censored_at
    )
