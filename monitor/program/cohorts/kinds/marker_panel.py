"""A marker panel, built and validated on an uploaded cohort."""

from monitor.program.cohorts.report_kind import CohortData, ReportKind, StudyOutcome
from monitor.studies.marker_panels.options import MarkerPanelOptions
from monitor.studies.marker_panels.samples import read_sets


def run(cohort: CohortData, options: MarkerPanelOptions) -> StudyOutcome:
    # Loaded here because the site lists every kind, and has no use for scikit-learn.
    from monitor.studies.marker_panels.report.marker_panel import marker_panel_document
    from monitor.studies.marker_panels.run import build_marker_panel

    samples, held_out = read_sets(cohort.table, cohort.held_out, options.sample_columns(cohort.id_column))
    result = build_marker_panel(
        samples, held_out, options, lambda done, step: cohort.progress(0.9 * done, step)
    )
    return StudyOutcome(result, marker_panel_document(result), result.models)


KIND = ReportKind(
    "selection",
    "Marker panel",
    "Which markers predict an outcome, and how well will they really do in new patients?",
    MarkerPanelOptions,
    run,
    scores_held_out=True,
)
