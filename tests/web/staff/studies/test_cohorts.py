import io

import openpyxl
import pytest
from pypdf import PdfReader

from monitor.program.cohorts.kinds import all_kinds
from monitor.program.tables.cohorts import CohortReport
from tests.support.cohorts import PATIENTS, SOUTH, attached, build, upload
from tests.support.site import soup, words

MAPPING = "/staff/cohorts/1/reports/calibration"


@pytest.fixture
def staff(site, world):
    return site.client(world.coordinator)


def as_shown(response):
    """What a browser would send if nothing were changed."""
    form, sent = soup(response).select_one("main form"), {}
    for field in form.select("input[name]:not([type=checkbox]), input[checked]"):
        sent.setdefault(field["name"], []).append(field.get("value", ""))
    return sent | {
        field["name"]: (field.select_one("[selected]") or field.option)["value"]
        for field in form.select("select")
    }


def test_staff_upload_map_wait_and_download(staff, world):
    hostile = "=HYPERLINK(1)<b>#x"
    patients = PATIENTS.rename(columns={"time_years": "FU"}).replace({"her2": {"positive": hostile}})
    assert "No cohorts yet" in words(staff.get("/staff/cohorts"))
    assert "160 patients" in words(staff.send("/staff/cohorts/new", name="Trial", file=attached(patients)))
    form = as_shown(staff.get(MAPPING))
    assert (form["predicted"], form["status"], form["time"]) == ("predicted_survival", "status", "")
    assert "Waiting for a worker" in words(staff.send(MAPPING, **form | {"time": "FU", "added": ["her2"]}))
    assert staff.get("/staff/cohorts/reports/1.pdf").status_code == 409
    world.settle()
    page = words(staff.get("/staff/cohorts/reports/1"))
    assert "Trial, version 1" in page and "independence not verified" in page and hostile in page
    pdf = PdfReader(io.BytesIO(staff.get("/staff/cohorts/reports/1.pdf").data))
    assert "independence not verified" in pdf.pages[0].extract_text()
    workbook = openpyxl.load_workbook(io.BytesIO(staff.get("/staff/cohorts/reports/1.xlsx").data))
    assert [cell.data_type for cell in workbook["subgroups"]["C"] if cell.value == hostile] == ["s", "s"]
    assert staff.get("/staff/cohorts/reports/1.json").json["censoring_aware"]["overall"]["n"] == 160


def test_a_failed_report_says_why_and_offers_its_options_again(staff, world):
    build(world, upload(world), horizon=40, in_tool=["er"])
    page = staff.get("/staff/cohorts/reports/1")
    assert "Nobody was followed for 40 years" in words(page)
    again = as_shown(staff.get(soup(page).find("a", string="Change the options")["href"]))
    assert (again["horizon"], again["in_tool"]) == (["40.0"], ["er"])


def test_a_wrong_option_is_marked_and_nothing_is_queued(staff, world):
    upload(world)
    page = staff.send(MAPPING, **as_shown(staff.get(MAPPING)) | {"horizon": "-1"})
    assert page.status_code == 422
    assert "greater than 0" in soup(page).select_one("#horizon-error").text
    assert world.all(CohortReport) == []


def test_the_cohort_page_lists_each_use_of_the_held_out_set(staff, world):
    upload(world)
    assert f"Sealed {SOUTH} patients" in words(
        staff.send("/staff/cohorts/1/seal", by="column", column="hospital", value="South")
    )
    staff.send(MAPPING, **as_shown(staff.get(MAPPING)), use_held_out_set="y")
    assert "Their uses: Report 1" in words(
        staff.send("/staff/cohorts/1/versions", file=attached(PATIENTS[1:]))
    )


@pytest.mark.parametrize("genes", [0, 500])
def test_every_kind_has_a_form_that_stays_small_however_wide_the_file(staff, world, genes):
    upload(
        world, PATIENTS[:5].reindex(columns=[*PATIENTS, *(f"gene{n}" for n in range(genes))], fill_value=1)
    )
    for name, kind in all_kinds().items():
        page = staff.get(f"/staff/cohorts/1/reports/{name}")
        assert {field["name"] for field in soup(page).select("main [name]")} >= set(kind.options.model_fields)
        assert "gene400" not in page.text


def test_labs_and_assessors_reach_no_cohort_page(site, world):
    build(world, upload(world), horizon=40)
    paths = (
        "",
        "/new",
        "/1",
        "/1/versions",
        "/1/seal",
        "/1/reports/calibration",
        "/reports/1",
        "/reports/1.json",
    )
    for outsider in (world.labs["001"], world.assessor):
        assert {site.client(outsider).get(f"/staff/cohorts{path}").status_code for path in paths} == {403}
