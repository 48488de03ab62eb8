import stainwatch
from monitor.program.cohorts.claim_audits import MOST_PENDING
from tests.support.tokens import api

AUDITS = "/api/v1/accuracy-audits"
STUDY = {"models": 5, "markers": 50, "claimed": 70}


def test_a_script_asks_and_reads_what_the_command_prints(site, world):
    client = api(site, world.coordinator)
    asked = client.post(AUDITS, json=STUDY)
    assert (asked.status_code, asked.json["state"], asked.json["result"]) == (202, "pending", None)
    world.settle()
    found = client.get(f"{AUDITS}/1").json
    assert (found["state"], found["result"]) == ("done", stainwatch.audit(**STUDY).to_dict())


def test_impossible_studies_long_queues_and_labs_are_refused(site, world):
    client = api(site, world.coordinator)
    refused = client.post(AUDITS, json={"markers": 3})
    assert refused.status_code == 422
    assert "more markers than were measured" in refused.text
    codes = [client.post(AUDITS, json=STUDY).status_code for _ in range(MOST_PENDING + 1)]
    assert codes == [202] * MOST_PENDING + [409]
    assert api(site, world.labs["001"]).get(f"{AUDITS}/1").status_code == 403
