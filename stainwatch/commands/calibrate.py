"""`stainwatch calibrate`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command(cls=OptionsCommand, options="monitor.studies.calibration.options:CalibrationOptions")
@click.argument("file", type=INPUT_FILE)
@click.option("--development", type=INPUT_FILE, help="Other patients, to fit the Cox model on.")
@click.option("--patient", metavar="COLUMN", help="The patients' ids, if the header does not say so.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--development-sheet", help="The sheet of the development workbook.")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Validate predicted survival on a cohort.

    FILE has one row per patient, with the columns predicted_survival, time_years and status (1 = died).
    """
    from monitor.studies.calibration.report.document import calibration_document
    from stainwatch.api.calibration import calibrate

    result = calibrate(file, **options)
    deliver(result, calibration_document, as_json=as_json, out=out)
