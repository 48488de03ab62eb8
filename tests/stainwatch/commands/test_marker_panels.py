import json

import pytest
from click.testing import CliRunner

from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from stainwatch.cli import main

SELECT = "select array.csv --outcome relapse --features 4 --permutations 19"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = synthetic_samples(60, 12, planted=4, effect=2)
    samples.to_csv("array.csv", index=False)
    second_platform(samples, failing=1).to_csv("pcr.csv", index=False, sep=";", decimal=",")
    synthetic_samples(20, 12, planted=4, effect=2, seed=1).to_csv("new.csv", index=False)
    return lambda line: CliRunner().invoke(main, line.split())


def test_select_prints_only_json(run):
    found = json.loads(run(f"{SELECT} --json").stdout)
    assert found["accuracy"].keys() == {"estimate", "low", "high"}
    assert (found["permutation_p"], sorted(found["features"])) == (0.05, ["G1", "G2", "G3", "G4"])


@pytest.mark.parametrize(
    ("line", "finding", "chart"),
    [
        (f"{SELECT} --held-out new.csv", "held-out set: independent", "validation"),
        ("audit --genes 100 --models 20 --claimed 65%", "no evidence", "noise"),
        ("platforms array.csv pcr.csv --outcome relapse", "depends on the platform for G1.", "platforms"),
    ],
)
def test_each_command_states_its_finding_and_writes_its_report(run, tmp_path, line, finding, chart):
    assert finding in run(f"{line} --out report").stdout.replace("\n> ", " ")
    assert {path.name for path in tmp_path.glob("report/*")} >= {"report.pdf", "report.xlsx", f"{chart}.svg"}


def test_noise_is_called_noise(run):
    assert "no evidence that the panel predicts" in run(f"{SELECT} --ignore G1,G2,G3,G4").stdout


def test_bad_input_exits_with_its_cause(run):
    result = run("select array.csv --outcome death")
    assert result.exit_code == 2
    assert 'no column "death"' in result.stderr
