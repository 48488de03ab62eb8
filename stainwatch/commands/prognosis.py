"""`stainwatch prognosis`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option("--covariates", metavar="A,B", help="Columns that may affect recurrence and death.")
@click.option("--baseline", type=click.Choice(["splines", "weibull"]), default="splines", show_default=True)
@click.option(
    "--timescale",
    type=click.Choice(["calendar", "gap"]),
    default="calendar",
    show_default=True,
    help="Whether recurrences are timed from entry, or from the last one.",
)
@click.option("--unit", type=click.Choice(["days", "months", "years"]), help="Of the file's times.")
@click.option("--at", type=float, help="The time that predictions are scored from.")
@click.option("--horizon", type=float, help="How far ahead they look. Both default to suit the follow-up.")
@click.option("--references", metavar="TEXT", help="Reference levels, such as 'sex=Male; grade=1'.")
@click.option(
    "--recorded",
    type=click.Choice(["auto", "all", "first"]),
    help="Which recurrences the registry recorded.  [default: told from the data]",
)
@click.option("--alpha", type=float, help="Fix the association; 1 is one shared frailty.")
@click.option("--knots", type=int, help="Of each spline, 4 to 20.  [default: 8]")
@click.option("--recurrence-kappa", type=float, help="Fix the splines' smoothing, with --death-kappa.")
@click.option("--death-kappa", type=float)
@click.option("--patient", metavar="COLUMN", help="In place of id.")
@click.option("--start", metavar="COLUMN", help="In place of t.start.")
@click.option("--stop", metavar="COLUMN", help="In place of t.stop.")
@click.option("--recurrence", metavar="COLUMN", help="In place of event.")
@click.option("--death", metavar="COLUMN", help="In place of death.")
@click.option("--at-risk", metavar="COLUMN", help="0 where a recurrence would not have been recorded.")
@click.option("--sheet", help="The sheet of a workbook.")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Fit a joint frailty model of recurrences and death.

    FILE has a row per interval of follow-up, with the columns id, t.start, t.stop, event (1 if the interval
    ends in a recurrence) and death (1 on the last row of a patient who died).
    """
    from monitor.studies.prognosis.report.document import prognosis_document
    from stainwatch.api.prognosis import prognosis

    result = prognosis(file, **{name: value for name, value in options.items() if value is not None})
    deliver(result, prognosis_document, as_json=as_json, out=out)
