import pytest

from monitor.analysis.thresholds import Thresholds
from monitor.program.rounds import defaults
from monitor.program.tables.rounds import Round
from tests.support.tokens import api

ROUND = {"name": "2030-1", "markers": ["ER", "pgr"], "deadline": "2130-03-01T17:00:00+01:00"}


@pytest.fixture
def staff(site, world):
    return api(site, world.coordinator)


def test_a_script_takes_a_round_from_nothing_to_closed(staff, world):
    world.do(
        defaults.change, world.coordinator, thresholds=Thresholds(pass_mark=0.95), time_zone="Europe/Oslo"
    )
    assert staff.post("/api/v1/labs", json={"code": "007", "name": "New"}).status_code == 201
    made = staff.post("/api/v1/rounds", json=ROUND | {"rules": {"consensus": 0.7}}).json
    assert (made["rules"]["pass_mark"], made["rules"]["consensus"], made["time_zone"]) == (
        0.95,
        0.7,
        "Europe/Oslo",
    )
    url = f"/api/v1/rounds/{made['id']}"
    assert "Enter the array map" in staff.post(f"{url}/open").json["message"]
    assert staff.put(f"{url}/array-map", json={"cores": {"a2": "007", "A1": "NA"}}).status_code == 200
    assert staff.get(f"{url}/array-map").json == {"cores": {"A1": "NA", "A2": "007"}}
    enrolment = {"labs": {"ER": ["001", "007"], "PR": ["007"]}, "reference_labs": ["001"]}
    assert staff.put(f"{url}/enrolment", json=enrolment).json == enrolment
    assert staff.put(f"{url}/reference", json={"marker": "ER", "entries": {"A1": "P"}}).status_code == 204
    assert staff.post(f"{url}/open").json["state"] == "open"
    assert staff.put(f"{url}/enrolment", json=enrolment | {"reference_labs": []}).status_code == 409
    moved = staff.put(f"{url}/schedule", json={"deadline": "2130-04-01T00:00:00Z"}).json
    assert (moved["deadline"], moved["time_zone"]) == ("2130-04-01T00:00:00Z", "Europe/Oslo")
    assert staff.delete(url).status_code == 409
    assert staff.post(f"{url}/close").json["state"] == "closed"

    following = staff.post("/api/v1/rounds", json=ROUND | {"name": "2", "copy_labs_from": made["id"]}).json
    assert staff.get(f"/api/v1/rounds/{following['id']}/enrolment").json == enrolment
    assert staff.delete(f"/api/v1/rounds/{following['id']}").status_code == 204


def test_an_unsound_round_is_refused(staff, world):
    for change in (
        {"deadline": "2130-03-01T17:00:00"},
        {"deadline": "9999-12-31T23:59:59-12:00"},
        {"time_zone": "../etc"},
        {"markers": ["No such marker"]},
        {"rules": {"persistent_rounds": 9}},
        {"rules": {"reference_labs": ["001"]}},
        {"pass_mark": 0.5},
    ):
        assert staff.post("/api/v1/rounds", json=ROUND | change).status_code == 422
    assert world.all(Round) == []


def test_an_unknown_lab_or_marker_is_named_not_skipped(staff, world):
    url = f"/api/v1/rounds/{world.draft_round()}/enrolment"
    assert "no lab “9”" in staff.put(url, json={"labs": {"ER": ["001", "9"]}}).json["message"]
    assert "PR is not one of" in staff.put(url, json={"labs": {"PR": ["001"]}}).json["message"]
    assert len(staff.get(url).json["labs"]["ER"]) == 6


def test_staff_of_a_lab_neither_read_nor_set_an_unpublished_array(site, world):
    insider, url = api(site, world.insider), f"/api/v1/rounds/{world.draft_round()}"
    assert insider.get(f"{url}/array-map").status_code == 403
    assert insider.put(f"{url}/array-map", json={"cores": {"A1": "x"}}).status_code == 403
    assert insider.put(f"{url}/reference", json={"marker": "ER", "entries": {}}).status_code == 403


def test_a_lab_is_changed_field_by_field(staff, world):
    changed = staff.patch(f"/api/v1/labs/{world.lab_ids['003']}", json={"active": False}).json
    assert (changed["name"], changed["active"]) == ("Synthetic hospital 003", False)
    assert staff.get("/api/v1/labs?q=003").json == {"labs": [changed], "next_page": None}


def test_a_threshold_is_judged_against_the_programs_others(staff, world):
    world.do(defaults.change, world.coordinator, thresholds=Thresholds(persistent_window=10))
    refused = staff.post("/api/v1/rounds", json=ROUND | {"rules": {"persistent_rounds": 11}})
    assert "11 bad rounds of the last 10" in refused.json["message"]
    made = staff.post("/api/v1/rounds", json=ROUND | {"rules": {"persistent_rounds": 9}})
    assert (made.json["rules"]["persistent_rounds"], made.json["rules"]["persistent_window"]) == (9, 10)
