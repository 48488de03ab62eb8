"""Sheets as labs make them for themselves: longer headers, captions, maps and other tabs."""

import pytest

from monitor.intake.array_map import read_array_map
from monitor.intake.submission import SubmissionFile
from monitor.sheets.source import Pasted, Upload
from tests.monitor.intake.test_authority import EXPECTED, raws, read, refusal, rows, sent
from tests.support.tables import xlsx

ALL = ("ER", "PR", "HER2")
SCORES, OTHERS, CASES = "9%,0%,5%\n0%,8%,2%", "1%,2%,3%\n4%,5%,6%", "T1,T2,T3\nT4,T5,T6"
ER, PR = (text.replace("\n", ",").split(",") for text in (SCORES, OTHERS))


def lettered(block):
    return "A,{}\nB,{}".format(*block.splitlines())


def labelled(block):
    return f",1,2,3\n{lettered(block)}"


def book(**sheets):
    return xlsx(**{name: [line.split(",") for line in text.split("\n")] for name, text in sheets.items()})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Core,ER,PR (1E2)\nA1,90,5", {"ER": "90", "PR": "5"}),
        ("Core,HER2,HER2 (ratio)\nA1,2+,2.4", {"HER2": "2+"}),
        ("Core,ER Allred (0-8),PR quick score\nA1,2,8", {"ER": "Allred 2", "PR": "Allred 8"}),
        ("Core,ER (SP1) H-score (0-300)\nA1,80", {"ER": "H-score 80"}),
        ("Core,ER PS,ER IS\nA1,5,3", {"ER": "Allred 5+3"}),
        ("Core,ER intensity (0-3),ER proportion (0-5)\nA1,1,1", {"ER": "Allred 1+1"}),
        ("Core,ER % positive nuclei,ER average intensity\nA1,90,3", {"ER": "90%; intensity 3"}),
        ("Core,ER,%,PR,%\nA1,P,90,P,5", {"ER": "P; 90%", "PR": "P; 5%"}),
        ("Core,ER,,HER2\nCore,%,Intensity,HER2\nA1,90,3,2", {"ER": "90%; intensity 3", "HER2": "2"}),
        (",ER (SP1),,AR\nCore,%,Intensity,%,Intensity\nA1,90,3,5,1", {"ER": "90%; intensity 3"}),
        ("Core,ER,PR\n,0-8,0-300\nA1,2,80", {"ER": "Allred 2", "PR": "H-score 80"}),
        ("Core,ER,PR\n,-,%\nA1,90,5", {"ER": "90", "PR": "5%"}),
        ("Core,ER,PR\nunit,%,Allred (0-8)\nA1,2,2", {"ER": "2%", "PR": "Allred 2"}),
        ("ER\nName,Positive %,Tumour: Positive %,Stroma: Positive %\nA-1,40,82.5,3", {"ER": "82.5%"}),
    ],
)
def test_a_longer_header_keeps_its_marker_and_its_scale(table, expected):
    assert raws(sent(table, ALL)) == {marker: [raw] for marker, raw in expected.items()}
    if "positive nuclei" not in table:  # In a file of many labs, that is asked about.
        assert dict(rows(read(table), "marker", "raw")) == expected


def test_a_column_under_an_unknown_header_is_named_in_the_notes():
    assert 'The results were taken from the column "AR".' in sent("Core,AR\nA1,90").notes


def test_extra_columns_are_not_labs_or_markers_and_do_not_displace_them():
    table = "case,IS,JM,Majority,% agreement\na,pos,pos,pos,100\nb,neg,pos,neg,50"
    assert set(read(table).calls["lab"]) == {"IS", "JM"}
    assert "may or may not be labs" in refusal(read, "case,001,002,%\na,P,P,100\nb,N,P,50", marker="ER")
    assert list(read("lab,case,ER,Repeat\n1,a,90,N\n1,b,0,N").markers) == [("1", "ER")]


@pytest.mark.parametrize(
    "text",
    [
        f"ER\n\n\n{labelled(SCORES)}\n\n\nPR\n\n\n{labelled(OTHERS)}",
        f"ER\nClone SP1\nLot 4\n{labelled(SCORES)}\n\nPR\nClone 16\nLot 5\n{labelled(OTHERS)}",
        f"ER\n{labelled(SCORES)}\nPR\n{lettered(OTHERS)}",
        f",1,2,3\nER\n{lettered(SCORES)}\nPR\n{lettered(OTHERS)}",
        ",ER,,,PR\n,1,2,3,1,2,3\nA,9%,0%,5%,1%,2%,3%\nB,0%,8%,2%,4%,5%,6%",
    ],
)
def test_grids_may_share_their_labels_and_have_lines_below_their_captions(text):
    assert raws(sent(text, ALL)) == {"ER": ER, "PR": PR}


def test_a_blank_table_does_not_take_the_results_of_the_one_below():
    text = "ER\nCore,Result\nA1,\nA2,\n\nPR\nCore,Result\nA1,11\nA2,12"
    assert "no results for ER" in refusal(sent, text)
    assert raws(sent(text, ALL)) == {"PR": ["11", "12"]}


def test_captions_tell_rounds_and_labs_apart():
    text = "Round 1 ER lab 001\n,1,2\nA,P,N\n\nRound 2 PR lab 002\n,1,2\nA,P,N"
    assert set(rows(read(text), "round", "marker", "lab")) == {("1", "ER", "001"), ("2", "PR", "002")}


def test_a_column_that_lost_its_label_is_noted():
    assert "Cells outside the grid were not read, in rows 2, 3." in sent(f",1,2,E\n{lettered(SCORES)}").notes


def test_a_tabs_name_gives_a_grids_scale():
    assert raws(sent(book(**{"ER Allred": ",1,2\nA,2,8"}))) == {"ER": ["Allred 2", "Allred 8"]}


@pytest.mark.parametrize(
    "sheets",
    [
        {"Sheet1": CASES, "ER": SCORES},
        {"ER": SCORES, "Sector": CASES.replace("T", "100"), "Notes": "read by AL\nchecked"},
        {"TMA": f"TMA 12\n{CASES}\n\nx = lost core", "ER": f"ER\n{SCORES}"},
        {"Sheet1": f"Spring 2027\n\n{CASES}", "ER": f"\n\n{SCORES}"},
        {"Key": labelled(CASES), "ER": f"ER\n{labelled(SCORES)}"},
    ],
)
def test_a_map_is_found_on_any_tab(sheets):
    source = book(**sheets)
    cores = [(core.label, core.case[-1]) for core in read_array_map(source)]
    assert cores == list(zip(["A1", "A2", "A3", "B1", "B2", "B3"], "123456", strict=True))
    assert sorted((case[-1], raw) for case, raw in rows(read(source), "case", "raw")) == list(
        zip("123456", ER, strict=True)
    )
    assert raws(sent(source, ALL)) == {"ER": ER}


def test_results_that_do_not_lie_over_one_map_are_refused():
    assert "cell A3: Sheet Map has no case" in refusal(read, book(Map=CASES, ER=f"\n{SCORES}"))
    assert "several maps" in refusal(read, book(One=CASES, Two=CASES.replace("T", "U"), ER=SCORES))


@pytest.mark.parametrize(
    "text",
    [
        f"Block 1\n{CASES}\n\nBlock 2\n{CASES}",
        f"1,2,3\n{CASES}",
        lettered(CASES),
        "Row,Column,Case\nA,1,T1\nA,2,T2",
        "Well,Code,Dx\nA1,T1,IDC\nA2,T2,ILC\nA3,T3,ILC",
    ],
)
def test_labels_and_titles_never_become_cases_of_an_array_map(text):
    assert "Give one map" in refusal(read_array_map, Pasted(text))


ONE_CORE = "Core,Result\nA1,90"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (f"2026-B ER\n{ONE_CORE}", 'round "2026-B"'),
        (Upload("2026-B.csv", ONE_CORE.encode()), 'round "2026-B"'),
        (f"Lab 008 ER\n{ONE_CORE}", 'lab "008"'),
        (f"Marker: ALK\n{ONE_CORE}", '"ALK" is not one of your markers'),
        (book(PR=ONE_CORE, AR=ONE_CORE), '"AR" is not one of your markers'),
    ],
)
def test_a_name_outside_the_table_is_not_overruled_by_the_page(source, cause):
    assert cause in refusal(sent, source)


def test_a_room_or_a_clone_in_the_title_refuses_nothing():
    assert raws(sent(f"Lab 2\nAntibody: SP1\n{ONE_CORE}")) == {"ER": ["90"]}


@pytest.mark.parametrize(
    ("names", "slides"),
    [
        (["2024 round 1 ER", "2025 round 1 ER"], [("2024-1", "ER"), ("2025-1", "ER")]),
        (["Round 3 c-Kit", "Round 3 E-cadherin"], [("3", "c-Kit"), ("3", "E-cadherin")]),
        (["Round 2027–A ER"], [("2027–A", "ER")]),
        (["round12_2027-03-04 ER"], [("12", "ER")]),
    ],
)
def test_a_rounds_name_ends_where_it_should(names, slides):
    assert list(read(book(**dict.fromkeys(names, "case,001,002\na,P,N"))).markers) == slides


def test_a_repeat_of_a_round_is_not_a_marker():
    sheets = dict.fromkeys(["Round 1", "Round 1 repeat"], "case,001,002\na,P,N")
    assert "may be one round or several" in refusal(read, book(**sheets))


def test_a_labs_upload_is_searched_for_results_only_so_far():
    lines = [",".join(f"word {row} of {column}" for column in range(60)) for row in range(21)]
    text = "\n".join(f"{core},{line}" for core, line in zip(["Core", *["A1"] * 20], lines, strict=True))
    assert "limit of 30 grids" in refusal(sent, f"ER\n{labelled(SCORES)}\n" * 31)
    assert "too much besides its results" in refusal(SubmissionFile, Pasted(text), EXPECTED)
