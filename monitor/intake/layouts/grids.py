"""Arrays written as they lie on the slide: letters down one side and numbers along the other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from monitor.sheets.sheet import CellIndices, Sheet, column_number

LARGEST_SHEET = 50_000  # cells; a larger one is a list
POSITION = re.compile(r"([A-Za-z]{1,2})[ .:_-]?0*([1-9]\d{0,2})")


@dataclass(frozen=True, eq=False)
class Grid:
    rows: CellIndices
    columns: dict[int, list[str]]  # the sheet's column -> the position of each of its cells, such as B7
    caption: str  # the text above it and in its corner
    letters_down: bool


def position(label: str) -> tuple[int, int] | None:
    """Row and column, from 0, of a label such as B7."""
    match = POSITION.fullmatch(label)
    return (column_number(match[1]), int(match[2]) - 1) if match else None


def find_grids(sheet: Sheet) -> list[Grid]:
    """Every grid, whether they lie below or beside each other."""
    if sheet.cells.size > LARGEST_SHEET:
        return []
    texts = [sheet.row(row) for row in range(len(sheet.cells))]
    grids: list[Grid] = []
    taken = np.zeros(sheet.cells.shape, bool)
    for row, cells in enumerate(texts[:-1]):
        for column, first in enumerate(cells[1:], start=1):
            if (
                _label(first) in ("1", "A")
                and not taken[row, column]
                and (grid := _grid_at(texts, row, column, taken))
            ):
                grids.append(grid)
                taken[row : grid.rows[-1] + 1, column - 1 : max(grid.columns) + 1] = True
    return grids


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    return re.sub(r"^(?:ROW|COLUMN|COL)\.? ?|^0+|\.0$", "", text.upper()) if len(text) < 12 else ""


def _grid_at(texts: list[list[str]], header: int, first: int, taken: np.ndarray) -> Grid | None:
    numbers_across = _label(texts[header][first]) == "1"
    across = _run(((column, texts[header][column]) for column in range(first, len(texts[0]))), numbers_across)
    if len(across) < 2:
        return None
    rows = (row for row in range(header + 1, len(texts)) if any(texts[row][first - 1 : first + len(across)]))
    down = _run(((row, texts[row][first - 1]) for row in rows), not numbers_across)
    if not down:
        return None
    columns = {
        column: [side + top if numbers_across else top + side for side in down.values()]
        for column, top in across.items()
    }
    lines = [row for row in range(max(header - 2, 0), header) if not taken[row, first - 1]]
    above = [text for row in lines for text in texts[row][first - 1 : max(across) + 1]]
    return Grid(np.array(list(down)), columns, " ".join([*above, texts[header][first - 1]]), numbers_across)


def _run(cells: Iterable[tuple[int, str]], numbers: bool) -> dict[int, str]:
    """The leading cells that count upwards from 1 or A. Some arrays skip I or O."""
    run: dict[int, str] = {}
    previous = -1
    for place, text in cells:
        label = _label(text)
        if not re.fullmatch(r"\d{1,3}" if numbers else "[A-Z]{1,2}", label):
            break
        rank = int(label) - 1 if numbers else column_number(label)
        if rank <= previous or (not run and rank):
            break
        run[place], previous = label, rank
    return run
