import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.sheets.source import Pasted
from monitor.sheets.table import read_table
from monitor.studies.prognosis.intervals import IntervalColumns, read_intervals

HEADER = "id,t.start,t.stop,event,death\n"


def read(source, unit=None):
    table = read_table(Pasted(source) if isinstance(source, str) else source)
    return read_intervals(table, IntervalColumns.find(table, {}), unit)


def test_rows_are_sorted_and_a_recurrence_on_the_day_of_death_counts_as_both():
    found = read("Patient;Start;Stop;Relapse;Died\nb;0;7,5;no;no\nA;4;9;yes;dead\na;0;4;yes;alive\n")
    rows = found.intervals
    assert list(found.ids) == ["A", "B"]
    assert (rows.patient.tolist(), rows.stop.tolist()) == ([0, 0, 1], [4, 9, 7.5])
    assert (rows.recurred.tolist(), rows.died.tolist()) == ([True, True, False], [True, False])


@pytest.mark.parametrize(("unit", "length"), [(None, 1), ("years", 365.25)])
def test_dates_count_from_each_patients_entry(unit, length):
    found = read(
        HEADER + "1,2020-01-01,2020-02-01,1,0\n1,2020-02-01,2021-01-01,0,1\n2,2022-05-01,2022-05-11,0,0", unit
    )
    assert found.intervals.stop * length == pytest.approx([31, 366, 10])
    assert found.unit == (unit or "days")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,0,10,1,0\n1,8,20,0,0", r"row 3, column t.start.*overlaps"),
        ("1,0,10,0,0\n1,0,10,0,0", "overlaps"),
        ("1,10,20,0,0\n1,0,10,1,1", r"row 3, column death.*before the patient's last row"),
        ("1,0,10,1,0\n1,10,10,0,1", r"row 3, column t.stop.*does not end after it starts"),
        ("1,0,10,1,0\n2,5,20,0,0", r"row 3, column t.start.*delayed entry"),
        ("1,0,1e70,0,0", "too high"),
        ("1,0,10,1,0\n2,0,,0,0", r"row 3, column t.stop.*missing"),
        ("1,0,10,1,0\n2,0,5,2,0", r"row 3, column event.*not understood"),
    ],
)
def test_impossible_follow_up_is_named_with_its_cell(rows, cause):
    with pytest.raises(InputError, match=cause):
        read(HEADER + rows)


def test_a_recurrence_while_not_at_risk_is_refused():
    row = {"id": 1, "t.start": 0, "t.stop": 5, "event": 1, "death": 0, "at_risk": 0}
    with pytest.raises(InputError, match="not at risk"):
        read(pd.DataFrame([row]))
