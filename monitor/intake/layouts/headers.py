"""Finding the header of a table of results, which may take two rows or none."""

import re
from dataclasses import dataclass

from monitor.intake.layouts.contents import may_be_call
from monitor.intake.layouts.known import Known, shape
from monitor.intake.layouts.roles import (
    BRACKETS,
    IDS,
    OPEN_ROLES,
    ROLE_BY_KEY,
    ROLES,
    scale_within,
    value_named,
)
from monitor.sheets.header import data_rows, leading_rows, match_columns
from monitor.sheets.sheet import CellIndices, Sheet, key

UNIT = re.compile(r"0 ?(?:-|–|to) ?(?:3\+?|5|8|100 ?%?|300)|[(\[].*|[-–]")


@dataclass(frozen=True, eq=False)
class Header:
    row: int
    texts: list[str]  # with the marker that stands above, or the unit that stands below
    roles: frozenset[str]  # that it names
    rows: CellIndices  # of data
    notes: list[str]


def header_row(sheet: Sheet, known: Known) -> tuple[int, frozenset[str]]:
    """The row that names most columns, and the roles that it names. Failing that, the fullest."""
    chosen = {key(header): meaning.role for header, meaning in known.headers.items()}
    ranked = []
    for row, texts in leading_rows(sheet):
        filled = sum(map(bool, texts))
        roles = {*match_columns(texts, ROLES), *(chosen[key(one)] for one in texts if key(one) in chosen)}
        # Two cells such as "Lab" and "007" are a title.
        if not (roles & IDS and filled > 1) and not ("lab" in roles and filled > 2):
            roles = set()
        rank = (known.has_choices_for(texts), bool(roles & IDS), len(roles), filled + (not texts[0]))
        ranked.append((rank, -row, frozenset(roles)))
    _, negated_row, named = max(ranked, default=((), 0, frozenset[str]()))
    return -negated_row, named


def read_header(sheet: Sheet, row: int, roles: frozenset[str], known: Known) -> Header:
    texts = sheet.row(row)
    if row and sheet.index is None and _names_markers(sheet.row(row - 1), texts, roles, known):
        texts = _joined(sheet.row(row - 1), texts, known)
    notes = []
    if roles and _is_second_header(sheet, row + 1, texts, known):
        texts = _joined(texts, sheet.row(row + 1), known, keep_upper=True)
        notes.append(f"Row {row + 2} was read as part of the header.")
    width = max((column + 1 for column, text in enumerate(texts) if text), default=0)
    # A row that names no role may be no header at all, so a longer one below it is no fault.
    rows = data_rows(sheet, row, width if roles else sheet.cells.shape[1])
    if notes:
        rows = rows[(sheet.cells[rows] != sheet.cells[row + 1]).any(axis=1)]
    return Header(row, texts, roles, rows, notes)


def _names_markers(above: list[str], texts: list[str], roles: frozenset[str], known: Known) -> bool:
    """Whether the row above a header is part of it. A cell that is merged downwards is in both."""
    pairs = [(top, text) for top, text in zip(above, texts, strict=True) if top not in ("", text)]
    over_values = [top for top, text in pairs if value_named(text)]
    markers = set(filter(None, map(known.marker_column, over_values)))
    return len(markers) > 1 or (bool(markers) and "marker" not in roles and len(over_values) == len(pairs))


def _joined(upper: list[str], lower: list[str], known: Known, *, keep_upper: bool = False) -> list[str]:
    """A name holds for the values below it and to its right. "Allred" under "Score" wins."""
    joined = []
    group = ""
    for top, text in zip(upper, lower, strict=True):
        marker = known.marker_column(top) if top else None
        if top:
            group = "" if key(top) in ROLE_BY_KEY else top
        value = text if value_named(text) else scale_within(text)
        is_open = value_named(top) in OPEN_ROLES or (marker and marker.role in OPEN_ROLES)
        if top == text or (keep_upper and top and not (value and is_open)):
            joined.append(top)
        elif value and group:
            owner = known.marker_column(group)
            joined.append(f"{owner.name if owner else group} {value}")
        else:
            joined.append(value if top and keep_upper else text)
    return joined


def _is_second_header(sheet: Sheet, row: int, headers: list[str], known: Known) -> bool:
    """Units or second titles: no result is in it, and no id like those below."""
    if row + 1 >= len(sheet.cells) or not sheet.filled[row, 1:].any():
        return False
    texts = sheet.row(row)
    has_unit = any(value_named(text) and not may_be_call(BRACKETS.sub("", text), known) for text in texts)
    for column, text in enumerate(texts):
        if not text or UNIT.fullmatch(text):
            continue
        if value_named(text) or key(text) in ROLE_BY_KEY:
            if may_be_call(BRACKETS.sub("", text), known):
                return False
        elif column == 0 or ROLE_BY_KEY.get(key(headers[column])) in IDS:
            below = sheet.texts(sheet.cells[row + 1 : row + 200, column])
            is_word = " " not in text and not has_unit
            if is_word or re.search(r"\d", text) or shape(text) in map(shape, below):
                return False
        elif may_be_call(text, known):
            return False
    return True
