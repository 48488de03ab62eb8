"""Read a report's options as this release would state them, so that old and new reports compare.

The stored ones lack any option that was added since. Its default must be how the study worked before.
"""

from typing import Any

from monitor.errors import InputError
from monitor.options import Options
from monitor.program.cohorts.kinds import kind_named
from monitor.program.tables.cohorts import CohortReport


def options_of(report: CohortReport) -> dict[str, Any]:
    """As stored, if this release would refuse them."""
    parsed = _parsed(report)
    return parsed.model_dump(mode="json") if parsed else report.options


def asked_for(report: CohortReport, options: Options) -> bool:
    """Whether these options, on the report's own version, would make the report again."""
    parsed = _parsed(report)
    headers = report.version.columns
    return parsed is not None and parsed.settled(headers) == options.settled(headers)


def recipe_of(report: CohortReport) -> str | None:
    parsed = _parsed(report)
    return parsed.recipe() if parsed else None


def _parsed(report: CohortReport) -> Options | None:
    try:
        return kind_named(report.kind).options.parse(**report.options)
    except InputError:
        return None
