import json

import pytest
from click.testing import CliRunner

import stainwatch
from monitor.analysis.planning import PlanOptions
from monitor.reports.plan import plan_document
from stainwatch.cli import main
from stainwatch.commands.plan import command as plan_command


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


@pytest.fixture(scope="module")
def plan():
    return stainwatch.plan(labs=20)


def test_cases_become_cores_and_rounds(plan):
    first = plan.to_dict()["sample_size"][0]
    # 142 cases / (72% positive x 84% interpretable) = 234.8 cores, on slides of 45.
    assert (first["cases"], first["cores"], first["rounds"]) == (142, 235, 6)
    document = plan_document(plan)
    assert "needs 142 positive cases" in document.blocks[1].text
    assert "Under-staining" in document.charts[0].draw()


def test_more_rounds_and_percentages_reveal_smaller_drifts(plan):
    result = run("plan", "--labs", 20, "--calls-only", "--accuracy", "95%", "--lower-limit", 90, "--json")
    plain = json.loads(result.stdout)
    assert plain["options"]["lower_limit"] == 0.9
    measured = plan.detectable["shift"].tolist()
    assert measured[0] > measured[1] > measured[2]
    assert all(row["shift"] > shift for row, shift in zip(plain["detectable"], measured, strict=True))


def test_the_help_states_the_real_defaults():
    for option in plan_command.params:
        default = getattr(PlanOptions(), option.name, True)
        if default is not True:
            assert f"default: {f'{100 * default:g}%' if default < 1 else default}]" in option.help


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["plan", "--lower-limit", "0.97"], "below the expected accuracy"),
        (["plan", "--weak", "90%"], "add up to more than 100%"),
        (["plan", "--lost", "lots"], "not a share"),
        (["plan", "--accuracy", "nan"], "Expected accuracy"),
        (["simulate", "--labs", "0"], "number of labs"),
        (["simulate", "program.xlsx"], "CSV"),
    ],
)
def test_bad_options_exit_2_with_the_cause(words, cause):
    result = run(*words)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_refused_simulation_leaves_an_existing_file_alone(tmp_path):
    (file := tmp_path / "program.csv").write_text("kept")
    assert run("simulate", file, "--fault", "under").exit_code == 2
    assert file.read_text() == "kept"


def test_analyze_finds_the_faults_that_simulate_planted(tmp_path):
    file = tmp_path / "program.csv"
    faults = ["under lab=1-6 from=4 size=2 change=lot", "mirrored lab=9 round=5 marker=PR"]
    result = run("simulate", file, "--labs", 30, "--rounds", 5, *(f"--fault={fault}" for fault in faults))
    assert "synthetic" in result.stderr
    assert file.read_text().splitlines()[1].endswith('"synthetic"')
    found = stainwatch.analyze(file).to_dict()
    flags = [flag for flag in found["flags"] if flag["round"] == "5" and flag["marker"] == "ER"]
    assert {flag["lab"] for flag in flags if flag["rule"] == "drift"} >= {f"00{lab}" for lab in range(1, 7)}
    assert [flag["group"] for flag in flags if flag["rule"] == "protocol"] == ["lot ER-X1"]
    grid = [
        (lead["round"], lead["marker"], lead["lab"]) for lead in found["leads"] if lead["cause"] == "grid"
    ]
    assert grid == [("5", "PR", "009")]


@pytest.mark.parametrize(("options", "cause"), [({"markers": "PR,PgR"}, "each once"), ({"seed": -1}, "seed")])
def test_simulate_refuses_what_it_could_not_write_or_analyze_could_not_read(options, cause):
    with pytest.raises(stainwatch.InputError, match=cause):
        stainwatch.simulate(**options)
