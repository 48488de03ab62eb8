"""A cohort's file: checked on the way in, and read back with the sealed patients set apart."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.program.cohorts.report_kind import CohortData
from monitor.program.core.database import fetch
from monitor.program.tables.cohorts import CohortVersion
from monitor.sheets.sheet import listed
from monitor.sheets.source import BULK_LIMITS, Upload
from monitor.sheets.table import SheetTable, read_table
from monitor.studies.cohort.columns import require_column
from monitor.studies.cohort.identifying import identifying_columns
from monitor.studies.cohort.ids import PATIENT, read_patients


@dataclass(frozen=True, eq=False)
class CohortFile:
    upload: Upload
    sheet: str | None
    table: SheetTable
    id_column: str
    ids: NDArray  # per row


def check(
    upload: Upload, id_column: str | None = None, sheet: str | None = None, *, usual: str = ""
) -> CohortFile:
    """Slow for a large file, so call it outside any transaction. `usual` is the last version's id column."""
    table = read_table(upload, sheet=sheet, limits=BULK_LIMITS)
    if identifying := identifying_columns(table):
        raise InputError(
            f"A cohort must be de-identified, and this file has {listed(identifying)}. "
            "Delete any column that identifies a person, and upload it again. Nothing was stored."
        )
    id_column = require_column(table, id_column, (usual, *PATIENT) if usual else PATIENT, "Patient id")
    return CohortFile(upload, sheet, table, id_column, read_patients(table, id_column))


def whole(version: CohortVersion) -> CohortFile:
    """Every row, sealed or not. For the service's own bookkeeping, never for a report."""
    if version.content is None:
        raise InputError(f"The file of version {version.number} was erased. Upload a new version.")
    return check(Upload(version.file_name, version.content), version.id_column, version.sheet)


def load(session: Session, version_id: int, *, held_out: bool = False) -> CohortData:
    version = fetch(session, CohortVersion, version_id)
    file = whole(version)
    seal = version.cohort.seal
    sealed = pd.Index(file.ids).isin(seal.patients if seal else [])
    if held_out and not sealed.any():
        raise InputError(f"Version {version.number} has none of the held-out patients.")
    return CohortData(file.table.take(~sealed), file.id_column, file.table.take(sealed) if held_out else None)
