"""CPU time and memory of the calibration report. Run: python -m benchmarks.calibration"""

import json
import os
import resource
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas as pd

from benchmarks.released import PRESENT, print_ratio, released_tree, run_in
from benchmarks.timing import cpu_seconds
from monitor.documents.pdf import render_pdf
from monitor.studies.calibration.report.document import calibration_document
from monitor.studies.calibration.synthetic import ADDED, IN_TOOL, simulate_cohort
from monitor.studies.calibration.validation import calibrate_predictions
from stainwatch.api.calibration import calibrate


def rotterdam(folder: Path) -> None:
    recorded = json.loads((folder / "expected.json").read_text())["rotterdam_validation"]
    path, in_tool, added = (
        folder / recorded["file"],
        list(recorded["factors_in_tool"]),
        list(recorded["other_factors"]),
    )
    cohort = pd.read_csv(path, dtype=dict.fromkeys(in_tool + added, "category"))
    columns = cohort.predicted_survival, cohort.time_years, cohort.status
    ours = cpu_seconds(
        lambda: calibrate_predictions(*columns, 10, in_tool=cohort[in_tool], added=cohort[added]), 15
    )
    in_r = recorded["r_cpu_s"]["paper_method"] + recorded["r_cpu_s"]["censoring_aware"]
    print(
        f"Rotterdam, statistics with bootstraps: {ours:.3f} s ({in_r / ours:.0f}x R's recorded {in_r:.2f} s)"
    )
    print(
        "Rotterdam, from file to JSON: "
        f"{cpu_seconds(lambda: calibrate(path, 10, in_tool, added).to_dict(), 15):.3f} s"
    )


def synthetic(patients: int, predictor: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cohort.csv")
        simulate_cohort(patients, seed=1).to_csv(path, index=False)
        spent = cpu_seconds(
            lambda: render_pdf(calibration_document(calibrate(path, 10, IN_TOOL, ADDED, predictor=predictor)))
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{patients:,} synthetic patients, {predictor}, file to PDF: {spent:.1f} s, peak memory {peak:.0f} MB"
    )


def cox_report(path: str, in_tool: list[str], added: list[str], documents: str, pdf: str) -> float:
    """CPU seconds from file to PDF. The two modules have other names in the released commit."""
    from importlib import import_module

    from benchmarks.timing import cpu_seconds
    from stainwatch import calibrate

    document, render = import_module(documents).calibration_document, import_module(pdf).render_pdf
    return cpu_seconds(lambda: render(document(calibrate(path, 10, in_tool, added, predictor="cox"))))


def cox_beside_released(patients: int) -> None:
    with tempfile.TemporaryDirectory() as folder, released_tree() as tree:
        path = str(Path(folder, "cohort.csv"))
        simulate_cohort(patients, seed=1).to_csv(path, index=False)
        cohort = path, IN_TOOL, ADDED
        released = run_in(tree, cox_report, *cohort, "monitor.reports.calibration", "monitor.reports.pdf")
        present = run_in(PRESENT, cox_report, *cohort, calibration_document.__module__, render_pdf.__module__)
    print_ratio(f"{patients:,} synthetic patients, cox, in a fresh process", released, present)


if __name__ == "__main__":
    if reference := os.environ.get("STAINWATCH_REFERENCE_DATA"):
        rotterdam(Path(reference, "calibration"))
    for size, predictor in ((10_000, "survival"), (100_000, "survival")):
        synthetic(size, predictor)
    cox_beside_released(100_000)
