"""What a kind of report on a cohort declares. Each module of `kinds` holds one, as `KIND`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from monitor.documents.document import Document
from monitor.options import Options, Progress, no_progress
from monitor.program.tables.cohorts import CohortReport
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.ids import read_patients
from monitor.studies.independence import ModelUse


class StudyResult(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def tables(self) -> Mapping[str, pd.DataFrame]: ...


@dataclass(frozen=True)
class CohortData:
    table: SheetTable  # without the sealed patients
    id_column: str
    held_out: SheetTable | None = None  # the sealed patients, if staff chose to spend a use of them
    progress: Progress = no_progress

    def patients(self, table: SheetTable) -> NDArray:
        return read_patients(table, self.id_column)


@dataclass(frozen=True)
class StudyOutcome:
    result: StudyResult
    document: Document
    models: Sequence[ModelUse] = ()


@dataclass(frozen=True)
class ReportKind:
    name: str
    title: str
    summary: str
    options: type[Options]
    run: Callable[[CohortData, Any], StudyOutcome]  # raises InputError for a failure that the user can mend
    scores_held_out: bool = False
    when_done: Callable[[Session, CohortReport], None] | None = None  # in the transaction that stores it
    pages: Mapping[str, str] = field(default_factory=dict)  # a link's words -> an endpoint taking `report_id`
