"""A guess never overrules the person, the template or a whole name, and a doubt is a question."""

from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from werkzeug.utils import secure_filename

from monitor.documents.spreadsheet import render_csv, render_xlsx
from monitor.errors import InputError
from monitor.intake.array_map import read_array_map
from monitor.intake.expected import Expected, PlacedCore
from monitor.intake.layouts.views import sheet_views
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker
from monitor.intake.presets import PRESETS, marker_key
from monitor.intake.results import ReadOptions, read_results
from monitor.intake.submission import SubmissionFile, template
from monitor.sheets.sheet import clean
from monitor.sheets.source import Pasted, Upload
from tests.support.tables import problems, xlsx

CORES = tuple(PlacedCore(f"{'AB'[row]}{column + 1}", row, column) for row in range(2) for column in range(3))
MARKERS = tuple(PRESETS[name] for name in ("ER", "PR", "HER2"))
EXPECTED = Expected(
    "2027-A", "007", MARKERS, {one.name: CORES for one in MARKERS}, ("2026-B", "2027"), "St Luke's"
)
ER_GRID = [["", 1, 2, 3], ["A", "0%", "90%", "5%"], ["B", "5%", "90%", "0%"]]
PR_GRID = [["", 1, 2, 3], ["A", "40%", "0%", "70%"], ["B", "70%", "0%", "40%"]]
CASES = [[], ["", "T1", "T1", "", "T5"], [], ["", "T4", "", "", "T7"]]
SCORES = [[], ["", "90%", "x", "", "0%"], [], ["", "100%", "", "", "30%"]]


def _source(source):
    return Pasted(source) if isinstance(source, str) else source


def sent(source, wanted=("ER",), expected=EXPECTED, tables=None):
    return SubmissionFile(_source(source), expected, tables).read(wanted)


def raws(found):
    return {marker: [call.raw for call in calls if call.raw] for marker, calls in found.calls.items()}


def read(source, **options):
    return read_results(_source(source), ReadOptions(**options))


def rows(results, *columns):
    return [tuple(row) for row in results.calls[list(columns)].to_numpy().tolist()]


def refusal(action, *arguments, **options):
    with pytest.raises(InputError) as caught:
        action(*arguments, **options)
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", ())])


AWKWARD = [
    "2027-A",
    "2027/1",
    "2027 Q1",
    "12b",
    "Round 3 (repeat)",
    "NA",
    "=1+1",
    "Run 4; ER",
    "№ 5",
    "Lab",
    "007",
]
names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=20).map(clean).filter(str.isprintable).filter(
    bool
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(names, names, st.lists(names | st.sampled_from(list(PRESETS)), min_size=1, max_size=3), st.booleans())
def test_any_template_goes_back_in_under_its_own_name(round_, lab, marker_names, as_csv):
    assume(len(set(map(marker_key, marker_names))) == len(marker_names))
    markers = tuple(Marker(name=name) for name in marker_names)
    expected = Expected(round_, lab, markers, dict.fromkeys(marker_names, CORES), ("2027", "12", "3"))
    filled = template(expected).assign(Result=(["positive"] * 2 + ["negative"] * 4) * len(markers))
    content = render_csv(filled) if as_csv else render_xlsx({"Results": filled})
    name = secure_filename(f"round-{round_}-lab-{lab}.{'csv' if as_csv else 'xlsx'}")

    calls = SubmissionFile(Upload(name, content), expected).read().calls

    levels = {marker: [call.level for call in found] for marker, found in calls.items()}
    assert levels == {marker: [1, 1, 0, 0, 0, 0] for marker in marker_names}


@pytest.mark.parametrize("other", ["2026-B", "2027", "2027-B"])
def test_another_rounds_template_is_refused_whatever_is_chosen_for_its_columns(other):
    old = Upload("round-2027-A.csv", render_csv(template(replace(EXPECTED, round=other)).assign(Result="N")))
    (view,) = sheet_views(SubmissionFile(old, EXPECTED).layouts, ())
    message = refusal(sent, old, tables={view.signature: ["unused"]})
    assert f'for round "{other}", but this is "2027-A"' in message.splitlines()[0]


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        ("Core,Reader,Result\nA1,AL,90\nA2,JM,0", "not used: Reader"),
        ("Core,Observer,Result\nA1,1,90\nA2,2,0", "not used: Observer"),
        ("Run: 4471\nCore,Result\nA1,90\nA2,0", '"Run 4471"'),
        ("Core,Run,Antibody,Result\nA1,4471,SP1,90\nA2,4471,SP1,0", "not used: Run, Antibody"),
        ("Core,ER,Control,Age\nA1,90,positive,61\nA2,0,positive,58", "not used: Control, Age"),
        ("Core,ER,Intensity\n,(%),0-3\nA1,90,\nA2,0,", "Row 2 was read as part of the header"),
        ("core,result\nCore on the slide,Percent of nuclei stained\nA1,90\nA2,0", "Row 2"),
        ("Kern,Ergebnis\nA1,90\nA2,0", ""),
        ("Lab,Core,Result\nSt Luke's,A1,90\nst lukes,A2,0", ""),
        ("Round 2027-A ER results\nReader: 12\nCore,Result\nA1,90\nA2,0", ""),
    ],
)
def test_what_a_lab_adds_to_its_sheet_does_not_overrule_the_page(text, noted):
    found = sent(text)
    assert [call.percent for call in found.calls["ER"][:2]] == [90, 0]
    assert noted in " ".join(found.notes)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("Run: 2026-B\nCore,Result\nA1,90", 'round "2026-B"'),
        ("Core,Run,Result\nA1,2026-B,90", 'round "2026-B"'),
        ("Round 2027-B\nCore,Result\nA1,90", 'round "2027-B"'),
        (xlsx(**{"Round 2027": [["Core", "ER"], ["A1", 90]]}), 'round "2027"'),
        ("Lab: 008\nCore,Result\nA1,90", 'lab "008"'),
        ("Core,Antibody,Result\nA1,PgR,90", "no results for ER"),
        (replace(xlsx(ER_GRID), name="PR.xlsx"), "no results for ER"),
    ],
)
def test_a_file_that_names_another_round_lab_or_marker_is_refused(source, cause):
    assert cause in refusal(sent, source)


@pytest.mark.parametrize(
    ("sheets", "rounds"),
    [
        (["Round 2024-A ER", "Round 2024-B ER"], ("2024-A", "2024-B")),
        (["ER run 2024 Q1", "ER run 2024 Q2"], ("2024 Q1", "2024 Q2")),
        (["Round 12 ER", "Round 12b ER results"], ("12", "12b")),
        (["Round 1 2024", "Round 1 2025"], ("1 2024", "1 2025")),
        (["2024-A ER", "2024-A PR", "2024-B ER"], ("2024-A", "2024-B")),
        (["Spring ER", "Autumn ER"], ("Autumn", "Spring")),
    ],
)
def test_a_rounds_name_is_never_cut(sheets, rounds):
    tables = {name: [["case", "001", "002"], [f"T{number}x", "P", "N"]] for number, name in enumerate(sheets)}
    assert read(xlsx(**tables)).rounds == rounds


def test_sheets_that_may_be_one_round_or_two_are_asked_about():
    table = [["case", "001", "002"], ["a", "P", "N"]]
    book = xlsx(**{"Round 2024 main ER": table, "Round 2024 extra ER": table})
    assert "may be one round or several" in refusal(read, book)


@pytest.mark.parametrize("gap", [[], [[]]])
def test_each_of_stacked_grids_keeps_its_own_marker(gap):
    book = xlsx(
        [["ER and PR"], ["ER"], *ER_GRID, *gap, ["PR"], *PR_GRID, *gap, ["ALK"], ER_GRID[0], ["A", "N"]]
    )
    first = [row for row in rows(read(book, lab="001"), "marker", "core", "raw") if row[1] == "A1"]
    assert first == [("ER", "A1", "0%"), ("PR", "A1", "40%"), ("ALK", "A1", "N")]


def test_an_empty_grid_does_not_take_the_next_ones_results():
    book = xlsx([["ER"], ER_GRID[0], ["A"], ["B"], [], ["PR"], *PR_GRID])
    assert raws(sent(book, ("ER", "PR"))) == {"PR": ["40%", "0%", "70%", "70%", "0%", "40%"]}
    assert "no results for ER" in refusal(sent, book)


def test_a_caption_or_a_row_of_units_gives_the_scale():
    assert raws(sent("ER Allred\n,1,2\nA,2,8")) == {"ER": ["Allred 2", "Allred 8"]}
    assert raws(sent("Core,ER,,PR\n,Allred,intensity,%\nA1,2,1,5", ("ER", "PR"))) == {
        "ER": ["intensity 1; Allred 2"],
        "PR": ["5%"],
    }


EXTRA = "caseID,readerID,evaluable,density,yearsInPost\nT0,ann,True,0,3\nT1,ann,False,NA,3\nT0,bo,True,40,7"


def test_an_extra_column_of_numbers_is_a_question_and_not_a_lab_or_marker():
    message = refusal(read, EXTRA, scale="percent", cutoffs=[10])
    assert message.splitlines() == [
        "row 1: Any of these columns could hold the results: density, yearsInPost. Say which.",
        "To settle it, use --column result=HEADER, or --marker-columns A,B.",
    ]
    results = read(EXTRA, scale="percent", cutoffs=[10], columns={"result": "density"})
    assert rows(results, "lab", "level") == [("ann", 0), ("ann", UNINTERPRETABLE), ("bo", 1)]
    assert list(read(EXTRA, scale="percent", marker_columns="density").markers) == [("1", "density")]


def test_a_wide_table_names_its_labs_and_asks_about_a_column_that_is_unlike_them():
    lines = [f"T{case},{case * 10},{case * 9},{case * 8},{70 - case % 3}" for case in range(9)]
    assert "may or may not be labs: age" in refusal(
        read, "\n".join(["case,001,002,Jones,age", *lines]), marker="ER"
    )
    named = read("\n".join(["case,Smith,Jones,Patel,notes", *lines]), marker="ER")
    assert "The table was read as a column per lab: Smith, Jones, Patel." in named.notes
    assert "--labs" in refusal(read, "case,grade,R1,R2\na,1,P,N\nb,0,N,N")
    assert list(read("lab,case,ER,Age,ALK\n1,a,90,61,pos").markers) == [("1", "ER"), ("1", "ALK")]


def test_an_option_overrules_a_loose_header():
    assert rows(read("case,Reader,Antibody,result\na,AL,SP1,P", lab="001", marker="ER"), "lab", "marker") == [
        ("001", "ER")
    ]
    assert rows(read("case,Antibody,result\na,PR,P", marker="ER"), "marker") == [("PR",)]


def test_scores_lie_in_the_same_cells_as_a_map_with_gutters():
    book = xlsx(Map=CASES, ER=SCORES)
    assert sorted(rows(read(book, lab="001"), "marker", "core", "case", "level")) == [
        ("ER", "A1", "T1", 1),
        ("ER", "A2", "T1", UNINTERPRETABLE),
        ("ER", "A4", "T5", 0),
        ("ER", "C1", "T4", 1),
        ("ER", "C4", "T7", 1),
    ]
    for source in (book, xlsx(CASES)):
        cores = [(core.label, core.case) for core in read_array_map(source)]
        assert cores == [("A1", "T1"), ("A2", "T1"), ("A4", "T5"), ("C1", "T4"), ("C4", "T7")]
    assert raws(sent(book)) == {"ER": ["90%", "core missing", "0%", "100%", "30%"]}
    stray = xlsx(Map=CASES, ER=[*SCORES[:3], ["", "100%", "5%", "", "30%"]])
    assert "cell C4: Sheet Map has no case" in refusal(read, stray)


def test_a_qupath_table_is_a_submission():
    table = (
        "Image\tName\tMissing\tCentroid X µm\tNum 1+\tNum 2+\tPositive %\tH-score\n"
        "007 ER.svs\tA-1\tFalse\t910.2\t40\t12\t82.51\t190.3\n"
        "007 ER.svs\tA-2\tTrue\t2210.9\t0\t0\tNaN\tNaN\n"
        "007 ER.svs\tB-1\tFalse\t905.0\t1\t0\t0.2\t0.2"
    )
    expected = [1, UNINTERPRETABLE, NOT_REPORTED, 0, NOT_REPORTED, NOT_REPORTED]
    assert [call.level for call in sent(table).calls["ER"]] == expected
    assert rows(read(table, marker="ER"), "core", "level") == [
        ("A-1", 1),
        ("A-2", UNINTERPRETABLE),
        ("B-1", 0),
    ]
    assert "no results for PR" in refusal(sent, table, ("PR",))


def test_a_proportion_from_0_to_5_is_never_taken_for_a_percentage():
    text = "core,ER proportion,ER intensity\nA1,0,0\nA2,1,1\nA3,5,3"
    assert "--column allred_proportion=HEADER" in refusal(read, text)
    for results in (
        read(text, columns={"allred_proportion": "ER proportion"}),
        read(text.replace("proportion", "proportion score")),
        read("core,ER proportion score\nA1,0\nA2,1\nA3,5"),
    ):
        assert rows(results, "marker", "level") == [("ER", 0), ("ER", 0), ("ER", 1)]
    assert rows(read(text.replace(",5,", ",90,")), "percent") == [(0,), (1,), (90,)]


def test_bracketed_blanks_are_not_reported():
    text = "case,result,percent\na,Positive,[Not Available]\nb,[Not Evaluated],[Not Available]\nc,(not done),"
    assert rows(read(text, marker="ER"), "level") == [(1,), (NOT_REPORTED,), (NOT_REPORTED,)]


def test_her2_coded_1_and_0_in_one_round_is_not_read_as_grades():
    results = read("round,case,HER2\n1,a,1\n1,b,0\n2,c,3\n2,d,1")
    assert [marker.scale for marker in results.markers.values()] == ["binary", "ordinal"]
    assert any("HER2 lacks grades" in note for note in results.notes)


def test_one_cause_is_one_message_that_reaches_every_cell():
    lines = [f"c{row},{'maybe' if row % 2 else 'perhaps'}" for row in range(59)]
    message = refusal(
        read, "\n".join(["case,result", "first,<10%", *lines, "last,P", "z,maybe"]), marker="ER"
    )
    commonest, other = message.splitlines()
    assert commonest.startswith('row 3, column result (B3): "perhaps" is not understood.')
    assert commonest.endswith('Likewise in 59 more, with "maybe": B4:B61, B63.')
    assert other.startswith('row 2, column result (B2): "<10%" could lie on either side')


def test_every_fault_of_a_row_is_named_and_marked_in_the_sheet():
    file = SubmissionFile(Pasted("Core,Percent,Intensity\nA1,5,1\nZ9,<10,7"), EXPECTED)
    with pytest.raises(InputError) as caught:
        file.read(["ER"])
    (view,) = sheet_views(file.layouts, caught.value.problems)
    assert [sorted(row.faults) for row in view.rows] == [[], [], ["A", "B", "C"]]


@pytest.mark.parametrize("text", ["Core,ER,PR\nA1,90,lots", "Marker,Core,Result\nER,A1,90\nPR,Z9,lots"])
def test_another_markers_faults_do_not_block_this_one(text):
    assert raws(sent(text)) == {"ER": ["90"]}
    assert '"lots" is not understood' in problems(sent, text, ("ER", "PR"))[-1]


@pytest.mark.parametrize(
    ("text", "protocol"),
    [
        (
            "Marker,Core,Percent,Clone,Lot\nER,A1,90,SP1,L2\nER,A2,0,,\nPR,A1,0,1E2,L9",
            {"clone": "SP1", "lot": "L2"},
        ),
        ("Core,Percent,Clone,Lot\nA1,90,SP1,", {"clone": "SP1", "lot": ""}),
        ("Core,Percent,Clone,Lot\nA1,90,,", {}),
        ("Clone: 6F11\nCore,ER\nA1,90", {"clone": "6F11"}),
        ("Core,ER,PR,Clone,ER lot,Platform\nA1,90,0,1E2,L2,Bond", {"lot": "L2", "platform": "Bond"}),
        ("Core,Percent,Lot\nA1,90,L1\nA2,0,L2", {}),
    ],
)
def test_a_sheets_protocol_is_read_where_it_is_clear(text, protocol):
    assert sent(text).protocols == {"ER": protocol}


def test_chosen_columns_settle_a_question_and_are_remembered_without_a_lone_marker():
    text = "Stanze,Zellen,Stärke\nA1,90,3\nA2,0,0"
    assert "could hold the results: Zellen, Stärke" in refusal(sent, text)
    (view,) = sheet_views(SubmissionFile(Pasted(text), EXPECTED).layouts, ())
    assert view.meanings == ["core", "", ""]
    file = SubmissionFile(Pasted(text), EXPECTED, {view.signature: ["", "percent:marker:ER", "intensity"]})
    assert raws(file.read()) == {"ER": ["90%; intensity 3", "0%; intensity 0"]}
    assert list(sent(text, ("PR",), tables=file.lasting_choices()).calls) == ["PR"]


@pytest.mark.parametrize("source", [xlsx(AR=ER_GRID), xlsx([["AR"], *ER_GRID]), "Core,AR\nA1,90"])
def test_another_of_the_programs_markers_is_not_taken_for_the_pages(source):
    assert "no results for ER" in refusal(
        sent, source, expected=replace(EXPECTED, other_markers=["ER", "AR"])
    )


def test_two_columns_of_cases_are_not_taken_for_a_list_of_positions():
    assert "Give one map" in refusal(read_array_map, Pasted("S1\tS2\nS3\tS4"))


def test_a_sheet_in_doubt_is_asked_about_and_not_skipped_beside_a_clear_one():
    clear = [["case", "001", "002"], ["a", 90, 80]]
    book = xlsx(ER=clear, PR=[["case", "Smith", "Jones"], ["a", 90, 0], ["b", 0, 80]])
    assert "sheet PR, row 1: These columns may or may not be labs" in refusal(read, book)
    assert list(read(book, labs="001,002").markers) == [("1", "ER")]
