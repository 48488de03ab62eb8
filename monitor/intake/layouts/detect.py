"""Recognising how each sheet of results is laid out: as a table, or as the array lies on the slide."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from monitor.errors import InputError, Problem
from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.columns import Columns
from monitor.intake.layouts.grids import LOST_CORE, Grid, bare_grid, find_grids, map_among
from monitor.intake.layouts.headers import header_row, read_header
from monitor.intake.layouts.known import Known, signature
from monitor.intake.layouts.roles import IDS, ROLE_BY_KEY, UNUSED, VALUE_ROLES, Meaning
from monitor.intake.markers import REFERENCE_LAB
from monitor.sheets.header import leading_rows
from monitor.sheets.sheet import Sheet, key, listed

NAMES_LISTED = 40


@dataclass
class Layout:
    sheet: Sheet
    top: int = 0  # the first row below its title
    blocks: list[CallBlock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Problem] = field(default_factory=list)
    columns: Columns | None = None  # of a table

    @property
    def title(self) -> list[list[str]]:
        """The filled cells of each row above the results."""
        return [list(filter(None, texts)) for row, texts in leading_rows(self.sheet) if row < self.top]

    @property
    def title_text(self) -> str:
        return " ; ".join(" ".join(cells) for cells in self.title)

    def stated(self, role: str) -> tuple[str, str] | None:
        """The label and the value of a line such as "Lab: 007" above the table."""
        for cells in self.title:
            for label, beside in zip(cells, [*cells[1:], ""], strict=True):
                name, colon, rest = label.partition(":")
                value = rest.strip() or beside
                if value and ROLE_BY_KEY.get(key(name)) == role and (colon or len(cells) == 2):
                    return name, value
        return None


def find_layouts(sheets: list[Sheet], known: Known) -> list[Layout]:
    """One for each sheet, with either its calls or what to ask about it."""
    case_map = map_among(sheets) if len(sheets) > 1 else None
    layouts = [_layout(sheet, case_map, known) for sheet in sheets if sheet is not case_map]
    if case_map and not any("case" in block.by_row for layout in layouts for block in layout.blocks):
        layouts.insert(sheets.index(case_map), _layout(case_map, None, known))
    return layouts


def with_results(layouts: list[Layout]) -> tuple[list[Layout], list[str]]:
    """Those that hold results, and notes on them. A workbook may have other sheets, such as instructions."""
    kept = [layout for layout in layouts if layout.blocks]
    if not kept:
        raise InputError(
            *max(layouts, key=lambda one: len(one.columns.meanings if one.columns else ())).questions
        )
    if questions := [question for layout in kept for question in layout.questions]:
        raise InputError(*questions)
    skipped = [layout.sheet.name for layout in layouts if not layout.blocks]
    notes = [f"Sheets without results were skipped: {listed(skipped)}."] if skipped else []
    return kept, list(dict.fromkeys(notes + [note for layout in kept for note in layout.notes]))


def _layout(sheet: Sheet, case_map: Sheet | None, known: Known) -> Layout:
    row, roles = header_row(sheet, known)
    is_chosen = any(known.tables.get(signature(sheet.row(row)), ()))
    # "Core" may also stand in the corner of a grid.
    if not is_chosen and (not roles & IDS or roles == {"core"}):
        if case_map and not roles and (layout := _over_map(sheet, case_map, known)):
            return layout
        grids = [grid for grid in find_grids(sheet) if not ("lab" in roles and grid.header == row)]
        # Otherwise rows 1, 2, 3... under A, B, C... are likelier to be cases read by raters.
        if grids := [grid for grid in grids if known.slides or grid.letters_down]:
            return _of_grids(sheet, grids, known)
    if known.slides and not roles and (lines := _split_lines(sheet)):
        sheet = lines
        row, roles = header_row(sheet, known)
    columns = Columns(sheet, read_header(sheet, row, roles, known), known)
    if (
        known.slides
        and columns.questions
        and not roles
        and not is_chosen
        and (grid := _fitting(sheet, known))
    ):
        return _of_grids(sheet, [grid], known)
    return _of_table(columns)


def _split_lines(sheet: Sheet) -> Sheet | None:
    """Typed lines such as "A1 positive" and "A2 90%, strong", as two columns."""
    counts = sheet.filled.sum(axis=1)
    counts = counts[counts > 0]
    if (counts > 1).mean() >= (0.5 if sheet.separator == "," else 1 / len(counts)):
        return None
    lines = [",".join(filter(None, sheet.row(row))).partition(" ") for row in range(len(sheet.cells))]
    texts = pa.array([text for core, _, result in lines for text in (core.rstrip(":="), result)])
    return replace(Sheet.of(texts, 2), name=sheet.name)


def _fitting(sheet: Sheet, known: Known) -> Grid | None:
    """A bare block in the exact shape of a slide, with its gutters or without them."""
    shapes = {slide.shape for slide in known.slides}
    grids = filter(None, (bare_grid(sheet), bare_grid(sheet, gutters=False)))
    return next((grid for grid in grids if (len(grid.rows), len(grid.columns)) in shapes), None)


def _over_map(sheet: Sheet, case_map: Sheet, known: Known) -> Layout | None:
    """Results in the same cells as the map's sheet has their cases."""
    bare = _fitting(case_map, known) if known.slides else bare_grid(case_map)
    grid = next(iter(find_grids(case_map)), bare)
    if grid is None:
        return None
    height, width = sheet.cells.shape
    inside = replace(
        grid,
        rows={row: label for row, label in grid.rows.items() if row < height},
        columns={column: label for column, label in grid.columns.items() if column < width},
    )
    cells = [(row, column) for row, column, _ in inside.cells() if case_map.filled[row, column]]
    if 2 * sum(sheet.filled[cell] for cell in cells) <= sheet.filled[min(grid.rows) :].sum():
        return None
    layout = _of_grids(sheet, [inside], known)
    layout.notes.append(f"The cases were taken from the same cells of sheet {case_map.name}.")
    for number, block in enumerate(layout.blocks):
        (column,) = block.columns.values()
        block.by_row["case"] = case_map.texts(case_map.cells[block.rows, column])
        has_case = case_map.filled[block.rows, column]
        is_lost = np.array([bool(lost) for lost in block.by_row["missing"]])
        for row in block.rows[~has_case & ~is_lost & sheet.filled[block.rows, column]]:
            message = f"Sheet {case_map.name} has no case in this cell. Add it, or delete the result."
            layout.questions.append(Problem(message, sheet.where(row, column)))
        layout.blocks[number] = block.take(has_case)
    return layout


def _of_grids(sheet: Sheet, grids: list[Grid], known: Known) -> Layout:
    layout = Layout(sheet, min(grids[0].rows) if grids[0].header is None else grids[0].header)
    layout.notes.append("The table was read as a grid, laid out like the slide.")
    unread = sheet.filled.copy()
    for grid in grids:
        meaning = _captioned(grid, known)
        if len(grids) > 1 and not meaning.name:  # It must not pass for its neighbour's marker.
            caption = next(filter(None, (*grid.captions[1:], *grid.captions[:1])), "")
            meaning = meaning._replace(name=caption)
            if not caption:
                message = "Nothing says which marker this grid is for. Write the marker's name above it."
                layout.questions.append(Problem(message, sheet.where(min(grid.rows), min(grid.columns))))
        rows = np.array(list(grid.rows))
        for column, top in grid.columns.items():
            by_row = {
                "core": [side + top if side.isalpha() else top + side for side in grid.rows.values()],
                "missing": ["yes" * (text in LOST_CORE) for text in sheet.texts(sheet.cells[rows, column])],
            }
            given = {"marker": meaning.name} if meaning.name else {}
            layout.blocks.append(CallBlock(sheet, rows, {meaning.role: column}, given, by_row))
        first_row = min(grid.rows) if grid.header is None else grid.header
        unread[first_row : max(grid.rows) + 1, max(min(grid.columns) - 1, 0) : max(grid.columns) + 1] = False
    left = np.flatnonzero(unread.sum(axis=1) > len(grids))
    if rows_left := [str(row + 1) for row in left if row >= layout.top]:
        layout.notes.append(f"Cells outside the grid were not read, in rows {listed(rows_left)}.")
    return layout


def _captioned(grid: Grid, known: Known) -> Meaning:
    for caption in grid.captions:
        meaning = known.marker_column(caption)
        if meaning and meaning.role in VALUE_ROLES:
            return meaning
        if marker := known.marker_within(caption):
            return Meaning("result", "marker", marker)
    return Meaning("result")


def _of_table(columns: Columns) -> Layout:
    sheet, header = columns.sheet, columns.header
    layout = Layout(sheet, header.row, [], list(header.notes), columns.questions, columns)
    if not columns.having(*VALUE_ROLES) or not (columns.having(*IDS) or columns.owned_by("case")):
        return layout
    whole = CallBlock(sheet, header.rows, {}, header=header.row)
    if not columns.has_header:
        cores = sheet.texts(sheet.cells[: header.row + 1, columns.having("core")[0]])
        above = [row for row, core in enumerate(cores) if columns.is_core(core)]
        whole = CallBlock(sheet, np.append(above, header.rows), {})
        layout.top = above[0]

    owned: dict[tuple[str, str], dict[str, int]] = {}
    for column, meaning in sorted(columns.meanings.items()):
        if meaning.owner:
            owned.setdefault((meaning.owner, meaning.name or columns.name(column)), {})[meaning.role] = column
        elif meaning.role != UNUSED:
            whole.columns[meaning.role] = column
    owned = {owner: own for owner, own in owned.items() if own.keys() & set(VALUE_ROLES)}
    reference = whole.columns.pop("reference", None)
    if len(owned) > 1:  # These describe one stain, and nothing says which.
        for role in (
            (*VALUE_ROLES, "clone", "lot") if columns.owned_by("marker") else (*VALUE_ROLES, "missing")
        ):
            whole.columns.pop(role, None)
    layout.blocks = [
        replace(whole, columns=_score_as_result(whole.columns | own), given={owner: name})
        for (owner, name), own in owned.items()
    ] or [replace(whole, columns=_score_as_result(whole.columns))]
    if reference is not None and not columns.known.slides:
        layout.blocks.append(_reference(whole, reference))

    for owner in dict.fromkeys(owner for owner, _ in owned):
        names = listed([name for role, name in owned if role == owner], NAMES_LISTED)
        layout.notes.append(f"The table was read as a column per {owner}: {names}.")
    used = {column for block in layout.blocks for column in block.columns.values()}
    if unused := [columns.name(column) for column in columns.filled if column not in used]:
        layout.notes.append(f"These columns were not used: {listed(unused, NAMES_LISTED)}.")
    return layout


def _reference(whole: CallBlock, column: int) -> CallBlock:
    """A column of reference calls, which a long table repeats for every lab."""
    labels = {
        role: whole.columns[role] for role in ("round", "marker", *IDS, "date") if role in whole.columns
    }
    columns = labels | {"result": column}
    rows = whole.rows[whole.sheet.filled[whole.rows, column]]
    if "lab" in whole.columns:
        _, first = np.unique(whole.sheet.cells[rows][:, list(columns.values())], axis=0, return_index=True)
        rows = rows[np.sort(first)]
    return replace(whole, rows=rows, columns=columns, given={"lab": REFERENCE_LAB})


def _score_as_result(columns: dict[str, int]) -> dict[str, int]:
    """A score with nothing beside it is the result."""
    if columns.keys() & set(VALUE_ROLES) != {"score"}:
        return columns
    return {"result" if role == "score" else role: column for role, column in columns.items()}
