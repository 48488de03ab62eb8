import datetime as dt

import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.intake.rates.checks import checked_counts
from monitor.intake.rates.counts_file import CountsOptions, read_counts
from monitor.intake.rates.period_spellings import read_period
from monitor.intake.rates.tallies import Count
from monitor.sheets.source import Pasted

TODAY = dt.date(2027, 1, 15)
PLAIN = "lab,period,marker,tested,positive"
SPLIT = "grade,age,tested,positive"


def read(source, **options):
    """Rows of text are parted by " / "."""
    source = Pasted(source.replace(" / ", "\n")) if isinstance(source, str) else source
    return read_counts(source, CountsOptions(TODAY, **options))


def rows(file):
    return [(one.lab, one.marker, one.period.label, *count) for one in file.tallies() for count in one.counts]


def periods(texts, header="period"):
    table = pd.DataFrame({header: texts.split("|") if isinstance(texts, str) else texts})
    file = read(table.assign(tested=9, positive=8), lab="A", marker="ER")
    return " ".join(one.period.label for one in file.tallies())


def strata(text, **options):
    file = read(f"{SPLIT} / {text}", lab="A", marker="ER", period=read_period("2026-03"), **options)
    return [row[3:] for row in rows(file)]


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        ("2026-03", "2026/3|03/2026|202603|202603.0|Mar 2026|March-26|2026M03|2026-03-01|46082|mars 2026"),
        ("2026-Q1", "2026 Q1|Q1-2026|2026Q1|1Q26|Jan-Mar 2026|January to March 2026|2026-01-01/2026-03-31"),
        ("2026", "2026|2026.0"),
        ("2011-12", "2011-12|201112"),
    ],
)
def test_a_period_is_read_however_it_is_written(label, spellings):
    assert {read_period(text).label for text in spellings.split("|")} == {label}


@pytest.mark.parametrize(
    ("texts", "header", "labels"),
    [
        ("2026-01-01|2026-04-01|2026-07-01", "period", "2026-Q1 2026-Q2 2026-Q3"),
        ("2026-01-01|2026-04-01|2026-07-01", "month", "2026-01 2026-04 2026-07"),
        ("31/01/2026|28/02/2026", "date", "2026-01 2026-02"),
        ("01/02/2026|01/03/2026", "period", "2026-02 2026-03"),
        ("02/01/2026|03/01/2026", "period", "2026-02 2026-03"),
        ([2026.09, 2026.1, 2026.11], "period", "2026-09 2026-10 2026-11"),
        ("2026-1|2026-2", "quarter", "2026-Q1 2026-Q2"),
        ("2026-01|2027-01", "period", "2026-01 2027-01"),
        (pd.period_range("2026Q1", periods=1, freq="Q-MAR"), "period", "2025-Q2"),
        (pd.date_range("2023", periods=3, freq="YE"), "period", "2023 2024 2025"),
    ],
)
def test_a_column_and_its_header_settle_what_a_period_means(texts, header, labels):
    assert periods(texts, header) == labels


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ("2026-01-01", "could stand for 2026-01 or 2026-Q1 or 2026"),
        ("2025-02-01|2025-05-01|2025-08-01|2025-11-01", "do not show how long"),
        ("01/03/2026", "day or the month first"),
        ("2026-03-26", "middle of a month"),
        ("2026-02-28T23:00:00Z", "time zone"),
        ("2026.1|2026.2", "January, October"),
        ("2010-11|2011-12", "financial year"),
        ("2025/3|2025/4|2026/1", "a month or a quarter"),
        ("2027-02", "in the future"),
        ("2026-02|2026-Q1", "2026-Q1 overlaps 2026-02"),
        ("2026-02|Feb 2026", "given twice"),
    ],
)
def test_a_period_that_could_mislead_is_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        periods(texts)


@pytest.mark.parametrize(
    "text",
    [
        "Audit /  / Laboratory;Month;Biomarker;N;Neg / 007;Jan 2026;er;1.200;200 / 7;2026/2;Estrogen;12,0;2",
        'lab,year,month,ER tested,ER+,ER % / 007,2026,Jan,"1,200",1000,83 / 007,2026,2,12,10,83 / 007,2026,3',
        "lab,period,marker,pos,neg / 007,202601,ER,1000,200 / Total,202601,ER,1000,200 / 007,202602,ER,10,2",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_counts(text):
    assert rows(read(text)) == [
        ("007", "ER", "2026-01", "", "", 1200, 1000),
        ("007", "ER", "2026-02", "", "", 12, 10),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{PLAIN} / A,2026-01,ER,10,11", r"\(E2\): There are more positives \(11\) than patients tested"),
        (f"{PLAIN} / A,2026-01,ER,10,<5", "hides a small number"),
        (f"{PLAIN} / A,2026-01,ER,200,85%", "looks like a percentage"),
        (PLAIN + "".join(f" / A,2026-{m:02},ER,{150 + 20 * m},85" for m in range(1, 13)), "like percentages"),
        (f"{PLAIN} / A,2026-01,ER,10,8 / ,2026-02,ER,10,8", r"\(A3\): The lab is missing"),
        (f"{PLAIN} / A,2026-01,ER,1,1 / A,2026-01,ER,1,0", "single patients"),
        (f"{PLAIN},MRN / A,2026-01,ER,1,1,4471", "identify patients"),
        (f"{PLAIN},negative / A,2026-01,ER,10,7,1", "add up to 8"),
        (f"{PLAIN},low positive / A,2026-01,ER,10,7,1", "whether the positives include"),
        (f"{PLAIN},positive (grade 2) / A,2026-01,ER,10,7,1", "the same thing"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "totals",
    [
        "Total,,25,21",
        ",Total,25,21",
        "1,all ages,20,17 / all,all,25,21",
        "1 Total,,20,17",
        "all,<50,12,10 / all,50+,13,11 / Total,,25,21",
    ],
)
def test_totals_beside_their_parts_are_not_counted(totals):
    assert strata(f"I,<50,10,9 / G1,50+,10,8 / {totals} / 2.0,all,5,4") == [
        ("1", "50 or over", 10, 8),
        ("1", "under 50", 10, 9),
        ("2", "", 5, 4),
    ]


def test_a_grade_that_a_spreadsheet_wrote_as_a_number_is_that_grade():
    assert [row[0] for row in strata("1E+00,,5,4 / 2.00E+00,,5,4 / 3.0,,5,4")] == ["1", "2", "3"]


def test_a_total_of_grades_in_the_last_row_is_read_like_any_other():
    table = "grade,period,tested,positive / 1,2026-01,10,9 / 2,2026-01,10,8"
    for last, tested in (("Total,2026-02,30,25", 50), ("Total,2026-01,20,17", 20), ("Total,,20,17", 20)):
        assert read(f"{table} / {last}", lab="A", marker="ER").counts["tested"].sum() == tested
    with pytest.raises(InputError, match=r"row 4.*not the sum"):
        read(f"{table} / Total,2026-01,21,17", lab="A", marker="ER")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("All,,21,17", "not the sum"),
        (",,20,17", "equals the sum"),
        ("1,40-59,4,4", "overlaps"),
        ("1-2,<50,4,4", "overlaps"),
        ("3,45-54,4,4", "both sides of their 50th birthday"),
        ("4,<50,4,4", "not a grade"),
    ],
)
def test_strata_that_count_twice_or_do_not_fit_the_site_are_refused(row, cause):
    with pytest.raises(InputError, match=rf"row 4.*{cause}"):
        strata(f"1,<50,10,9 / 2,50+,10,8 / {row}", for_site=True)


def test_the_site_adds_up_finer_bands_and_waits_for_a_period_to_end():
    assert strata("II,<40,3,2 / II,40-50,4,4 / II,50-60,5,1 / GX,,2,2 / ,,1,0", for_site=True) == [
        ("", "", 3, 2),
        ("2", "50 or over", 5, 1),
        ("2", "under 50", 7, 6),
    ]
    under_way = f"{PLAIN} / A,2027-01,ER,10,8"
    assert "Not yet ended" in read(under_way).notes[0]
    with pytest.raises(InputError, match="from 1 February 2027"):
        read(under_way, for_site=True)


def test_a_typed_tally_gets_the_same_checks():
    young = Count("II", "<40", 3, 2)
    assert checked_counts([young, Count("2", "40-49", 4, 4)]) == (Count("2", "under 50", 7, 6),)
    for other, cause in (
        (young, "twice"),
        (Count("all", "all", 3, 2), "also in"),
        (Count("", "", 1, 2), "more"),
    ):
        with pytest.raises(InputError, match=cause):
            checked_counts([young, other])


def test_a_stray_text_among_usual_grades_or_ages_is_pointed_out():
    def notes(text):
        return read(f"{SPLIT} / {text}", lab="A", marker="ER", period=read_period("2026-03")).notes

    grades, ages = notes("about 2,<50,9,8 / 3,50+,9,8 / 3,5o+,9,7 / unknown,,5,4")
    assert grades.endswith("grades, and each counts as a group of its own: about 2.")
    assert ages.endswith(": 5o+.")
    assert not notes("low,young,9,8 / high,old,9,7")
