import io

import openpyxl
import pytest
from pypdf import PdfReader

from monitor.program.cohorts.kinds import all_kinds
from monitor.program.tables.cohorts import CohortReport, CohortVersion, Seal
from tests.monitor.program.cohorts.test_cohort_files import KEY, workbook
from tests.support.cohorts import PATIENTS, SOUTH, attached, build, request, seal_south, upload
from tests.support.site import fields_of, soup, words

MAPPING = "/staff/cohorts/1/reports/calibration"
SEAL = "/staff/cohorts/1/seal"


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
    asked = staff.send(SEAL, by="column", column="hospital", value="South")
    assert f"seals {SOUTH} of the 160 patients in version 1: those whose hospital is South" in words(asked)
    assert world.all(Seal) == []
    assert f"Sealed {SOUTH} patients" in words(staff.send(SEAL, **fields_of(asked)))
    sealed_ids = set(PATIENTS.patient_id[PATIENTS.hospital == "South"])
    first_ids = [row.td.text for row in soup(staff.get(MAPPING)).select("tbody tr")]
    assert first_ids == [one for one in PATIENTS.patient_id if one not in sealed_ids][:5]
    staff.send(MAPPING, **as_shown(staff.get(MAPPING)), use_held_out_set="y")
    assert "Their uses: Report 1" in words(
        staff.send("/staff/cohorts/1/versions", file=attached(PATIENTS[1:]))
    )


def test_nothing_is_sealed_by_default_or_against_what_was_typed(staff, world):
    upload(world)
    typed = fields_of(staff.get(SEAL)) | {"column": "hospital", "value": "South"}
    assert "Choose one" in words(staff.send(SEAL, **typed))
    assert "also gave a column" in words(staff.send(SEAL, **typed, by="share"))
    assert "Its values are: North, South" in words(staff.send(SEAL, **typed | {"value": "S"}, by="column"))
    asked = staff.send(SEAL, by="share", share="25")
    assert "seals 40 of the 160 patients" in words(asked)
    assert world.all(Seal) == []
    assert "Sealed 40 patients" in words(staff.send(SEAL, **fields_of(asked)))


def test_the_sheet_and_the_ids_are_asked_for_once(staff, world):
    def send(url, rows, **fields):
        content = workbook(Key=KEY, Data=[["Code", "age"], *rows]).content
        return staff.send(url, file=(io.BytesIO(content), "cohort.xlsx"), **fields)

    def offered(page, name):
        return [option["value"] for option in soup(page).select(f"select[name={name}] option")]

    rows = [["<b>A", 50], ["B", 60]]
    assert offered(send("/staff/cohorts/new", rows, name="T"), "sheet") == ["", "Key", "Data"]
    page = send("/staff/cohorts/new", rows, name="T", sheet="Data")
    assert offered(page, "id_column") == ["", "Code", "age"]
    assert "Code age <b>A 50 B 60" in words(page)
    assert world.all(CohortVersion) == []
    assert "2 patients" in words(send("/staff/cohorts/new", rows, **fields_of(page) | {"id_column": "Code"}))
    assert "Version 2: 3 patients" in words(send("/staff/cohorts/1/versions", [*rows, ["C", 70]]))


def test_a_browser_keeps_the_file_while_the_page_asks_about_it(site, world, chromium):
    file = {"name": "cohort.csv", "mimeType": "text/csv", "buffer": b"Code,age\nA,50\nB,60"}
    with site.browser_page(chromium, world.coordinator) as page:
        page.goto("/staff/cohorts/new")
        page.fill("#name", "Trial")
        page.set_input_files("#file", file)
        page.click("main button")
        page.select_option("#id_column", "Code")
        page.click("main button")
        page.wait_for_selector("text=Uploaded. Choose a report")
    assert world.one(CohortVersion).id_column == "Code"


def test_a_doubt_names_the_field_and_the_next_report_remembers_the_answer(staff, world):
    upload(world, PATIENTS.assign(vital=PATIENTS.status + 1).drop(columns="status"))
    build(world, 1, status="vital")
    assert "give “2” under “Values that mean death”" in words(staff.get("/staff/cohorts/reports/1"))
    request(world, 1, status="vital", died="2")
    form = fields_of(staff.get(MAPPING))
    assert (form["status"], form["died"], form["time"]) == ("vital", "2", "time_years")


def test_a_cohort_is_renamed_and_deleted(site, staff, world):
    upload(world)
    assert "Renamed" in words(staff.send("/staff/cohorts/1/rename", name="Audit"))
    administrator = site.client(world.administrator)
    assert administrator.send("/staff/cohorts/1/delete", name="Trial").status_code == 422
    assert "No cohorts yet" in words(administrator.send("/staff/cohorts/1/delete", name="Audit"))
    assert staff.get("/staff/cohorts/1").status_code == 404


def test_changing_the_options_of_a_failed_held_out_report_keeps_the_tick(staff, world):
    seal_south(world, upload(world))
    failed = build(world, 1, held_out=True, horizon=50)
    again = soup(staff.get(f"/staff/cohorts/reports/{failed.id}")).find("a", string="Change the options")
    assert soup(staff.get(again["href"])).select_one("#use_held_out_set").has_attr("checked")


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
