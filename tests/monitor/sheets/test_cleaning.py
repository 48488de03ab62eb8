# ruff: noqa: RUF001
import re
import sys
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.intake.results import ReadOptions, read_results
from monitor.sheets.sheet import clean, clean_all
from monitor.sheets.table import read_table
from tests.support.tables import delimited, problems

SIGNS = ["0¹", "½", "²", "①", "5₀", "1⁄2", "⒈", "1½%"]


def test_no_sign_in_all_of_unicode_becomes_a_digit():
    signs = (chr(point) for point in range(sys.maxunicode + 1) if unicodedata.decomposition(chr(point)))
    assert [sign for sign in signs if not sign.isdecimal() and re.search(r"\d", clean(sign))] == []


@pytest.mark.parametrize(
    ("typed", "cleaned"),
    [
        ("９０％ ＰＯＳ", "90% POS"),
        ("№\u00a05  b", "No 5 b"),
        ("a\x0bb\x00c\u200b", "a bc"),
        ("２⁺ mm²", "2+ mm²"),
        ("e\u0301", "é"),
        (" '=1", "=1"),
    ],
)
def test_other_forms_of_a_letter_or_digit_still_fold(typed, cleaned):
    assert clean(typed) == cleaned


@settings(max_examples=100)
@given(st.text(" '=+a\t\x0b\x00\u0301\u200b¨＇＝²№", max_size=6) | st.text(max_size=8))
def test_cleaning_twice_or_in_bulk_gives_the_same(text):
    assert clean(clean(text)) == clean(text) == clean_all(pa.array([text]))[0].as_py()


def test_a_result_with_such_a_sign_is_refused_with_its_cell():
    rows = [["lab", "case", "result"], *(["001", f"T{row}", sign] for row, sign in enumerate(SIGNS))]
    refused = " ".join(problems(read_results, delimited(rows), ReadOptions(marker="ER")))
    assert [row for row in range(2, len(rows) + 1) if f"C{row}" not in refused] == []


def test_a_cohorts_number_with_such_a_sign_is_refused_with_its_cell():
    table = read_table(delimited([["id", "size"], *enumerate([*SIGNS, "１２"])]))
    refused = " ".join(problems(table.numbers, "size"))
    assert [row for row in range(2, len(SIGNS) + 3) if f"B{row}" not in refused] == [len(SIGNS) + 2]
    assert table.take([len(SIGNS)]).numbers("size").tolist() == [12]
