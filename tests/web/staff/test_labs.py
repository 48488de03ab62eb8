import io

import pytest

from monitor.program.tables.operations import AuditEntry
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import ProgramMarker
from tests.support.site import soup, words
from tests.support.tables import xlsx


@pytest.fixture
def staff(site, world):
    return site.client(world.coordinator)


def codes(page):
    return [cell.text for cell in soup(page).select("tbody th")]


def test_a_lab_is_added_found_and_deactivated_and_its_name_stays_text(staff, world):
    assert "<b>=1+1" in words(staff.send("/staff/labs/new", code=" 007 ", name="<b>=1+1 100%"))
    assert codes(staff.get("/staff/labs?q=%25")) == ["007"]
    assert codes(staff.get("/staff/labs?q=HOSPITAL+02")) == ["002"]
    staff.send(f"/staff/labs/{world.lab_ids['001']}/edit", code="001", name="Closed")
    assert codes(staff.get("/staff/labs"))[-1] == "001"
    assert world.one(AuditEntry, action="changed lab").after == {"name": "Closed", "active": False}


def test_a_code_that_files_could_not_tell_from_another_is_refused(staff, world):
    for code, cause in [
        ("Reference", "stands for the reference"),
        ("0 01", "Another lab"),
        (".", "printable"),
    ]:
        assert cause in words(staff.send("/staff/labs/new", code=code))
    assert len(world.all(Lab)) == 6


def test_a_code_can_change_until_the_lab_has_results(staff, world):
    round_id, url = world.open_round(), f"/staff/labs/{world.lab_ids['002']}/edit"
    staff.send(url, code="B", active="y")
    world.submit(round_id, "002")
    assert "cannot change" in words(staff.send(url, code="C", active="y"))
    staff.send(url, code="B", name="Renamed", active="y")
    assert world.one(Lab, code="B").name == "Renamed"


def test_a_list_adds_labs_invites_their_people_and_can_be_sent_again(staff, world):
    listed = "Our labs;;;\nLab Code;Lab name;E-mail;Contact\n"
    listed += "007;Łódź;A@example.org;Ann\n007;;b@example.org;\n;;;\nNA;;c@example.org;"
    page = staff.send("/staff/labs/list", pasted=listed)
    assert soup(page).select_one("[role=status]").text == "2 labs added."
    assert len(soup(page).select("input[readonly]")) == 3
    lab = world.one(Lab, code="007", name="Łódź")
    assert [one.name for one in world.all(User, lab_id=lab.id)] == ["Ann", "b@example.org"]
    again = staff.send("/staff/labs/list", file=(io.BytesIO(listed.encode("utf-16")), "labs.csv"))
    assert "0 labs added" in words(again)
    staff.send("/staff/labs/list", pasted="code,name\nna,Named later")
    assert world.one(Lab, code="NA").name == "Named later"


def test_a_list_with_faults_names_each_row_stores_nothing_and_is_kept(staff, world):
    listed = "code,name,email\n007,Good,a@example.org\n001,Other,\n008,Bad,nobody\n009,Twice,a@example.org"
    page = staff.send("/staff/labs/list", pasted=listed)
    assert [item.text[:5] for item in soup(page).select("[role=alert] li")] == ["row 3", "row 4", "row 5"]
    assert listed in page.text
    assert (len(world.all(Lab)), world.all(User, email="a@example.org")) == (6, [])


def test_staff_of_a_lab_cannot_invite_through_a_list(site, world):
    page = site.client(world.insider).send("/staff/labs/list", pasted="code,email\n002,me@example.org")
    assert (page.status_code, world.all(User, email="me@example.org")) == (403, [])


def test_a_long_list_is_paged_in_natural_order(staff):
    staff.send("/staff/labs/list", pasted="code\n" + "\n".join(f"X{n}" for n in range(1, 121)))
    first, second = (codes(staff.get(f"/staff/labs?q=x&page={page}")) for page in (1, 2))
    assert (len(first), first + second) == (100, [f"X{n}" for n in range(1, 121)])


def test_the_lab_and_staff_edit_the_same_caseload(site, staff, world):
    er, pr = (f"marker_{world.one(ProgramMarker, name=name).id}" for name in ("ER", "PR"))
    lab = site.client(world.labs["002"])
    assert lab.send("/lab/profile", **{er: "-1"}).status_code == 422
    page = lab.send("/lab/profile", **{er: "450", pr: ""})
    assert world.one(Lab, code="002").caseload == {"ER": 450}
    assert "lab002@example.org" in page.text
    assert "lab001" not in page.text
    staff.send(f"/staff/labs/{world.lab_ids['002']}/caseload", **{er: "500", pr: "0"})
    assert soup(lab.get("/lab/profile")).select_one(f"#{er}")["value"] == "500"


def test_a_list_whose_codes_have_lost_their_zeros_is_asked_about(staff, world):
    page = staff.send("/staff/labs/list", pasted="code\n1\n2\n9\n09")
    asked = [item.text for item in soup(page).select("[role=alert] li")]
    assert [one.split(" with ")[0] for one in asked] == [
        "row 2: Lab 1 may be lab 001",
        "row 3: Lab 2 may be lab 002",
        "row 4: Lab 9 may be lab 09",
    ]
    assert len(world.all(Lab)) == 6
    assert "2 labs added" in words(staff.send("/staff/labs/list", pasted="code\n1\n2", zeros_differ="y"))
    assert "0 labs added" in words(staff.send("/staff/labs/list", pasted="code\n1\n001"))


def test_a_bad_row_in_a_workbook_is_named_by_its_row(staff):
    workbook = xlsx(**{"Labs, 2027": [["code", "email"], ["007", "a@example.org"], ["008", "nobody"]]})
    page = staff.send("/staff/labs/list", file=(io.BytesIO(workbook.content), "labs.xlsx"))
    assert "sheet Labs, 2027, row 3:" in words(page)


def test_a_long_paste_is_held_to_the_limits_of_a_file(staff):
    rows = "".join(f"X{number},{'remark ' * 4000}\n" for number in range(25))
    for pasted, answer in ((rows, "25 labs added"), (rows * 8, "limit of 5 MB")):
        form = {"pasted": f"code,remark\n{pasted}"}
        page = staff.post(
            "/staff/labs/list", data=form, content_type="multipart/form-data", follow_redirects=True
        )
        assert answer in page.text
