"""`stainwatch platforms`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.markers import given, marker_options
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.argument("second", type=INPUT_FILE, required=False)
@marker_options
@click.option("--platform", metavar="COLUMN", help="Names each row's platform.  [default: platform]")
@output_options
def command(file: Path, second: Path | None, as_json: bool, out: Path | None, **options: Any) -> None:
    """Compare markers measured on two platforms.

    Give a file per platform, or one file with a platform column. Each has a row per sample, the patient's
    id, and a column per marker.
    """
    from monitor.studies.marker_panels.report.platforms import platforms_document
    from stainwatch.api.marker_panels import platforms

    deliver(platforms(file, second, **given(options)), platforms_document, as_json=as_json, out=out)
