"""CSV, TSV and pasted text as a sheet. The text is split a piece at a time, and only its codes are kept."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.errors import InputError, Problem
from monitor.sheets.sheet import CellIndices, Sheet, clean_all, code_type, encode, if_multiline
from monitor.sheets.source import Limits

SEPARATORS = "\t;,|"  # the likelier to be part of a cell, the later
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 2_000_000
PIECE_CHARACTERS = 2_000_000
PIECE_COLUMNS = 2_000  # a wider table has longer pieces
LONGEST_ROW = 16_000_000  # bytes
WIDEST_FOR_ARROW = 10_000  # It spends kilobytes on each column of each piece, however short.
DECLARED_SEPARATOR = re.compile(r'"?sep=([\t;,|])')
# From the start of a cell to its end, so that a stray quotation mark swallows no lines.
QUOTED_CELL = re.compile(rf'(?<![^{SEPARATORS}\r\n])"(?:[^"]++|"")*+"(?![^{SEPARATORS}\r\n])')
# A last row of our own: if a quotation mark is left open, it swallows this too.
LAST_ROW = "\x03"

OddRows = dict[int, str]  # the text of those that are not of the usual width, by their number from 0


class _Piece(NamedTuple):
    """Consecutive rows, coded by words of their own. The first word is the empty one."""

    cells: CellIndices
    words: pa.Array


def read_delimited(text: TextIO, limits: Limits) -> Sheet:
    """`text` must leave its line ends as they are."""
    lines = _count_lines(text)
    limits.check_shape(lines, 1)
    text.seek(0)
    separator, width = _dialect(text.read(SAMPLE_CHARACTERS))
    limits.check_shape(lines, width)
    usual_width = width if width <= WIDEST_FOR_ARROW else 1
    try:
        cells, words = _joined(list(_pieces(text, separator, usual_width, limits)))
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            "The text cannot be split into rows and columns. Look for a quotation mark that is never closed."
        ) from error
    # Arrow leaves the quotation marks on a field that follows a space.
    if pc.any(pc.starts_with(words, ' "')).as_py():
        words = pc.replace_substring_regex(words, r'^ "(.*)" *$', r"\1")
    return Sheet(cells, clean_all(words), separator=separator, unjoined=if_multiline(words))


def _count_lines(text: TextIO) -> int:
    text.seek(0)
    feeds = returns = 0
    for part in iter(partial(text.read, SAMPLE_CHARACTERS), ""):
        feeds += part.count("\n")
        returns += part.count("\r") if "\r" in part else 0
    return max(feeds, returns)


def _dialect(sample: str) -> tuple[str, int]:
    """The separator that gives the most lines one same number of fields, and that number."""
    declared = DECLARED_SEPARATOR.match(sample.lstrip("\ufeff"))
    rows = QUOTED_CELL.sub("", sample)  # a cell, such as an address, can have several lines
    lines = list(islice(io.StringIO(rows, newline=""), SAMPLE_LINES))
    best, most = (",", 1), 0
    for separator in declared[1] if declared else SEPARATORS:
        unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
        widths = Counter(line.count(separator) + 1 for line in unquoted if separator in line)
        for width, count in widths.most_common(1):
            if count > most:
                best, most = (separator, width), count
    return best


def _pieces(text: TextIO, separator: str, width: int, limits: Limits) -> Iterator[_Piece]:
    """Arrow splits the rows of the usual width; the others, such as titles, are put back after."""
    height, widest = 0, width
    characters = PIECE_CHARACTERS * (1 + width // PIECE_COLUMNS)
    text.seek(0)
    lines = _next_lines(text, characters)
    while lines:
        table, odd = _split(lines, separator, width)
        rows = table.num_rows + len(odd) - 1
        if rows in odd or table.column(0)[-1].as_py() != LAST_ROW:
            # The piece may end inside a cell of several lines. Doubling it keeps the tries few.
            if more := _next_lines(text, len(lines)):
                lines += more
                continue
            message = "A quotation mark is never closed. Close or delete it."
            raise InputError(Problem(message, f"row {height + rows + 1}"))
        fields = {
            row: next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            for row, line in odd.items()
        }
        height += rows
        widest = max([widest, *map(len, fields.values())])
        limits.check_shape(height, widest)
        yield _assemble(table, fields)
        lines = _next_lines(text, characters)


def _next_lines(text: TextIO, characters: int) -> str:
    return text.read(characters) + text.readline()


def _split(lines: str, separator: str, width: int) -> tuple[pa.Table, OddRows]:
    odd: OddRows = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    ending = "" if lines.endswith(("\n", "\r")) else "\n"
    content = f"{lines}{ending}{LAST_ROW}{separator * (width - 1)}\n".encode(errors="replace")
    names = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, odd


def _assemble(table: pa.Table, odd: dict[int, list[str]]) -> _Piece:
    odd_fields = pa.array(["", *(field for fields in odd.values() for field in fields)], pa.string())
    codes, words = encode(
        pa.chunked_array([odd_fields, *(chunk for column in table.columns for chunk in column.chunks)])
    )
    cells = codes[len(odd_fields) :].reshape(table.num_columns, -1).T[:-1]
    if odd:
        lengths = np.array([len(fields) for fields in odd.values()])
        usual, cells = (
            cells,
            np.zeros((len(cells) + len(odd), max(cells.shape[1], lengths.max())), np.int32, "F"),
        )
        is_usual = np.ones(len(cells), bool)
        is_usual[list(odd)] = False
        cells[is_usual, : usual.shape[1]] = usual
        columns = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        cells[np.repeat(list(odd), lengths), columns] = codes[1 : len(odd_fields)]
    return _Piece(cells.astype(code_type(len(words)), copy=False), words)


def _joined(pieces: list[_Piece]) -> tuple[CellIndices, pa.Array]:
    """The cells of all, coded by one list of words. `pieces` is emptied, to free each once it is copied."""
    if len(pieces) == 1:
        return pieces.pop()
    codes, words = _encode_by_sorting(pa.chunked_array([piece.words for piece in pieces], pa.string()))
    height = sum(len(piece.cells) for piece in pieces)
    width = max((piece.cells.shape[1] for piece in pieces), default=1)
    cells = np.zeros((height, width), code_type(len(words)), "F")
    row = 0
    while pieces:
        piece = pieces.pop(0)
        own_codes, codes = np.split(codes, [len(piece.words)])
        rows, columns = piece.cells.shape
        cells[row : row + rows, :columns] = own_codes[piece.cells]
        row += rows
        pa.default_memory_pool().release_unused()
    return cells, words


def _encode_by_sorting(texts: pa.ChunkedArray) -> tuple[CellIndices, pa.Array]:
    """A column of record numbers makes millions of words. Hashing would take 150 bytes for each."""
    ranks = pc.rank(texts, tiebreaker="dense").to_numpy()
    codes = ranks.astype(np.int32) - 1
    places = np.empty(ranks.max(initial=0), np.int32)
    places[codes] = np.arange(len(codes), dtype=np.int32)
    return codes, texts.take(places).combine_chunks()
