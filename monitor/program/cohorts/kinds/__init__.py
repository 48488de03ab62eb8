"""The kinds of report that can be made from a cohort, a module each."""

from functools import cache

from monitor.errors import NotFound
from monitor.program.cohorts.report_kind import ReportKind


@cache
def all_kinds() -> dict[str, ReportKind]:
    # Imported late: the studies load statistics libraries that most processes never need.
    from monitor.program.cohorts.kinds import calibration, marker_panel, platforms, prognosis

    listed = (calibration.KIND, platforms.KIND, prognosis.KIND, marker_panel.KIND)
    return {kind.name: kind for kind in listed}


def kind_named(name: str) -> ReportKind:
    if name not in all_kinds():
        raise NotFound(f"There is no such kind of report. The kinds are: {', '.join(all_kinds())}.")
    return all_kinds()[name]
