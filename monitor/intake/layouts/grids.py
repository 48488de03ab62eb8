"""Arrays written as they lie on the slide, with letters and numbers along their sides or without."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from monitor.sheets.sheet import Sheet, column_letters, column_number

LARGEST_SHEET = 50_000  # cells; a larger one is a list
MAP_NAME = re.compile(r"(?<![a-z])(?:map|layout|cases?|ids?)(?![a-z])", re.IGNORECASE)
LOST_CORE = ("x", "X", "×")


@dataclass(frozen=True, eq=False)
class Grid:
    rows: dict[int, str]  # the sheet's row -> its letter, or its number in a grid that is turned
    columns: dict[int, str]
    captions: Sequence[str] = ()  # the text in its corner and above it, nearest first
    header: int | None = None

    @property
    def letters_down(self) -> bool:
        return next(iter(self.rows.values())).isalpha()

    def cells(self) -> Iterator[tuple[int, int, str]]:
        """Row, column and position, such as B7."""
        for row, side in self.rows.items():
            for column, top in self.columns.items():
                yield row, column, side + top if side.isalpha() else top + side


def find_grids(sheet: Sheet) -> list[Grid]:
    """Every grid with labelled sides, whether they lie below or beside each other."""
    if sheet.cells.size > LARGEST_SHEET:
        return []
    texts = [sheet.row(row) for row in range(len(sheet.cells))]
    grids: list[Grid] = []
    taken = np.zeros(sheet.cells.shape, bool)
    for row, cells in enumerate(texts[:-1]):
        for column, first in enumerate(cells[1:], start=1):
            starts = _label(first) in ("1", "A") and not taken[row, column]
            if starts and (grid := _grid_at(texts, row, column, taken)):
                grids.append(grid)
                taken[row : max(grid.rows) + 1, column - 1 : max(grid.columns) + 1] = True
    return grids


def bare_grid(sheet: Sheet, *, gutters: bool = True) -> Grid | None:
    """The block of filled cells below any title. Its empty rows and columns count, unless told not to."""
    rows = np.flatnonzero(sheet.filled.any(axis=1)).tolist()
    while rows and sheet.filled[rows[0]].sum() == 1 and _is_title("".join(sheet.row(rows[0]))):
        del rows[0]
    columns = np.flatnonzero(sheet.filled[rows].any(axis=0)).tolist()
    if min(len(rows), len(columns)) < 2 or sheet.cells.size > LARGEST_SHEET:
        return None
    if gutters:
        rows = list(range(rows[0], rows[-1] + 1))
        columns = list(range(columns[0], columns[-1] + 1))
    return Grid(
        {row: column_letters(place) for place, row in enumerate(rows)},
        {column: str(place) for place, column in enumerate(columns, start=1)},
    )


def map_among(sheets: Sequence[Sheet]) -> Sheet | None:
    """The one sheet whose name says that it holds the cases."""
    maps = [sheet for sheet in sheets if MAP_NAME.search(sheet.name)]
    return maps[0] if len(maps) == 1 else None


def _is_title(text: str) -> bool:
    return len(text.split()) > 2 or bool(MAP_NAME.search(text))


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    return re.sub(r"^(?:ROW|COLUMN|COL)\.? ?|^0+|\.0$", "", text.upper()) if len(text) < 12 else ""


def _grid_at(texts: list[list[str]], header: int, first: int, taken: np.ndarray) -> Grid | None:
    numbers_across = _label(texts[header][first]) == "1"
    tops = ((column, texts[header][column]) for column in range(first, len(texts[0])))
    across = _run(_over_gutters(tops), numbers_across)
    if len(across) < 2:
        return None
    span = slice(first - 1, max(across) + 1)
    rows = (row for row in range(header + 1, len(texts)) if any(texts[row][span]))
    down = _run(((row, texts[row][first - 1]) for row in rows), not numbers_across)
    if not down:
        return None
    above = [row for row in (header - 1, header - 2) if row >= 0 and not taken[row, first - 1]]
    captions = [texts[header][first - 1], *(" ".join(filter(None, texts[row][span])) for row in above)]
    return Grid(down, across, captions, header)


def _over_gutters(cells: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    return (cell for cell in cells if cell[1])


def _run(cells: Iterable[tuple[int, str]], numbers: bool) -> dict[int, str]:
    """The leading cells that are different labels, from 1 or A on. Some arrays skip I or O."""
    run: dict[int, str] = {}
    ranks: set[int] = set()
    for place, text in cells:
        label = _label(text)
        if not re.fullmatch(r"\d{1,3}" if numbers else "[A-Z]{1,2}", label):
            break
        rank = int(label) - 1 if numbers else column_number(label)
        # AA comes only after Z. Any other two letters are a caption, such as PR.
        is_caption = not numbers and len(label) > 1 and not ranks & {rank - 1, rank - 2}
        if is_caption or rank in ranks or (not run and rank):
            break
        run[place] = label
        ranks.add(rank)
    return run
