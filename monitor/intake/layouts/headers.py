"""Finding the header of a table of results, which may take two rows or none."""

import re
from dataclasses import dataclass

from monitor.intake.layouts.contents import may_be_call
from monitor.intake.layouts.known import Known, shape, signature
from monitor.intake.layouts.roles import IDS, ROLE_BY_KEY, ROLES, VALUE_ROLES
from monitor.sheets.header import data_rows, leading_rows, match_columns
from monitor.sheets.sheet import CellIndices, Sheet, key

UNIT = re.compile(r"0 ?(?:-|–|to) ?(?:3\+?|5|8|100 ?%?|300)|[(\[].*")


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
        is_chosen = any(known.tables.get(signature(texts), ()))
        rank = (is_chosen, bool(roles & IDS), len(roles), filled + (not texts[0]))
        ranked.append((rank, -row, frozenset(roles)))
    _, negated_row, named = max(ranked, default=((), 0, frozenset[str]()))
    return -negated_row, named


def read_header(sheet: Sheet, row: int, roles: frozenset[str], known: Known) -> Header:
    texts = sheet.row(row)
    if row and sheet.index is None:
        above = sheet.row(row - 1)
        pairs = zip(above, texts, strict=True)
        markers = {known.marker_named(top) for top, text in pairs if _is_value(text)} - {None}
        if len(markers) > 1 or (markers and "marker" not in roles and sum(map(bool, above)) == 1):
            texts = _joined(above, texts, known)
    notes = []
    if roles and _is_second_header(sheet, row + 1, texts, known):
        texts = _joined(texts, sheet.row(row + 1), known, keep_upper=True)
        notes.append(f"Row {row + 2} was read as part of the header.")
    width = max((column + 1 for column, text in enumerate(texts) if text), default=0)
    rows = data_rows(sheet, row, width) if roles else _filled_rows(sheet, row)
    if notes:
        rows = rows[(sheet.cells[rows] != sheet.cells[row + 1]).any(axis=1)]
    return Header(row, texts, roles, rows, notes)


def _filled_rows(sheet: Sheet, row: int) -> CellIndices:
    """This row may be no header at all, so a longer one below it is no fault."""
    return data_rows(sheet, row, sheet.cells.shape[1])


def _is_value(text: str) -> bool:
    return ROLE_BY_KEY.get(key(text)) in VALUE_ROLES


def _joined(upper: list[str], lower: list[str], known: Known, *, keep_upper: bool = False) -> list[str]:
    """A marker's name holds for the values below it and to its right. "Allred" under "Score" wins."""
    joined = []
    marker = None
    for top, text in zip(upper, lower, strict=True):
        marker = known.marker_named(top) if top else marker
        if _is_value(text) and marker:
            joined.append(f"{marker} {text}")
        elif (
            keep_upper and top and not (_is_value(text) and ROLE_BY_KEY.get(key(top)) in ("result", "score"))
        ):
            joined.append(top)
        else:
            joined.append(text)
    return joined


def _is_second_header(sheet: Sheet, row: int, headers: list[str], known: Known) -> bool:
    """Units or second titles: no result is in it, and no id like those below."""
    if row + 1 >= len(sheet.cells) or not sheet.filled[row, 1:].any():
        return False
    for column, text in enumerate(sheet.row(row)):
        if not text or UNIT.fullmatch(text) or (key(text) in ROLE_BY_KEY and not may_be_call(text, known)):
            continue
        is_id = column == 0 or ROLE_BY_KEY.get(key(headers[column])) in IDS
        below = sheet.texts(sheet.cells[row + 1 : row + 200, column])
        if may_be_call(text, known) or (is_id and (" " not in text or shape(text) in map(shape, below))):
            return False
    return True
