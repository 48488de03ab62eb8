import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.documents.spreadsheet import render_csv
from monitor.errors import InputError
from monitor.sheets.source import Pasted, Upload
from monitor.sheets.table import read_table
from tests.support.tables import SAVES, delimited, problems, xlsx


def column(*texts, separator=";"):
    return read_table(delimited([["id", "x"], *enumerate(texts)], separator), ["x"])


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_titles_gaps_synonyms_and_footnotes_change_nothing(save):
    rows = [["Review, 2024"], [], [" STUDY ", "True positives"], ["007", 12], [], ["NA", 3], ["Hôpital", 0]]
    table = read_table(
        save([*rows, ["Total", 15], [], ["Checked by the office"]]), {"tp": ["true positives"]}
    )
    assert table.text("study").tolist() == ["007", "NA", "Hôpital"]
    assert table.counts("tp").tolist() == [12, 3, 0]
    assert table.where(1, "tp").endswith("row 6, column True positives (B6)")


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["12,5", "1,234", "-0,5"], [12.5, 1.234, -0.5]),
        (["12.5", "1,234", "1,234,567.5"], [12.5, 1234, 1234567.5]),
        (["1.234,5", "1 000", "2,5 %"], [1234.5, 1000, 2.5]),
        (["1e3", "−2", ".5", "１２"], [1000, -2, 0.5, 12]),  # noqa: RUF001
    ],
)
def test_numbers_are_read_in_their_usual_spellings(texts, numbers):
    assert column(*texts).numbers("x").tolist() == numbers


@pytest.mark.parametrize("texts", [["1,234", "7"], ["1.234", "2,5"]])
def test_a_mark_that_may_be_decimal_or_not_is_refused(texts):
    (problem,) = problems(column(*texts).numbers, "x")
    assert "(B2)" in problem
    assert "thousands" in problem


def test_the_mark_in_a_count_sets_off_thousands():
    assert column("1,270", "3", separator=",").counts("x").tolist() == [1270, 3]
    assert column("1.000", "3").counts("x").tolist() == [1000, 3]
    assert column("12.000", "0.000").counts("x").tolist() == [12, 0]


def test_every_bad_cell_is_named_once_and_all_at_once():
    table = read_table(Pasted("n,dead,age\n1.5,maybe,inf\n-1,yes,\nx,0,200"))
    with pytest.raises(InputError) as refusal, table.checking():
        table.counts("n"), table.flags("dead"), table.numbers("age", high=120)
    cells = sorted(problem.where[-3:-1] for problem in refusal.value.problems)
    assert cells == ["A2", "A3", "A4", "B2", "C2", "C3", "C4"]


def test_a_registrys_bracketed_blanks_are_missing():
    blanks = ["[Not Available]", "[Not Evaluated]", "[Unknown]", "[not applicable]", "'--"]
    assert column(*blanks, "[3]", "7").missing("x").tolist() == [True] * 5 + [False] * 2


def test_dashes_under_the_header_are_no_row():
    assert read_table(Pasted("id,x,y\n,-,-\nA,1,-")).text("id").tolist() == ["A"]


def test_flags_take_the_callers_words():
    assert column("Dead", "1.0", "NO", "TRUE").flags("x", yes=["dead"]).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "1/31/24",
        "31 Jan 2024",
        "January 31, 2024",
        "45322",
        "20240131",
    ],
)
def test_dates_are_read_in_their_usual_spellings(text):
    assert column(text).dates("x").tolist() == [dt.date(2024, 1, 31)]


def test_day_and_month_are_told_apart_only_by_the_rest_of_the_column():
    assert column("01/02/2024", "13/02/2024").dates("x")[0] == np.datetime64("2024-02-01")
    assert column("01/02/2024", "02/13/2024").dates("x")[0] == np.datetime64("2024-01-02")
    assert "day or the month first" in problems(column("01/02/2024").dates, "x")[0]
    assert "not a date" in problems(column("31 Jan").dates, "x")[0]


def test_an_unquoted_decimal_comma_does_not_shift_the_row():
    (problem,) = problems(read_table, Pasted("a,b\n1,2\n1,5,2\n3,4"))
    assert problem.startswith("row 3: This row has more values")


def test_an_unclosed_quote_does_not_swallow_the_rest():
    assert problems(read_table, Pasted('a,b\n1,2\n3,"4\n5,6'))[0].startswith("row 3: A quotation mark")


def test_missing_and_repeated_columns_are_named():
    assert problems(read_table, Pasted("tp,fp\n1,2"), ["tp", "fn"]) == [
        'There is no column "fn". The columns are: tp, fp.'
    ]
    assert "Two columns" in problems(read_table(Pasted("a,a \n1,2")).numbers, "a")[0]


def test_the_sheet_with_the_columns_is_found_and_two_are_refused():
    data = [["tp"], [4]]
    assert read_table(xlsx(About=[["Read me"], ["first"]], Data=data), ["tp"]).counts("tp").tolist() == [4]
    assert "Several sheets" in problems(read_table, xlsx(One=data, Two=data), ["tp"])[0]
    assert len(read_table(xlsx(One=data, Two=[*data, [5]]), ["tp"], sheet="two")) == 2


def test_a_part_of_a_table_keeps_the_files_row_numbers():
    assert "(B4)" in problems(column("1", "y", "z").take([0, 2]).numbers, "x")[0]


def test_a_frame_reads_as_its_file_would():
    frame = pd.DataFrame(
        {
            "id": [12345678901.0, 2.0],
            "x": [0.1, np.nan],
            "ok": [True, False],
            "any": [1, "a"],
            "n": pd.array([1, None]),
        }
    ).assign(day=pd.to_datetime(["2024-01-31", None]))
    table = read_table(frame.set_index("id"))
    assert table.text("id").tolist() == ["12345678901", "2"]
    assert table.text("any").tolist() == ["1", "a"]
    assert table.flags("ok").tolist() == [True, False]
    assert table.dates("day", blank_ok=True).tolist() == [dt.date(2024, 1, 31), None]
    assert table.missing("n").tolist() == [False, True]
    assert problems(table.numbers, "x")[0].startswith("index 2.0, column x: The value is missing")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6))
def test_a_matrix_keeps_every_bit_of_its_numbers(values):
    frame = pd.DataFrame(np.reshape(values, (2, 3)), columns=["HLA-A", "HLAA", "c"])
    for source in (frame, Pasted(frame.to_csv())):
        table = read_table(source)
        assert (table.matrix(table.numeric_names()) == frame.to_numpy()).all()


def test_our_own_exports_read_back_the_same():
    texts = ["=1+1", "+ve", "-", "@home", "'quoted", "a,b", 'say "x"']
    saved = Upload("export.csv", render_csv(pd.DataFrame({"=name": texts, "n": 1})))
    assert read_table(saved).text("=name").tolist() == texts


def test_a_last_row_with_one_cell_is_kept_if_it_looks_like_the_rows_above():
    table = read_table(Pasted("id,times\nPatient 1,120\n\nPatient 2,\n\nSee protocol 3\n"), ["id", "times"])
    assert table.text("id").tolist() == ["Patient 1", "Patient 2"]


def test_a_value_that_reads_like_a_total_is_kept_at_the_end_of_its_column():
    rows = [["mastectomy", "age"], *([kind, age] for kind in ("partial", "total") for age in range(8))]
    assert len(read_table(delimited(rows, ","), ["age"])) == 16


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_point_that_may_set_off_thousands_is_not_taken_for_a_decimal_one(separator):
    with pytest.raises(InputError, match=r"row 3.*could be decimal or set off thousands"):
        column("870", "1.134", "24", separator=separator).numbers("x")
    assert column("870", "1.134", "24.5", separator=separator).numbers("x").tolist() == [870, 1.134, 24.5]
    assert column("8", "7.134", separator=separator).numbers("x").tolist() == [8, 7.134]
