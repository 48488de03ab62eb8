"""A large text file is read in pieces and held in narrow codes. Neither may show in what is read."""

import csv
import io
import tracemalloc

import numpy as np
import pytest

from monitor.sheets.coded import Coded, combine
from monitor.sheets.formats import read_sheets
from monitor.sheets.source import FILE_LIMITS, Pasted, Upload
from tests.support.tables import problems


def use_pieces_of(size, monkeypatch):
    monkeypatch.setattr("monitor.sheets.delimited.PIECE_CHARACTERS", size)
    monkeypatch.setattr("monitor.sheets.decoding.BLOCK_BYTES", size)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("size", [7, 101])
def test_pieces_may_end_anywhere(monkeypatch, encoding, size):
    use_pieces_of(size, monkeypatch)
    rows = [[f"lab {n}", f'one,\r\n"two"\n{n}' if n % 3 else "", "P"] for n in range(150)]
    rows = [["A title"], *rows, ["Zürich", "", "N", "wider"]]
    saved = io.StringIO()
    csv.writer(saved).writerows(rows)
    (sheet,) = read_sheets(Upload("calls.csv", saved.getvalue().encode(encoding)), FILE_LIMITS)
    expected = [[" ".join(text.split()) for text in row] + [""] * (4 - len(row)) for row in rows]
    assert [sheet.row(row) for row in range(len(sheet.cells))] == expected


def test_an_open_quotation_mark_is_found_in_a_later_piece(monkeypatch):
    use_pieces_of(20, monkeypatch)
    text = "a,b\n" * 70 + '"a,b\n' + "a,b\n" * 70
    assert problems(read_sheets, Pasted(text), FILE_LIMITS)[0].startswith("row 71: A quotation mark")


def test_a_file_is_never_held_whole(monkeypatch, tmp_path):
    use_pieces_of(100_000, monkeypatch)
    monkeypatch.setattr("monitor.sheets.delimited.SAMPLE_CHARACTERS", 100_000)
    path = tmp_path / "calls.csv"
    path.write_text("2024-01-10,Laboratory 17,positive\n" * 200_000)
    tracemalloc.start()
    try:
        read_sheets(path, FILE_LIMITS)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("sizes", [(127, 2), (16, 8), (3, 128), (256, 128), (300, 300)])
def test_narrow_codes_do_not_overflow_when_combined(sizes):
    pairs = list(np.ndindex(sizes))
    columns = [Coded(codes, range(size)) for codes, size in zip(np.transpose(pairs), sizes, strict=True)]
    combined = combine(*columns)
    assert [combined.values[code] for code in combined.codes] == pairs


def test_a_very_wide_table_reads_as_a_narrow_one_does(monkeypatch):
    use_pieces_of(20, monkeypatch)
    text = 'A title\nid,note,n\n1,"one,\n""two""",3\n\n2, "a b",\r\n3,é,4'
    monkeypatch.setattr("monitor.sheets.delimited.WIDEST_FOR_ARROW", 2)
    (sheet,) = read_sheets(Pasted(text), FILE_LIMITS)
    assert [sheet.row(row) for row in range(len(sheet.cells))] == [
        ["A title", "", ""],
        ["id", "note", "n"],
        ["1", 'one, "two"', "3"],
        ["", "", ""],
        ["2", "a b", ""],
        ["3", "é", "4"],
    ]
    assert "never closed" in problems(read_sheets, Pasted(text + '\n4,"b,5\n'), FILE_LIMITS)[0]


def test_more_texts_than_16_bits_count_keep_one_code_each(monkeypatch):
    use_pieces_of(100_000, monkeypatch)
    rows = [[str(number), f"lab {number % 7}"] for number in range(40_000)]
    (sheet,) = read_sheets(Pasted("\n".join(map(",".join, rows))), FILE_LIMITS)
    assert [sheet.texts(column) for column in sheet.cells.T] == np.transpose(rows).tolist()
    assert len(np.unique(sheet.cells[:, 1])) == 7
