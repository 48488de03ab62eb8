import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.intake.markers import NOT_REPORTED
from monitor.intake.presets import PRESETS
from monitor.intake.read_options import with_cutoffs
from monitor.intake.results import ReadOptions, read_results
from monitor.sheets.source import Pasted
from tests.support.tables import SAVES, delimited, problems, xlsx

LABS, MARKERS, CORES = ("007", "NA", "Hôpital 2"), ("ER", "PR"), ("A1", "A2", "B1", "B2")
SPELLINGS = {
    1: ["P", "pos", "+", "Positive ", "90%", "1-10%", ">75 %", "12,5%", "Allred 5+3 = 8"],
    0: ["N", "neg", "-", "0", "<1%", "NEGATIVE"],
    -1: ["U", "unsat", "no tumour", "core missing"],
}
KEYS = [(marker, lab, core) for marker in MARKERS for lab in LABS for core in CORES]
LAYOUTS = {
    "long": lambda text: [["Antigen", "Laboratory", "Core ID", "Call"], *([*key, text[key]] for key in KEYS)],
    "labs across": lambda text: [
        ["marker", "core", *LABS],
        *([marker, core, *(text[marker, lab, core] for lab in LABS)] for marker in MARKERS for core in CORES),
    ],
    "markers across": lambda text: [
        ["LAB", "CORE", "Estrogen receptor", "PgR result"],
        *([lab, core, *(text[marker, lab, core] for marker in MARKERS)] for lab in LABS for core in CORES),
    ],
    "cases across": lambda text: [
        ["lab", "marker", *CORES],
        *([lab, marker, *(text[marker, lab, core] for core in CORES)] for marker in MARKERS for lab in LABS),
    ],
}


def read(text, **options):
    return read_results(Pasted(text), ReadOptions(**options))


def levels(results, *names):
    return dict(zip(results.calls[list(names)].itertuples(index=False), results.calls["level"], strict=True))


@settings(max_examples=50)
@given(
    st.lists(
        st.sampled_from([(level, text) for level in SPELLINGS for text in SPELLINGS[level]]),
        min_size=24,
        max_size=24,
    ),
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(list(SAVES)),
    st.sampled_from(
        [[], [["Results of the survey, final"], []], [["Exported:", "2024-01-31"], ["By:", "office"]]]
    ),
    st.integers(1, 6),
)
def test_a_table_reads_back_the_same_in_any_layout_spelling_and_format(calls, layout, save, title, gap):
    rows = LAYOUTS[layout]({key: text for key, (_, text) in zip(KEYS, calls, strict=True)})
    results = read_results(SAVES[save]([*title, *rows[:gap], [], *rows[gap:]]))
    assert levels(results, "marker", "lab", "core") == {
        key: level for key, (level, _) in zip(KEYS, calls, strict=True)
    }


def test_values_in_columns_of_their_own_make_one_call():
    frame = pd.DataFrame(
        {
            "marker": "ER",
            "case": list("abcd"),
            "result": ["P", None, "U", None],
            "percent": [90, 0.5, np.nan, np.nan],
            "intensity": [3, 1, None, None],
        }
    )
    calls = read_results(frame).calls
    assert calls["level"].tolist() == [1, 0, -1, NOT_REPORTED]
    assert calls["raw"].tolist() == ["P; 90%; intensity 3", "0.5%; intensity 1", "U", ""]
    assert calls["percent"].tolist()[:2] == [90, 0.5]


def test_every_problem_names_its_cell_in_one_message():
    found = problems(
        read,
        "round,marker,lab,case,result,percent,date\n1,ER,1,a,neg,90,\n1,ER,1,b,,<10,\n1,ER,1,c,pos,10-Jan,\n"
        "1,ER,,d,pos,,\n1,ER,1,a,pos,,soon",
    )
    assert sorted(problem.partition("): ")[0][-2:] for problem in found) == [
        "C5",
        "D6",
        "E2",
        "F3",
        "F4",
        "G6",
    ]


def test_each_labs_bare_numbers_are_read_in_its_own_way():
    results = read("case,coder,counter\na,1,1\nb,0,80", marker="ER", cutoffs=[10], labs="coder,counter")
    assert results.calls["level"].tolist() == [1, 0, 0, 1]


def test_spellings_of_one_label_are_merged():
    calls = read(
        "round,marker,lab,case,result\n1,ER,Lab A,a,p\n1.0,er.,Lab A,b,p\n1,ER,lab a,c,p\n1,ER,Reference,a,p"
    ).calls
    assert [calls[name].cat.categories.tolist() for name in ("round", "marker", "lab")] == [
        ["1"],
        ["ER"],
        ["Lab A", "REFERENCE"],
    ]


@pytest.mark.parametrize(
    "order",
    [
        ["2", "10"],
        ["Run 9", "run 11"],
        ["Fall 2019", "Spring 2020", "Fall 2020"],
        ["13/12/2019", "01/02/2020"],
    ],
)
def test_rounds_run_in_natural_order(order):
    frame = pd.DataFrame({"round": order[::-1], "case": "a", "result": "P"})
    assert read_results(frame).rounds == tuple(order)


def test_dates_override_the_order_of_names():
    results = read("round,date,case,result\n1,2024-06-01,a,p\n2,3 Jan 2024,b,p")
    assert (results.rounds, results.dates["2"]) == (("2", "1"), dt.date(2024, 1, 3))


@pytest.mark.parametrize(
    ("column", "ids", "link", "linked"),
    [
        ("case", [[1, 2, 3], [1, 2, 3]], None, ()),
        ("case", [["A1", "B1"], ["A1", "B1"]], None, ()),
        ("case", [[1, 2, 3], [1, 2, 3]], True, ("1", "2")),
        ("core", [["x", "y"], ["x", "y"]], True, ()),
        ("case", [["C0101", "C0102"], ["C0201"], ["C0102"]], None, ("1", "3")),
        ("case", [[1, 2, 3, 4], [5, 6, 7, 8], [1, 2, 3, 4]], None, ("1", "3")),
    ],
)
def test_only_true_case_ids_link_rounds(column, ids, link, linked):
    rows = [(number, label, "P") for number, labels in enumerate(ids, start=1) for label in labels]
    results = read_results(
        pd.DataFrame(rows, columns=["round", column, "result"]), ReadOptions(link_cases=link)
    )
    assert results.linked_rounds == linked
    assert results.calls["case"].duplicated().any() == bool(linked)
    assert results.linking in results.notes


def test_a_case_may_lie_in_two_cores_but_a_core_has_one_case():
    assert read("lab,core,case,result\n1,A1,x,p\n1,A2,x,n").calls["case"].tolist() == ["x", "x"]
    assert 'Core A1 is case "y" here' in problems(read, "lab,core,case,result\n1,A1,x,p\n2,A1,y,n")[0]


@pytest.mark.parametrize(
    ("results", "scale"), [("pos neg", "binary"), ("1 0", "binary"), ("1+ 0", "ordinal"), ("3 1", "ordinal")]
)
def test_her2_keeps_its_grades_when_it_has_them(results, scale):
    frame = pd.DataFrame({"marker": "Her-2/neu", "case": ["a", "b"], "result": results.split()})
    assert read_results(frame).markers["1", "HER2"].scale == scale


def test_her2_graded_by_some_and_called_by_all_is_analysed_on_the_calls():
    results = read("lab,case,HER2,HER2 score\n1,a,N,1+\n1,b,P,3\nREFERENCE,a,N,\nREFERENCE,b,P,")
    assert (results.markers["1", "HER2"].scale, results.calls["level"].tolist()) == ("binary", [0, 1, 0, 1])


def test_numbered_rows_under_letters_are_cases_read_by_raters():
    assert read(",A,B\n1,1,0\n2,0,0").calls["lab"].unique().tolist() == ["A", "B"]


def test_an_old_round_keeps_its_own_cutoff():
    old = with_cutoffs(PRESETS["ER"], "percent", [10])
    results = read("round,marker,case,result\n1,ER,a,5%\n2,ER,b,5%", round_markers={("1", "ER"): old})
    assert results.calls["level"].tolist() == [0, 1]


def test_a_column_of_allred_scores_sets_the_scale():
    results = read("case,ER Allred\na,2\nb,3")
    assert (results.markers["1", "ER"].scale, results.calls["level"].tolist()) == ("allred", [0, 1])


def test_a_header_of_two_rows_gives_each_marker_its_columns():
    results = read(",ER,,PR,\ncore,%,intensity,%,intensity\nA1,90,3,0,0")
    assert results.calls[["marker", "raw"]].to_numpy().tolist() == [
        ["ER", "90%; intensity 3"],
        ["PR", "0%; intensity 0"],
    ]


def test_sheets_and_file_names_supply_what_no_column_does():
    wide = [["case", "007", "008", "Comments"], ["a", "P", "N", "faint"]]
    results = read_results(replace(xlsx(About=[["Read me"]], ER=wide, PR=wide), name="Run 12.xlsx"))
    assert list(results.markers) == [("12", "ER"), ("12", "PR")]
    assert "Sheets without results were skipped: About." in results.notes
    assert "These columns were not used: Comments." in results.notes
    own = [["core", "ER"], ["A1", "P"]]
    assert read_results(xlsx(North=own, South=own)).calls["lab"].tolist() == ["North", "South"]
    assert read_results(xlsx(**{"2019": wide, "2020": wide})).rounds == ("2019", "2020")


def test_sheets_named_after_other_markers_are_markers_too():
    wide = [["case", "007", "008"], ["a", "P", "N"]]
    assert list(read_results(xlsx(ER=wide, ALK=wide)).markers) == [("1", "ER"), ("1", "ALK")]


def test_a_reference_column_in_a_long_table_is_the_reference():
    results = read("lab,case,result,reference\n1,a,n,p\n2,a,p,p")
    assert levels(results, "lab") == {("1",): 0, ("2",): 1, ("REFERENCE",): 1}


def test_a_lab_whose_results_are_all_unreadable_is_not_dropped():
    assert "(C2)" in problems(read, "case,001,002,003\na,p,plus,n\nb,n,minus,p")[0]


def test_a_wide_tables_empty_stretch_is_a_lab_that_was_not_in_that_round():
    results = read("round,case,001,002\n1,a,p,\n1,b,,\n2,c,p,n")
    assert list(levels(results, "round", "lab", "core")) == [
        ("1", "001", "a"),
        ("1", "001", "b"),
        ("2", "001", "c"),
        ("2", "002", "c"),
    ]


@pytest.mark.parametrize("row", ["#REF!,a", "n/a,a", "1,1.23E+11"])
def test_a_label_that_a_spreadsheet_spoiled_is_refused(row):
    assert problems(read, f"round,case,result\n{row},p")[0].startswith("row 2, column")


def test_protocols_and_issued_verdicts_are_kept():
    calls = read("lab,case,result,Antibody clone,verdict\n1,a,p,SP1,Pass\n2,a,n,,not_evaluable").calls
    assert calls[["clone", "verdict"]].to_numpy().tolist() == [["SP1", "satisfactory"], ["", "not evaluable"]]


def test_options_name_columns_scale_and_reference():
    source = delimited([["block", "scanner", "x", "y", "truth"], [1, "s", 2, 3, 5], [2, "s", 1, 4, 1]])
    options = ReadOptions(columns={"case": "Block", "round": "scanner"}, reference="truth", cutoffs=["3"])
    assert read_results(source, options).calls["level"].tolist() == [0, 0, 1, 1, 1, 0]
    assert read_results(source, replace(options, labs=["y"])).calls["lab"].unique().tolist() == [
        "y",
        "REFERENCE",
    ]
    assert 'no column "slide"' in problems(read_results, source, ReadOptions(columns={"case": "slide"}))[0]


@pytest.mark.parametrize(
    ("file", "options", "cutoff", "first"),
    [
        ("pdl1_tnbc_sp142", {}, 1, 1),
        ("pdl1_nsclc_22c3_tumor", {}, 1, 1),
        ("pdl1_nsclc_sp142_stromal", {}, 1, 1),
        ("holmquist_cervix_5cat", {"scale": "ordinal", "cutoffs": [3]}, 3, 1),
        (
            "mitotic_figures",
            {"columns": {"case": "targetID", "round": "modalityID"}, "reference": "truth"},
            1,
            4,
        ),
    ],
)
def test_published_rater_studies_load_as_they_are(reference_data, file, options, cutoff, first):
    path = reference_data / "raters" / f"{file}.csv"
    ratings = pd.read_csv(path).iloc[:, first:].to_numpy().T.ravel()
    expected = np.where(np.isnan(ratings), NOT_REPORTED, ratings >= cutoff)
    assert read_results(path, ReadOptions(**options)).calls["level"].tolist() == expected.tolist()
