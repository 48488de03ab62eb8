"""Agreement of two platforms, on an uploaded cohort with a row per patient and platform."""

from monitor.program.cohorts.report_kind import CohortData, ReportKind, StudyOutcome
from monitor.studies.marker_panels.options import PlatformsOptions
from monitor.studies.marker_panels.pairing import read_stacked


def run(cohort: CohortData, options: PlatformsOptions) -> StudyOutcome:
    # Loaded here because the site lists every kind, and has no use for statsmodels.
    from monitor.studies.marker_panels.platforms import build_platforms
    from monitor.studies.marker_panels.report.platforms import platforms_document

    columns = options.sample_columns(cohort.id_column)
    result = build_platforms(read_stacked(cohort.table, columns, options.platform))
    return StudyOutcome(result, platforms_document(result))


KIND = ReportKind(
    "platforms",
    "Platform agreement",
    "Do markers read the same on two platforms? Needs a row per patient and platform.",
    PlatformsOptions,
    run,
)
