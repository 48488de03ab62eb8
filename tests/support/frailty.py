"""Cohorts with recurrences, for the prognosis tests."""

import json
from functools import cache

import numpy as np
import pandas as pd
from sqlalchemy import delete, update

import stainwatch
from monitor.documents.document import Document
from monitor.program.cohorts import cohort_files, cohort_reports, cohorts, marker_links
from monitor.program.tables.base import now
from monitor.program.tables.cohorts import CohortReport
from monitor.program.tables.operations import Work
from monitor.program.tables.rounds import ProgramMarker
from monitor.sheets.source import Upload
from monitor.stats.frailty.simulate import WeibullProcess, simulate_intervals
from monitor.studies.prognosis.synthetic import COVARIATES, synthetic_cohort

TERMS = ("treated", "size")
RECURRENCE = WeibullProcess(0.9, 1000, (-0.4, 0.3))
DEATH = WeibullProcess(1.3, 2500, (-0.6, 0.5))


def simulated(patients=300, theta=1.0, alpha=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(0, 2, patients), rng.normal(size=patients)])
    return simulate_intervals(x, RECURRENCE, DEATH, theta, alpha, rng.uniform(700, 2200, patients), rng)


def breast_cohort():
    return synthetic_cohort(400, seed=1)


@cache
def breast_prognosis():
    return stainwatch.prognosis(breast_cohort(), COVARIATES, unit="days")


@cache
def expected(reference_data):
    return json.loads((reference_data / "frailty" / "expected.json").read_text())


def reference_frame(reference_data, name):
    """With the indicator columns that the expected values are named after."""
    frame = pd.read_csv(reference_data / "frailty" / name)
    if name == "readmission.csv":
        for column in ("chemo", "sex", "dukes", "charlson"):
            for level in frame[column].unique():
                frame[column + level.replace("-", "")] = (frame[column] == level).astype(int)
    return frame


def cohort_file(frame):
    return cohort_files.check(Upload("synthetic.csv", frame.to_csv(index=False).encode()))


def request_report(world):
    """Returns the report, which `world.settle()` builds."""
    cohort = world.do(cohorts.create, world.coordinator, "Synthetic <cohort>", cohort_file(breast_cohort()))
    options = {"covariates": COVARIATES, "unit": "days", "baseline": "weibull"}
    return world.do(cohort_reports.request, world.coordinator, cohort.id, "prognosis", options)


def stored_report(world):
    """A finished report, without the wait for its charts."""
    report = request_report(world)
    with world.write() as tx:
        tx.execute(delete(Work))
        tx.execute(
            update(CohortReport).values(
                state="done",
                finished_at=now(),
                result=breast_prognosis().to_dict(),
                document=Document("Prognosis report", "", []).freeze(),
            )
        )
    return report


def link_er(world, report, **options):
    marker_id = world.one(ProgramMarker, name="ER").id
    world.do(marker_links.link, world.coordinator, marker_id, report.id, {"column": "er"} | options)
    return marker_id
