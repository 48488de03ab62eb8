"""Recognising how each sheet of results is laid out: as a table, or as the array lies on the slide."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.errors import InputError, Problem
from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.columns import Columns
from monitor.intake.layouts.contents import may_be_call
from monitor.intake.layouts.grids import LOST_CORE, Grid, bare_grid, find_grids
from monitor.intake.layouts.headers import header_row, read_header
from monitor.intake.layouts.known import Known
from monitor.intake.layouts.layout import Layout, caption_labels
from monitor.intake.layouts.maps import find_maps, share_of_calls, texts_in
from monitor.intake.layouts.roles import IDS, VALUE_ROLES, scale_within
from monitor.intake.layouts.tables import table_layout
from monitor.sheets.sheet import Sheet, listed

MOST_STRAYS = 100  # cells outside a map that are looked at


def find_layouts(sheets: list[Sheet], known: Known) -> list[Layout]:
    """One for each sheet, with either its calls or what to ask about it."""
    maps = find_maps(sheets, known) if len(sheets) > 1 else {}
    layouts = [_layout(sheet, maps, known) for sheet in sheets if sheet not in maps]
    if maps and not any(layout.blocks for layout in layouts):  # Only its name made it a map.
        return [_layout(sheet, {}, known) for sheet in sheets]
    # Unless it gave the cases, a map is among the sheets that are noted as skipped.
    if not any("case" in block.by_row for layout in layouts for block in layout.blocks):
        layouts += map(Layout, maps)
    return layouts


def with_results(layouts: list[Layout]) -> tuple[list[Layout], list[str]]:
    """Those that hold results, and notes on them. A workbook may have other sheets, such as instructions."""
    kept = [layout for layout in layouts if layout.may_hold_results]
    if not kept:
        raise InputError(
            *max(layouts, key=lambda one: len(one.columns.meanings if one.columns else ())).questions
        )
    if questions := [question for layout in kept for question in layout.questions]:
        raise InputError(*questions)
    skipped = [layout.sheet.name for layout in layouts if not layout.may_hold_results]
    notes = [f"Sheets without results were skipped: {listed(skipped)}."] if skipped else []
    return kept, list(dict.fromkeys(notes + [note for layout in kept for note in layout.notes]))


def _layout(sheet: Sheet, maps: dict[Sheet, Grid], known: Known) -> Layout:
    row, roles = header_row(sheet, known)
    is_chosen = known.has_choices_for(sheet.row(row))
    # "Core" may also stand in the corner of a grid.
    if not is_chosen and (not roles & IDS or roles == {"core"}):
        grids = [grid for grid in find_grids(sheet, known) if not ("lab" in roles and grid.header == row)]
        # Otherwise rows 1, 2, 3... under A, B, C... are likelier to be cases read by raters.
        if grids := [grid for grid in grids if known.slides or maps or grid.letters_down]:
            return _with_cases(_of_grids(sheet, grids, known), grids[0], maps)
        if maps and not roles and (layout := _over_map(sheet, maps, known)):
            return layout
    if known.slides and not roles and (lines := _split_lines(sheet)):
        sheet = lines
        row, roles = header_row(sheet, known)
    columns = Columns(sheet, read_header(sheet, row, roles, known), known)
    if columns.questions and not roles and not is_chosen and (grid := _fitting(sheet, known)):
        return _of_grids(sheet, [grid], known)
    return table_layout(columns)


def _split_lines(sheet: Sheet) -> Sheet | None:
    """Typed lines such as "A1 positive" and "A2 90%, strong", as two columns."""
    counts = sheet.filled_per_row
    counts = counts[counts > 0]
    if (counts > 1).mean() >= (0.5 if sheet.separator == "," else 1 / len(counts)):
        return None
    lines = [",".join(filter(None, sheet.row(row))).partition(" ") for row in range(len(sheet.cells))]
    texts = pa.array([text for core, _, result in lines for text in (core.rstrip(":="), result)])
    return replace(Sheet.of(texts, 2), name=sheet.name)


def _fitting(sheet: Sheet, known: Known) -> Grid | None:
    """A bare block in the exact shape of a slide, with its gutters or without them."""
    if not known.slides:
        return None
    shapes = {slide.shape for slide in known.slides}
    grids = filter(None, (bare_grid(sheet), bare_grid(sheet, gutters=False)))
    return next((grid for grid in grids if (len(grid.rows), len(grid.columns)) in shapes), None)


def _over_map(sheet: Sheet, maps: dict[Sheet, Grid], known: Known) -> Layout | None:
    """Results without labels, in the same cells as the map's sheet has their cases."""
    case_map, grid = next(iter(maps.items()))
    height, width = sheet.cells.shape
    fitted = _fitting(case_map, known) if known.slides and grid.header is None else grid
    if fitted is None or min(fitted.rows) >= height or min(fitted.columns) >= width:
        return None
    inside = Grid(
        {row: label for row, label in fitted.rows.items() if row < height},
        {column: label for column, label in fitted.columns.items() if column < width},
    )
    if share_of_calls(texts_in(sheet, inside), known) < 1 / 3 and not known.marker_within(sheet.name):
        return None
    layout = _with_cases(_of_grids(sheet, [inside], known), inside, maps)
    # Results beyond the map mean that they have all shifted, or that there are two blocks.
    outside = sheet.filled[:]
    outside[: min(inside.rows)] &= outside[: min(inside.rows)].sum(axis=1, keepdims=True) > 2
    outside[min(inside.rows) : max(inside.rows) + 1, min(inside.columns) : max(inside.columns) + 1] = False
    for row, column in np.argwhere(outside)[:MOST_STRAYS].tolist():
        if may_be_call(sheet.text(row, column), known):
            layout.questions.append(_no_case(case_map, sheet.where(row, column)))
    if len(maps) > 1:
        names = listed([one.name for one in maps])
        message = f"There are several maps: {names}. Save each with its results as a workbook of its own."
        layout.questions = [Problem(message)]
    return layout


def _with_cases(layout: Layout, grid: Grid, maps: dict[Sheet, Grid]) -> Layout:
    """By position if the map and the results both have labels, and otherwise by cell."""
    if len(maps) != 1:
        return layout
    ((case_map, map_grid),) = maps.items()
    by_label = grid.header is not None and map_grid.header is not None
    in_same_cells = (min(grid.rows), min(grid.columns)) == (min(map_grid.rows), min(map_grid.columns))
    if not by_label and not in_same_cells:
        return layout
    cases = {
        label if by_label else (row, column): case_map.text(row, column)
        for row, column, label in map_grid.cells()
    }
    layout.notes.append(f"The cases were taken from sheet {case_map.name}.")
    for number, block in enumerate(layout.blocks):
        (column,) = block.columns.values()
        places = block.by_row["core"] if by_label else [(row, column) for row in block.rows.tolist()]
        found = [cases.get(place, "") for place in places]
        block.by_row["case"] = ["" if case in LOST_CORE else case for case in found]
        has_case = np.array(block.by_row["case"]) != ""
        is_lost = np.array(block.by_row["missing"]) != ""
        for row in block.rows[~has_case & ~is_lost & layout.sheet.filled[block.rows, column]]:
            layout.questions.append(_no_case(case_map, layout.sheet.where(row, column)))
        layout.blocks[number] = block.take(has_case)
    return layout


def _no_case(case_map: Sheet, where: str) -> Problem:
    return Problem(f"Sheet {case_map.name} has no case in this cell. Add it, or delete the result.", where)


def _of_grids(sheet: Sheet, grids: list[Grid], known: Known) -> Layout:
    layout = Layout(sheet, grids[0].top)
    layout.notes.append("The table was read as a grid, laid out like the slide.")
    unread = sheet.filled[:]
    for grid, given in zip(grids, caption_labels([grid.captions for grid in grids], known), strict=True):
        if len(grids) > 1 and not given:
            message = "Nothing says which marker this grid is for. Write the marker's name above it."
            layout.questions.append(Problem(message, sheet.where(min(grid.rows), min(grid.columns))))
        role = _role([*grid.captions, sheet.name], known)
        rows = np.array(list(grid.rows))
        for column in grid.columns:
            by_row = {
                "core": [grid.position(row, column) for row in grid.rows],
                "missing": ["yes" * (text in LOST_CORE) for text in sheet.texts(sheet.cells[rows, column])],
            }
            layout.blocks.append(CallBlock(sheet, rows, {role: column}, dict(given), by_row))
        unread[grid.area] = False
    # Between grids there may be a caption for each. Beside one, a column may have lost its label.
    allowed = np.full(len(unread), len(grids))
    allowed[[row for grid in grids for row in grid.rows]] = 0
    left = np.flatnonzero(unread.sum(axis=1) > allowed)
    if rows_left := [str(row + 1) for row in left if row >= layout.top]:
        layout.notes.append(f"Cells outside the grid were not read, in rows {listed(rows_left)}.")
    return layout


def _role(captions: list[str], known: Known) -> str:
    """Of a grid's cells. Allred scores and H-scores would otherwise pass for percentages."""
    for caption in captions:
        meaning = known.marker_column(caption)
        if meaning and meaning.role in VALUE_ROLES:
            return meaning.role
        if (role := scale_within(caption)) in ("allred", "h_score"):
            return role
    return "result"
