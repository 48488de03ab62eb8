import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.sheets.source import Pasted
from monitor.sheets.table import read_table
from monitor.studies.prognosis.patients import read_known_covariates, read_recurrences


def table(**cells):
    return read_table(pd.DataFrame([{"id": "A"} | cells]))


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("", []),
        ("none", []),
        ([], []),
        ([31, 366.5], [31, 366.5]),
        ("31; 366", [31, 366]),
        ("31, 1366", [31, 1366]),
        ("2020-02-01\n1 Jan 2021", [31, 366]),
        ("Feb 1, 2020, Jan 1, 2021", [31, 366]),
        ("2020-02-01 00:00:00", [31]),
        ("43862", [31]),
        ("31 366", [31, 366]),
        ("1,5;2,5", [1.5, 2.5]),
        ("2020-02-01; 2021-01-01", [31, 366]),
        ("2020-02-01, 2021-01-01", [31, 366]),
        ("2020-02-01 2021-01-01", [31, 366]),
        ("01/02/2020\n31/12/2020", [31, 365]),
        ("Feb 1, 2020; 1 January 2021", [31, 366]),
    ],
)
def test_recurrences_are_read_as_people_list_them(text, times):
    recurrences, at = read_recurrences(
        table(entry="2020-01-01", recurrence_dates=text, at="2021-01-02"), "days"
    )
    assert (recurrences, at.tolist()) == ([times], [367])


@pytest.mark.parametrize(
    ("cells", "unit", "cause"),
    [
        ({"recurrences": "2"}, "days", "no column"),
        ({"recurrence_times": "100,200"}, "days", "one time or two"),
        ({"recurrence_times": "0"}, "days", "empty for none"),
        ({"recurrence_times": "5; 5"}, "days", "listed twice"),
        ({"recurrence_times": "soon"}, "days", "not a date"),
        ({"recurrence_times": " ".join(map(str, range(1, 300)))}, "days", "at most"),
        ({"recurrence_dates": "2020-02-01"}, "days", "date of entry"),
        ({"recurrence_dates": "2020-02-01", "entry": "2020-01-01"}, None, "unit of time"),
        ({"recurrence_dates": "2019-02-01", "entry": "2020-01-01"}, "days", "before the patient's entry"),
        ({"recurrence_dates": "01/02/2021", "entry": "2020-01-01"}, "days", "day or the month"),
    ],
)
def test_an_unclear_history_is_refused(cells, unit, cause):
    with pytest.raises(InputError, match=cause):
        read_recurrences(table(**cells), unit)


def test_covariates_are_matched_to_what_the_model_knows():
    known = ({"age": None, "nodes": ["0", "1-3", "Many"]}, {"age": (30, 90)})
    assert read_known_covariates(table(AGE="55", nodes="0"), *known).iloc[0].tolist() == [55, "0"]
    assert read_known_covariates(table(age="95", nodes="many"), *known).iloc[0].tolist() == [95, "Many"]
    with pytest.raises(InputError, match=r"(?s)far outside the cohort's range.*nobody with this value"):
        read_known_covariates(table(age="550", nodes="7"), *known)


def test_a_level_may_be_spelled_as_loosely_as_in_the_cohort():
    found = read_known_covariates(table(sex="MALE."), {"sex": ["Female", "Male"]}, {})
    assert found["sex"].tolist() == ["Male"]


@pytest.mark.parametrize("first_row", ["A;61;120;900", "A;61;120;", "A;61;120,5;900", "A;61,5;;1.500"])
def test_a_point_that_may_set_off_thousands_is_not_read_as_decimal(first_row):
    table = read_table(Pasted(f"id;age;recurrence_times;at\nB;48;;1.200\n{first_row}"))
    with pytest.raises(InputError, match=r"row 2, column at.*thousands"):
        read_recurrences(table, "days")
