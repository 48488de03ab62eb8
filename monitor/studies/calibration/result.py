"""What a calibration found, as objects, JSON and tables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from monitor.jsonable import jsonable, with_reasons
from monitor.stats.accuracy import DRAWS, Accuracy
from monitor.stats.calibration import GroupCalibration
from monitor.stats.chi_square import ChiSquare
from monitor.stats.estimate import Estimate
from monitor.stats.offset_models import FactorEffect, as_ratio
from monitor.studies.calibration.baseline import Comparison
from monitor.studies.independence import Independence, ModelUse

ANALYSES = ("censoring_aware", "complete_case")


@dataclass(frozen=True)
class Subgroup:
    factor: str
    level: str
    calibration: GroupCalibration


@dataclass(frozen=True)
class Bin:
    start: float
    end: float
    n: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class MarkerModel:
    effect: FactorEffect
    accuracy: Accuracy | None
    left_out: Sequence[str]  # levels in which nobody was followed to the horizon
    rare: Sequence[str]  # levels of too few patients, which `accuracy` leaves out as well


@dataclass(frozen=True)
class Validation:
    overall: GroupCalibration
    subgroups: Sequence[Subgroup]
    bins: Sequence[Bin]
    in_tool: Sequence[FactorEffect]
    accuracy: Accuracy
    added: Sequence[MarkerModel]

    def to_dict(self) -> dict[str, Any]:
        tool = self.accuracy
        scores = {"auc": tool.auc, "brier": tool.brier, "inaccuracy": tool.inaccuracy}
        return jsonable(
            {
                "overall": _group(self.overall) | scores | {"skipped_draws": tool.skipped_draws},
                "subgroups": [
                    {"factor": one.factor, "level": one.level} | _group(one.calibration)
                    for one in self.subgroups
                ],
                "bins": self.bins,
                "in_tool": map(_effect, self.in_tool),
                "added": map(_marker, self.added),
            }
        )


@dataclass(frozen=True)
class Calibration:
    horizon: float
    unit: str
    seed: int
    censoring_aware: Validation
    complete_case: Validation
    notes: tuple[str, ...] = ()
    predictor: str = "the tool"
    hazard_ratios: dict[str, Estimate] | None = None  # log scale, of a Cox model fitted here
    baseline: Sequence[Comparison] = ()
    models: Sequence[ModelUse] = ()
    independence: Sequence[Independence] = ()

    @property
    def censored(self) -> bool:
        """Whether anyone's status at the horizon is unknown. If not, the two analyses see the same data."""
        return self.censoring_aware.overall.unknown > 0

    @property
    def headline(self) -> Validation:
        return self.censoring_aware if self.censored else self.complete_case

    def to_dict(self) -> dict[str, Any]:
        found = {name: getattr(self, name).to_dict() for name in ANALYSES} | jsonable(
            {
                "headline": ANALYSES[not self.censored],
                "horizon": self.horizon,
                "unit": self.unit,
                "predictor": self.predictor,
                "log_hazard_ratios": self.hazard_ratios,
                "bootstrap": {"draws": DRAWS, "seed": self.seed},
                "baseline": self.baseline,
                "independence": self.independence,
                "notes": self.notes,
            }
        )
        return with_reasons(found, log_hazard_ratios="no Cox model was fitted")

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("overall", "subgroups", "bins", "odds_ratios", "accuracy", "baseline_table", "cox_table")
        return {name: table for name in names if len(table := getattr(self, name))}

    @property
    def overall(self) -> pd.DataFrame:
        return self._stack(lambda found: [found["overall"]])

    @property
    def subgroups(self) -> pd.DataFrame:
        return self._stack(lambda found: found["subgroups"])

    @property
    def bins(self) -> pd.DataFrame:
        return self._stack(lambda found: found["bins"])

    @property
    def odds_ratios(self) -> pd.DataFrame:
        return self._stack(
            lambda found: [
                {"model": model, "factor": one["factor"], "level": level, "reference": one["reference"]}
                | {
                    "n": one["n"],
                    "odds_ratio": ratio,
                    "factor_p": one["p"],
                    "test": one["test"],
                    "factor_note": one["note"],
                }
                for model in ("in_tool", "added")
                for one in found[model]
                for level, ratio in one["odds_ratios"].items()
            ]
        )

    @property
    def accuracy(self) -> pd.DataFrame:
        return self._stack(
            lambda found: [
                {"factor": one["factor"]} | one["accuracy"] for one in found["added"] if one["accuracy"]
            ]
        )

    @property
    def baseline_table(self) -> pd.DataFrame:
        rows = [
            {
                "comparison": comparison.title,
                "factor": one.factor,
                "level": level,
                "group": group,
                "patients": count,
                "p": one.p,
                "note": one.note,
            }
            for comparison in self.baseline
            for one in comparison.factors
            for level, counts in one.counts.items()
            for group, count in zip(comparison.groups, counts, strict=True)
        ]
        return pd.DataFrame(rows)

    @property
    def cox_table(self) -> pd.DataFrame:
        terms = self.hazard_ratios or {}
        table = pd.DataFrame({"term": term, **as_ratio(log).to_dict()} for term, log in terms.items())
        return table.rename(columns={"estimate": "hazard_ratio"})

    def _stack(self, rows_of: Callable[[dict[str, Any]], list[dict[str, Any]]]) -> pd.DataFrame:
        rows = [
            {"analysis": name} | row for name in ANALYSES for row in rows_of(getattr(self, name).to_dict())
        ]
        return pd.json_normalize(rows, sep="_").rename(columns=lambda name: name.removesuffix("_estimate"))


def _marker(marker: MarkerModel) -> dict[str, Any]:
    scores = {"accuracy": marker.accuracy, "left_out": marker.left_out, "rare": marker.rare}
    return with_reasons(_effect(marker.effect) | scores, accuracy="no level has enough patients to score")


def _test(test: ChiSquare) -> dict[str, Any]:
    return {"test": test.name, "chi2": test.chi2 if test.df else None, "df": test.df, "p": test.p}


def _group(group: GroupCalibration) -> dict[str, Any]:
    observed = group.observed
    found = {
        "n": group.n,
        "alive": group.alive,
        "unknown": group.unknown,
        "predicted": group.predicted,
        "observed": observed.estimate,
        "observed_low": observed.low,
        "observed_high": observed.high,
        "observed_se": observed.se,
        "predicted_minus_observed": group.predicted - observed.estimate,
        **_test(group.test),
        "intercept": group.intercept,
        "slope": group.slope,
        "note": "; ".join(group.notes) or None,
    }
    if observed.se is None and not math.isnan(observed.estimate):
        return with_reasons(found, observed_se="the limits are exact, so there is no standard error")
    return found


def _effect(effect: FactorEffect) -> dict[str, Any]:
    return {
        "factor": effect.factor,
        "n": effect.n,
        "reference": effect.reference,
        "odds_ratios": {level: as_ratio(log) for level, log in effect.log_odds_ratios.items()},
        **_test(effect.test),
        "note": effect.note,
    }
