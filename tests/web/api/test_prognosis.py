import io

import pytest

import stainwatch
from tests.support.frailty import breast_cohort, breast_prognosis, request_report, stored_report
from tests.support.tokens import api
from tests.support.world import UNDER

FACTORS = {"age": 60, "er": "negative", "grade": "G3", "nodes": "positive"}


def test_a_script_predicts_from_times_dates_or_a_file(site, world):
    client, url = (
        api(site, world.coordinator),
        f"/api/v1/cohort-reports/{stored_report(world).id}/predictions",
    )
    patients = [
        {"factors": FACTORS, "recurrences": [31, 366]},
        {
            "factors": FACTORS,
            "entry": "2020-01-01",
            "recurrences": ["2020-02-01", "2021-01-01"],
            "at": "2021-02-04",
        },
    ]
    timed, dated = client.post(url, json={"patients": patients, "at": 400}).json["patients"]
    assert timed == dated | {"id": "1"}
    assert timed["at_least"]["estimate"] > timed["ignored"]["estimate"]

    frame = breast_cohort().head(30)
    sent = client.post(
        f"{url}/file", data={"file": (io.BytesIO(frame.to_csv(index=False).encode()), "a.csv"), "at": 900}
    )
    direct = stainwatch.predict(frame, breast_prognosis(), 900).to_dict()
    assert [one["exactly"]["high"] for one in sent.json["patients"]] == [
        one["exactly"]["high"] for one in direct["patients"]
    ]

    refused = client.post(
        url, json={"patients": [{"factors": FACTORS | {"er": "unsure"}, "recurrences": []}]}
    )
    assert refused.status_code == 422
    assert "column er" in refused.json["message"]


def test_a_report_that_is_not_finished_predicts_nothing(site, world):
    url = f"/api/v1/cohort-reports/{request_report(world).id}/predictions"
    assert api(site, world.coordinator).post(url, json={"patients": [{"recurrences": []}]}).status_code == 409


def test_a_script_links_a_cohort_and_reads_each_labs_impact(site, world):
    world.closed_round(wrong={"005": UNDER})
    client, report = api(site, world.coordinator), stored_report(world)
    (er,) = (one for one in client.get("/api/v1/marker-links").json["markers"] if one["name"] == "ER")
    url = f"/api/v1/marker-links/{er['id']}"
    assert (
        client.put(url, json={"report_id": report.id, "column": "er", "cutoff": "other"}).status_code == 422
    )
    assert client.put(url, json={"report_id": report.id, "column": "er"}).json["pending"]
    assert client.get(f"{url}/impact").json["labs"] == []
    world.settle()
    found = client.get(f"{url}/impact").json
    worst, prevalence = found["labs"][0], found["basis"]["effect"]["prevalence"]["estimate"]
    assert (worst["lab"], worst["wrongly_called_per_year"]["estimate"]) == ("005", None)
    assert "no caseload" in worst["wrongly_called_per_year"]["note"]
    assert worst["wrongly_negative"]["estimate"] == pytest.approx(400 * prevalence)
    assert api(site, world.insider).get(f"{url}/impact").status_code == 403
    assert client.delete(url).status_code == 204
    assert client.get(f"{url}/impact").status_code == 404
