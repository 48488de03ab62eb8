"""Validate predicted survival on a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from monitor.errors import InputError
from monitor.sheets.source import Source
from monitor.sheets.table import SheetTable, read_table
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.calibration.patients import refuse_repeated_patients
from monitor.studies.calibration.result import Calibration
from monitor.studies.calibration.run import calibrate_cohort
from monitor.studies.cohort.columns import optional_column, require_column
from monitor.studies.cohort.follow_up import START, STATUS, TIME
from monitor.studies.cohort.ids import PATIENT
from monitor.studies.cohort.predictions import PREDICTED
from monitor.studies.independence import judge


def calibrate(
    source: Source,
    horizon: float = 10,
    in_tool: Sequence[str] | str = (),
    added: Sequence[str] | str = (),
    *,
    development: Source | None = None,
    patient: str | None = None,
    sheet: str | None = None,
    development_sheet: str | None = None,
    **options: Any,
) -> Calibration:
    """Compare predicted with observed survival in a cohort.

    Parameters
    ----------
    source : path or DataFrame
        A row per patient, with the columns predicted_survival, time_years and status (1 = died).
    horizon : float, default 10
        The years that survival is predicted for.
    in_tool : list of str, optional
        The factors that the predictions already use. They are tested together.
    added : list of str, optional
        New markers. Each is tested for what it adds to the predictions.
    development : path or DataFrame, optional
        Other patients, to fit a Cox model on. It implies ``predictor="cox"``.
    patient : str, optional
        The column of patients' ids, if its header does not say so.
    sheet, development_sheet : str, optional
        The sheet of each workbook.
    predictor : {"survival", "risk", "npi", "cox"}, optional
        What is validated: a column of predicted survival or of risk, the Nottingham Prognostic Index, or a
        Cox model of the `in_tool` factors. By default a column, read as its header says and checked
        against the deaths.
    scale : {"shares", "percentages", "mixed"}, optional
        Of the predictions. By default it is told from the values.
    predicted, status, time : str, optional
        The columns of predictions, of deaths and of follow-up time, if their headers are unusual.
    died : str, optional
        The values of `status` that mean death, such as ``"2"`` for R's coding. Any other value, such as a
        competing cause, is censored. By default 1, yes or dead.
    unit : {"years", "months", "weeks", "days"}, optional
        Of `time`. By default as its header says, or else years if that is plausible.
    start, end, death_date : str, optional
        The columns of the dates of diagnosis, last contact and death, in place of `time`.
    size, nodes, grade : str, optional
        The columns that the Nottingham Prognostic Index needs.
    compare : str, optional
        A column that names each patient's cohort or hospital, to compare them.
    cuts : str, optional
        Cut points, such as ``"ki67=20; age=40,60"``. Other measurements are cut into thirds.
    references : str, optional
        Reference levels, such as ``"er=positive; grade=G1"``. Otherwise the first in alphabetical order.
    seed : int, default 0
        Of the bootstrap and of cross-validation.

    Returns
    -------
    Calibration
        Two analyses, `censoring_aware` and `complete_case`, and DataFrames of both, such as `overall`,
        `subgroups` and `odds_ratios`. `to_dict()` gives the command's JSON.

    Raises
    ------
    InputError
        If an option is unknown or out of range, or the table cannot be read.

    Examples
    --------
    A tool promises 90% survival at ten years, in a synthetic cohort of which 70% survive:

    >>> import pandas as pd
    >>> import stainwatch
    >>> cohort = pd.DataFrame(
    ...     {
    ...         "predicted_survival": [0.85, 0.95] * 50,
    ...         "time_years": [4] * 30 + [12] * 70,
    ...         "status": [1] * 30 + [0] * 70,
    ...     }
    ... )
    >>> overall = stainwatch.calibrate(cohort, horizon=10).censoring_aware.overall
    >>> print(f"{overall.predicted:.0%} predicted, {overall.observed.estimate:.0%} observed")
    90% predicted, 70% observed
    >>> overall.test.p < 0.001
    True
    """
    if development is not None and options.setdefault("predictor", "cox") != "cox":
        raise InputError("Development patients are for fitting a Cox model. Choose the predictor 'cox'.")
    chosen = CalibrationOptions.parse(horizon=horizon, in_tool=in_tool, added=added, **options)
    table = _read(source, chosen, sheet, "sheet")
    others = (
        None if development is None else _read(development, chosen, development_sheet, "development_sheet")
    )
    # Only ids can show that a Cox model was fitted on other patients. Nothing else needs them.
    find_ids = optional_column if others is None else require_column
    found = find_ids(table, patient, PATIENT, "Patient id", option="patient")
    id_column = found if patient or chosen.predictor == "cox" else None
    if found and not id_column:
        refuse_repeated_patients(table, found)
    result = calibrate_cohort(table, chosen, id_column=id_column, development=others)
    return replace(result, independence=[judge(model) for model in result.models])


def _read(source: Source, options: CalibrationOptions, sheet: str | None, sheet_option: str) -> SheetTable:
    """The usual and the chosen headers help to find the right sheet and row."""
    chosen = filter(None, (options.predicted, options.status, options.time, options.start))
    return read_table(
        source,
        optional=[*chosen, *PREDICTED, *STATUS, *TIME, *START],
        sheet=sheet,
        sheet_option=sheet_option,
    )
