"""Arrays written as they lie on the slide, with letters and numbers along their sides or without."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile, takewhile

import numpy as np

from monitor.errors import InputError
from monitor.intake.layouts.known import Known, shape
from monitor.intake.presets import usual_name
from monitor.sheets.sheet import Sheet, column_letters, column_number

LARGEST_SHEET = 50_000  # cells; a larger one is a list
MOST_GRIDS = 30  # on a sheet of one lab's
CAPTION_WITHIN = 6  # rows above its grid
TITLE_WORD = re.compile(
    r"(?<![a-z])(?:map|layout|cases?|ids?|tma|array|block|sector)(?![a-z])|^sep=|^```", re.I
)
LOST_CORE = ("x", "X", "×")


@dataclass(frozen=True, eq=False)
class Grid:
    rows: dict[int, str]  # the sheet's row -> its letter, or its number in a grid that is turned
    columns: dict[int, str]
    captions: Sequence[str] = ()  # the text in its corner and above it, nearest first
    header: int | None = None  # the row of its labels, unless it shares that of a grid above

    @property
    def letters_down(self) -> bool:
        return next(iter(self.rows.values())).isalpha()

    @property
    def top(self) -> int:
        return min(self.rows) if self.header is None else self.header

    @property
    def area(self) -> tuple[slice, slice]:
        """With its labels."""
        left = max(min(self.columns) - 1, 0)
        return slice(self.top, max(self.rows) + 1), slice(left, max(self.columns) + 1)

    def position(self, row: int, column: int) -> str:
        """Of a cell of the sheet, such as B7."""
        side = self.rows[row]
        top = self.columns[column]
        return side + top if side.isalpha() else top + side

    def cells(self) -> Iterator[tuple[int, int, str]]:
        """Row, column and position."""
        for row in self.rows:
            for column in self.columns:
                yield row, column, self.position(row, column)


def find_grids(sheet: Sheet, known: Known) -> list[Grid]:
    """Every grid with labelled sides, whether they lie below or beside each other."""
    if sheet.cells.size > LARGEST_SHEET:
        return []
    texts = [sheet.row(row) for row in range(len(sheet.cells))]
    grids: list[Grid] = []
    taken = np.zeros(sheet.cells.shape, bool)

    def add(grid: Grid | None) -> None:
        if grid and known.slides and len(grids) == MOST_GRIDS:
            raise InputError(
                f"A sheet has more than the limit of {MOST_GRIDS} grids. Send only this round's."
            )
        if grid:
            grids.append(grid)
            taken[grid.area] = True

    for row, cells in enumerate(texts[:-1]):
        for column, first in enumerate(cells[1:], start=1):
            if _label(first) in ("1", "A") and not taken[row, column]:
                add(_grid_at(texts, row, column, grids[-1] if grids else None))
    for grid in grids:  # It goes on to those that it adds.
        add(_grid_below(texts, grid, taken))
    return [replace(grid, captions=_captions(texts, grid, taken)) for grid in grids]


def bare_grid(sheet: Sheet, *, gutters: bool = True) -> Grid | None:
    """The filled cells between any title and footnote. Empty rows and columns count, unless told not to."""
    if sheet.cells.size > LARGEST_SHEET:
        return None
    rows = np.flatnonzero(sheet.filled_per_row).tolist()
    for end in (0, -1):
        for _ in range(CAPTION_WITHIN):
            if rows and is_title(sheet, rows[end]):
                del rows[end]
    columns = np.flatnonzero(sheet.filled[rows].any(axis=0)).tolist()
    if min(len(rows), len(columns)) < 2:
        return None
    if gutters:
        rows = list(range(rows[0], rows[-1] + 1))
        columns = list(range(columns[0], columns[-1] + 1))
    return Grid(
        {row: column_letters(place) for place, row in enumerate(rows)},
        {column: str(place) for place, column in enumerate(columns, start=1)},
    )


def is_title(sheet: Sheet, row: int) -> bool:
    """Words alone in their row, which are not one more id like those in the fullest row."""
    if sheet.filled[row].sum() != 1:
        return False
    text = "".join(sheet.row(row))
    words = text.split()
    is_set_apart = not sheet.filled[row + 1 : row + 2].any()
    is_phrase = len(words) > (1 if is_set_apart else 2)
    if not (is_phrase or TITLE_WORD.search(text) or usual_name(words[0]) or usual_name(text)):
        return False
    return shape(text) not in map(shape, sheet.row(int(sheet.filled_per_row.argmax())))


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    return re.sub(r"^(?:ROW|COLUMN|COL)\.? ?|^0+|\.0$", "", text.upper()) if len(text) < 12 else ""


def _grid_at(texts: list[list[str]], header: int, first: int, last: Grid | None) -> Grid | None:
    numbers_across = _label(texts[header][first]) == "1"
    tops = ((column, texts[header][column]) for column in range(first, len(texts[0])))
    across = _run((top for top in tops if top[1]), numbers_across)
    if len(across) < 2:
        return None
    span = slice(first - 1, max(across) + 1)
    rows = (row for row in range(header + 1, len(texts)) if any(texts[row][span]))
    sides = ((row, texts[row][first - 1]) for row in rows)
    # A marker's name may stand between the columns' labels and the first row.
    down = _run(dropwhile(lambda side: usual_name(side[1]), sides), not numbers_across)
    if last and last.header == header and (not down or first - 1 in last.columns):
        down = last.rows  # It shares the labels of the grid on its left.
    return Grid(down, across, header=header) if down else None


def _grid_below(texts: list[list[str]], grid: Grid, taken: np.ndarray) -> Grid | None:
    """One that starts its rows' labels again under the same columns."""
    side = min(grid.columns) - 1
    end = max(grid.rows) + 1
    for start in range(end, min(end + CAPTION_WITHIN, len(texts))):
        free = takewhile(lambda row: not taken[row, side], range(start, len(texts)))
        down = _run(((row, texts[row][side]) for row in free), not grid.letters_down)
        if list(down.values()) == list(grid.rows.values()) and len(down) > 1:
            return Grid(down, grid.columns)
    return None


def _captions(texts: list[list[str]], grid: Grid, taken: np.ndarray) -> list[str]:
    span = grid.area[1]
    corner = "" if grid.header is None else texts[grid.header][span.start]
    inner = [texts[row][span.start] for row in range(grid.top + 1, min(grid.rows))]
    lines: list[str] = []
    for row in reversed(range(max(grid.top - CAPTION_WITHIN, 0), grid.top)):
        line = " ".join(filter(None, texts[row][span]))
        if taken[row, span.start] or (lines and not line):
            break
        if line:
            lines.append(line)
    return [corner, *filter(None, inner), *lines]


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
