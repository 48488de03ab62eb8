"""Plan a round: the cores needed to show an accuracy, and the drift that a slide can reveal."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from monitor.analysis.grading.reference import dichotomize
from monitor.analysis.simulate import LIMITS, Fault, FaultKind, Scheme, simulate_challenges
from monitor.analysis.thresholds import Thresholds
from monitor.jsonable import jsonable
from monitor.options import Options, Share
from monitor.stats.arrays import Floats
from monitor.stats.drift.tracker import LEAST_LABS, Tracker
from monitor.stats.exact import ratio
from monitor.stats.sample_size import MOST_CASES, cases_on_average, cases_to_be_sure, lower_limit

POWER = 0.8
SHIFTS = np.array([0.5, 0.75, 1, 1.5, 2, 3])
SIDES: tuple[FaultKind, ...] = ("under", "over")
PROGRAMS, PROBES = 10, 12  # probes are the drifting labs per program, side and shift
HEALTHY_ROUNDS, FOLLOWED = 5, 3
MOST_PEERS = 80  # more add nothing that the simulation could show


class PlanOptions(Options, frozen=True):
    accuracy: Share = Field(
        0.95, gt=0, le=1, title="Expected accuracy", description="A good lab's sensitivity and specificity."
    )
    lower_limit: Share = Field(
        0.9, gt=0, lt=1, title="Wanted lower limit", description="What the 95% interval must stay above."
    )
    cores: int = Field(45, ge=5, le=LIMITS["cores"], title="Cores", description="Per slide, one per case.")
    labs: int = Field(40, ge=LEAST_LABS, le=100_000, title="Labs", description="The number taking part.")
    negative: Share = Field(
        0.28, ge=0, le=1, title="Negative cores", description="How much of the slide they make up."
    )
    weak: Share = Field(
        0.14, ge=0, le=1, title="Weak positive cores", description="How much of the slide they make up."
    )
    lost: Share = Field(
        0.16,
        ge=0,
        le=0.9,
        title="Uninterpretable calls",
        description="How much of a slide a lab typically cannot read.",
    )
    percentages: bool = Field(
        True, title="Labs give percentages", description="Not just positive or negative."
    )
    false_alarms: Share = Field(
        Thresholds().drift_false_alarms,
        ge=0.0005,
        le=0.1,
        title="Drift false alarms",
        description="How often a healthy lab is flagged in a round.",
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.lower_limit >= self.accuracy:
            raise ValueError("The wanted lower limit must be below the expected accuracy.")
        if self.negative + self.weak > 1 + 1e-9:
            raise ValueError("The negative and weak positive cores add up to more than 100%.")
        return self


@dataclass(frozen=True, eq=False)
class Plan:
    options: PlanOptions
    sample_size: pd.DataFrame  # a row per measure and basis
    detection: pd.DataFrame  # a row per kind and size of drift; simulated
    detectable: pd.DataFrame  # a row per kind and number of rounds: the drift caught with chance POWER

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"sample_size": self.sample_size, "detection": self.detection, "detectable": self.detectable}

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = jsonable({"options": self.options.model_dump(), **self.tables()})
        return found | {"note": "The figures for drift are simulated."}


def make_plan(options: PlanOptions) -> Plan:
    detection = _detection(options)
    return Plan(options, _sample_size(options), detection, _detectable(detection))


def _sample_size(options: PlanOptions) -> pd.DataFrame:
    needed = {
        "expected": cases_on_average(options.accuracy, options.lower_limit),
        "assured": cases_to_be_sure(options.accuracy, options.lower_limit, POWER),
    }
    rows = []
    for measure, share in (("sensitivity", 1 - options.negative), ("specificity", options.negative)):
        usable = share * (1 - options.lost)
        for basis, cases in needed.items():
            cores = math.ceil(cases / usable - 1e-9) if cases and usable else None
            note = f"It takes more than {MOST_CASES:,} cases." if usable else "The slide has no such cores."
            row: dict[str, Any] = {"measure": measure, "basis": basis, "cases": cases, "cores": cores}
            row["rounds"] = cores and math.ceil(cores / options.cores)
            row["one_round_limit"] = lower_limit(options.accuracy, usable * options.cores)
            rows.append(row | {"note": None if cores else note})
    return pd.DataFrame(rows).astype(dict.fromkeys(("cases", "cores", "rounds"), "Int64"))


def _detection(options: PlanOptions) -> pd.DataFrame:
    totals = np.sum([_try_program(options, seed) for seed in range(PROGRAMS)], axis=0)
    caught, (right, called, healthy_right, healthy_called) = totals[:FOLLOWED] / PROGRAMS, totals[FOLLOWED:]
    return pd.DataFrame(
        {
            "kind": np.repeat([f"{side}_staining" for side in SIDES], len(SHIFTS)),
            "shift": np.tile(SHIFTS, len(SIDES)),
            "healthy_accuracy": ratio(healthy_right, healthy_called),
            "accuracy": ratio(right, called),  # sensitivity when under-staining, and specificity when over
            **{f"caught_within_{rounds}": chance for rounds, chance in enumerate(caught, 1)},
        }
    )


def _try_program(options: PlanOptions, seed: int) -> Floats:
    """Run the real rule on a synthetic program. Per side and shift: shares caught, then counts of calls."""
    peers, groups = min(options.labs - 1, MOST_PEERS), len(SIDES) * len(SHIFTS)
    mix = options.model_dump(include={"cores", "negative", "weak", "lost"})
    scheme = Scheme(peers + groups * PROBES, HEALTHY_ROUNDS + FOLLOWED, markers=("ER",), reused=0, **mix)
    probes = np.reshape(scheme.lab_codes[peers:], (len(SIDES), len(SHIFTS), PROBES))
    faults = [
        Fault(side, tuple(labs), start=HEALTHY_ROUNDS + 1, size=shift)
        for side, by_shift in zip(SIDES, probes, strict=True)
        for shift, labs in zip(SHIFTS, by_shift, strict=True)
    ]
    sign = np.repeat([-1, 1], len(SHIFTS) * PROBES)
    tracker, flagged, counts = Tracker(probes_from=peers), [], []
    for challenge in simulate_challenges(scheme, faults, seed)["ER"]:
        calls = dichotomize(challenge.level, 0)
        amounts = np.asarray(challenge.percent, float) if options.percentages else None
        labs, cases = np.arange(scheme.labs), np.arange(scheme.cores)
        reading = tracker.observe(labs, calls, amounts, cases, options.false_alarms)
        flagged.append(reading.evidence[peers:] * sign > 1)
        at_risk = dichotomize(np.asarray(challenge.reference), 0)[:, None] == (sign < 0)
        right, called = at_risk & (calls[:, peers:] == (sign < 0)), at_risk & ~np.isnan(calls[:, peers:])
        counts.append([right.sum(axis=0), called.sum(axis=0)])
    caught = np.logical_or.accumulate(flagged[HEALTHY_ROUNDS:])
    after, before = np.sum(counts[HEALTHY_ROUNDS:], axis=0), np.sum(counts[:HEALTHY_ROUNDS], axis=0)
    # Before the onset a side's probes are all alike, so they share one healthy figure.
    before = before.reshape(2, len(SIDES), -1).sum(axis=2).repeat(len(SHIFTS) * PROBES, axis=1)
    return np.vstack([caught, after, before]).reshape(-1, groups, PROBES).mean(axis=2)


def _detectable(detection: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for kind, tried in detection.groupby("kind", sort=False):
        shifts, accuracy = np.r_[0, SHIFTS], np.r_[tried["healthy_accuracy"].iloc[0], tried["accuracy"]]
        for rounds in range(1, FOLLOWED + 1):
            chance = np.maximum.accumulate(np.r_[0, tried[f"caught_within_{rounds}"]])
            shift = np.interp(POWER, chance, shifts, right=np.nan)
            note = f"Even a shift of {SHIFTS[-1]:g} is caught less often." if np.isnan(shift) else None
            row = {"kind": kind, "rounds": rounds, "shift": shift, "healthy_accuracy": accuracy[0]}
            rows.append(row | {"accuracy": np.interp(shift, shifts, accuracy), "note": note})
    return pd.DataFrame(rows)
