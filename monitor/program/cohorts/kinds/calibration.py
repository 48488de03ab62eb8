"""The calibration report of an uploaded cohort."""

from monitor.program.cohorts.report_kind import CohortData, ReportKind, StudyOutcome
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.calibration.report.document import calibration_document
from monitor.studies.calibration.run import calibrate_cohort


def run(cohort: CohortData, options: CalibrationOptions) -> StudyOutcome:
    scored = cohort.table if cohort.held_out is None else cohort.held_out
    development = cohort.table if cohort.held_out is not None and options.predictor == "cox" else None
    result = calibrate_cohort(
        scored, options, id_column=cohort.id_column, development=development, progress=cohort.progress
    )
    return StudyOutcome(result, calibration_document(result), result.models)


KIND = ReportKind(
    "calibration",
    "Calibration",
    "Does a prognostic tool's predicted survival match what happened, and does a new marker add to it?",
    CalibrationOptions,
    run,
    scores_held_out=True,
)
