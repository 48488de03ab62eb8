"""The costly files, scaled down so that they would be harmless even if a limit failed."""

from dataclasses import replace

import pytest

from benchmarks.costly_files import REMARK, costly_files, ods, ods_row, xlsx
from monitor.sheets.formats import read_sheets
from monitor.sheets.source import MB, UPLOAD_LIMITS
from tests.support.tables import problems

SMALL = replace(UPLOAD_LIMITS, size=MB, rows=100, unpacked=MB, text=100_000)
TEXT = "limit of 100,000 characters"
UNPACKED = "limit of 1 MB"


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("xlsx, a shared remark filled down", TEXT),
        ("xlsx, the same in rich text", TEXT),
        ("xlsx, inline remarks", TEXT),
        ("xlsx, a remark merged down", TEXT),
        ("xlsx, empty cells", UNPACKED),
        ("xlsx, 200 sheets of one part", UNPACKED),
        ("xls, a shared remark filled down", TEXT),
        ("xls, formatted blanks", UNPACKED),
        ("ods, a repeated remark", TEXT),
        ("ods, repeated gaps", UNPACKED),
        ("CSV, one huge cell", "B2: This cell holds more than the limit of 32,767 characters"),
    ],
)
def test_what_a_small_file_stands_for_counts_toward_the_limits(name, limit):
    (problem,) = problems(read_sheets, costly_files(SMALL)[name](), SMALL)
    assert limit in problem


def test_repeated_text_is_refused_before_the_workbook_is_opened(monkeypatch):
    monkeypatch.setattr("monitor.sheets.workbook.CalamineWorkbook", None)
    files = costly_files(SMALL)
    for name in ("xlsx, a shared remark filled down", "ods, a repeated remark", "ods, repeated spaces"):
        assert TEXT in problems(read_sheets, files[name](), SMALL)[0]


def test_merges_that_overlap_count_each_time():
    merges = '<mergeCell ref="A1:A99"/>' * 1000
    workbook = xlsx("<row><c><v>1</v></c></row>" * 99, after=f"<mergeCells>{merges}</mergeCells>")
    assert UNPACKED in problems(read_sheets, workbook, SMALL)[0]


def test_a_long_remark_within_the_limit_is_read_whole():
    short = '<c t="s"><v>1</v></c>' * 500
    shared = f"<si><t>{REMARK}</t></si><si><t>P</t></si>"
    (sheet,) = read_sheets(xlsx(f'<row><c t="s"><v>0</v></c>{short}</row>', shared), SMALL)
    assert sheet.row(0) == [REMARK.strip(), *"P" * 500]
    (sheet,) = read_sheets(ods(ods_row(REMARK, rows=3)), SMALL)
    assert [sheet.row(row) for row in range(3)] == [[REMARK.strip()]] * 3


def test_sheets_share_the_limit_on_cells_but_not_that_on_rows():
    workbook = xlsx(f"<row>{'<c><v>1</v></c>' * 10}</row>" * 60, sheets=2)
    assert [sheet.cells.shape for sheet in read_sheets(workbook, SMALL)] == [(60, 10)] * 2
    assert "1,000 cells" in problems(read_sheets, workbook, replace(SMALL, workbook_cells=1_000))[0]
