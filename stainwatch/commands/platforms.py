"""`stainwatch platforms`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command(cls=OptionsCommand, options="monitor.studies.marker_panels.options:PlatformsOptions")
@click.argument("file", type=INPUT_FILE)
@click.argument("second", type=INPUT_FILE, required=False)
@click.option("--patient", metavar="COLUMN", help="The patients' ids, if the header does not say so.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--second-sheet", help="The sheet of the second workbook.")
@output_options
def command(file: Path, second: Path | None, as_json: bool, out: Path | None, **options: Any) -> None:
    """Compare markers measured on two platforms.

    Give a file per platform, or one file with a platform column. Each has a row per sample, the patient's
    id, and a column per marker.
    """
    from monitor.studies.marker_panels.report.platforms import platforms_document
    from stainwatch.api.marker_panels import platforms

    deliver(platforms(file, second, **options), platforms_document, as_json=as_json, out=out)
