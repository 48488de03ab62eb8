"""A prognosis report's figures, and its model in the form in which reports store it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator

from monitor.errors import InputError
from monitor.jsonable import jsonable, with_reasons
from monitor.stats.design import Design
from monitor.stats.estimate import Estimate
from monitor.stats.frailty.fit import JointFit
from monitor.stats.frailty.model import EVENTS, Event, JointModel
from monitor.stats.offset_models import as_ratio
from monitor.studies.cohort.units import Unit
from monitor.studies.independence import Independence, ModelUse
from monitor.studies.prognosis.options import PrognosisOptions
from monitor.studies.prognosis.validation import PredictionScores

SCALE = "log hazard ratio"


class PrognosisModel(BaseModel, frozen=True, allow_inf_nan=False):
    joint: JointModel
    levels: dict[str, list[str] | None]  # per covariate; None for a number
    ranges: dict[str, tuple[float, float]]  # of the numbers
    codes: list[str] = []  # the numbers that took only a few whole values, such as a grade
    rare: dict[str, list[str]] = {}  # per covariate, the levels that too few patients had
    unit: Unit | None
    first_only: bool  # the cohort recorded only first recurrences
    at: float = Field(ge=0)  # the report's time and horizon, which predictions take as their defaults
    horizon: float = Field(gt=0)

    @classmethod
    def from_report(cls, report: Any) -> Self:
        """From the JSON of a prognosis report."""
        try:
            return cls.model_validate(report["model"])
        except (ValidationError, KeyError, TypeError) as error:
            raise InputError("This is not the JSON of a prognosis report, or it has been changed.") from error

    @property
    def design(self) -> Design:
        return Design(self.levels)

    @model_validator(mode="after")
    def _covariates_match(self) -> Self:
        numbers = {name for name, levels in self.levels.items() if levels is None}
        if (
            len(self.design.terms) != len(self.joint.centre)
            or numbers != set(self.ranges) | set(self.codes)
            or not set(self.rare) <= set(self.levels)
        ):
            raise ValueError("the covariates do not match the model")
        return self


@dataclass(frozen=True)
class PatientCounts:
    patients: int
    rows: int
    recurrences: int
    deaths: int


@dataclass(frozen=True, eq=False)
class Prognosis:
    options: PrognosisOptions
    counts: PatientCounts
    fit: JointFit
    model: PrognosisModel
    joint: dict[Event, dict[str, Estimate]]  # log hazard ratios
    cox: dict[str, Estimate]  # log hazard ratios for death, from a model without frailty
    curves: pd.DataFrame  # curve, time, estimate, low, high
    validation: PredictionScores
    notes: Sequence[str]
    use: ModelUse
    independence: Sequence[Independence] = ()

    def effects(self, event: Event) -> dict[str, Estimate]:
        """Log hazard ratios, by term."""
        return self.joint[event]

    @property
    def coefficients(self) -> pd.DataFrame:
        """Hazard ratios, then their logs with the joint model's two other kinds of standard error."""
        rows = []
        for event in EVENTS:
            indices = self.model.joint.coefficient_indices(event)
            for (term, effect), index in zip(self.effects(event).items(), indices, strict=True):
                errors = {"sandwich_se": self.fit.sandwich_se[index], "robust_se": self.fit.robust_se[index]}
                rows.append(_coefficient(event, term, effect) | (errors if effect.se else {}))
        rows += [_coefficient("cox", term, effect) for term, effect in self.cox.items()]
        return pd.DataFrame(rows)

    @property
    def brier(self) -> pd.DataFrame:
        return pd.DataFrame(
            vars(score)
            | {"kind": kind, "brier": score.brier[kind]}
            | {"gain": gain.estimate, "gain_low": gain.low, "gain_high": gain.high}
            for score in self.validation.scores
            for kind, gain in score.gain.items()
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        frailty = pd.DataFrame(
            {"parameter": name, **getattr(self.fit, name).to_dict()} for name in ("theta", "alpha")
        )
        tables = {
            "coefficients": self.coefficients,
            "frailty": frailty,
            "brier": self.brier,
            "curves": self.curves,
        }
        if self.validation.calibration:
            tables["calibration"] = self.validation.calibration.bins
        return {name: table for name, table in tables.items() if len(table)}

    def to_dict(self) -> dict[str, Any]:
        fit, validation = self.fit, self.validation
        found = jsonable(
            {
                "theta": fit.theta,
                "alpha": fit.alpha,
                "log_likelihood": fit.log_likelihood,
                "coefficient_scale": SCALE,
                "recurrence": self.effects("recurrence"),
                "death": self.effects("death"),
                "cox": self.cox,
                "weak_heterogeneity": fit.weak_heterogeneity,
                "baseline": self.options.baseline,
                "timescale": self.options.timescale,
                "counts": self.counts,
                "kappa": dict(zip(EVENTS, fit.smoothing, strict=True)),
                "penalised_log_likelihood": fit.penalised_log_likelihood,
                "effective_parameters": fit.effective_parameters,
                "lcv": (fit.effective_parameters - fit.log_likelihood) / self.counts.rows,
                "variance": "inverse of the penalised information",
                "curves": map(_point, jsonable(self.curves)),
                "brier": {
                    "held_out": validation.held_out,
                    "scores": validation.scores,
                    "note": validation.note,
                },
                "calibration": validation.calibration and validation.calibration.to_dict(),
                "independence": self.independence,
                "notes": self.notes,
                "model": self.model.model_dump(mode="json"),
            }
        )
        return with_reasons(found, calibration=validation.note or "")


def _point(point: dict[str, Any]) -> dict[str, Any]:
    if point["curve"] == "model_survival":
        return with_reasons(point, high="the model's average curve has no interval")
    return with_reasons(point, high="the events and follow-up up to this time give no interval")


def _coefficient(model: str, term: str, log: Estimate) -> dict[str, Any]:
    ratio = as_ratio(log)
    ratios = {"hazard_ratio": ratio.estimate, "hazard_ratio_low": ratio.low, "hazard_ratio_high": ratio.high}
    return {"model": model, "term": term, **ratios, "estimate_is": SCALE, **log.to_dict()}
