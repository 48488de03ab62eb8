"""A cohort's table as what calibration needs of each patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.sheets.table import SheetTable
from monitor.studies import cohort
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.cohort import FollowUpColumns, optional_column, require_column


@dataclass(frozen=True, eq=False)
class ScoredPatients:
    table: SheetTable
    ids: NDArray
    years: NDArray  # NaN where the follow-up or the status is missing
    died: NDArray
    in_tool: pd.DataFrame


def read_scored_patients(
    table: SheetTable, options: CalibrationOptions, id_column: str | None
) -> ScoredPatients:
    columns = _follow_up_columns(table, options)
    for name in filter(None, map(table.find, (*options.in_tool, *options.added))):
        if name in columns.names and name != columns.start:
            raise InputError(f"'{name}' is part of the outcome, so it cannot also be a factor.")
    ids = _ids(table, id_column)
    years, died = cohort.read_follow_up(table, columns)
    return ScoredPatients(table, ids, years, died, cohort.read_covariates(table, options.in_tool))


def _ids(table: SheetTable, name: str | None) -> NDArray:
    if name is None:
        return np.arange(len(table)).astype(str)
    ids = cohort.read_patients(table, name)
    message = "This patient has an earlier row. Calibration takes one row per patient."
    table.refuse(pd.Index(ids).duplicated(), name, message)
    return ids


def _follow_up_columns(table: SheetTable, options: CalibrationOptions) -> FollowUpColumns:
    start = optional_column(table, options.start, cohort.START, "Date of diagnosis")
    if options.time or not start or (not options.start and cohort.find_column(table, *cohort.TIME)):
        time = require_column(table, options.time, cohort.TIME, "Follow-up time (or dates)")
        status = require_column(table, options.status, cohort.STATUS, "Status")
        return FollowUpColumns(status, time, options.unit or cohort.unit_of(time))
    end = require_column(table, options.end, cohort.END, "Date of last contact")
    death_date = optional_column(table, options.death_date, cohort.DEATH_DATE, "Date of death")
    find_status = optional_column if death_date else require_column
    status_or_none = find_status(table, options.status, cohort.STATUS, "Status")
    return FollowUpColumns(status_or_none, start=start, end=end, death_date=death_date)
