from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import deliver, output_options


@click.command(
    cls=OptionsCommand,
    options="monitor.analysis.planning:PlanOptions",
    spellings={"percentages": ["--percentages/--calls-only"]},
)
@output_options
def command(as_json: bool, out: Path | None, **options: Any) -> None:
    """Find the cores needed for a lower limit, and the drift that a round can detect.

    Write a share as 0.95 or 95%.
    """
    from monitor.reports.plan import plan_document
    from stainwatch.api.planning import plan

    deliver(plan(**options), plan_document, as_json=as_json, out=out)
