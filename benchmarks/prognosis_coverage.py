"""How often the prognosis intervals hold the truth. Run: python -m benchmarks.prognosis_coverage"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from scipy.stats import gamma

from monitor.sheets.table import read_table
from monitor.stats.exact import clopper_pearson
from monitor.stats.frailty.intervals import Intervals
from monitor.stats.frailty.prediction import death_risk
from monitor.studies.prognosis import synthetic
from monitor.studies.prognosis.fitting import fit_cohort, read_cohort
from monitor.studies.prognosis.impact import ACCURACY, lab_impact
from monitor.studies.prognosis.marker_effect import impact_basis
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions

COHORTS, PATIENTS, HORIZON = 300, 800, 1825
SENSITIVITY, SPECIFICITY, CORES = 0.9, 0.95, np.array([200, 80])
OPTIONS = PrognosisOptions(covariates=synthetic.COVARIATES)
PATIENT = np.array([60, 0, 0, 1, 1])  # ER negative, grade 3, positive nodes
FRAILTY = gamma.ppf((np.arange(2000) + 0.5) / 2000, 1 / synthetic.THETA, scale=synthetic.THETA)


def true_hazard(process, x, time):
    risk = np.exp((x - [58, 0, 0, 0, 0]) @ process.coefficients)
    return np.multiply.outer(risk * (time / process.scale) ** process.shape, np.ones_like(FRAILTY))


def true_survival(x, time):
    return np.exp(-true_hazard(synthetic.DEATH, x, time) * FRAILTY**synthetic.ALPHA)


def truths() -> dict[str, float]:
    """From the simulation's own parameters, averaging over quantiles of the frailty."""
    posterior = FRAILTY * np.exp(-FRAILTY * true_hazard(synthetic.RECURRENCE, PATIENT, 730))  # one recurrence
    risk = 1 - posterior @ true_survival(PATIENT, 730 + HORIZON) / (posterior @ true_survival(PATIENT, 730))
    many = read_cohort(read_table(synthetic.synthetic_cohort(100_000, seed=10**6)), OPTIONS).intervals
    x, counts = np.unique(many.x[many.first], axis=0, return_counts=True)
    miscalled = np.column_stack([x[:, 0], 1 - x[:, 1], x[:, 2:]])
    shift = abs(true_survival(miscalled, HORIZON) - true_survival(x, HORIZON)).mean(axis=1)
    wrong = np.where(x[:, 1], 1 - SENSITIVITY, 1 - SPECIFICITY) * counts / counts.sum()
    return {
        "theta": synthetic.THETA,
        "alpha": synthetic.ALPHA,
        "ER's hazard ratio for death": synthetic.DEATH.coefficients[1],
        "a patient's risk": risk,
        "wrongly_negative": 1000 * wrong @ x[:, 1],
        "wrongly_called": 1000 * wrong.sum(),
        "misstatement": wrong @ shift,
    }


def intervals(seed: int) -> list[tuple[float, float]]:
    table = read_table(synthetic.synthetic_cohort(PATIENTS, seed))
    fit = fit_cohort(read_cohort(table, OPTIONS), OPTIONS)
    patient = Intervals.of_survivors(PATIENT[None], [[400]], np.array([730]))
    right = np.random.default_rng([1, seed]).binomial(CORES, [SENSITIVITY, SPECIFICITY])
    lab = pd.DataFrame(
        [np.column_stack([right / CORES, *clopper_pearson(right, CORES)]).ravel()], columns=ACCURACY
    )
    impact = lab_impact(
        impact_basis(table, OPTIONS, MarkerStatusOptions(column="er", horizon=HORIZON)), lab
    ).iloc[0]
    er = fit.model.wald(fit.model.coefficient_indices("death")[1])
    return [
        *((one.low, one.high) for one in (fit.theta, fit.alpha, er)),
        tuple(death_risk(fit.model, patient, 730, HORIZON, "exactly")[1:, 0]),
        *(
            (impact[f"{name}_low"], impact[f"{name}_high"])
            for name in ("wrongly_negative", "wrongly_called", "misstatement")
        ),
    ]


if __name__ == "__main__":
    truth = pd.Series(truths())
    low, high = np.array([intervals(seed) for seed in range(COHORTS)]).transpose(2, 0, 1)
    held = (low <= truth.to_numpy()) & (truth.to_numpy() <= high)
    print(f"95% intervals holding the truth, in {COHORTS} synthetic cohorts of {PATIENTS} patients:")
    for name, share in zip(truth.index, held.mean(axis=0), strict=True):
        print(f"  {name}: {share:.1%}")
