"""A rectangle of text cells: what every file format is reduced to.

A cell is an index into the sheet's list of words. Results repeat a few hundred texts over millions of
cells, so each text is cleaned and parsed once, and everything else is arithmetic on the indices.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.errors import Address
from monitor.free_text import without_controls

CellIndices = NDArray[np.integer]

LONGEST_QUOTE = 40
CLEANED_AT_ONCE = 1_000  # as Python's strings, millions of words would take gigabytes
# Anything but plain ASCII, a stray space, or a start that an export may have changed.
NEEDS_CLEANING = r"[^ -~]|^[ ']|  | $"
INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")
# Unicode's folding would make digits of raised, lowered and circled numbers, fractions and squared
# abbreviations: 0 with a footnote mark would be 01. The last two are ligatures of whole phrases.
NEVER_FOLDED = "²³¹¼-¾⁰⁴-⁹₀-₉⅐-⅟↉①-⒛⓪\u3251-\u33ff\U0001f100-\U0001f10a\U0001f19b-\U0001f1ac\ufdfa\ufdfb"
# A name's length at a time, since sorting a run of accents takes the square of its length.
FOLDED = re.compile(f"[^{NEVER_FOLDED}]{{1,100}}")
# The apostrophe that keeps a spreadsheet from evaluating the text of our CSV exports.
FORMULA_GUARD = re.compile(r"^'(?=[=@\t\r]|[+-].)")


@dataclass(frozen=True, eq=False)
class Filled:
    """Which cells hold anything, indexed as the cells are. An array of it would take a byte for each."""

    cells: CellIndices
    by_word: NDArray[np.bool_]

    def __getitem__(self, index: Any) -> NDArray[np.bool_]:
        return self.by_word[self.cells[index]]


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: CellIndices  # rows x columns
    words: pa.Array
    name: str = ""  # of a workbook's sheet
    separator: str = ""  # of a text file
    index: pd.Index | None = None  # of a DataFrame, whose header is the first row here
    unjoined: pa.Array | None = None  # the words before cleaning, if any has several lines

    @classmethod
    def of(cls, texts: pa.Array | pa.ChunkedArray, width: int, name: str = "") -> "Sheet":
        """From the cells' texts, row after row."""
        codes, words = encode(texts)
        return cls(codes.reshape(-1, max(width, 1)), clean_all(words), name, unjoined=if_multiline(words))

    @cached_property
    def filled(self) -> Filled:
        return Filled(self.cells, pc.binary_length(self.words).to_numpy() > 0)

    @cached_property
    def filled_per_row(self) -> CellIndices:
        return self.filled[:].sum(axis=1, dtype=code_type(self.cells.shape[1]))

    def texts(self, codes: CellIndices) -> list[str]:
        return self.words.take(codes).to_pylist()

    def row(self, row: int) -> list[str]:
        return self.texts(self.cells[row])

    def text(self, row: int, column: int) -> str:
        return self.words[self.cells[row, column]].as_py()

    def lines(self, code: int) -> list[str]:
        """A word in the lines that it was typed on, which cleaning joins."""
        typed = (self.words if self.unjoined is None else self.unjoined)[code].as_py()
        return list(filter(None, map(clean, typed.splitlines())))

    def where(self, row: int, column: int | None = None, header: str = "") -> str:
        """A cell's address, as its author would look for it."""
        if self.index is not None:
            line = f"index {self.index[row - 1]}" if row else "header"
            return f"{line}, column {header}" if header else line
        letters = "" if column is None else column_letters(column)
        words = f"row {row + 1}"
        if letters:
            words = f"{words}, column {header} ({letters}{row + 1})" if header else f"cell {letters}{row + 1}"
        address = Address(f"sheet {self.name}, {words}" if self.name else words)
        address.sheet = self.name
        address.row = int(row) + 1
        address.column = letters
        return address


def code_type(count: int) -> np.dtype:
    """The narrowest that holds codes for so many values. Widen such codes before arithmetic on them."""
    return np.min_scalar_type(-count - 1)


def encode(texts: pa.Array | pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    encoded = pc.dictionary_encode(texts)
    if isinstance(encoded, pa.ChunkedArray):
        # The chunks share one dictionary; combining them would compare it with itself once a chunk.
        indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
        words = encoded.chunks[-1].dictionary if encoded.chunks else pa.array([], pa.string())
        return indices.to_numpy(), words
    return encoded.indices.to_numpy(), encoded.dictionary


def clean(text: str) -> str:
    """Without stray spaces, invisible characters or full-width forms. A second cleaning changes nothing."""
    if not text.isprintable():
        text = INVISIBLE.sub("", without_controls(FORMULA_GUARD.sub("", text)))
    if not unicodedata.is_normalized("NFKC", text):
        text = FOLDED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = " ".join(text.split())
    return FORMULA_GUARD.sub("", text) if text.startswith("'") else text


def if_multiline(words: pa.Array) -> pa.Array | None:
    return words if pc.any(pc.match_substring_regex(words, r"[\r\n]")).as_py() else None


def clean_all(words: pa.Array) -> pa.Array:
    unusual = pc.match_substring_regex(words, NEEDS_CLEANING)
    wanted = words.filter(unusual)
    cleaned = []
    for start in range(0, len(wanted), CLEANED_AT_ONCE):
        texts = wanted[start : start + CLEANED_AT_ONCE].to_pylist()
        cleaned.append(pa.array(map(clean, texts), words.type))
    return pc.replace_with_mask(words, unusual, pa.concat_arrays(cleaned)) if cleaned else words


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """What is left of a name when case, spaces and punctuation do not matter."""
    return "".join(filter(str.isalnum, text.casefold().replace("%", "percent").replace("+", "plus")))


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= LONGEST_QUOTE else f'"{text[:LONGEST_QUOTE]}..."'


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(name[:LONGEST_QUOTE] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def column_letters(column: int) -> str:
    """A for 0, Z for 25, AA for 26."""
    higher, last = divmod(column, 26)
    return (column_letters(higher - 1) if higher else "") + chr(ord("A") + last)


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
