import io

import pandas as pd
import pytest

import stainwatch
from monitor.wording import interval, percent
from tests.support.frailty import breast_prognosis, stored_report
from tests.support.site import soup, words

FACTORS = {"age": 60, "er": "negative", "grade": "G3", "nodes": "positive"}
FORM = {f"factor_{number}": value for number, value in enumerate(FACTORS.values())} | {
    "at": 400,
    "horizon": 730,
}


@pytest.fixture
def page(world):
    return f"/staff/cohorts/reports/{stored_report(world).id}/predict"


def expected_risk():
    patient = pd.DataFrame([FACTORS | {"recurrence_times": "31; 366"}])
    return stainwatch.predict(patient, breast_prognosis(), 400, 730).risk(0, "exactly")


def test_staff_enter_recurrence_dates_and_see_the_risk_curves(site, world, page):
    client = site.client(world.coordinator)
    assert "not for treatment decisions" in words(client.get(page))
    dates = {"entry": "2020-01-01", "recurrence_times": "2020-02-01\r\n1 Jan 2021", "at": "2021-02-04"}
    response = client.send(page, **FORM | dates)
    assert interval(expected_risk(), percent) in words(response)
    assert "not for treatment decisions" in words(response)
    assert len(soup(response).select("figure img")) == 2


@pytest.mark.parametrize(
    ("change", "place", "cause"),
    [
        ({"factor_0": 600}, "#factor_0-error", "far outside the cohort's range"),
        ({"recurrence_times": "2020-02-01"}, "#recurrence_times-error", "date of entry too."),
        ({"horizon": "nan"}, "#horizon-error", "finite"),
        ({"horizon": 9000}, "[role=alert]", "past the cohort's longest follow-up"),
    ],
)
def test_a_mistake_is_shown_where_it_was_made(site, world, page, change, place, cause):
    response = site.client(world.coordinator).send(page, **FORM | change)
    assert response.status_code == 422
    assert cause in soup(response).select_one(place).text


def test_a_file_of_patients_comes_back_as_a_table_or_a_spreadsheet(site, world, page):
    def send(output):
        rows = b"id,age,er,grade,nodes,recurrence_times\n"
        rows += b"=1+1,60,negative,G3,positive,31;366\n<b>,50,Positive,G1,negative,\n"
        fields = {"file": (io.BytesIO(rows), "patients.csv"), "at": 400, "horizon": 730, "output": output}
        return site.client(world.coordinator).send(f"{page}/file", **fields)

    assert f"=1+1 400 days 2 {interval(expected_risk(), percent)}" in words(send("page"))
    sheets = pd.read_excel(io.BytesIO(send("xlsx").data), sheet_name=None, engine="openpyxl")
    sheet = sheets["predictions"]
    assert sheet["id"].tolist() == ["=1+1", "<b>"]
    assert sheet["exactly"][0] == pytest.approx(expected_risk().estimate)
    about = " ".join(sheets["about"]["text"])
    for context in ("Within 730 days", "not for treatment decisions", "Synthetic <cohort>, version 1"):
        assert context in about
