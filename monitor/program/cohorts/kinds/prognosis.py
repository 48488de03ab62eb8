"""The prognosis report of an uploaded cohort."""

from monitor.program.cohorts import marker_links
from monitor.program.cohorts.report_kind import CohortData, ReportKind, StudyOutcome
from monitor.studies.prognosis.options import PrognosisOptions


def run(cohort: CohortData, options: PrognosisOptions) -> StudyOutcome:
    # Loaded here because every process that lists the kinds would otherwise load SciPy's splines.
    from monitor.studies.prognosis.report.document import prognosis_document
    from monitor.studies.prognosis.run import build_prognosis

    result = build_prognosis(
        cohort.table, options, id_column=cohort.id_column, held_out=cohort.held_out, progress=cohort.progress
    )
    return StudyOutcome(result, prognosis_document(result), [result.use])


KIND = ReportKind(
    marker_links.KIND,
    "Prognosis",
    "How do recurrences and a patient's factors bear on death? Needs a row per interval of follow-up.",
    PrognosisOptions,
    run,
    scores_held_out=True,
    when_done=marker_links.follow,
    pages={"Predict for a patient": "predictions.patient", "Patient impact": "patient_impact.link"},
)
