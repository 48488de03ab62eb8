"""`stainwatch select`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import INPUT_FILE, deliver, output_options
from stainwatch.progress import progress_bar


@click.command(cls=OptionsCommand, options="monitor.studies.marker_panels.options:MarkerPanelOptions")
@click.argument("file", type=INPUT_FILE)
@click.option("--held-out", type=INPUT_FILE, help="Other patients, to test the finished panel on once.")
@click.option("--split", metavar="COLUMN", help="Marks each sample train or test, in place of --held-out.")
@click.option("--patient", metavar="COLUMN", help="The patients' ids, if the header does not say so.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--held-out-sheet", help="The sheet of the held-out workbook.")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Build a marker panel, and validate it honestly.

    FILE has one row per sample, and one column per marker or gene.
    """
    from monitor.studies.marker_panels.report.marker_panel import marker_panel_document
    from stainwatch.api.marker_panels import select

    with progress_bar("Validating") as progress:
        result = select(file, progress=progress, **options)
    deliver(result, marker_panel_document, as_json=as_json, out=out)
