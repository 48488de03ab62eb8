"""The calls of a table whose columns' meanings are settled."""

from dataclasses import replace

import numpy as np

from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.columns import Columns
from monitor.intake.layouts.known import Known
from monitor.intake.layouts.layout import Layout, caption_labels
from monitor.intake.layouts.roles import IDS, PROTOCOL_DETAILS, UNUSED, VALUE_ROLES
from monitor.intake.markers import REFERENCE_LAB
from monitor.sheets.sheet import listed

NAMES_LISTED = 40
MOST_STACKED_ROWS = 20_000


def table_layout(columns: Columns) -> Layout:
    sheet, header = columns.sheet, columns.header
    layout = Layout(sheet, header.row, [], columns.notes, columns.questions, columns)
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
        of_one = ("clone", "lot", *PROTOCOL_DETAILS) if columns.owned_by("marker") else ("missing",)
        for role in (*VALUE_ROLES, *of_one):
            whole.columns.pop(role, None)
    for table in [whole] if columns.owned_by("marker") else _stacked(whole, layout, columns.known):
        layout.blocks += [
            replace(table, columns=_score_as_result(table.columns | own), given=table.given | {owner: name})
            for (owner, name), own in owned.items()
        ] or [replace(table, columns=_score_as_result(table.columns), given=dict(table.given))]
        if reference is not None and not columns.known.slides:
            layout.blocks.append(_reference(table, reference))

    for owner in dict.fromkeys(owner for owner, _ in owned):
        names = listed([name for role, name in owned if role == owner], NAMES_LISTED)
        layout.notes.append(f"The table was read as a column per {owner}: {names}.")
    used = {column for block in layout.blocks for column in block.columns.values()}
    if unused := [columns.name(column) for column in columns.filled if column not in used]:
        layout.notes.append(f"These columns were not used: {listed(unused, NAMES_LISTED)}.")
    return layout


def _stacked(whole: CallBlock, layout: Layout, known: Known) -> list[CallBlock]:
    """A line that names a marker or stands over a repeated header starts another table."""
    sheet = whole.sheet
    if whole.header is None or whole.has("marker") or len(whole.rows) > MOST_STACKED_ROWS:
        return [whole]
    counts = sheet.filled_per_row
    filled = np.flatnonzero(counts)
    is_header = (sheet.cells[filled] == sheet.cells[whole.header]).all(axis=1)
    over_header = set(filled[:-1][is_header[1:]].tolist())
    lone = whole.rows[counts[whole.rows] == 1]
    texts = sheet.texts(sheet.cells[lone, sheet.filled[lone].argmax(axis=1)])
    captions = dict(zip(lone.tolist(), texts, strict=True))
    starts = [
        row
        for row, text in captions.items()
        if known.marker_named(text)
        or (row in over_header and (not counts[row - 1] or known.marker_within(text)))
    ]
    if not starts:
        return [whole]
    parts = [["", *(" ".join(cells) for cells in reversed(layout.title)), sheet.name]]
    parts += [["", captions[row]] for row in starts]
    rows = np.setdiff1d(whole.rows, starts)
    tables = zip(np.split(rows, np.searchsorted(rows, starts)), caption_labels(parts, known), strict=True)
    return [replace(whole, rows=rows, given=given) for rows, given in tables]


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
    return replace(whole, rows=rows, columns=columns, given=whole.given | {"lab": REFERENCE_LAB})


def _score_as_result(columns: dict[str, int]) -> dict[str, int]:
    """A score with nothing beside it is the result."""
    if columns.keys() & set(VALUE_ROLES) != {"score"}:
        return columns
    return {"result" if role == "score" else role: column for role, column in columns.items()}
