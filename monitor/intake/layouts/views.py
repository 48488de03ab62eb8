"""A sheet as a page shows it back: its first rows, the meaning of each column, and the cells at fault."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from monitor.errors import Address, Problem
from monitor.intake.layouts.layout import Layout
from monitor.intake.layouts.roles import UNUSED
from monitor.sheets.sheet import LONGEST_QUOTE, column_letters

FIRST_ROWS = 6
MOST_COLUMNS = 100
MOST_CELLS = 20_000  # of all sheets; past it, cells at fault are only listed


class RowView(BaseModel):
    number: int
    texts: list[str]
    faults: dict[str, str]  # column's letters -> message; "" for the whole row


class SheetView(BaseModel):
    name: str
    letters: list[str]
    rows: list[RowView]
    signature: str | None = None  # None unless it is a table
    meanings: list[str] = []  # of each column; blank for one in doubt
    chosen: list[str] = []  # those of them that the person chose
    fixed: int = 0  # how many of them cannot be chosen


def sheet_views(layouts: Sequence[Layout], problems: Sequence[Problem]) -> list[SheetView]:
    """Of the sheets that hold results, or of all if none does."""
    shown = [layout for layout in layouts if layout.may_hold_results] or layouts
    return [_view(layout, problems, MOST_CELLS // len(shown)) for layout in shown]


def _view(layout: Layout, problems: Sequence[Problem], most_cells: int) -> SheetView:
    sheet = layout.sheet
    faults: dict[int, dict[str, str]] = {}
    for problem in problems:
        if isinstance(problem.where, Address) and problem.where.sheet == sheet.name:
            faults.setdefault(problem.where.row - 1, {}).setdefault(problem.where.column, problem.message)
    width = min(sheet.cells.shape[1], MOST_COLUMNS)
    filled = layout.top + np.flatnonzero(sheet.filled[layout.top : layout.top + 1000].any(axis=1))
    first = filled[: FIRST_ROWS if layout.columns else None].tolist()
    rows = [
        RowView(
            number=row + 1,
            texts=[text[:LONGEST_QUOTE] for text in sheet.texts(sheet.cells[row, :width])],
            faults=faults.get(row, {}),
        )
        for row in sorted({*first, *faults})[: max(most_cells // width, 2)]
    ]
    view = SheetView(name=sheet.name, letters=[column_letters(one) for one in range(width)], rows=rows)
    if columns := layout.columns:
        view.signature = columns.signature
        view.chosen = [*columns.chosen, *[""] * width][:width]
        view.meanings = [
            "" if column in columns.doubtful else str(columns.meanings.get(column, UNUSED))
            for column in range(width)
        ]
        view.fixed = columns.fixed
    return view
