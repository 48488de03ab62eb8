"""How often an idle marker with few carriers is called significant, and how often a real one is found.

Run: python -m benchmarks.rare_markers [TRIALS] [PREDICTIONS.csv]

The file, if given, has predicted_survival, time_years and status at 10 years. Markers are then planted in it.
"""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.errors import InputError
from monitor.sheets.table import read_table
from monitor.stats.calibration import Patients, censoring_aware_calibration
from monitor.stats.offset_models import Factor, marker_alone
from monitor.stats.survival import censoring_curve
from monitor.studies.calibration.synthetic import HORIZON, simulate_cohort
from monitor.studies.prognosis.fitting import fit_cohort, read_cohort
from monitor.studies.prognosis.hazard_ratios import cox_ratios, joint_ratios
from monitor.studies.prognosis.options import PrognosisOptions
from monitor.studies.prognosis.synthetic import synthetic_cohort

CARRIERS = (1, 3, 10, 11, 15, 20, 30, 60)
ANALYSES = {"censoring-aware": True, "complete cases": False}
PROGNOSIS_PATIENTS = 300


def patients_of(cohort: pd.DataFrame) -> Patients:
    columns = cohort.predicted_survival, cohort.time_years, cohort.status == 1
    return Patients(*(column.to_numpy() for column in columns), HORIZON)


def redrawn(like: Patients, predicted: np.ndarray, true: np.ndarray, random: np.random.Generator) -> Patients:
    """New outcomes, from the `true` chances of survival, censored as the patients of `like` were."""
    death = HORIZON * random.exponential(size=len(true)) / -np.log(true)
    followed = censoring_curve(like.time, like.died)
    step = np.searchsorted(-followed.survival, -random.random(len(true)))
    last_seen = np.append(followed.time, np.inf)[step]
    return Patients(predicted, np.minimum(death, last_seen), death <= last_seen, HORIZON)


def marked(patients: int, carriers: int, random: np.random.Generator) -> np.ndarray:
    return random.permutation(patients) < carriers


def marker_found(patients: Patients, carrier: np.ndarray) -> dict[str, bool]:
    factor = Factor.of("marker", ["carrier", "other"], (~carrier).astype(int))
    return {
        name: marker_alone(patients, factor, weighted=weighted)[0].test.p < 0.05
        for name, weighted in ANALYSES.items()
    }


def calibration_trial(like: Patients, carriers: int, seed: int) -> dict[str, bool]:
    random = np.random.default_rng([seed, carriers])
    patients = redrawn(like, like.predicted, like.predicted, random)
    carrier = marked(len(patients), carriers, random)
    subgroup = censoring_aware_calibration(patients[carrier])
    return marker_found(patients, carrier) | {"the carriers' subgroup": subgroup.test.p < 0.05}


def power_trial(like: Patients, seed: int) -> dict[str, bool]:
    """A fifth of the patients have twice the odds of death that the tool gives them."""
    random = np.random.default_rng(seed)
    carrier = marked(len(like), len(like) // 5, random)
    true = expit(like.log_odds - np.log(2) * carrier)
    return marker_found(redrawn(like, like.predicted, true, random), carrier)


def prognosis_trial(carriers: int, seed: int) -> dict[str, bool]:
    """A cohort that is refused, for a level without events, is not counted."""
    rows = synthetic_cohort(PROGNOSIS_PATIENTS, seed)
    carrier = marked(PROGNOSIS_PATIENTS, carriers, np.random.default_rng([seed, carriers]))
    rows["marker"] = carrier[pd.factorize(rows["id"])[0]].astype(int)
    options = PrognosisOptions(covariates=("er", "marker"), baseline="weibull")
    cohort = read_cohort(read_table(rows), options)
    try:
        fit = fit_cohort(cohort, options)
    except InputError:
        return {}
    ratios = {event: joint_ratios(cohort, fit, event) for event in ("recurrence", "death")}
    ratios["Cox"] = cox_ratios(cohort)
    return {name: (terms["marker"].p or 1) < 0.05 for name, terms in ratios.items()}


def show(title: str, trials: dict[object, list[dict[str, bool]]]) -> None:
    shares = pd.DataFrame({name: pd.DataFrame(found, dtype=float).mean() for name, found in trials.items()})
    print(f"\n{title}\n{shares.map('{:.1%}'.format).to_string()}", flush=True)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 600)
    usual = patients_of(simulate_cohort(600, marker_effect=0))
    few_deaths = Patients(expit(logit(usual.predicted) + 2), usual.time, usual.died, HORIZON)
    cohorts = {
        "600 patients": usual,
        "600 patients, few deaths": few_deaths,
        "100 patients": usual[np.arange(100)],
    }
    if sys.argv[2:]:
        real = cohorts["the file's patients"] = patients_of(pd.read_csv(sys.argv[2]))
        show("Twice the odds of death in a fifth", {"found": [power_trial(real, seed) for seed in seeds]})
    for name, like in cohorts.items():
        found = {count: [calibration_trial(like, count, seed) for seed in seeds] for count in CARRIERS}
        show(f"Calibration, {name}: idle marker found, by carriers", found)
    found = {count: [prognosis_trial(count, seed) for seed in seeds[::4]] for count in CARRIERS}
    show(f"Prognosis, {PROGNOSIS_PATIENTS} patients: idle marker found, by carriers", found)
