"""What was found on one sheet, and what the text around its results says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from monitor.errors import Problem
from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.columns import Columns
from monitor.intake.layouts.known import LAB_IN_TEXT, ROUND_IN_TEXT, Known
from monitor.intake.layouts.roles import IDS, ROLE_BY_KEY
from monitor.sheets.header import leading_rows
from monitor.sheets.sheet import Sheet, key

TITLE_CELLS = 20  # of a row
LONGEST_TITLE = 300


@dataclass
class Layout:
    sheet: Sheet
    top: int = 0  # the first row below its title
    blocks: list[CallBlock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Problem] = field(default_factory=list)
    columns: Columns | None = None  # of a table

    @property
    def may_hold_results(self) -> bool:
        columns = self.columns
        return bool(self.blocks or (columns and columns.doubtful and columns.having(*IDS)))

    @cached_property
    def title(self) -> list[list[str]]:
        """The filled cells of each row above the results."""
        rows = [texts for row, texts in leading_rows(self.sheet) if row < self.top]
        return [[text[:LONGEST_TITLE] for text in texts if text][:TITLE_CELLS] for texts in rows]

    @property
    def title_text(self) -> str:
        return " ; ".join(" ".join(cells) for cells in self.title)[: LONGEST_TITLE * 10]

    def stated(self, role: str) -> tuple[str, str] | None:
        """The label and the value of a line such as "Lab: 007" above the table."""
        for cells in self.title:
            for label, beside in zip(cells, [*cells[1:], ""], strict=True):
                name, colon, rest = label.partition(":")
                value = rest.strip() or beside
                if value and ROLE_BY_KEY.get(key(name)) == role and (colon or len(cells) == 2):
                    return name, value
        return None


def caption_labels(parts: Sequence[Sequence[str]], known: Known) -> list[dict[str, str]]:
    """What the captions of each grid or table on one sheet tell it from the others by."""
    labels: list[dict[str, str]] = [{} for _ in parts]
    for role, pattern in (("round", ROUND_IN_TEXT), ("lab", LAB_IN_TEXT)):
        matches = [pattern.search(" ; ".join(captions)) for captions in parts]
        names = [match["name"] for match in matches if match]
        if len(names) == len(parts) and len(set(names)) > 1 and not known.slides:
            for given, name in zip(labels, names, strict=True):
                given[role] = name
    markers = [next(filter(None, map(known.marker_within, captions)), None) for captions in parts]
    for given, captions, marker in zip(labels, parts, markers, strict=True):
        # Among several, one must not pass for its neighbour's marker.
        if not marker and len(parts) > 1 and (any(markers) or not given):
            marker = next(filter(None, (*captions[1:], *captions[:1])), None)
        if marker:
            given["marker"] = marker
    return labels
