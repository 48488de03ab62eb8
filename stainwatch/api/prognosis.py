"""Fit a joint model of recurrences and death, and predict from it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.sheets.source import Source
from monitor.sheets.table import read_table
from monitor.studies.independence import judge
from monitor.studies.prognosis.intervals import USUAL_HEADERS
from monitor.studies.prognosis.options import PrognosisOptions, Window
from monitor.studies.prognosis.prediction import Predictions, predict_patients, read_patient_table
from monitor.studies.prognosis.result import Prognosis, PrognosisModel
from monitor.studies.prognosis.run import build_prognosis


def prognosis(
    source: Source,
    covariates: Sequence[str] | str = (),
    baseline: str = "splines",
    timescale: str = "calendar",
    *,
    patient: str | None = None,
    sheet: str | None = None,
    **options: Any,
) -> Prognosis:
    """Fit recurrences and death jointly. `source` has a row per interval: id, t.start, t.stop, event, death.

    `patient` is the column of ids. The other options are those of `stainwatch prognosis`.
    """
    chosen = PrognosisOptions.parse(covariates=covariates, baseline=baseline, timescale=timescale, **options)
    table = read_table(source, optional=[*chosen.covariates, *USUAL_HEADERS], sheet=sheet)
    result = build_prognosis(table, chosen, id_column=patient)
    return replace(result, independence=[judge(result.use)])


def predict(
    source: Source,
    model: Prognosis | Mapping[str, Any] | Path | str,
    at: float | None = None,
    horizon: float | None = None,
    *,
    sheet: str | None = None,
) -> Predictions:
    """Each patient's risk of dying within `horizon` of `at`. For audit, not for treatment decisions.

    `model` is the result of `prognosis`, its `to_dict()`, or a file holding that JSON.
    """
    fitted = model.model if isinstance(model, Prognosis) else PrognosisModel.from_report(_report(model))
    window = Window.parse(at=at, horizon=horizon)
    return predict_patients(fitted, read_patient_table(fitted, source, sheet=sheet), window)


def _report(model: Mapping[str, Any] | Path | str) -> Any:
    try:
        return model if isinstance(model, Mapping) else json.loads(Path(model).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {model}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{model} is not JSON. Give the report.json that `prognosis --out` wrote."
        ) from error
