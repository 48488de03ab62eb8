"""`stainwatch select`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.markers import given, marker_options, progress_bar
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command()
@click.argument("file", type=INPUT_FILE)
@marker_options
@click.option("--features", type=int, help="Markers in the panel.  [default: 14]")
@click.option("--tune", is_flag=True, help="Also try smaller panels, choosing inside every fold.")
@click.option("--held-out", type=INPUT_FILE, help="Other patients, to test the finished panel on once.")
@click.option("--split", metavar="COLUMN", help="Marks each sample train or test, in place of --held-out.")
@click.option("--folds", type=int, help="Of the cross-validation.  [default: 5]")
@click.option("--permutations", type=int, help="Repeats with the outcomes shuffled.  [default: 499]")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--seed", type=int, help="Of the folds and the shuffles.  [default: 0]")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Build a marker panel, and validate it honestly.

    FILE has one row per sample, and one column per marker or gene.
    """
    from monitor.studies.marker_panels.report.marker_panel import marker_panel_document
    from stainwatch.api.marker_panels import select

    with progress_bar("Validating") as progress:
        result = select(file, progress=progress, **given(options))
    deliver(result, marker_panel_document, as_json=as_json, out=out)
