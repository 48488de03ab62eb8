import json

import pandas as pd
import pytest
from click.testing import CliRunner

import stainwatch
from monitor.analysis.files.export import export
from stainwatch.cli import main
from tests.support.labs import calls, challenge, row


@pytest.fixture
def file(tmp_path):
    table, _ = export([challenge(name, labs={"007": calls(wrong=range(8))}) for name in ("10", "2")])
    table.drop(columns="core").to_csv(tmp_path / "calls.csv", index=False)
    return tmp_path / "calls.csv"


def run(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)])


def test_the_json_has_the_documented_shape_with_rounds_in_natural_order(file):
    found = json.loads(run(file, "--json").stdout)
    first = found["results"][0]
    names = "round", "marker", "lab", "tp", "fn", "fp", "tn", "uninterpretable", "verdict"
    assert [first[name] for name in names] == ["2", "ER", "007", 16, 8, 0, 16, 0, "unsatisfactory"]
    assert set(first["gee"]) == {"estimate", "low", "high", "se", "p"}
    assert found["labs"][0]["sensitivity"]["estimate"] == pytest.approx(2 / 3, abs=1e-3)
    fired = {(flag["round"], flag["lab"], flag["rule"], flag["kind"]) for flag in found["flags"]}
    assert ("2", "007", "gee", "under_staining") in fired
    concerns = [(one["round"], one["lab"], one["level"], one["kind"]) for one in found["concerns"]]
    assert concerns == [("2", "007", "act", "under_staining"), ("10", "007", "act", "under_staining")]
    assert found == stainwatch.analyze(pd.read_csv(file, dtype=str)).to_dict()


def test_the_summary_leads_with_the_finding_and_the_folder_gets_the_charts(file, tmp_path):
    result = run(file, "--out", tmp_path / "out")
    assert "Lab 007 may be under-staining ER" in result.stdout[:400]
    assert {"report.pdf", "history-1.svg", "forest-1-1.svg"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }


def test_a_rounds_rules_are_laid_over_the_programs(file):
    rounds = [{"round": 2, "rules": {"least_called": 0.5}, "voided": ["2-c30", "2-c31"]}]
    results = stainwatch.analyze(file, {"rules": {"pass_mark": 0.75}, "rounds": rounds}).results
    assert row(results, round="2", lab="007")["reason"].endswith("(78.9%); the pass mark is 75%.")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{", "Invalid JSON"),
        ('{"rules": {"pass_mark": 90}}', "settings, rules, pass_mark"),
        ('{"rounds": [{"round": "3"}]}', "no round “3”"),
        ('{"rounds": [{"round": "2", "voided": ["Z9"]}]}', "no core “Z9”"),
        ('{"rounds": [{"round": "2", "overrides": {"2-c0": 2}}]}', "highest level"),
        ('{"rules": {"reference_labs": ["7"]}}', "no lab “7”"),
    ],
)
def test_a_mistake_in_the_settings_is_named(file, tmp_path, settings, message):
    (tmp_path / "settings.json").write_text(settings)
    result = run(file, "--settings", tmp_path / "settings.json")
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_reference_program_matches_geepack_and_its_planted_faults_are_found(reference_data):
    analysis = stainwatch.analyze(reference_data / "program" / "results.csv")
    geepack = pd.read_csv(reference_data / "program" / "geepack.csv", dtype={"round": str, "lab": str})
    both = geepack.merge(analysis.results, how="left")
    assert both["gee"].tolist() == pytest.approx(both["estimate"].tolist(), abs=1e-6)
    assert both["gee_se"].tolist() == pytest.approx(both["se"].tolist(), abs=1e-6)
    flags = set(
        analysis.flags.query("rule == 'gee'")[["lab", "marker", "round", "kind"]].itertuples(index=False)
    )
    assert flags >= {
        ("007", "ER", "5", "under_staining"),
        ("007", "PR", "5", "under_staining"),
        ("012", "ER", "8", "over_staining"),
        ("017", "PR", "10", "under_staining"),
    }


@pytest.mark.parametrize(
    ("name", "ungraded", "under", "over"),
    [("tnbc_sp142", 18, 5, 3), ("nsclc_22c3_tumor", 9, 2, 0), ("nsclc_sp142_stromal", 77, 4, 3)],
)
def test_real_pathologists_are_flagged_against_their_consensus(reference_data, name, ungraded, under, over):
    analysis = stainwatch.analyze(reference_data / "raters" / f"pdl1_{name}.csv")
    kinds = analysis.flags.query("rule == 'gee'")["kind"].tolist()
    assert analysis.rounds["ungraded"].tolist() == [ungraded]
    assert (kinds.count("under_staining"), kinds.count("over_staining")) == (under, over)


def test_few_real_pathologists_are_accused_of_a_stain_that_they_all_shared(reference_data):
    concerns = {}
    for path in (reference_data / "raters").glob("pdl1_*.csv"):
        concerns[path.stem] = [
            one for one in stainwatch.analyze(path).to_dict()["concerns"] if one["level"] == "act"
        ]
    assert sum(one["lab"] is not None for own in concerns.values() for one in own) <= 9  # of 44
    positive = pd.read_csv(
        reference_data / "raters" / "pdl1_nsclc_sp142_stromal.csv", index_col="case"
    ).mean()
    named = {lab for one in concerns["pdl1_nsclc_sp142_stromal"] for lab in one["labs"] or [one["lab"]]}
    assert {positive.idxmin(), positive.idxmax()} <= named


def test_unique_ids_in_the_lab_column_are_refused_before_they_fill_the_memory():
    ids = [f"x{number}" for number in range(5000)]
    table = pd.DataFrame({"round": "1", "marker": "ER", "lab": ids, "case": ids, "result": "P"})
    with pytest.raises(stainwatch.InputError, match="span more than"):
        stainwatch.analyze(table)


def test_verdicts_and_protocols_in_the_file_reach_the_analysis(file):
    table = pd.read_csv(file, dtype=str)
    first = (table["lab"] == "007") & (table["round"] == "2")
    table = table.assign(verdict=first.map({True: "not evaluated", False: ""}), clone="SP1")
    analysis = stainwatch.analyze(table)
    assert analysis.verdicts.query("lab == '007'")["verdict"].tolist() == ["not evaluable", "unsatisfactory"]
    assert set(analysis.protocol_groups["value"]) == {"SP1"}


@pytest.mark.parametrize("cutoffs", ["25", 25, 25.0, [25], ("25%",)])
def test_from_python_one_cutoff_needs_no_list_and_names_may_be_numbers(cutoffs):
    sheet = pd.DataFrame({"case": ["a", "b", "c"], 0: [30, 20, 3], 7: [24, 25, 4]})
    found = stainwatch.analyze(sheet, marker="Ki-67", round=3, labs="0, 7", reference=0, cutoffs=cutoffs)
    assert found.results[["round", "lab", "tp", "fn", "fp", "tn"]].to_numpy().tolist() == [
        ["3", "7", 0, 1, 1, 1]
    ]


def test_a_subtotal_is_not_read_as_a_core():
    sheet = pd.DataFrame({"case": ["a", "Total", "b"], "Lab 1": ["P", 37, "N"], "Lab 2": ["P", 35, "N"]})
    with pytest.raises(stainwatch.InputError, match="index 1, column case: This sums up other rows"):
        stainwatch.analyze(sheet, marker="ER")
