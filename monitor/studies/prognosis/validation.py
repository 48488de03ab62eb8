"""Score the model's predictions on patients whom it has not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.errors import InputError
from monitor.options import Progress
from monitor.stats.estimate import Estimate
from monitor.stats.frailty.brier import outcomes
from monitor.stats.frailty.fit import fit_for_prediction
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.model import JointModel
from monitor.stats.frailty.prediction import KINDS, RiskKind, death_risk
from monitor.stats.frailty.problem import Specification
from monitor.studies.calibration.result import Calibration
from monitor.studies.calibration.validation import calibrate_predictions

FOLDS = 5
FEWEST_FOLLOWED = 20  # through a later window, for it to be scored too

# A model, and the numbers of the patients whom it is to predict.
Fold = tuple[JointModel, np.ndarray]


@dataclass(frozen=True)
class BrierScore:
    at: float
    horizon: float
    patients: int
    deaths: int
    observed_risk: float
    null: float  # of giving everyone the observed risk
    brier: dict[RiskKind, float]
    gain: dict[RiskKind, Estimate]


@dataclass(frozen=True)
class PredictionScores:
    """`note` says why there are no scores, where there are none."""

    held_out: bool  # scored on patients set aside, not by cross-validation
    scores: Sequence[BrierScore] = ()
    calibration: Calibration | None = None
    note: str | None = None


def cross_validation_folds(
    intervals: Intervals, specification: Specification, progress: Progress
) -> Iterator[Fold]:
    """Each fit chooses its own knots and smoothing.

    Patients are dealt out in order of outcome, so the folds are alike, and do not depend on ids or chance.
    """
    x, recurrences = intervals.x[intervals.first], intervals.count(intervals.recurred)
    dealt = np.lexsort((*x.T, recurrences, intervals.follow_up, intervals.died))
    for fold in range(FOLDS):
        progress(0.3 + 0.6 * fold / FOLDS, f"Cross-validation, fit {fold + 1} of {FOLDS}")
        scored = dealt[fold::FOLDS]
        yield fit_for_prediction(intervals.take(np.setdiff1d(dealt, scored)), specification), scored


def validate(
    intervals: Intervals, folds: Iterable[Fold], at: float, horizon: float, unit: str, held_out: bool = False
) -> PredictionScores:
    """Brier scores from `at` and from up to two later times, and the calibration from `at`."""
    time, died = intervals.follow_up, intervals.died
    later = [t for t in (2 * at, 3 * at) if t and (time > t + horizon).sum() >= FEWEST_FOLLOWED]
    try:
        fitted = list(folds)
        risks = {t: _risks(intervals, fitted, t, horizon) for t in (at, *later)}
        scores = [_score(time[time > t], died[time > t], risk, t, horizon) for t, risk in risks.items()]
        # Shifted so that a follow-up of exactly at + horizon stays on the horizon, whatever the rounding.
        since = np.maximum(horizon + (time[time > at] - (at + horizon)), 0)
        calibration = calibrate_predictions(
            1 - risks[at]["exactly"], since, died[time > at], horizon, unit=unit
        )
    except InputError as error:
        whom = "the held-out patients" if held_out else "each fifth of the patients, left out in turn"
        return PredictionScores(held_out, note=f"The predictions could not be scored on {whom}. {error}")
    return PredictionScores(held_out, scores, replace(calibration, predictor="the joint model"))


def _risks(
    intervals: Intervals, folds: Sequence[Fold], at: float, horizon: float
) -> dict[RiskKind, np.ndarray]:
    """For the patients alive at `at`."""
    alive = intervals.follow_up > at
    risks = {kind: np.full(len(intervals), np.nan) for kind in KINDS}
    for model, patients in folds:
        if len(scored := patients[alive[patients]]):
            some = intervals.take(scored)
            for kind in KINDS:
                risks[kind][scored] = death_risk(model, some, at, horizon, kind)[0]
    return {kind: risk[alive] for kind, risk in risks.items()}


def _score(
    time: np.ndarray, died: np.ndarray, risks: dict[RiskKind, np.ndarray], at: float, horizon: float
) -> BrierScore:
    seen = outcomes(time, died, at + horizon)
    return BrierScore(
        at=at,
        horizon=horizon,
        patients=len(time),
        deaths=int(seen.dead.sum()),
        observed_risk=seen.risk,
        null=seen.brier(seen.risk),
        brier={kind: seen.brier(risk) for kind, risk in risks.items()},
        gain={kind: seen.gain(risk) for kind, risk in risks.items()},
    )
