"""Predict from a stored prognosis report. Nothing is fitted, and the patients entered are not kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy.orm import Session

from monitor.program.cohorts import cohort_reports, marker_links
from monitor.program.core.access import Actor
from monitor.sheets.source import UPLOAD_LIMITS, Upload
from monitor.studies.prognosis.options import Window
from monitor.studies.prognosis.prediction import Predictions, predict_patients, read_patient_table
from monitor.studies.prognosis.result import PrognosisModel


@dataclass(frozen=True)
class Patient:
    """As entered. Times may be numbers or dates, and are read as a file's would be."""

    id: str
    factors: Mapping[str, Any]
    recurrences: Sequence[Any] = ()
    entry: Any = None
    at: Any = None


def model_of(session: Session, actor: Actor, report_id: int) -> PrognosisModel:
    report = marker_links.prognosis_report(session, actor, report_id)
    return PrognosisModel.from_report(cohort_reports.finished(session, actor, report.id).result)


def for_patients(model: PrognosisModel, patients: Sequence[Patient], **window: Any) -> Predictions:
    rows = [
        {
            "id": one.id,
            "entry": one.entry,
            "at": one.at,
            "recurrence_times": "; ".join(map(str, one.recurrences)),
        }
        | {name: one.factors.get(name) for name in model.levels}
        for one in patients
    ]
    return for_file(model, pd.DataFrame(rows, [one.id for one in patients]), **window)


def for_file(
    model: PrognosisModel, source: Upload | pd.DataFrame, sheet: str | None = None, **window: Any
) -> Predictions:
    return predict_patients(
        model, read_patient_table(model, source, sheet=sheet, limits=UPLOAD_LIMITS), Window.parse(**window)
    )
