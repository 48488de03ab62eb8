"""A report that was stored before one of its study's options existed is still the same report."""

import json

from monitor.program.cohorts import cohort_reports, stored_options
from monitor.program.tables.cohorts import CohortReport
from tests.monitor.program.cohorts import test_marker_panels as panels
from tests.support.cohorts import PATIENTS, add_version, build, request, seal_south, settle, upload


def store_without(world, report, option):
    def earlier(options):
        assert option in options
        return {name: value for name, value in options.items() if name != option}

    with world.write() as tx:
        row = tx.get_one(CohortReport, report.id)
        row.options = earlier(row.options)
        if row.kind == "selection":  # its identity spells out its options
            row.identities = [json.dumps(earlier(json.loads(recipe))) for recipe in row.identities]


def test_asking_again_gives_the_earlier_report(world):
    cohort = upload(world)
    report = build(world, cohort)
    store_without(world, report, "added")
    assert request(world, cohort).id == report.id


def test_leaving_the_direction_to_the_header_asks_for_the_same_report(world):
    cohort = upload(world, PATIENTS.assign(predicted_risk=1 - PATIENTS.predicted_survival))
    seal_south(world, cohort)
    stated = request(world, cohort, held_out=True, predictor="survival")
    assert request(world, cohort, held_out=True).id == stated.id
    unstated = request(world, cohort, predicted="predicted_risk")
    assert request(world, cohort, predicted="predicted_risk", predictor="risk").id == unstated.id
    assert request(world, cohort, predicted="predicted_risk", predictor="survival").id != unstated.id


def test_a_cross_validation_on_a_newer_file_is_no_second_try(world):
    cohort = upload(world, PATIENTS[:150])
    report = build(world, cohort, predictor="cox", in_tool=["size_mm", "nodes"])
    assert panels.labels(report)[0] == "cross_validated"
    store_without(world, report, "added")
    add_version(world, cohort, PATIENTS)
    settle(world)
    assert world.one(CohortReport, id=report.id + 1).independence[0] == report.independence[0]


def test_only_another_marker_panel_is_a_second_try(world):
    cohort = upload(world, panels.SAMPLES)
    report = panels.build(world, cohort, **panels.QUICK)
    store_without(world, report, "tune")
    rerun = panels.build(world, cohort, **panels.QUICK | {"permutations": 20})
    assert rerun.independence == report.independence
    other = panels.build(world, cohort, **panels.QUICK | {"features": 2})
    assert other.independence != report.independence


def test_options_that_are_now_refused_stop_no_other_report(world):
    cohort = upload(world)
    report = request(world, cohort)
    with world.write() as tx:
        tx.get_one(CohortReport, report.id).options = {"retired": True}
    assert request(world, cohort).id != report.id
    with world.read() as session:
        retired = cohort_reports.get(session, world.coordinator, report.id)
    assert stored_options.options_of(retired) == {"retired": True}
