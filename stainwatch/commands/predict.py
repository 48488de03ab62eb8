"""`stainwatch predict`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command(cls=OptionsCommand, options="monitor.studies.prognosis.options:Window")
@click.argument("file", type=INPUT_FILE)
@click.option("--model", type=INPUT_FILE, required=True, help="The JSON that `stainwatch prognosis` wrote.")
@click.option("--sheet", help="The sheet of a workbook.")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Predict patients' risks of death, for audit only.

    FILE has a row per patient, with the model's covariates and recurrence_times (such as "120; 400", or
    empty). A file in the cohort's own layout works too. Not for treatment decisions.
    """
    from monitor.studies.prognosis.report.prediction import prediction_document
    from stainwatch.api.prognosis import predict

    deliver(predict(file, **options), prediction_document, as_json=as_json, out=out)
