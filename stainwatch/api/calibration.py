"""Validate predicted survival on a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from monitor.errors import InputError
from monitor.sheets.source import Source
from monitor.sheets.table import SheetTable, read_table
from monitor.studies import cohort
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.calibration.result import Calibration
from monitor.studies.calibration.run import calibrate_cohort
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
    **options: Any,
) -> Calibration:
    """Compare predicted with observed survival at `horizon` years, with one row of `source` per patient.

    `in_tool` names the factors that the predictions already use, and `added` the new markers. `development`
    holds other patients to fit a Cox model on, and `patient` is the column of ids. The other options are
    those of `stainwatch calibrate`.
    """
    if development is not None and options.setdefault("predictor", "cox") != "cox":
        raise InputError("Development patients are for fitting a Cox model. Choose the predictor 'cox'.")
    chosen = CalibrationOptions.parse(horizon=horizon, in_tool=in_tool, added=added, **options)
    table = _read(source, chosen, sheet)
    others = None if development is None else _read(development, chosen, None)
    # Only ids can show that a Cox model was fitted on other patients. Nothing else needs them.
    find_ids = cohort.optional_column if others is None else cohort.require_column
    found = find_ids(table, patient, cohort.PATIENT, "Patient id")
    id_column = found if patient or chosen.predictor == "cox" else None
    result = calibrate_cohort(table, chosen, id_column=id_column, development=others)
    notes = (*_repeated_ids(table, found), *result.notes)
    return replace(result, notes=notes, independence=[judge(model) for model in result.models])


def _repeated_ids(table: SheetTable, name: str | None) -> list[str]:
    """Merged cohorts often number their patients alike, so ids that nothing uses only earn a note."""
    ids = table.text(name, blank_ok=True)[~table.missing(name)].tolist() if name else []
    repeats = len(ids) - len(set(ids))
    note = (
        f"Rows that repeat an earlier '{name}' ({repeats:,}) were counted as other patients. "
        "If they are the same people, remove them: the intervals are too narrow."
    )
    return [note] if repeats else []


def _read(source: Source, options: CalibrationOptions, sheet: str | None) -> SheetTable:
    """The usual and the chosen headers help to find the right sheet and row."""
    chosen = filter(None, (options.predicted, options.status, options.time, options.start))
    return read_table(
        source,
        optional=[*chosen, *cohort.PREDICTED, *cohort.STATUS, *cohort.TIME, *cohort.START],
        sheet=sheet,
    )
