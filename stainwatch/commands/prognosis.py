"""`stainwatch prognosis`"""

from pathlib import Path
from typing import Any

import click

from stainwatch.flags import OptionsCommand
from stainwatch.output import INPUT_FILE, deliver, output_options


@click.command(cls=OptionsCommand, options="monitor.studies.prognosis.options:PrognosisOptions")
@click.argument("file", type=INPUT_FILE)
@click.option("--patient", metavar="COLUMN", help="The patients' ids, if the header does not say so.")
@click.option("--sheet", help="The sheet of a workbook.")
@output_options
def command(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Fit a joint frailty model of recurrences and death.

    FILE has a row per interval of follow-up, with the columns id, t.start, t.stop, event (1 if the interval
    ends in a recurrence) and death (1 on the last row of a patient who died).
    """
    from monitor.studies.prognosis.report.document import prognosis_document
    from stainwatch.api.prognosis import prognosis

    result = prognosis(file, **options)
    deliver(result, prognosis_document, as_json=as_json, out=out)
