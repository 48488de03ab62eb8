import io

import pytest

from monitor.program.tables.operations import AuditEntry
from monitor.program.tables.rounds import Round
from monitor.program.tables.submissions import Submission
from tests.support.site import Site
from tests.support.tokens import api
from tests.support.world import CORES, RIGHT, UNDER


@pytest.fixture
def round_id(world):
    return world.open_round(markers=("ER", "PR"))


@pytest.fixture
def lab(site, world):
    return api(site, world.labs["002"])


@pytest.fixture
def url(world, round_id):
    return f"/api/v1/slides/{world.slide_id(round_id, '002')}/submissions"


def send_file(client, round_id, text, query="", **fields):
    data = {"file": (io.BytesIO(text.encode()), "results.csv"), **fields}
    return client.post(
        f"/api/v1/rounds/{round_id}/submissions{query}", data=data, headers={"Idempotency-Key": "k"}
    )


def test_a_lab_finds_its_slides_and_cores_but_no_case_or_draft(world, lab, round_id):
    draft = world.draft_round("2")
    listed = lab.get("/api/v1/rounds")
    assert [one["id"] for one in listed.json["rounds"]] == [round_id]
    slides = lab.get(f"/api/v1/rounds/{round_id}/slides")
    assert [(one["lab"], one["marker"]) for one in slides.json["slides"]] == [("002", "ER"), ("002", "PR")]
    slide = lab.get(f"/api/v1/slides/{slides.json['slides'][0]['id']}")
    assert [core["label"] for core in slide.json["cores"]] == list(CORES)
    assert "case" not in listed.text + slides.text + slide.text
    for hidden in (f"rounds/{draft}", f"rounds/{draft}/slides", f"slides/{world.slide_id(draft, '002')}"):
        assert lab.get(f"/api/v1/{hidden}").status_code == 404


def test_imported_history_whose_cores_may_be_case_ids_is_not_offered_to_labs(world, lab, round_id, url):
    with world.write() as tx:
        tx.get_one(Round, round_id).imported = True
    assert lab.get("/api/v1/rounds").json == {"rounds": []}
    assert lab.get(url.removesuffix("/submissions")).status_code == 404


def test_a_dry_run_shows_what_was_understood_and_stores_nothing(any_world):
    world, lab = any_world, api(Site(any_world), any_world.labs["002"])
    url = f"/api/v1/slides/{world.slide_id(world.open_round(), '002')}/submissions"
    answer = lab.post(f"{url}?dry_run=true", json={"entries": {"a1": 5, "A2": "neg", "A3": None}})
    assert (answer.status_code, answer.json["id"]) == (200, None)
    assert [call["understood"] for call in answer.json["calls"][:3]] == [
        "Low positive, 5%",
        "Negative",
        "Not reported",
    ]
    assert lab.post(f"{url}?dryrun=true", json={"entries": RIGHT}).status_code == 422
    assert world.all(Submission) == world.all(AuditEntry, action="submitted results") == []


def test_a_retry_is_stored_once_even_after_a_correction_and_the_deadline(world, lab, round_id, url):
    def send(entries):
        return lab.post(url, json={"entries": entries}, headers={"Idempotency-Key": "run-1"})

    first = send(RIGHT)
    lab.post(url, json={"entries": UNDER, "protocol": {"lot": "L2"}})
    world.close(round_id)
    again = send(RIGHT)
    assert (first.status_code, again.status_code, again.json) == (201, 201, first.json)
    assert "Different results" in send(UNDER).json["message"]
    assert lab.post(f"{url}?dry_run=true", json={"entries": RIGHT}).status_code == 409
    assert [one["version"] for one in lab.get(url).json["versions"]] == [2, 1]


def test_the_protocol_is_carried_forward_field_by_field(lab, url):
    lab.post(url, json={"entries": RIGHT, "protocol": {"clone": "SP1", "lot": "L1", "vendor": "V"}})
    answer = lab.post(url, json={"entries": RIGHT, "protocol": {"lot": "L2", "vendor": ""}})
    assert answer.json["protocol"] == {"clone": "SP1", "lot": "L2"}
    assert lab.post(url, json={"entries": RIGHT, "protocol": {"clon": "x"}}).status_code == 422


def test_every_bad_entry_is_named_and_nothing_is_stored(world, lab, url):
    answer = lab.post(url, json={"entries": RIGHT | {"A1": "<10%", "B2": "maybe"}})
    assert answer.status_code == 422
    assert [problem["core"] for problem in answer.json["detail"]["problems"]] == ["A1", "B2"]
    twice = lab.post(url, data='{"entries": {"A1": "P", "A1": "N"}}', content_type="application/json")
    assert (twice.status_code, "given twice" in twice.json["message"]) == (400, True)
    assert world.all(Submission) == []


def test_a_file_stores_all_its_markers_or_none(world, lab, round_id):
    text = "Core;ER;PR\nA1;90%;negative\nA2;0%;2,5%\n"
    assert send_file(lab, round_id, text.replace("negative", "maybe")).status_code == 422
    assert send_file(lab, round_id, text, "?dry_run=true").status_code == 200
    assert world.all(Submission) == []
    for _ in range(2):
        er, pr = send_file(lab, round_id, text).json["submissions"]
    assert (er["calls"][0]["percent"], pr["calls"][1]["percent"]) == (90, 2.5)
    assert len(world.all(Submission)) == 2


def test_a_files_protocol_replaces_the_one_carried_forward(world, lab, round_id):
    world.submit(round_id, "002", protocol={"clone": "6F11", "lot": "L1", "platform": "Bond"})
    (stored,) = send_file(lab, round_id, "Marker,Core,Percent,Clone,Lot\nER,A1,90,SP1,").json["submissions"]
    assert stored["protocol"] == {"clone": "SP1", "platform": "Bond"}


def test_staff_enter_a_file_for_a_named_lab_with_a_reason(site, world, round_id):
    staff, text = api(site, world.coordinator), "core,result\nA1,positive\n"
    for lacking in ({"lab": "003"}, {"reason": "By fax"}):
        assert send_file(staff, round_id, text, marker="PR", **lacking).status_code == 422
    (stored,) = send_file(staff, round_id, text, marker="PR", lab="003", reason="By fax").json["submissions"]
    assert stored["slide_id"] == world.slide_id(round_id, "003", "PR")


def test_neither_another_lab_nor_its_staff_reach_a_lab_s_results(site, world, lab, round_id, url):
    stored = f"/api/v1/submissions/{lab.post(url, json={'entries': RIGHT}).json['id']}"
    assert lab.get(stored).json["calls"][0]["raw"] == "P"
    other, insider = api(site, world.labs["003"]), api(site, world.insider)
    assert [other.get(one).status_code for one in (url, stored)] == [404, 404]
    assert other.post(url, json={"entries": RIGHT}).status_code == 404
    assert send_file(other, round_id, "core,ER\nA1,P", lab="002").status_code == 422
    assert insider.get(stored).status_code == 403
    assert insider.post(f"{url}?dry_run=true", json={"entries": RIGHT, "reason": "x"}).status_code == 403
