from tests.support.cohorts import PATIENTS, attached, settle, upload
from tests.support.tokens import api


def test_a_script_uploads_seals_asks_and_reads(site, world):
    client = api(site, world.coordinator)
    cohort = client.post("/api/v1/cohorts", data={"name": "Trial", "file": attached(PATIENTS[:120])}).json
    assert (cohort["columns"], cohort["versions"][0]["patients"]) == (list(PATIENTS), 120)
    assert client.post("/api/v1/cohorts/1/seal", json={"share": 0.25}).json["size"] == 30
    asked = client.post(
        "/api/v1/cohorts/1/reports", json={"kind": "calibration", "options": {"added": ["her2"]}}
    )
    assert (asked.status_code, asked.json["state"]) == (202, "queued")
    cohort = client.post("/api/v1/cohorts/1/versions", data={"file": attached()}).json
    assert [(one["id"], one["version"]) for one in cohort["reports"]] == [(2, 2), (1, 1)]
    settle(world)
    report = client.get("/api/v1/cohort-reports/2").json
    assert (report["state"], report["independence"][0]["label"]) == ("done", "unverified")
    assert report["result"]["censoring_aware"]["overall"]["n"] == 130
    assert client.get("/api/v1/cohort-reports/2/report.json").json == report["result"]
    assert [one["seal"]["size"] for one in client.get("/api/v1/cohorts").json["cohorts"]] == [30]


def test_options_are_described_and_checked(site, world):
    upload(world)
    client = api(site, world.coordinator)
    kinds = {one["name"]: one for one in client.get("/api/v1/cohort-report-kinds").json["kinds"]}
    assert kinds["calibration"]["options"]["properties"]["horizon"]["default"] == 10
    refused = client.post(
        "/api/v1/cohorts/1/reports", json={"kind": "calibration", "options": {"horizon": 0, "cls": 1}}
    )
    assert refused.status_code == 422
    assert [one["where"] for one in refused.json["detail"]["problems"]] == ["Horizon in years", "cls"]
    assert client.post("/api/v1/cohorts/1/reports", json={"kind": "horoscope"}).status_code == 404
    assert client.post("/api/v1/cohorts/1/seal", json={}).status_code == 422


def test_a_labs_token_reaches_no_cohort(site, world):
    upload(world)
    client = api(site, world.labs["001"])
    assert {
        client.get(f"/api/v1/{path}").status_code for path in ("cohorts", "cohorts/1", "cohort-reports/1")
    } == {403}


def test_a_script_is_told_which_option_names_the_ids_and_can_rename_and_delete(site, world):
    client = api(site, world.administrator)
    coded = PATIENTS[:5].rename(columns={"patient_id": "code"})
    refused = client.post("/api/v1/cohorts", data={"name": "Trial", "file": attached(coded)})
    assert 'id_column="COLUMN"' in refused.json["detail"]["problems"][0]["message"]
    client.post("/api/v1/cohorts", data={"name": "Trial", "file": attached(coded), "id_column": "code"})
    assert client.patch("/api/v1/cohorts/1", json={"name": "Audit"}).json["name"] == "Audit"
    assert client.delete("/api/v1/cohorts/1").status_code == 204
    assert client.get("/api/v1/cohorts/1").status_code == 404
