"""The report on an audit of a claimed accuracy."""

from functools import partial

from monitor.documents.document import Block, Callout, Chart, Document, Paragraph, Table
from monitor.studies.marker_panels.claim_audit import AuditResult
from monitor.studies.marker_panels.report.charts import audit_chart
from monitor.studies.marker_panels.report.marker_panel import LEVEL, whole_percent
from monitor.wording import percent


def audit_document(result: AuditResult) -> Document:
    study = result.study
    subtitle = (
        f"{study.train:,} training and {study.test:,} test samples; {study.models:,} models, "
        f"each of {study.features:,} out of {study.markers:,} markers"
    )
    rows = [
        [name, percent(found.estimate), f"{whole_percent(found.low)} to {whole_percent(found.high)}"]
        for name, found in (
            ("The best on the test set", result.best),
            ("One named beforehand", result.single),
        )
    ]
    blocks: list[Block] = [
        Callout(
            f"On pure noise, reporting the best of {study.models:,} models on the test set gives an accuracy "
            f"of {whole_percent(result.best.estimate)} on average. A model named beforehand gets "
            f"{whole_percent(result.single.estimate)}."
        ),
        *_claim(result),
        Table(["Model", "Average", "95% of studies"], rows, "Accuracy when no marker means anything"),
        Chart(
            "noise", "Picking the best model shifts every study to the right.", partial(audit_chart, result)
        ),
        Paragraph(
            f"Giving everybody the commoner outcome would be right for {whole_percent(result.majority)}. "
            "The simulated markers are unrelated to each other, whereas real ones move together."
        ),
    ]
    footer = f"Simulated: {result.studies:,} studies with linear SVMs; seed {result.seed}."
    return Document("Audit of a claimed accuracy", subtitle, blocks, footer)


def _claim(result: AuditResult) -> list[Block]:
    if result.p is None:
        return []
    often = "fewer than 0.1%" if result.p < 0.001 else percent(result.p)
    reach = f"Noise reaches the claimed {whole_percent(result.claimed)} in {often} of such studies"
    if result.p > LEVEL:
        return [Callout(f"{reach}, so the claim is no evidence that the markers predict anything.", "bad")]
    if result.study.models == 1:
        return [Callout(f"{reach}, so chance is an unlikely explanation.", "good")]
    text = (
        f"{reach}, so the markers may carry some signal. The claim is still optimistic, because the test set "
        "chose the model: only new patients can measure its accuracy."
    )
    return [Callout(text, "warning")]
