"""The demo's synthetic cohort with recurrences, linked to ER."""

from sqlalchemy import select

from monitor.program.cohorts import cohort_reports, marker_links
from monitor.program.core.access import Actor
from monitor.program.core.service import Service
from monitor.program.tables.impact import subjects
from monitor.program.tables.rounds import ProgramMarker
from monitor.studies.prognosis.synthetic import COVARIATES, synthetic_cohort
from stainwatch.demo.cohorts import add_cohort


def seed(service: Service, actor: Actor) -> None:
    """A worker builds the report, and works out patient impact."""
    cohort_id = add_cohort(service, actor, "Synthetic cohort with recurrences", synthetic_cohort())
    options = {"covariates": COVARIATES, "unit": "days"}
    with service.write() as tx:
        report = cohort_reports.request(tx, actor, cohort_id, marker_links.KIND, options)
        marker = tx.scalars(select(ProgramMarker).filter_by(name="ER")).one()
        marker_links.link(tx, actor, marker.id, report.id, {"column": "er"}, next(iter(subjects(marker))))
