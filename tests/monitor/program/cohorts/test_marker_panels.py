import pandas as pd

from monitor.program.cohorts import cohort_reports, seals
from monitor.program.tables.cohorts import CohortReport
from monitor.studies.marker_panels.synthetic import second_platform, synthetic_samples
from tests.support.cohorts import result_of, upload
from tests.support.selection import quick_select

SAMPLES = synthetic_samples(60, 12, planted=4, effect=2).assign(part=["train"] * 40 + ["test"] * 20)
QUICK = {"outcome": "relapse", "features": 4, "permutations": 19}


def build(world, cohort_id, kind="selection", held_out=False, **options):
    asked = world.do(cohort_reports.request, world.coordinator, cohort_id, kind, options, held_out=held_out)
    world.settle()
    return world.one(CohortReport, id=asked.id)


def labels(report):
    return [verdict["label"] for verdict in report.independence]


def test_only_the_first_use_of_the_sealed_patients_is_independent(world):
    cohort = upload(world, SAMPLES)
    seals.seal(world.service, world.coordinator, cohort, seals.SealRule(column="part", value="test"))
    explored = build(world, cohort, **QUICK)
    assert (result_of(world, explored)["patients"], labels(explored)) == (40, ["cross_validated"])
    first = build(world, cohort, held_out=True, **QUICK)
    assert labels(first) == ["independent", "cross_validated"]
    on_file = quick_select(SAMPLES, features=4, split="part").to_dict()
    assert result_of(world, first)["held_out"]["auc"] == on_file["held_out"]["auc"]
    second = build(world, cohort, held_out=True, **QUICK | {"features": 2})
    assert labels(second)[0] == "not_independent"
    assert "independent" not in result_of(world, second)["held_out"]


def test_an_outcome_that_cannot_be_used_fails_the_report_by_name(world):
    report = build(world, upload(world, SAMPLES), **QUICK | {"outcome": "G1"})
    assert "must have two values" in report.problems[0]


def test_two_platforms_are_compared(world):
    array = SAMPLES.drop(columns="part")
    both = pd.concat(
        [array.assign(platform="array"), second_platform(array, failing=1).assign(platform="pcr")]
    )
    report = build(world, upload(world, both), "platforms", outcome="relapse")
    assert result_of(world, report)["differing"] == ["G1"]
