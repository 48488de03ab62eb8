import json

import pytest
from click.testing import CliRunner
from pypdf import PdfReader

from monitor.studies.calibration.synthetic import simulate_cohort
from stainwatch.cli import main


@pytest.fixture
def run(tmp_path):
    def invoke(cohort, *arguments):
        cohort.to_csv(tmp_path / "cohort.csv", index=False)
        return CliRunner().invoke(main, ["calibrate", str(tmp_path / "cohort.csv"), *map(str, arguments)])

    return invoke


def test_json_holds_both_analyses_and_the_folder_holds_the_report(run, tmp_path):
    cohort = simulate_cohort(300)
    result = run(
        cohort, "--horizon", 10, "--in-tool", "er, grade", "--added", "her2", "--json", "--out", tmp_path
    )
    found = json.loads(result.stdout)
    for analysis in ("censoring_aware", "complete_case"):
        assert {"n", "predicted", "observed", "p", "auc"} <= set(found[analysis]["overall"])
    assert found["censoring_aware"]["overall"]["predicted"] == pytest.approx(cohort.predicted_survival.mean())
    assert "Censoring-aware (headline)" in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert {"calibration.svg", "subgroups.svg", "report.xlsx"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("distort", "finding"),
    [
        (lambda p: p, "no clear miscalibration"),
        (lambda p: p**0.5, "overestimates survival"),
        (lambda p: p**2, "underestimates survival"),
        (lambda p: (p + 3 * p.mean()) / 4, "too close to the average"),
        (lambda p: 1 - p, "higher predictions died sooner"),
    ],
)
def test_the_summary_leads_with_the_finding(run, distort, finding):
    cohort = simulate_cohort(1500, marker_effect=0)
    distorted = cohort.assign(predicted_survival=distort(cohort.predicted_survival))
    output = run(distorted, "--predictor", "survival").stdout  # a backwards tool needs its direction stated
    assert finding in " ".join(output.replace(">", " ").split())


def test_bad_input_exits_2_and_names_the_column(run):
    result = run(simulate_cohort(50).drop(columns="status"))
    assert result.exit_code == 2
    assert "no column" in result.stderr and "status" in result.stderr
