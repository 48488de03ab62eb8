import io
import zipfile

import pandas as pd
import pytest

from monitor.program.tables.publications import Publication
from tests.support.publishing import (
    BORDERLINE,
    published_round,
    rule,
    undrawn,  # noqa: F401
)
from tests.support.site import fields_of, soup, words
from tests.support.world import CODES

pytestmark = pytest.mark.usefixtures("undrawn")


def test_staff_see_warnings_publish_follow_progress_and_amend(world, site):
    round_id = world.closed_round(wrong=dict.fromkeys(CODES[1:4], BORDERLINE))
    url, staff = f"/staff/rounds/{round_id}/publication", site.client(world.coordinator)
    page = staff.get(url)
    assert "ER: 3 of 6 labs are unsatisfactory." in words(page)
    assert "pass mark" not in words(site.client(world.insider).get(url))
    assert site.client(world.insider).send(url).status_code == 403
    rule(world, round_id, "C10")
    world.settle()
    refused = staff.send(url, **fields_of(page))
    assert "Ruling on ER core C10" in words(refused)
    assert soup(staff.send(url, **fields_of(refused))).select("[data-working]")
    world.settle()
    assert "SW-0001 In force Authorised by coordinator" in words(staff.get(url))
    for core in ("A1", "A2"):
        rule(world, round_id, core)
    world.settle()
    assert "An amendment is due" in words(staff.get(url))
    assert staff.send(url, reason="").status_code == 422
    staff.send(url, reason="Folds")
    world.settle()
    assert "Verdicts that changed Lab Marker Before After 002 ER Unsatisfactory Satisfactory 003" in words(
        staff.get(url)
    )
    as_first_published = pd.read_csv(io.BytesIO(staff.get("/staff/publications/1/results.csv").data))
    assert as_first_published["fn"].tolist() == [0, 4, 4, 4, 0, 0]
    assert staff.get("/staff/publications/2/results.xlsx").status_code == 200


def test_an_appeal_goes_from_the_labs_page_to_someone_uninvolved_and_back(world, site):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    lab = site.client(world.labs["002"])
    link = soup(lab.get(f"/lab/results/{round_id}")).find("a", string="Appeal ER")["href"]
    assert "ER Waiting" in words(lab.send(link, grounds="Our slide was cracked"))
    assert "cracked" not in words(site.client(world.labs["003"]).get(f"/lab/results/{round_id}"))
    authoriser, other = site.client(world.coordinator), site.client(world.administrator)
    assert "Lab 002, ER, round 1 Unsatisfactory" in words(other.get("/staff/appeals"))
    assert "cannot decide. Those who can: administrator, insider." in words(
        authoriser.get("/staff/appeals/1")
    )
    assert authoriser.send("/staff/appeals/1", outcome="reject", explanation="No").status_code == 403
    assert other.send("/staff/appeals/1", explanation="No outcome chosen").status_code == 422
    other.send("/staff/appeals/1", outcome="not evaluable", explanation="It was cracked.")
    world.settle()
    page = words(lab.get(f"/lab/results/{round_id}"))
    assert "changed from unsatisfactory to not evaluable" in page
    assert "Upheld by administrator" in page
    assert len(world.all(Publication)) == 2


def test_only_impartial_staff_download_the_export(world, site):
    world.submit(world.open_round(), "002")
    archive = zipfile.ZipFile(io.BytesIO(site.client(world.coordinator).get("/staff/export.zip").data))
    assert archive.namelist() == ["results.csv", "settings.json"]
    assert site.client(world.insider).get("/staff/export.zip").status_code == 403
