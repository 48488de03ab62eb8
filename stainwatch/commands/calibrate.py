"""`stainwatch calibrate`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option(
    "--horizon", type=float, default=10, show_default=True, help="Years that survival is predicted for."
)
@click.option("--in-tool", metavar="A,B", help="Factors that the predictions already use.")
@click.option("--added", metavar="C,D", help="New markers; each is tested for what it adds.")
@click.option("--compare", metavar="COLUMN", help="Compare the cohorts or hospitals that this column names.")
@click.option(
    "--predictor",
    type=click.Choice(["survival", "risk", "npi", "cox"]),
    help="A column of predicted survival (the default) or of risk, the Nottingham Prognostic Index, "
    "or a Cox model of the --in-tool factors.",
)
@click.option("--development", type=INPUT_FILE, help="Other patients, to fit the Cox model on.")
@click.option("--predicted", metavar="COLUMN", help="The predictions, as shares or percentages.")
@click.option("--status", metavar="COLUMN", help="1 or dead; 0 or alive.")
@click.option("--time", metavar="COLUMN", help="Time to death or last contact.")
@click.option(
    "--unit", type=click.Choice(["years", "months", "days"]), help="Of --time, if its name does not say."
)
@click.option("--start", metavar="COLUMN", help="Date of diagnosis or surgery, in place of --time.")
@click.option("--end", metavar="COLUMN", help="Date of last contact.")
@click.option("--death-date", metavar="COLUMN", help="Date of death; can stand in for --status.")
@click.option("--size", metavar="COLUMN", help="Tumour size in mm, for npi.")
@click.option("--nodes", metavar="COLUMN", help="Number of positive nodes, for npi.")
@click.option("--grade", metavar="COLUMN", help="Grade 1 to 3, for npi.")
@click.option("--patient", metavar="COLUMN", help="The patients' ids.")
@click.option("--cuts", metavar="TEXT", help="Cut points of measurements, such as 'ki67=20; age=40,60'.")
@click.option("--references", metavar="TEXT", help="Reference levels, such as 'er=positive; grade=G1'.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--seed", type=int, help="Of the bootstrap and of cross-validation.  [default: 0]")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Validate predicted survival on a cohort.

    FILE has one row per patient, with the columns predicted_survival, time_years and status (1 = died).
    """
    from monitor.studies.calibration.report.document import calibration_document
    from stainwatch.api.calibration import calibrate

    result = calibrate(file, **{name: value for name, value in options.items() if value is not None})
    deliver(result, calibration_document, as_json=as_json, out=out)
