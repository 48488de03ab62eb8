"""A marker panel, built and validated on an uploaded cohort."""

from monitor.program.cohorts.report_kind import CohortData, Outcome, ReportKind
from monitor.studies.marker_panels.options import SelectionOptions
from monitor.studies.marker_panels.samples import read_sets


def run(cohort: CohortData, options: SelectionOptions) -> Outcome:
    # Loaded here because the site lists every kind, and has no use for scikit-learn.
    from monitor.studies.marker_panels.report.marker_panel import selection_document
    from monitor.studies.marker_panels.run import build_selection

    samples, held_out = read_sets(cohort.table, cohort.held_out, options.sample_columns(cohort.id_column))
    result = build_selection(samples, held_out, options, lambda done, step: cohort.progress(0.9 * done, step))
    return Outcome(result, selection_document(result), result.models)


KIND = ReportKind(
    "selection",
    "Marker panel",
    "Which markers predict an outcome, and how well will they really do in new patients?",
    SelectionOptions,
    run,
    scores_held_out=True,
)
