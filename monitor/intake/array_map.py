"""The staff's map of a tissue microarray: which case lies at each position."""

from dataclasses import dataclass

from monitor.errors import InputError, Problem
from monitor.intake.layouts.grids import find_grids, position
from monitor.intake.layouts.roles import ROLES
from monitor.intake.results import LONGEST_LABEL
from monitor.sheets.formats import read_sheets
from monitor.sheets.header import leading_rows, match_columns
from monitor.sheets.sheet import Sheet, column_letters, key, quote
from monitor.sheets.source import UPLOAD_LIMITS, Source
from monitor.sheets.table import SheetTable

COLUMNS = {"core": ROLES["core"], "case": [*ROLES["case"], "block", "donor block"]}
EMPTY_PLACE = frozenset({"", "empty", "blank", "gap", "none"})


@dataclass(frozen=True)
class MappedCore:
    label: str
    row: int
    column: int
    case: str


def read_array_map(source: Source) -> list[MappedCore]:
    """From a list of positions and cases, or a grid of cases. Row by row, as on the slide."""
    maps = [found for sheet in read_sheets(source, UPLOAD_LIMITS) if (found := _entries(sheet))]
    if len(maps) != 1:
        raise InputError(
            'Give one map: columns "core" (A1, A2...) and "case", or a grid of cases with '
            "lettered rows and numbered columns."
        )
    cores: dict[tuple[int, int], MappedCore] = {}
    problems = []
    for label, case, where in maps[0]:
        if key(case) in EMPTY_PLACE:
            continue
        place = position(label)
        if place is None:
            message = f"{quote(label)} is not a position. Write the row's letter and the column's number: B7."
            problems.append(Problem(message, where))
        elif place in cores:
            problems.append(Problem(f"Position {label} is given twice. Keep one.", where))
        elif len(case) > LONGEST_LABEL:
            problems.append(Problem(f"A case's id can have at most {LONGEST_LABEL} characters.", where))
        else:
            cores[place] = MappedCore(f"{column_letters(place[0])}{place[1] + 1}", *place, case)
    if problems:
        raise InputError(*problems)
    if not cores:
        raise InputError("The map has no cases.")
    return [cores[place] for place in sorted(cores)]


def _entries(sheet: Sheet) -> list[tuple[str, str, str]]:
    """Position, case and cell address."""
    for row, texts in leading_rows(sheet):
        if len(match_columns(texts, COLUMNS)) == 2:
            table = SheetTable(sheet, row, COLUMNS)
            pairs = zip(table.text("core", blank_ok=True), table.text("case", blank_ok=True), strict=True)
            return [(core, case, table.where(index, "core")) for index, (core, case) in enumerate(pairs)]
    if grids := find_grids(sheet):
        return [
            (label, sheet.text(row, column), sheet.where(row, column))
            for grid in grids
            for column, labels in grid.columns.items()
            for row, label in zip(grid.rows.tolist(), labels, strict=True)
        ]
    if sheet.cells.shape[1] == 2 and position(next(leading_rows(sheet), (0, [""]))[1][0]):
        return [
            (sheet.text(row, 0), sheet.text(row, 1), sheet.where(row, 0)) for row in range(len(sheet.cells))
        ]
    return []
