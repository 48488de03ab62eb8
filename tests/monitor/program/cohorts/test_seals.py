"""The held-out set, and the independence that the service works out."""

import io
import json

import pandas as pd
import pytest

import monitor.program.cohorts.build
from monitor.documents.text import render_text
from monitor.errors import Conflict, InputError
from monitor.program.cohorts import cohort_files, cohort_reports, cohorts, seals
from monitor.program.core.work import Lease
from monitor.program.tables.cohorts import CohortReport
from monitor.program.tables.operations import AuditEntry
from monitor.sheets.table import read_table
from monitor.studies.calibration.synthetic import simulate_cohort
from monitor.studies.cohort.fingerprint import fingerprint
from tests.support.cohorts import (
    PATIENTS,
    SOUTH,
    add_version,
    build,
    request,
    result_of,
    seal_south,
    settle,
    upload,
)

COX = {"predictor": "cox", "in_tool": ["size_mm", "nodes"]}


@pytest.fixture
def sealed(world):
    cohort = upload(world)
    seal_south(world, cohort)
    return cohort


def label(report):
    return report.independence[0]["label"]


def test_only_the_first_model_scored_on_the_held_out_set_is_independent(any_world):
    cohort = upload(any_world)
    seal_south(any_world, cohort)
    tried = build(any_world, cohort, **COX)
    first = build(any_world, cohort, held_out=True, **COX)
    second = build(any_world, cohort, held_out=True, predictor="cox", in_tool=["nodes"])
    assert [label(one) for one in (tried, first, second)] == [
        "cross_validated",
        "independent",
        "not_independent",
    ]
    assert f"in report {first.id}," in second.independence[0]["reason"]
    sizes = [result_of(any_world, one)["censoring_aware"]["overall"]["n"] for one in (tried, first)]
    assert sizes == [len(PATIENTS) - SOUTH, SOUTH]
    assert len(any_world.all(AuditEntry, action="used held-out set")) == 2
    with any_world.read() as session:
        assert "use 1 of 2" in render_text(
            cohort_reports.document(session, session.get(CohortReport, first.id))
        )
        xlsx, as_json = (
            cohort_reports.render(session, session.get(CohortReport, first.id), ending)[0]
            for ending in ("xlsx", "json")
        )
    sheets = pd.read_excel(io.BytesIO(xlsx), sheet_name=None, engine="openpyxl")
    assert sheets["about"].to_dict("records") == json.loads(as_json)["about"]
    for context in (
        "use 1 of 2",
        "Trial, version 1, held-out patients",
        "Survival at 10 years",
        "independent",
    ):
        assert context in " ".join(sheets["about"]["text"])
    assert (next(iter(sheets)), sheets["overall"]["n"][0]) == ("overall", SOUTH)


def test_a_failed_report_is_no_use_of_the_held_out_set(world, sealed):
    assert build(world, sealed, held_out=True, horizon=50).state == "failed"
    assert not world.all(AuditEntry, action="used held-out set")


def test_a_rebuild_stays_cross_validated_whatever_was_tried_after_the_original(world, sealed):
    build(world, sealed, **COX)
    build(world, sealed, held_out=True, **COX)
    build(world, sealed, predictor="cox", in_tool=["nodes"])
    version = add_version(world, sealed, PATIENTS[1:])
    settle(world)
    rebuilt = sorted(world.all(CohortReport, version_id=version.id), key=lambda report: report.id)
    assert [label(one) for one in rebuilt] == ["cross_validated", "not_independent"]


def test_sealing_patients_after_a_report_used_them_does_not_make_them_fresh(world):
    cohort = upload(world)
    build(world, cohort, added=["her2"])
    seal_south(world, cohort)
    assert label(build(world, cohort, held_out=True, **COX)) == "not_independent"


def test_a_new_version_neither_spends_the_held_out_set_nor_makes_it_fresh(world, sealed):
    build(world, sealed, held_out=True, **COX)
    add_version(world, sealed, PATIENTS.assign(patient_id=PATIENTS.patient_id.str.lower())[::-1])
    assert len(world.all(CohortReport)) == 1
    assert label(build(world, sealed, held_out=True, **COX)) == "not_independent"


def test_renumbering_a_cohort_does_not_make_its_patients_fresh(world):
    cohort = upload(world)
    build(world, cohort)
    add_version(world, cohort, PATIENTS.assign(patient_id=range(len(PATIENTS))))
    seal_south(world, cohort)
    assert "ids have all changed" in build(world, cohort, held_out=True, **COX).independence[0]["reason"]


def test_a_fixed_index_stays_independent_when_it_is_only_scored_again(world):
    cohort = upload(world, PATIENTS[:100])
    build(world, cohort, predictor="npi")
    add_version(world, cohort, PATIENTS)
    assert label(build(world, cohort, predictor="npi", added=["her2"])) == "independent"


@pytest.mark.parametrize(
    ("other", "expected"),
    [(PATIENTS.drop(columns="ki67")[10:], "not_independent"), (simulate_cohort(160, seed=9), "independent")],
    ids=["the same patients", "other patients with the same ids"],
)
def test_patients_are_recognised_in_another_cohort(world, other, expected):
    build(world, upload(world))
    assert label(build(world, upload(world, other, "Another"), predictor="npi")) == expected


def test_new_headers_do_not_make_patients_fresh(world):
    build(world, upload(world))
    renamed = PATIENTS.add_suffix("_x").rename(columns={"patient_id_x": "id"})
    columns = {"time": "time_years_x", "status": "status_x", "in_tool": ["nodes_x"]}
    report = build(world, upload(world, renamed, "Another"), predictor="cox", **columns)
    assert label(report) == "not_independent"


def test_serial_numbers_and_alternating_arms_recognise_nobody():
    table = read_table(PATIENTS[["patient_id"]].assign(number=range(160), arm=["A", "B"] * 80))
    assert fingerprint([table], "patient_id", set(PATIENTS.patient_id)) == []


MEASURED = PATIENTS.select_dtypes("number").columns.drop(["status", "grade", "nodes"], errors="ignore")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (PATIENTS[10:], "not_independent"),
        (simulate_cohort(160, seed=9), "independent"),
        (PATIENTS[::2], "unverified"),
        (PATIENTS.assign(**PATIENTS[MEASURED] * 1.03), "not_independent"),
    ],
    ids=["the same patients", "other patients with the same ids", "too scattered to tell", "remeasured"],
)
def test_erasing_a_file_neither_taints_strangers_nor_makes_its_patients_fresh(world, other, expected):
    world.do(cohorts.erase, world.administrator, build(world, upload(world)).version_id)
    assert label(build(world, upload(world, other, "Another"), predictor="npi")) == expected


def test_of_two_reports_built_at_once_only_one_comes_first(world, sealed, monkeypatch):
    first = request(world, sealed, held_out=True, **COX)
    render = monitor.program.cohorts.build.report_xlsx

    def overtaken(*contents):
        monkeypatch.setattr(monitor.program.cohorts.build, "report_xlsx", render)
        rival = request(world, sealed, held_out=True, predictor="npi")
        monitor.program.cohorts.build.build(world.service, Lease(0, cohort_reports.WORK, rival.id, 1, 1, ""))
        return render(*contents)

    monkeypatch.setattr(monitor.program.cohorts.build, "report_xlsx", overtaken)
    settle(world)
    assert {one.id == first.id: label(one) for one in world.all(CohortReport)} == {
        True: "not_independent",
        False: "independent",
    }


def test_a_random_seal_keeps_a_patients_rows_together(world):
    cohort = upload(world, pd.concat([PATIENTS, PATIENTS]))
    assert seals.seal(world.service, world.coordinator, cohort, seals.SealRule(share=0.25)).size == 40
    with world.read() as session:
        assert cohort_files.load(session, 1).held_out is None
        data = cohort_files.load(session, 1, held_out=True)
    assert (len(data.table), len(data.held_out)) == (240, 80)
    assert set(data.patients(data.table)).isdisjoint(data.patients(data.held_out))


def test_a_seal_takes_in_newcomers_and_lets_nobody_out(world):
    cohort = upload(world, PATIENTS[:100])
    seal_south(world, cohort)
    version = add_version(
        world, cohort, PATIENTS.assign(hospital=PATIENTS.hospital.mask(PATIENTS.index < 100, "North"))
    )
    with world.read() as session:
        assert len(cohort_files.load(session, version.id, held_out=True).held_out) == SOUTH


def test_a_seal_cannot_be_redone_or_dodged_with_new_ids(world, sealed):
    with pytest.raises(Conflict, match="cannot be changed"):
        seal_south(world, sealed)
    with pytest.raises(InputError, match="Keep the same ids"):
        add_version(world, sealed, PATIENTS.assign(patient_id=range(len(PATIENTS))))


def test_the_held_out_set_needs_a_seal_and_a_seal_needs_patients_on_both_sides(world):
    cohort = upload(world, PATIENTS.assign(hospital="South"))
    with pytest.raises(Conflict, match="No patients are sealed"):
        request(world, cohort, held_out=True)
    with pytest.raises(InputError, match="160 of 160"):
        seal_south(world, cohort)
