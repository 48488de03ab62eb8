"""The demo's synthetic gene expression data."""

import pandas as pd

from monitor.program.cohorts import claim_audits, cohort_reports, seals
from monitor.program.core.access import Actor
from monitor.program.core.service import Service
from monitor.studies.marker_panels.options import AuditOptions
from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from stainwatch.demo.cohorts import add_cohort


def seed(service: Service, actor: Actor) -> None:
    """A panel tested on sealed patients, two platforms, and an audit. A worker builds the reports."""
    samples = synthetic_samples(79, 300, planted=8, effect=1)
    marked = samples.assign(set=["train"] * 51 + ["test"] * 28)
    genes = add_cohort(service, actor, "Synthetic gene expression", marked)
    seals.seal(service, actor, genes, seals.SealRule(column="set", value="test"))
    array = synthetic_samples(90, 14, planted=14, effect=1.5, seed=1)
    both = pd.concat(
        [array.assign(platform="Array"), second_platform(array, failing=2).assign(platform="PCR")]
    )
    platforms = add_cohort(service, actor, "Synthetic markers on two platforms", both)
    with service.write() as tx:
        options = {"outcome": "relapse"}
        cohort_reports.request(tx, actor, genes, "selection", options | {"permutations": 199}, held_out=True)
        cohort_reports.request(tx, actor, platforms, "platforms", options)
        claim_audits.request(tx, actor, AuditOptions.parse(claimed=79, markers=2000))
