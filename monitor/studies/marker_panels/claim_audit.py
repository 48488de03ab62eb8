"""Could a study's claimed accuracy have come from picking the best of many models on its test set?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monitor.jsonable import jsonable, with_reasons
from monitor.options import Progress, no_progress
from monitor.stats.estimate import Estimate
from monitor.stats.marker_panels.best_of_many import Study, outcomes, simulate_noise
from monitor.stats.marker_panels.validation import permutation_p
from monitor.studies.marker_panels.options import AuditOptions

TRAINING_SETS = 10


@dataclass(frozen=True)
class AuditResult:
    study: Study
    claimed: float | None
    seed: int
    best: Estimate  # the mean, and the range that holds 95% of studies
    single: Estimate  # the same for a model named beforehand
    p: float | None  # the share of noise studies that reach the claim
    majority: float
    distribution: pd.DataFrame  # accuracy, and the share of studies with it: best, single
    studies: int

    def to_dict(self) -> dict[str, Any]:
        return with_reasons(jsonable(self), claimed="no accuracy was claimed, so there is no p-value")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"distribution": self.distribution}


def build_audit(options: AuditOptions, progress: Progress = no_progress) -> AuditResult:
    study = Study(**options.model_dump(exclude={"claimed", "seed"}))
    rng, simulated = np.random.default_rng(options.seed), []
    for done in range(TRAINING_SETS):
        progress(done / TRAINING_SETS, "Simulating studies on noise")
        simulated.append(simulate_noise(study, rng))
    right = np.vstack(simulated)
    best, single, claimed, p = right.max(axis=1), right[:, 0], options.claimed, None
    if claimed is not None:
        claimed = claimed / 100 if claimed > 1 else claimed
        # Papers round: 86% of 28 means 24, which is 85.7%.
        p = permutation_p(round(claimed * study.test), best)
    distribution = {"accuracy": np.arange(study.test + 1) / study.test} | {
        name: np.bincount(counts, minlength=study.test + 1) / len(right)
        for name, counts in (("best", best), ("single", single))
    }
    positive = float(outcomes(study.test, study.prevalence).mean())
    return AuditResult(
        study=study,
        claimed=claimed,
        seed=options.seed,
        best=_spread(best / study.test),
        single=_spread(single / study.test),
        p=p,
        majority=max(positive, 1 - positive),
        distribution=pd.DataFrame(distribution),
        studies=len(right),
    )


def _spread(accuracies: np.ndarray) -> Estimate:
    low, high = np.quantile(accuracies, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(accuracies.mean()), float(low), float(high))
