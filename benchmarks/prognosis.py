"""CPU time of the joint frailty model and what is built on it. Run: python -m benchmarks.prognosis"""

import json
import os
import resource
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd

import stainwatch
from benchmarks.timing import cpu_seconds
from monitor.sheets.table import read_table
from monitor.stats.cox import fit_cox
from monitor.stats.frailty.fit import fit_joint
from monitor.stats.frailty.problem import Specification
from monitor.studies.prognosis.fitting import read_cohort
from monitor.studies.prognosis.impact import ACCURACY, lab_impact
from monitor.studies.prognosis.marker_effect import impact_basis
from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions
from monitor.studies.prognosis.synthetic import COVARIATES, synthetic_cohort

OPTIONS = PrognosisOptions(covariates=COVARIATES)


def against_frailtypack(folder: Path, name: str, options: PrognosisOptions) -> None:
    """With variances, at the smoothing of frailtypack's recorded run, against its faster release."""
    case = json.loads((folder / "expected.json").read_text())["fits"][name]
    cohort = read_cohort(read_table(folder / case["data"]), options)
    fixed = Specification(timescale=case["time_scale"], smoothing=tuple(case["kappa"]))
    terms = cohort.design.terms
    ours = cpu_seconds(lambda: fit_joint(cohort.intervals, terms, fixed), 21)
    in_r = min(run["user_cpu_s"] for run in case["frailtypack"].values())
    print(f"{name}: {ours:.4f} s ({in_r / ours:.0f}x frailtypack's recorded {in_r:.1f} s)")


def synthetic(patients: int) -> None:
    frame = synthetic_cohort(patients, seed=patients)
    cohort = read_cohort(read_table(frame), OPTIONS)
    rows, terms = cohort.intervals, cohort.design.terms
    result = stainwatch.prognosis(frame, COVARIATES)
    fixed = replace(Specification(), smoothing=result.fit.smoothing)
    jobs = {
        "fit at fixed smoothing": (lambda: fit_joint(rows, terms, fixed), 5),
        "fit choosing it": (lambda: fit_joint(rows, terms, Specification()), 3),
        "whole report": (lambda: stainwatch.prognosis(frame, COVARIATES).to_dict(), 1),
        "of which the plain Cox fit": (
            lambda: fit_cox(rows.x[rows.last], rows.follow_up, rows.died, terms),
            1,
        ),
        "predictions for all": (lambda: stainwatch.predict(frame, result).to_dict(), 1),
    }
    spent = ", ".join(f"{name} {cpu_seconds(*job):.3f} s" for name, job in jobs.items())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{patients:,} synthetic patients: {spent}; peak memory {peak:.0f} MB")


def impact(labs: int) -> None:
    basis = impact_basis(read_table(synthetic_cohort()), OPTIONS, MarkerStatusOptions(column="er"))
    accuracy = np.random.default_rng(0).uniform(0.8, 0.95, (labs, 2, 1)) + np.array([0, -0.05, 0.04])
    frame = pd.DataFrame(accuracy.reshape(labs, 6), columns=ACCURACY).assign(caseload=400)
    print(f"Patient impact of {labs:,} labs: {cpu_seconds(lambda: lab_impact(basis, frame), 21):.4f} s")


if __name__ == "__main__":
    if reference := os.environ.get("STAINWATCH_REFERENCE_DATA"):
        data = Path(reference, "frailty")
        readmission = PrognosisOptions(covariates=("chemo", "sex", "dukes"), references="sex=Male")
        against_frailtypack(data, "readmission_splines_calendar", readmission)
        against_frailtypack(data, "readmission_splines_gap", readmission)
        against_frailtypack(data, "sim4000_splines", PrognosisOptions(covariates=("x1", "x2", "x3", "x4")))
    for size in (400, 4_000, 40_000):
        synthetic(size)
    impact(1_000)
