"""The sheet of a workbook that says which case lies where, whatever it is called."""

import re
from collections.abc import Sequence

from monitor.intake.layouts.contents import may_be_call, share
from monitor.intake.layouts.grids import LOST_CORE, Grid, bare_grid, find_grids
from monitor.intake.layouts.headers import header_row
from monitor.intake.layouts.known import Known
from monitor.sheets.sheet import Sheet

MAP_NAME = re.compile(r"(?<![a-z])(?:map|layout|cases?|ids?)(?![a-z])", re.IGNORECASE)
HIGHEST_RESULT = 300  # an H-score
MOST_GRADES = 9  # Allred's


def find_maps(sheets: Sequence[Sheet], known: Known) -> dict[Sheet, Grid]:
    """The grids whose sheet is named as a map, or else those that hold ids and not results."""
    grids = {}
    for sheet in sheets:
        _, roles = header_row(sheet, known)
        if roles <= {"core"} and not known.marker_within(sheet.name):
            # "Core" may stand in the corner of a grid that has labels.
            grid = next(iter(find_grids(sheet, known)), None if roles else bare_grid(sheet))
            if grid:
                grids[sheet] = grid
    named = {sheet: grid for sheet, grid in grids.items() if MAP_NAME.search(sheet.name)}
    return named or {sheet: grid for sheet, grid in grids.items() if _are_ids(texts_in(sheet, grid), known)}


def texts_in(sheet: Sheet, grid: Grid) -> list[str]:
    cells = sheet.cells[list(grid.rows)][:, list(grid.columns)]
    return [text for text in sheet.texts(cells.ravel()) if text and text not in LOST_CORE]


def share_of_calls(texts: list[str], known: Known) -> float:
    return share(texts, lambda text: may_be_call(text, known))


def _are_ids(texts: list[str], known: Known) -> bool:
    numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 20]
    if 2 * len(numbers) > len(texts):
        distinct = set(numbers)
        count_up = len(distinct) > MOST_GRADES and len(distinct) == max(numbers) - min(numbers) + 1
        return min(numbers) > HIGHEST_RESULT or (count_up and min(numbers) > 0)
    with_digits = [text for text in texts if re.search(r"\d", text)]
    return 2 * len(with_digits) > len(texts) and share_of_calls(with_digits, known) < 1 / 3
