"""A cohort's file: checked on the way in, and read back with the sealed patients set apart."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import pandas as pd
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from monitor.errors import InputError, Problem
from monitor.option_wording import setting
from monitor.program.cohorts.report_kind import CohortData
from monitor.program.core.database import fetch
from monitor.program.tables.cohorts import CohortVersion
from monitor.sheets.sheet import key, listed
from monitor.sheets.source import BULK_LIMITS, Upload
from monitor.sheets.table import SeveralSheets, SheetTable, read_table
from monitor.sheets.table_copy import Excerpt, as_csv, excerpt
from monitor.studies.cohort.columns import find_column
from monitor.studies.cohort.identifying import identifying_cells, identifying_columns
from monitor.studies.cohort.ids import PATIENT, read_patients

# Nothing but a header says these, so they can show where it is under rows of descriptions, as in cBioPortal.
SURE_ID_HEADERS = {"patient_id": ("subject_id", "sample_id")}


class NoIdColumn(InputError):
    """The person has to say which column holds the patients' ids."""

    def __init__(self, table: SheetTable, sought: str) -> None:
        message = f"{table.no_column(sought)} Give {setting('id_column', 'COLUMN')}."
        super().__init__(Problem(message, "Patient id"))
        self.columns = table.names
        self.excerpt = excerpt(table)


@dataclass(frozen=True, eq=False)
class CohortFile:
    name: str
    sha256: str  # of the file as it was uploaded
    content: bytes  # as it is stored
    sheet: str | None
    table: SheetTable
    id_column: str
    ids: NDArray  # per row


def check(
    upload: Upload,
    id_column: str | None = None,
    sheet: str | None = None,
    *,
    last: CohortVersion | None = None,
) -> CohortFile:
    """Slow for a large file, so call it outside any transaction.

    What is not chosen is as in the `last` version, if the file still has that sheet or column.
    """
    usual = [id_column] if id_column else [*([last.id_column] if last else []), *PATIENT]
    found, sheet = _choose_table(upload, sheet, last.sheet if last else None)
    if not find_column(found, *usual):
        with suppress(InputError):
            found = read_table(upload, SURE_ID_HEADERS, sheet=sheet, limits=BULK_LIMITS)
    # Only the table is kept. It is read back, so that what is checked is what is stored.
    content = as_csv(found)
    table = read_table(Upload(upload.name, content))
    if identifying := identifying_columns(table):
        raise InputError(
            f"A cohort must be de-identified, and this file has {listed(identifying)}. Delete any column "
            "that identifies a person, or rename it if it does not, and upload it again. Nothing was stored."
        )
    if identifying := identifying_cells(table):
        raise InputError(
            "A cohort must be de-identified, and the rows under this file's header have "
            f"{listed(identifying)}, as if they held another table. Delete whatever identifies a person, "
            "and upload it again. Nothing was stored."
        )
    header = find_column(table, *usual)
    if header is None:
        raise NoIdColumn(table, usual[0])
    digest = sha256(upload.content).hexdigest()
    return CohortFile(upload.name, digest, content, sheet, table, header, read_patients(table, header))


def whole(version: CohortVersion) -> CohortFile:
    """Every row, sealed or not. For the service's own bookkeeping, never for a report.

    The first release stored the upload itself, so this may be a workbook. It is not checked again: a header
    that would be refused today must not lock its cohort.
    """
    if version.content is None:
        raise InputError(f"The file of version {version.number} was erased. Upload a new version.")
    table = read_table(Upload(version.file_name, version.content, accepted=True), sheet=version.sheet)
    ids = read_patients(table, version.id_column)
    return CohortFile(
        version.file_name, version.sha256, version.content, version.sheet, table, version.id_column, ids
    )


def load(session: Session, version_id: int, *, held_out: bool = False) -> CohortData:
    version = fetch(session, CohortVersion, version_id)
    file = whole(version)
    seal = version.cohort.seal
    sealed = pd.Index(file.ids).isin(seal.patients if seal else [])
    if held_out and not sealed.any():
        raise InputError(f"Version {version.number} has none of the held-out patients.")
    return CohortData(file.table.take(~sealed), file.id_column, file.table.take(sealed) if held_out else None)


def first_rows(session: Session, version: CohortVersion) -> Excerpt | None:
    """To choose columns by. No sealed patient is among them."""
    return None if version.erased_at else excerpt(load(session, version.id).table)


def _choose_table(upload: Upload, sheet: str | None, last_sheet: str | None) -> tuple[SheetTable, str | None]:
    """The table, and the sheet to remember."""
    try:
        table = read_table(upload, sheet=sheet, limits=BULK_LIMITS)
    except SeveralSheets as several:
        if last_sheet is None or key(last_sheet) not in map(key, several.names):
            raise
        table = read_table(upload, sheet=last_sheet, limits=BULK_LIMITS)
    return table, sheet or last_sheet
