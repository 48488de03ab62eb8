import pandas as pd
import pytest

import stainwatch
from monitor.errors import InputError
from monitor.intake.calls import describe, read_call
from monitor.intake.expected import Expected, PlacedCore
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Cutoff, Marker
from monitor.intake.presets import PRESETS, find_marker
from monitor.intake.results import ReadOptions, read_results
from monitor.intake.spellings import Unreadable, how_to_write
from monitor.intake.submission import SubmissionFile, read_entries
from monitor.sheets.source import Pasted

OWN = {
    "own MLH1": Marker(name="MLH1"),
    "PTEN": Marker(name="PTEN", words=("absent", "kept"), abnormal="low"),
    "count": Marker(name="Mitoses", scale="number", maximum=2000, cutoffs=(Cutoff(threshold=5),)),
    "site": Marker(
        name="Catenin", scale="nominal", grades=("membranous", "nuclear", "no"), words=("normal", "abnormal")
    ),
    "Allred": Marker(name="AR", scale="allred", cutoffs=(Cutoff(threshold=3),)),
    "H": Marker(name="AR", scale="h_score", cutoffs=(Cutoff(threshold=50),)),
    "graded": Marker(
        name="G",
        scale="ordinal",
        grades=("none", "weak", "moderate", "strong"),
        cutoffs=(Cutoff(threshold=2),),
    ),
}
MARKERS = PRESETS | OWN


@pytest.mark.parametrize(
    ("marker", "level", "understood", "texts"),
    [
        (
            "MLH1",
            0,
            "Lost",
            ["lost", "L", "Loss of nuclear expression", "absent", "negative", "0", "MLH1-lost"],
        ),
        ("MSH6", 1, "Retained", ["intact", "R", "No loss of nuclear expression", "present", "+", "1"]),
        ("PMS2", UNINTERPRETABLE, "Uninterpretable", ["core lost", "lost core", "no tumour present", "U"]),
        ("own MLH1", 0, "Negative", ["lost"]),
        ("ER", UNINTERPRETABLE, "Uninterpretable", ["lost", "tissue lost"]),
        ("ER", NOT_REPORTED, "Not reported", ["null"]),
        ("p53", 0, "Wild type", ["wild type", "Wild-type pattern", "WT", "normal (wildtype)", "p53 wt"]),
        ("p53", 1, "Overexpression", ["over-expression", "Abnormal (overexpression)", "overexpressed"]),
        ("p53", 1, "Null", ["null", "NULL", "p53-null", "complete absence"]),
        ("p53", 1, "Abnormal", ["abnormal", "mutant pattern"]),
        ("HER2", 0, "0", ["null", "0+", "ultralow", "HER2 ultra-low"]),
        ("HER2 with 0+", 0, "0", ["0", "null", "negative (0)", "score 0"]),
        ("HER2 with 0+", 1, "0+", ["0+", "Negative (0+)", "HER2-ultralow", "score 0+"]),
        ("HER2 with 0+", 2, "1+", ["1", "1+", "negative (1+)"]),
        ("HER2 with 0+", 3, "2+", ["2", "equivocal", "++"]),
        ("Ki-67", 0, "Low, 1%", ["1", "1%", "MIB-1 1"]),
        ("Ki-67", 1, "High", ["high", "H", "positive"]),
        ("PD-L1 TPS", 0, "Negative, under 1%", ["negative", "TPS <1%", "<1"]),
        ("PD-L1 TPS", 1, "1% or more, 1 to under 50%", ["≥1% and <50%", "1% to under 50%"]),
        ("PD-L1 CPS", 0, "Under 1, score under 1", ["CPS<1", "<1"]),
        ("PD-L1 CPS", 1, "1 to under 10, score 1", ["1", "CPS 1", "PD-L1 CPS: 1"]),
        ("PTEN", 0, "Absent", ["absent", "A"]),
        ("count", 0, "Negative, score 1", ["1"]),
        ("site", 1, "No", ["no"]),
        ("site", UNINTERPRETABLE, "Uninterpretable", ["no tumour"]),
    ],
)
def test_a_marker_is_read_and_described_in_its_own_words(marker, level, understood, texts):
    for text in texts:
        [call] = read_entries({"A1": text}, MARKERS[marker], ["A1"])
        assert (call.level, describe(call, MARKERS[marker])) == (level, understood), text


@pytest.mark.parametrize(
    ("marker", "texts"),
    [
        ("MLH1", ["tumour lost", "partial loss", "not lost", "retained; lost"]),
        ("p53", ["negative", "positive", "N", "1", "80%", "null or wild type", "abnormal (wild type)"]),
        ("PD-L1 TPS", ["CPS 5", "positive", "10-60%"]),
        ("PD-L1 CPS", ["5%", "TPS 5", "101", "negative", "5-15"]),
        ("HER2 with 0+", ["0 to 0+", "4+"]),
        ("count", ["1,200", "2001"]),
    ],
)
def test_what_could_mean_two_things_is_refused(marker, texts):
    for text in texts:
        with pytest.raises(Unreadable):
            read_call(text, MARKERS[marker])


@pytest.mark.parametrize(
    ("marker", "text", "ends"),
    [
        ("ER", "80%", None),
        ("ER", "positive", None),
        ("ER", "<1%", (0, 0.999)),
        ("ER", ">10%", (10.001, 100)),
        ("ER", "50% or more", (50, 100)),
        ("ER", "pos <10%", (1, 9.999)),
        ("ER", ">10-50", (10.001, 50)),
        ("ER", "over 10% to under 50%", (10.001, 49.999)),
        ("ER", "low positive", (1, 10)),
        ("ER", "11-33%; weak", (11, 33)),
        ("ER", "Allred 2+1", (1, 10)),
        ("ER", "Allred 0", (0, 0)),
        ("ER", "H-score 150", (50, 100)),
        ("ER", "H-score 100", (33.333333, 100)),
        ("PR", "low positive", None),
        ("Ki-67", "10% or less", (0, 10)),
        ("PD-L1 CPS", "≥10", (10, 100)),
        ("PD-L1 CPS", "1-9", (1, 9)),
        ("Allred", "<3", (0, 2)),
        ("Allred", ">5", (6, 8)),
        ("Allred", "80%", (6, 8)),
        ("Allred", "80% strong", None),
        ("H", ">200", (200.001, 300)),
        ("graded", "moderate to strong", (2, 3)),
        ("graded", "positive 90%", None),
        ("p53", "abnormal", None),
    ],
)
def test_a_range_keeps_its_ends(marker, text, ends):
    call = read_call(text, MARKERS[marker])
    assert (call.low, call.high) == (pytest.approx(ends) if ends else (None, None))


def test_the_hint_names_the_markers_own_results():
    assert how_to_write(PRESETS["MLH1"]) == "Write retained, lost, or uninterpretable."
    assert "wild type, overexpression, null, cytoplasmic" in how_to_write(PRESETS["p53"])


def read(marker, results, percent=None, **options):
    table = pd.DataFrame({"case": [f"T{n}" for n in range(len(results))], "result": results})
    if percent:
        table["percent"] = percent
    found = read_results(table.assign(marker=marker, lab="A"), ReadOptions(**options))
    [definition] = found.markers.values()
    return definition.scale, found.calls["level"].tolist()


@pytest.mark.parametrize(
    ("marker", "results", "options", "expected"),
    [
        ("KI67", ["1", "0", "25"], {}, ("percent", [0, 0, 1])),
        ("Ki-67", ["2", "3", "5", "8", "4", "0"], {}, ("percent", [0] * 6)),
        ("Ki-67", ["1", "0"], {}, ("binary", [1, 0])),
        ("Ki-67", ["pos", "neg"], {}, ("binary", [1, 0])),
        ("Ki-67", ["low", "high"], {}, ("percent", [0, 1])),
        ("Ki-67", ["pos", "neg"], {"percent": ["15", "5"]}, ("binary", [1, 0])),
        ("Ki-67", ["1", "0"], {"percent": ["25", "5"]}, ("percent", [1, 0])),
        ("Ki-67", ["1", "0"], {"scale": "percent", "cutoffs": 14}, ("percent", [1, 0])),
        ("Ki-67", ["1", "15"], {"cutoffs": 14}, ("percent", [0, 1])),
        ("Ki-67", ["pos 15%", "neg 0%"], {"scale": "percent"}, ("percent", [1, 0])),
        ("PD-L1 CPS", ["5%", "20%"], {"cutoffs": 10}, ("percent", [0, 1])),
        ("PD-L1", ["0", "1", "60"], {}, ("percent", [0, 1, 2])),
        ("PDL1", ["CPS 5", "1", "20", "0"], {}, ("number", [1, 1, 2, 0])),
        ("PD-L1", ["1", "0"], {}, ("binary", [1, 0])),
        ("PD-L1", ["pos", "neg", "5%"], {"scale": "percent"}, ("percent", [1, 0, 1])),
        ("PD-L1", ["0", "1+", "3+"], {"cutoffs": 2}, ("ordinal", [0, 0, 1])),
        ("p53", ["null", "wt"], {}, ("nominal", [1, 0])),
        ("p53", ["positive", "negative", "NULL"], {}, ("binary", [1, 0, NOT_REPORTED])),
        ("p53", ["null", "U"], {}, ("nominal", [1, UNINTERPRETABLE])),
        ("p53", ["1", "0"], {}, ("binary", [1, 0])),
        ("p53", ["5", "80"], {"cutoffs": 10}, ("percent", [0, 1])),
        ("p53", ["0", "3"], {"scale": "ordinal", "cutoffs": 2}, ("ordinal", [0, 1])),
        ("MLH1", ["lost", "1"], {}, ("binary", [0, 1])),
        ("MLH1", ["0", "80"], {"cutoffs": 10}, ("percent", [0, 1])),
        ("HER2", ["null", "1+", "3+"], {}, ("ordinal", [0, 1, 3])),
        ("HER2", ["null", "0+", "3+"], {}, ("ordinal", [0, 1, 4])),
        ("HER2", ["0", "0+", "1+"], {"cutoffs": "0+"}, ("ordinal", [0, 1, 1])),
        ("HER2", ["positive", "negative", "null"], {}, ("binary", [1, 0, NOT_REPORTED])),
        (
            "X",
            ["a", "b", "c"],
            {"scale": "nominal", "grades": "a,b,c", "cutoffs": "c"},
            ("nominal", [0, 0, 1]),
        ),
        ("X", ["1", "0", "450"], {"scale": "number", "cutoffs": 5}, ("number", [0, 0, 1])),
    ],
)
def test_a_files_entries_choose_the_scoring(marker, results, options, expected):
    assert read(marker, results, **options) == expected


def test_an_unordered_scale_needs_its_results_named():
    with pytest.raises(InputError, match="Name the results"):
        read("X", ["a"], scale="nominal")


def test_a_dead_stain_among_percentages_is_not_read_as_positive():
    found = read_results(Pasted("case,A,B\nT1,60,1\nT2,5,0"), ReadOptions(marker="Ki-67"))
    assert found.calls["percent"].tolist() == [60, 5, 1, 0]
    assert any("1 was read as 1%: " in note and "B" in note for note in found.notes)


def test_a_null_reference_is_graded_in_a_wide_table():
    table = Pasted("case,REFERENCE,A,B\nT1,null,null,wild type\nT2,wild type,wild type,wild type")
    results = stainwatch.analyze(table, marker="p53").results
    assert results[["tp", "fn", "tn"]].to_numpy().tolist() == [[1, 0, 1], [0, 1, 1]]


def test_a_header_like_p53_stays_a_case():
    found = read_results(Pasted("lab,P52,P53\nA,pos,neg\nB,pos,pos"))
    assert set(found.calls["case"]) == {"P52", "P53"}


def test_a_lab_may_leave_out_the_scoring_of_the_rounds_only_pd_l1():
    def send(text, *names):
        markers = tuple(PRESETS[name] for name in names)
        expected = Expected("1", "007", markers, {name: [PlacedCore("A1", 0, 0)] for name in names})
        return list(SubmissionFile(Pasted(text), expected).read().calls)

    assert send("core,PD-L1\nA1,5", "ER", "PD-L1 CPS") == ["PD-L1 CPS"]
    assert send("PD-L1 CPS\ncore,result\nA1,5", "PD-L1 TPS", "PD-L1 CPS") == ["PD-L1 CPS"]
    with pytest.raises(InputError, match="not one of your markers"):
        send("core,PD-L1\nA1,5", "PD-L1 TPS", "PD-L1 CPS")


def test_two_own_markers_that_are_now_one_preset_stay_apart():
    assert [find_marker(name, ["Ki-67", "MIB-1"]) for name in ("KI67", "mib1")] == ["Ki-67", "MIB-1"]


@pytest.mark.parametrize(
    ("words", "options"),
    [("low,high", {"marker": "Ki-67"}), ("rim,dot", {"scale": "nominal", "grades": "rim,dot"})],
)
def test_columns_that_hold_only_a_markers_own_words_are_labs(words, options):
    found = read_results(Pasted(f"case,A,B\nT1,{words}\nT2,{words}"), ReadOptions(**options))
    assert found.calls["level"].tolist() == [0, 0, 1, 1]
