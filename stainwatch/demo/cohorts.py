"""The demo's synthetic cohorts."""

import pandas as pd

from monitor.program.cohorts import cohort_files, cohort_reports, cohorts, seals
from monitor.program.core.access import Actor
from monitor.program.core.service import Service
from monitor.sheets.source import Upload
from monitor.studies.calibration.synthetic import ADDED, IN_TOOL, simulate_cohort


def seed(service: Service, actor: Actor) -> None:
    """A tool to validate, and a model to test on sealed patients. A worker builds the reports."""
    factors = {"in_tool": IN_TOOL, "added": ADDED, "cuts": "age=40,60; size_mm=21; nodes=1,4; ki67=20"}
    validation = add_cohort(service, actor, "Synthetic breast cancer cohort", simulate_cohort())
    patients = simulate_cohort(1500, seed=1).drop(columns="predicted_survival")
    patients["patient_id"] = patients.patient_id.str.replace("SYN", "SYN-B")
    development = add_cohort(service, actor, "Synthetic cohort with a held-out hospital", patients)
    seals.seal(service, actor, development, seals.SealRule(column="hospital", value="South"))
    with service.write() as tx:
        cohort_reports.request(tx, actor, validation, "calibration", factors | {"compare": "hospital"})
        cohort_reports.request(
            tx, actor, development, "calibration", factors | {"predictor": "cox"}, held_out=True
        )


def add_cohort(service: Service, actor: Actor, name: str, patients: pd.DataFrame) -> int:
    file = cohort_files.check(Upload("synthetic.csv", patients.to_csv(index=False).encode()))
    with service.write() as tx:
        return cohorts.create(tx, actor, name, file).id
