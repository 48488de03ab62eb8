"""Calls gathered from any layout, a row each, which still know the cells that they came from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.errors import Problem
from monitor.intake.calls import Call
from monitor.intake.habits import Entry, Misentry
from monitor.sheets.coded import Coded, combine, constant, factorize
from monitor.sheets.header import MOST_PROBLEMS
from monitor.sheets.sheet import CellIndices, Sheet

# Columns of ticks that say that a core has no result, whatever stands beside them.
NO_RESULT = {
    "missing": (("true", "yes", "y", "1", "x"), Entry("core missing")),
    "evaluable": (("false", "no", "n", "0"), Entry("not evaluable")),
}


@dataclass(eq=False)
class CallBlock:
    """Some rows of a sheet with one call in each."""

    sheet: Sheet
    rows: CellIndices
    columns: dict[str, int]  # role -> column
    given: dict[str, str] = field(default_factory=dict)  # role -> its value in every row
    by_row: dict[str, list[str]] = field(default_factory=dict)  # role -> its values, where no column has them
    header: int | None = None

    def has(self, role: str) -> bool:
        return role in self.columns or role in self.given or role in self.by_row

    def take(self, kept: np.ndarray) -> "CallBlock":
        by_row = {role: list(compress(texts, kept)) for role, texts in self.by_row.items()}
        return replace(self, rows=self.rows[kept], by_row=by_row)


class SheetCalls:
    def __init__(self, blocks: list[CallBlock]) -> None:
        self.blocks = blocks
        self._starts = np.cumsum([0, *(len(block.rows) for block in blocks)])
        sheets = list(dict.fromkeys(block.sheet for block in blocks))
        self._words = pa.chunked_array([sheet.words for sheet in sheets])
        self._offsets = dict(
            zip(sheets, np.cumsum([0, *(len(one.words) for one in sheets)]).tolist(), strict=False)
        )

    def __len__(self) -> int:
        return int(self._starts[-1])

    def has(self, role: str) -> bool:
        return any(block.has(role) for block in self.blocks)

    def take(self, chosen: np.ndarray) -> "SheetCalls":
        parts = zip(self.blocks, np.split(chosen, self._starts[1:-1]), strict=True)
        return SheetCalls([block.take(kept) for block, kept in parts if kept.any()])

    def column(self, role: str) -> Coded[str]:
        if not self.has(role):
            return constant("", len(self))
        # Texts that are in no cell take negative codes.
        given: dict[str, int] = {}
        codes = np.empty(len(self), np.int32)
        for block, start in zip(self.blocks, self._starts, strict=False):
            part = slice(start, start + len(block.rows))
            if role in block.columns:
                codes[part] = block.sheet.cells[:, block.columns[role]][block.rows]
                codes[part] += self._offsets[block.sheet]
            else:
                texts = block.by_row.get(role, [block.given.get(role, "")])
                codes[part] = [~given.setdefault(text, len(given)) for text in texts]
        narrow, used = factorize(codes)
        words, others = self._words.take(used.clip(0)).to_pylist(), list(given)
        texts = [
            word if code >= 0 else others[~code] for code, word in zip(used.tolist(), words, strict=True)
        ]
        return Coded(narrow, texts).map(str)

    def entries(self) -> Coded[Entry]:
        entries = combine(*(self.column(role) for role in Entry._fields)).map(Entry._make)
        for role, (ticks, instead) in NO_RESULT.items():
            if self.has(role):
                lost = self.column(role).where(lambda text: text.casefold() in ticks)  # noqa: B023
                codes = np.where(lost, len(entries.values), entries.codes)
                entries = Coded(codes, [*entries.values, instead]).take(np.arange(len(codes)))
        return entries

    def where(self, index: int, role: str) -> str:
        number = int(np.searchsorted(self._starts, index, "right")) - 1
        block = self.blocks[number]
        row = int(block.rows[index - self._starts[number]])
        column = next((block.columns[one] for one in (role, *Entry._fields) if one in block.columns), None)
        header = "" if block.header is None or column is None else block.sheet.text(block.header, column)
        return block.sheet.where(row, column, header)

    def problems(self, wrong: np.ndarray, role: str, explain: Callable[[int], str]) -> list[Problem]:
        indices = np.flatnonzero(wrong)[:MOST_PROBLEMS].tolist()
        return distinct(Problem(explain(index), self.where(index, role)) for index in indices)

    def faults(self, calls: Coded[Call | Misentry], among: np.ndarray | bool = True) -> list[Problem]:
        wrong = np.flatnonzero(calls.where(lambda call: isinstance(call, Misentry)) & among)
        # The first cell of each fault comes first, so that one fault in a million cells hides no other.
        repeat = pd.Series(wrong).groupby(calls.codes[wrong]).cumcount().to_numpy()
        listed = np.sort(wrong[np.argsort(repeat, kind="stable")[:MOST_PROBLEMS]])
        problems = [
            Problem(message, self.where(index, role), option=misentry.option)
            for index in listed.tolist()
            if isinstance(misentry := calls.at(index), Misentry)
            for role, message in misentry.faults
        ]
        if len(wrong) > len(listed):
            problems.append(
                Problem(f"{len(wrong):,} results cannot be read. These are the first {len(listed):,}.")
            )
        return problems


def distinct(problems: Iterable[Problem]) -> list[Problem]:
    """In a wide layout, one bad cell serves many calls."""
    return list(dict.fromkeys(problems))


def repeats(identity: np.ndarray) -> CellIndices:
    """For each call, the index of the first with the same identity."""
    _, first, inverse = np.unique(identity, return_index=True, return_inverse=True)
    return first[inverse]
