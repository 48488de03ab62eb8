from dataclasses import replace

import pytest

from monitor.documents.spreadsheet import render_csv, render_xlsx
from monitor.intake.array_map import MappedCore, read_array_map
from monitor.intake.expected import Expected, PlacedCore
from monitor.intake.markers import NOT_REPORTED
from monitor.intake.presets import PRESETS
from monitor.intake.submission import SubmissionFile, read_entries, template
from monitor.sheets.source import Pasted, Upload
from tests.support.tables import problems, xlsx

ER, HER2 = PRESETS["ER"], PRESETS["HER2"]
CORES = tuple(
    PlacedCore(f"{letter}{column + 1}", row, column) for row, letter in enumerate("AB") for column in range(3)
)
EXPECTED = Expected("Round 12", "007", (ER, HER2), {"ER": CORES, "HER2": CORES})
LEVELS = [1, 0, 1, -1, NOT_REPORTED, 0]


def levels(source, expected=EXPECTED, **options):
    source = Pasted(source) if isinstance(source, str) else source
    calls = SubmissionFile(source, expected).read(**options).calls
    return {marker: [call.level for call in calls[marker]] for marker in calls}


@pytest.mark.parametrize(
    "text",
    [
        "Core,Result\nb3,N\nA01,P\nA-2,N\nA3,P\nB1,U",
        "Round: 12\nLab: 7\ncase;ER %\nA1;90\nA2;0\nA3;12,5\nB1;no tumour\nB2;\nB3;<1",
        "Position\tOur reading\nA1\tP\nA2\tN\nA3\tP\nB1\tU\nB3\tN",
        "\t1\t2\t3\nA\tP\tN\tP\nB\tU\t\tN",
        "Row,1,2,3\nA,1,0,1\nB,U,,0",
        ",A,B\n1,P,U\n2,N,\n3,P,N",
        "P\tN\tP\nU\t\tN",
        "A1\tP\nA2\tN\nA3\tP\nB1\tU\nB3\tN",
        "A1 pos\nA2: neg\nA3 90%, strong\nB1 no tumour\nB3 neg",
        "lab,A1,A2,A3,B1,B2,B3\n007,P,N,P,U,,N",
    ],
)
def test_one_slide_reads_the_same_however_it_is_laid_out(text):
    assert levels(text, marker="ER") == {"ER": LEVELS}


def test_grids_below_or_beside_each_other_take_their_markers_from_their_captions():
    er, her2 = (
        [["", 1, 2, 3], ["A", "P", "N", "P"], ["B", "U", "", "N"]],
        [["", 1, 2, 3], ["A", 0, 1, 2], ["B", 3, 3, 3]],
    )
    both = {"ER": LEVELS, "HER2": [0, 1, 2, 3, 3, 3]}
    assert levels(xlsx([["ER"], *er, [], ["HER2"], *her2])) == both
    assert (
        levels(xlsx([["ER", "", "", "", "", "HER2"], *([*a, "", *b] for a, b in zip(er, her2, strict=True))]))
        == both
    )
    assert levels(xlsx(ER=er, HER2=her2)) == both


def test_a_grid_finds_numbered_cores_by_their_places():
    numbered = tuple(replace(core, label=str(6 - number)) for number, core in enumerate(CORES))
    assert levels(",1,2,3\nA,P,N,P\nB,U,,N", Expected("1", "007", (ER,), {"ER": numbered})) == {"ER": LEVELS}


@pytest.mark.parametrize("save", [render_csv, lambda frame: render_xlsx({"Results": frame})])
def test_the_filled_template_reads_back_and_so_does_its_raw_text(save):
    frame = template(EXPECTED)
    frame.loc[:2, ["Result", "Percent", "Intensity"]] = [
        ["+ve", "90", "3"],
        ["", "<1", ""],
        ["", "1", "weak"],
    ]
    calls = SubmissionFile(Upload("template", save(frame)), EXPECTED).read().calls
    assert list(calls) == ["ER"]
    assert [(call.level, call.percent, call.intensity) for call in calls["ER"][:3]] == [
        (1, 90, 3),
        (0, 0.5, None),
        (1, 1, 1),
    ]
    assert (
        read_entries({call.core: call.raw for call in calls["ER"]}, ER, [core.label for core in CORES])
        == calls["ER"]
    )


def test_a_percentage_cell_is_what_it_shows():
    calls = (
        SubmissionFile(xlsx([["core", "ER"], ["A1", (0.9, "0%")], ["A2", (0.005, "0.0%")]]), EXPECTED)
        .read()
        .calls
    )
    assert [(call.raw, call.level) for call in calls["ER"][:2]] == [("90%", 1), ("0.5%", 0)]


def test_every_problem_is_reported_at_once():
    text = "round,lab,marker,core,result\n11,007,ER,A1,p\n11,008,ER,A1,p\n12,007,RE,A2,p\n"
    text += "12,7,ER,Z9,p\n12,7,ER,A3,<10%"
    found = "\n".join(problems(levels, text))
    for cause in (
        '(A2): These results are for round "11"',
        '(B3): These results are for lab "008"',
        '(C4): "RE" is not',
        '(D5): The ER slide has no core "Z9"',
        "(D3): Core A1 is given twice",
        '(E6): "<10%"',
    ):
        assert cause in found
    assert len(found.splitlines()) == 7  # both rows of round 11


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("Round 11 results\ncore,ER\nA1,p", 'for round "11"'),
        (replace(xlsx([["core", "ER"], ["A1", "p"]]), name="Round 11.xlsx"), 'for round "11"'),
        ("ER\ncore,008\nA1,p", 'for lab "008"'),
        ("core,result\nA1,p", "which marker"),
        ("core,ER\nA1,\nA2,", "every result is blank"),
        ("P\nN\nP\nN\nP\nN", '"core"'),
    ],
)
def test_a_file_that_may_be_for_something_else_is_refused(source, cause):
    assert cause in problems(levels, source)[0]


@pytest.mark.parametrize(
    "text", ["Position,Case ID\nb1,NA\nA1,007\nA2,", "Map\n,1,2\nA,007,empty\nB,NA,", "A1\t007\nB1\tNA"]
)
def test_an_array_map_is_a_list_or_a_grid(text):
    assert read_array_map(Pasted(text)) == [MappedCore("A1", 0, 0, "007"), MappedCore("B1", 1, 0, "NA")]


def test_an_array_map_names_its_bad_positions():
    first, second = problems(read_array_map, Pasted("core,case\nA1,x\na01,y\n17,z"))
    assert "(A3): Position a01 is given twice" in first
    assert '(A4): "17" is not a position' in second
