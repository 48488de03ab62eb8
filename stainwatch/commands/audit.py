"""`stainwatch audit`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.markers import given, progress_bar
from stainwatch.output import deliver, output_options


@click.command()
@click.option("--train", type=int, help="Training samples.  [default: 51]")
@click.option("--test", type=int, help="Test samples.  [default: 28]")
@click.option("--models", type=int, help="Models that were scored on the test set.  [default: 100]")
@click.option(
    "--claimed", type=lambda text: float(text.rstrip("%")), metavar="FLOAT", help="Accuracy: 86% or 0.86."
)
@click.option("--markers", "--genes", type=int, help="Markers or genes measured.  [default: 20000]")
@click.option("--features", type=int, help="Markers in each model.  [default: 14]")
@click.option("--subsample", type=float, help="Share of the training samples per model.  [default: 0.7]")
@click.option("--prevalence", type=float, help="Share of the samples with the outcome.  [default: 0.5]")
@click.option("--seed", type=int, help="Of the simulation.  [default: 0]")
@output_options
def command(as_json: bool, out: Path | None, **study: Any) -> None:
    """Check a study's claimed accuracy against pure noise.

    Simulates a study of the same size that tries many models and reports the best on its test set.
    """
    from monitor.studies.marker_panels.report.claim_audit import audit_document
    from stainwatch.api.marker_panels import audit

    with progress_bar("Simulating") as progress:
        result = audit(progress=progress, **given(study))
    deliver(result, audit_document, as_json=as_json, out=out)
