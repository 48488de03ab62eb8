"""Recognising how a sheet of results is laid out.

Long: a row per call. Wide: a row per case and a column per lab, or the other way round. By marker:
a row per core and one or more columns per marker. Grid: the array as it lies on the slide.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from monitor.errors import InputError, Problem
from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.grids import find_grids
from monitor.intake.layouts.roles import ROLES, VALUE_BY_KEY, VALUE_ROLES, holds_no_calls, marker_and_role
from monitor.intake.markers import REFERENCE_LAB, Marker
from monitor.intake.presets import PRESETS, find_in_round, find_marker, letters, usual_name
from monitor.intake.spellings import Statement, Unreadable, read_statement
from monitor.sheets.header import data_rows, leading_rows, match_columns, no_column
from monitor.sheets.sheet import CellIndices, Sheet, key, quote

BY_LAB = "a column per lab"
SAMPLED_CELLS = 10_000
LIKE_AN_ID = re.compile(r"[a-z]\d+")
# Results of some ready-made marker, but as likely to fill a column of remarks.
EVERYDAY_WORDS = re.compile(r"[a-z]|(ab)?normal|present|absent|expressed|null")


class NoResults(InputError):
    """A sheet has a table, but not one of results."""


@dataclass(frozen=True)
class Hints:
    """What the caller knows beforehand."""

    markers: Mapping[str, Marker] = field(default_factory=dict)  # by name
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> header
    labs: tuple[str, ...] = ()
    reference: str | None = None  # a header, if any column has it
    one_lab: bool = False

    def marker_named(self, text: str) -> str | None:
        """By a column's header. P53 is as likely to be a case or a reader, unless the caller expects it."""
        if LIKE_AN_ID.fullmatch(letters(text)):
            return find_marker(text, self.markers)
        return self._marker(text)

    def marker_within(self, text: str) -> str | None:
        """The one marker that a title or a file's name mentions."""
        words = re.findall(r"[^\W_]+", text)[:100]
        found = set()
        for start in range(len(words)):
            # The longest name, since "PD-L1 CPS" does not mention PD-L1 as well.
            names = (self._marker(" ".join(words[start : start + size])) for size in (3, 2, 1))
            found.add(next(filter(None, names), None))
        found.discard(None)
        return found.pop() if len(found) == 1 else None

    def _marker(self, text: str) -> str | None:
        find = find_in_round if self.one_lab else find_marker
        return find(text, self.markers) or usual_name(text)


@dataclass
class Layout:
    kind: str  # in words
    blocks: list[CallBlock]
    title: list[list[str]]  # the filled cells of each row above the table
    ignored: list[str] = field(default_factory=list)

    @property
    def title_text(self) -> str:
        return " ; ".join(" ".join(cells) for cells in self.title)

    def stated(self, role: str) -> str | None:
        """The value of a line such as "Lab: 007" above the table."""
        names = {key(name) for name in (role, *ROLES[role])}
        for cells in self.title:
            for label, value in zip(cells, [*cells[1:], ""], strict=True):
                name, colon, rest = label.partition(":")
                if key(name) in names and (colon or len(cells) == 2) and (rest.strip() or value):
                    return rest.strip() or value
        return None


def find_layout(sheet: Sheet, hints: Hints) -> Layout | None:
    roles = {role: names for role, names in ROLES.items() if role not in hints.columns}
    if hints.reference:
        roles["reference"] = [hints.reference]
    candidates = [(row, texts, _roles(texts, roles, hints)) for row, texts in leading_rows(sheet)]
    named = [
        one for one in candidates if {"case", "core", "lab"} & one[2].keys() and sum(map(bool, one[1])) > 1
    ]
    by_case = [one for one in named if {"case", "core"} & one[2].keys()]
    grids = [] if any(len(one[2]) > 1 or "core" not in one[2] for one in named) else find_grids(sheet)
    # Otherwise rows 1, 2, 3... under A, B, C... are likelier to be cases read by raters.
    grids = [grid for grid in grids if hints.one_lab or grid.letters_down]
    if grids:
        blocks = [
            CallBlock(sheet, grid.rows, {"result": column}, _marker_of(grid.caption, hints), cores=cores)
            for grid in grids
            for column, cores in grid.columns.items()
        ]
        return Layout("a grid, laid out like the slide", blocks, _title(sheet, int(grids[0].rows[0]) - 1))
    if named:
        header, texts, found = max(by_case or named, key=lambda one: (len(one[2]), sum(map(bool, one[1]))))
    else:
        header, texts, found = max(
            candidates, key=lambda one: sum(map(bool, one[1])) + (not one[1][0]), default=(0, [], {})
        )
        if not texts or texts[0] or not sheet.filled[header + 1 :, 0].any():
            return None
        found["case"] = [0]  # A matrix whose corner is empty.
    return _Reader(sheet, header, texts, found, hints).layout()


def _roles(texts: list[str], roles: Mapping, hints: Hints) -> dict[str, list[int]]:
    """Columns that the caller named take their roles first."""
    chosen = match_columns(texts, dict.fromkeys(hints.columns.values(), ()))
    taken = {column for columns in chosen.values() for column in columns}
    taken |= {column for column, text in enumerate(texts) if text in hints.labs}
    free = ["" if column in taken else text for column, text in enumerate(texts)]
    found = match_columns(free, roles)
    return found | {role: chosen[header] for role, header in hints.columns.items() if header in chosen}


def _marker_of(text: str, hints: Hints) -> dict[str, str]:
    marker = hints.marker_within(text)
    return {"marker": marker} if marker else {}


def _title(sheet: Sheet, header: int) -> list[list[str]]:
    return [[text for text in texts if text] for row, texts in leading_rows(sheet) if row < header]


class _Reader:
    """A sheet whose header has been found."""

    def __init__(
        self, sheet: Sheet, header: int, texts: list[str], found: dict[str, list[int]], hints: Hints
    ) -> None:
        self.sheet, self.header, self.hints = sheet, header, hints
        self.texts = texts = self._under_markers(texts, found)
        if missing := [name for role, name in hints.columns.items() if role not in found]:
            raise NoResults(*(self._no_column(name) for name in missing))
        for columns in found.values():
            if len(columns) > 1:
                message = f"Two columns are named {quote(texts[columns[1]])}. Rename or delete one."
                raise InputError(Problem(message, sheet.where(header, columns[1])))
        self.columns = {role: columns[0] for role, columns in found.items()}
        taken = set(self.columns.values())
        self.others = [column for column, text in enumerate(texts) if text and column not in taken]
        self.reference = self.columns.pop("reference", None)
        self.rows = data_rows(sheet, header)

    def layout(self) -> Layout:
        by_marker = self._by_marker()
        if by_marker and "marker" not in self.columns and not self.hints.labs:
            kind, blocks = "a column per marker", by_marker
        elif self.columns.keys() & set(VALUE_ROLES) and not self.hints.labs:
            kind, blocks = "a row per call", [self._block(_score_as_result(self.columns))]
        elif "lab" not in self.columns:
            kind, blocks = BY_LAB, self._across("lab", self._lab_columns())
        elif self.columns.keys() & {"case", "core"}:
            kind, blocks = (
                "a column per marker",
                [] if "marker" in self.columns else self._across("marker", self._holding_calls()),
            )
        else:
            kind, blocks = "a column per case", self._across("case", self._holding_calls())
        if not blocks or not any(blocks[0].has(role) for role in ("case", "core")):
            raise NoResults(self._no_column("case" if blocks else "result"))
        used = {column for block in blocks for column in block.columns.values()}
        ignored = [self.texts[column] for column in self.others if column not in used]
        return Layout(kind, blocks + self._reference(), _title(self.sheet, self.header), ignored)

    def _no_column(self, name: str) -> Problem:
        return Problem(no_column(name, self.texts), self.sheet.where(self.header))

    def _block(self, columns: dict[str, int], rows: CellIndices | None = None, **given: str) -> CallBlock:
        return CallBlock(self.sheet, self.rows if rows is None else rows, columns, given, self.header)

    def _labels(self) -> dict[str, int]:
        return {role: column for role, column in self.columns.items() if role not in VALUE_ROLES}

    def _under_markers(self, texts: list[str], found: dict[str, list[int]]) -> list[str]:
        """Join a header of two rows, in which each marker's name stands over its percent and intensity."""
        if not self.header or not any(len(found.get(role, ())) > 1 for role in VALUE_ROLES):
            return texts
        joined, marker = [], None
        for above, text in zip(self.sheet.row(self.header - 1), texts, strict=True):
            marker = self.hints.marker_named(above) if above else marker
            joined.append(f"{marker} {text}" if marker and key(text) in VALUE_BY_KEY else text)
        for role in found.keys() & set(VALUE_ROLES):
            found[role] = [column for column in found[role] if joined[column] == texts[column]]
            if not found[role]:
                del found[role]
        return joined

    def _by_marker(self) -> list[CallBlock]:
        markers: dict[str, dict[str, int]] = {}
        for column in self.others:
            split = marker_and_role(self.texts[column], self.hints.marker_named)
            if split and markers.setdefault(split[0], {}).setdefault(split[1], column) != column:
                message = f"Two columns give the {split[1]} of {split[0]}. Rename or delete one."
                raise InputError(Problem(message, self.sheet.where(self.header, column)))
        if not markers:
            return []
        values = {role: column for role, column in self.columns.items() if role in VALUE_ROLES}
        if len(markers) == 1:
            markers = {name: values | columns for name, columns in markers.items()}
        taken = {column for columns in markers.values() for column in columns.values()}
        for column in self._holding_calls():
            if column not in taken:
                name, role = marker_and_role(self.texts[column], str.strip) or (self.texts[column], "result")
                markers.setdefault(name, {}).setdefault(role, column)
        return [
            self._block(self._labels() | _score_as_result(columns), marker=name)
            for name, columns in markers.items()
        ]

    def _lab_columns(self) -> list[int]:
        if not self.hints.labs:
            return self._holding_calls()
        found = match_columns(self.texts, dict.fromkeys(self.hints.labs, ()))
        if missing := [lab for lab in self.hints.labs if lab not in found]:
            raise InputError(*map(self._no_column, missing))
        return [column for columns in found.values() for column in columns]

    def _across(self, role: str, columns: list[int]) -> list[CallBlock]:
        labels = self._labels()
        return [
            self._block(labels | {"result": column}, None, **{role: self.texts[column]}) for column in columns
        ]

    def _holding_calls(self) -> list[int]:
        """The other columns in which a fair part of the cells can be results: a few slips do not drop one."""
        columns = [column for column in self.others if not holds_no_calls(self.texts[column])]
        enough = min(200, max(5, SAMPLED_CELLS // (1 + len(columns))))
        sample = self.sheet.cells[self.rows[:: 1 + len(self.rows) // enough]][:, columns]
        used, cells = np.unique(sample, return_inverse=True)
        texts = self.sheet.texts(used)
        filled = np.array([bool(text) for text in texts], bool)[cells].sum(axis=0)
        calls = np.array([_may_be_call(text, self.hints) for text in texts], bool)[cells].sum(axis=0)
        holding = {column for column, keep in zip(columns, 3 * calls >= filled, strict=True) if keep}
        # So are those named like them, such as "Lab 3" beside "Lab 2", whatever they hold.
        patterns = {column: re.sub(r"\d+|^[A-Z]$", "#", self.texts[column]) for column in columns}
        usual = {patterns[column] for column in holding}
        return [column for column in columns if patterns[column] in usual]

    def _reference(self) -> list[CallBlock]:
        """A column of reference calls, which a long table repeats for every lab."""
        if self.reference is None:
            return []
        labels = {
            role: self.columns[role]
            for role in ("round", "marker", "core", "case", "date")
            if role in self.columns
        }
        columns = labels | {"result": self.reference}
        rows = self.rows[self.sheet.filled[self.rows, self.reference]]
        if "lab" in self.columns:
            _, first = np.unique(self.sheet.cells[rows][:, list(columns.values())], axis=0, return_index=True)
            rows = rows[np.sort(first)]
        return [self._block(columns, rows, lab=REFERENCE_LAB)]


def _score_as_result(columns: dict[str, int]) -> dict[str, int]:
    """A score with nothing beside it is the result."""
    if columns.keys() & set(VALUE_ROLES) != {"score"}:
        return columns
    return {"result" if role == "score" else role: column for role, column in columns.items()}


def _may_be_call(text: str, hints: Hints) -> bool:
    markers = [Marker(name="any"), *hints.markers.values()]
    if not EVERYDAY_WORDS.fullmatch(text.casefold()):
        markers += [PRESETS[name] for name in ("HER2", "MLH1", "p53", "PD-L1 TPS", "PD-L1 CPS")]
    for marker in markers:
        try:
            if read_statement(text, marker) != Statement():
                return True
        except Unreadable:
            continue
    return False
