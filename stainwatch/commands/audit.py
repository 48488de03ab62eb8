"""`stainwatch audit`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import deliver, output_options
from stainwatch.progress import progress_bar


class AccuracyFlag(click.ParamType):
    """A number, with or without a percent sign."""

    name = "float"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return float(str(value).rstrip("%"))
        except ValueError:
            self.fail(f"{value!r} is not an accuracy such as 86% or 0.86.", param, ctx)


@click.command(
    cls=OptionsCommand,
    options="monitor.studies.marker_panels.options:AuditOptions",
    spellings={"markers": ["--markers", "--genes"]},
    types={"claimed": AccuracyFlag()},
)
@output_options
def command(as_json: bool, out: Path | None, **study: Any) -> None:
    """Check a study's claimed accuracy against pure noise.

    Simulates a study of the same size that tries many models and reports the best on its test set.
    """
    from monitor.studies.marker_panels.report.claim_audit import audit_document
    from stainwatch.api.marker_panels import audit

    with progress_bar("Simulating") as progress:
        result = audit(progress=progress, **study)
    deliver(result, audit_document, as_json=as_json, out=out)
