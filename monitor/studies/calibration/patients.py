"""A cohort's table as what calibration needs of each patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.sheets.table import SheetTable
from monitor.studies.calibration.options import CalibrationOptions
from monitor.studies.cohort.columns import find_column, lacks, optional_column, require_column
from monitor.studies.cohort.covariates import read_covariates
from monitor.studies.cohort.follow_up import (
    DEATH_DATE,
    END,
    START,
    STATUS,
    TIME,
    FollowUp,
    FollowUpColumns,
    read_follow_up,
)
from monitor.studies.cohort.ids import read_patients

REPEATED = (
    "This patient has an earlier row. Calibration takes one row per patient: "
    "delete the repeat or, if it is someone else, give them an id of their own."
)
MOST_ROWS_PER_ID = 10  # on average. With more, a column such as "sample" or "case" holds groups


@dataclass(frozen=True, eq=False)
class ScoredPatients:
    table: SheetTable
    ids: NDArray
    follow_up: FollowUp
    in_tool: pd.DataFrame

    @property
    def years(self) -> NDArray:
        """NaN where the follow-up or the status is missing."""
        return self.follow_up.years

    @property
    def died(self) -> NDArray:
        return self.follow_up.died


def read_scored_patients(
    table: SheetTable, options: CalibrationOptions, id_column: str | None
) -> ScoredPatients:
    columns = _follow_up_columns(table, options)
    for name in filter(None, map(table.find, (*options.in_tool, *options.added))):
        if name in columns.names and name != columns.start:
            raise InputError(f"'{name}' is part of the outcome, so it cannot also be a factor.")
    ids = _ids(table, id_column)
    follow_up = read_follow_up(table, columns, options.died)
    return ScoredPatients(table, ids, follow_up, read_covariates(table, options.in_tool))


def _ids(table: SheetTable, name: str | None) -> NDArray:
    if name is None:
        return np.arange(len(table)).astype(str)
    ids = read_patients(table, name)
    table.refuse(pd.Index(ids).duplicated(), name, REPEATED)
    return ids


def refuse_repeated_patients(table: SheetTable, name: str) -> None:
    """For a column that is taken for ids by its header alone. It may have blanks, or name groups."""
    given = table.take(~lacks(table, name))
    ids = pd.Index(read_patients(given, name))
    if len(ids) <= MOST_ROWS_PER_ID * ids.nunique():
        given.refuse(ids.duplicated(), name, REPEATED)


def _follow_up_columns(table: SheetTable, options: CalibrationOptions) -> FollowUpColumns:
    start = optional_column(table, options.start, START, "Date of diagnosis")
    if options.time or not start or (not options.start and find_column(table, *TIME)):
        time = require_column(table, options.time, TIME, "Follow-up time (or dates)", option="time")
        status = require_column(table, options.status, STATUS, "Status", option="status")
        return FollowUpColumns(status, time, options.unit)
    end = require_column(table, options.end, END, "Date of last contact", option="end")
    death_date = optional_column(table, options.death_date, DEATH_DATE, "Date of death")
    find_status = optional_column if death_date else require_column
    status_or_none = find_status(table, options.status, STATUS, "Status", option="status")
    return FollowUpColumns(status_or_none, start=start, end=end, death_date=death_date)
