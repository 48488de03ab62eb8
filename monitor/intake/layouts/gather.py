"""Every sheet of a file of results as one table, with the labels that stand outside it."""

import re

from monitor.errors import InputError
from monitor.intake.layouts.blocks import SheetCalls
from monitor.intake.layouts.detect import Hints, Layout, NoResults, find_layout
from monitor.intake.layouts.roles import ROLES
from monitor.intake.markers import Marker
from monitor.intake.presets import presets_for
from monitor.intake.read_options import ReadOptions
from monitor.sheets.formats import read_sheets
from monitor.sheets.header import leading_rows, no_column
from monitor.sheets.sheet import Sheet, key, listed, quote
from monitor.sheets.source import Limits, Source, stem

ROUND_IN_TEXT = re.compile(
    r"(?<![a-z])(?:round|run|pta|survey)[ _:#=-]*(?:no\.? ?)?([a-z]?\d[a-z\d]*(?:[-/.][a-z]?\d+)?)",
    re.IGNORECASE,
)
SHEET, TITLE, FILE = "its sheet's name", "its title", "the file's name"

Found = dict[str, tuple[str, str]]  # role -> value and origin


def gather(source: Source, options: ReadOptions, limits: Limits) -> tuple[SheetCalls, list[str]]:
    """The calls, and notes on what was understood."""
    sheets = read_sheets(source, limits, options.sheet)
    hints = _hints(options)
    layouts, notes = find_layouts(sheets, hints)
    notes += _label_layouts(layouts, options, hints, stem(source))
    blocks = [block for layout in layouts for block in layout.blocks]
    if not any(len(block.rows) for block in blocks):
        raise InputError("The table has a header but no results.")
    return SheetCalls([block for block in blocks if len(block.rows)]), list(dict.fromkeys(notes))


def find_layouts(sheets: list[Sheet], hints: Hints) -> tuple[list[Layout], list[str]]:
    """The layouts of the sheets that hold results. A workbook may have others, such as instructions."""
    layouts, skipped, failures = [], [], []
    for sheet in sheets:
        try:
            layout = find_layout(sheet, hints)
        except NoResults as failure:
            failures.append(failure)
            layout = None
        if layout:
            layouts.append(layout)
        else:
            skipped.append(sheet.name)
    if not layouts:
        raise failures[0] if failures else _no_layout(sheets[0], hints)
    notes = [f"Sheets without results were skipped: {listed(skipped)}."] if skipped else []
    notes += [
        f"The table was read as {layout.kind}." for layout in layouts if layout.kind != "a row per call"
    ]
    if ignored := list(dict.fromkeys(name for layout in layouts for name in layout.ignored)):
        notes.append(f"These columns were not used: {listed(ignored)}.")
    return layouts, list(dict.fromkeys(notes))


def _no_layout(sheet: Sheet, hints: Hints) -> NoResults:
    fullest = max(([text for text in texts if text] for _, texts in leading_rows(sheet)), key=len, default=[])
    if missing := [name for name in hints.columns.values() if key(name) not in map(key, fullest)]:
        return NoResults(no_column(missing[0], fullest))
    return NoResults(
        'There is no column "case" or "core", and no grid with lettered rows and numbered columns. '
        f"The header seems to be: {listed(fullest)}."
    )


def _hints(options: ReadOptions) -> Hints:
    roles = {key(role): role for role in ROLES}
    if unknown := [role for role in options.columns if key(role) not in roles]:
        raise InputError(
            f"{quote(unknown[0])} is not a role that a column can have. Use: {', '.join(ROLES)}."
        )
    columns = {roles[key(role)]: header for role, header in options.columns.items()}
    named = presets_for(options.marker or "")[:1]
    markers = [*named, *options.round_markers.values(), *options.markers.values()]
    if len(set(options.grades)) > 1:
        markers.append(Marker.model_construct(name="graded", scale="ordinal", grades=tuple(options.grades)))
    return Hints(
        {marker.name: marker for marker in markers},
        columns,
        tuple(options.labs),
        options.reference,
    )


def _label_layouts(layouts: list[Layout], options: ReadOptions, hints: Hints, file: str) -> list[str]:
    """Complete the blocks from the options, titles, sheet names and file name; return notes on it."""
    own = [_own_labels(layout, hints) for layout in layouts]
    shared = _mentioned(file, FILE, hints)
    sheet_role = _what_sheets_are(layouts, own, options) if len(layouts) > 1 else None
    notes = []
    for layout, found in zip(layouts, own, strict=True):
        by_sheet = {sheet_role: (layout.blocks[0].sheet.name, SHEET)} if sheet_role else {}
        for role in _lacking(layout):
            value, origin = getattr(options, role), ""
            if not value:
                value, origin = (shared | by_sheet | found).get(role, (options.defaults.get(role), ""))
            if not value:
                raise InputError(
                    f'Nothing says which {role} the results are for. Add a column "{role}", or name it.'
                )
            for block in layout.blocks:
                if not block.has(role):
                    block.given[role] = value
            if origin:
                notes.append(f"The {role} {quote(value)} was taken from {origin}.")
    return notes


def _lacking(layout: Layout) -> list[str]:
    return [
        role for role in ("lab", "round", "marker") if not all(block.has(role) for block in layout.blocks)
    ]


def _mentioned(text: str, origin: str, hints: Hints) -> Found:
    round_ = ROUND_IN_TEXT.search(text)
    values = {"marker": hints.marker_within(text), "round": round_ and round_[1]}
    return {role: (value, origin) for role, value in values.items() if value}


def _own_labels(layout: Layout, hints: Hints) -> Found:
    stated = {role: (value, TITLE) for role in _lacking(layout) if (value := layout.stated(role))}
    return (
        _mentioned(layout.title_text, TITLE, hints)
        | _mentioned(layout.blocks[0].sheet.name, SHEET, hints)
        | stated
    )


def _what_sheets_are(layouts: list[Layout], own: list[Found], options: ReadOptions) -> str | None:
    """If one sheet is named after a marker, so are all. Else they name what nothing else tells apart."""
    lacking = [role for role in _lacking(layouts[0]) if not getattr(options, role)]
    for role in lacking:
        if any(found.get(role, ("", ""))[1] == SHEET for found in own):
            return role
    if len({tuple(found.get(role) for role in lacking) for found in own}) == len(own):
        return None
    return next((role for role in lacking if role not in own[0]), None)
