"""What a page left open may not do, and what must not get in its way."""

import datetime as dt
import io

import pytest

from monitor.program.alerts import actions
from monitor.program.publishing import appeals
from monitor.program.rounds import slides
from monitor.program.tables.alerts import Alert, AlertEvent
from monitor.program.tables.base import now
from monitor.program.tables.operations import HandledRequest
from monitor.program.tables.people import ApiToken, Lab
from monitor.program.tables.publications import Appeal, Publication
from monitor.program.tables.rounds import Core, Ruling, Slide
from monitor.program.tables.submissions import Draft
from tests.support.accounts import PASSWORD, quick_hashing, with_password  # noqa: F401
from tests.support.publishing import BORDERLINE, publish, published_round, rule, undrawn  # noqa: F401
from tests.support.site import fields_of, soup, words
from tests.support.world import CORES, RIGHT, UNDER

pytestmark = pytest.mark.usefixtures("undrawn")

BROWSER = {"Origin": "http://localhost"}


def changes_in(response):
    assert response.status_code == 409
    lines = [line.select("th, td") for line in soup(response).select("#stale tbody tr")]
    return {label.text: (before.text, after.text) for label, before, after in lines}


def form_for(response, action):
    inputs = soup(response).select(f"form[action$='/{action}'] input")
    return {one["name"]: one["value"] for one in inputs}


def test_an_appeal_is_not_upheld_over_a_ruling_that_its_decider_has_not_seen(site, world):
    round_id = published_round(world, wrong={"002": BORDERLINE, "003": BORDERLINE})
    appeal = world.do(appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "A1 was folded")
    url, decider = f"/staff/appeals/{appeal.id}", site.client(world.administrator)
    left_open = fields_of(decider.get(url)) | {"outcome": "satisfactory", "explanation": "You are right"}
    rule(world, round_id, "A1")

    refused = decider.post(url, data=left_open)
    assert changes_in(refused)["Ruling on ER core A1"] == ("–", "Void: Folded section")
    assert fields_of(refused)["explanation"] == "You are right"
    assert (world.one(Appeal).state, len(world.all(Publication))) == ("open", 1)


def test_a_ruling_is_not_confirmed_on_a_preview_that_a_submission_outdated(site, world):
    round_id = world.open_round()
    world.submit(round_id, "002")
    url, staff = f"/staff/cores/{world.one(Core, label='A1').id}", site.client(world.coordinator)
    preview = staff.post(url, data=fields_of(staff.get(url)) | {"ruling": "void", "reason": "Folded"})
    world.submit(round_id, "003", RIGHT | dict.fromkeys(CORES[:2], "N"))

    refused = staff.post(url, data=fields_of(preview))
    assert changes_in(refused)["Lab 003, ER results"] == ("–", "Version 1")
    assert world.all(Ruling) == []
    assert "No verdict would change" in words(refused), "it comes with a new preview"
    assert staff.post(url, data=fields_of(refused)).status_code == 302


def test_a_refit_does_not_stop_a_publication_and_a_colleagues_does(site, world):
    round_id = world.closed_round()
    url, staff = f"/staff/rounds/{round_id}/publication", site.client(world.coordinator)
    ours, theirs = (fields_of(staff.get(url)) for _ in range(2))
    world.submit(world.open_round("2"), "002", UNDER)
    world.settle()
    assert staff.post(url, data=theirs).status_code == 302
    world.settle()

    refused = staff.post(url, data=ours)
    assert changes_in(refused)["Round"] == ("Closed", "Published")
    assert "required" not in words(refused)


def test_work_on_an_alert_goes_on_beside_refits_and_colleagues(site, world):
    round_id = world.open_round()
    world.submit_all(round_id, {"002": UNDER, "006": None})
    world.settle()
    alert = world.one(Alert)
    url, staff = f"/staff/alerts/{alert.id}", site.client(world.coordinator)
    page, dismissal = staff.get(url), fields_of(staff.get(f"{url}/dismiss")) | {"words": "A typing slip"}
    world.submit(round_id, "006")
    world.settle()
    world.do(actions.comment, world.administrator, alert.id, "I will ring them")
    assert staff.post(f"{url}/acknowledge", data=form_for(page, "acknowledge")).status_code == 302
    assert staff.post(f"{url}/assign", data=form_for(page, "assign") | {"assignee": 1}).status_code == 302

    world.submit(round_id, "002", RIGHT | dict.fromkeys(CORES[:15], "N"))
    world.settle()
    assert staff.post(f"{url}/comment", data=form_for(page, "comment") | {"words": "Rang"}).status_code == 302
    assert len(world.all(AlertEvent, kind="comment")) == 2
    assert "Finding" in changes_in(staff.post(f"{url}/dismiss", data=dismissal))


def test_a_labs_forms_do_not_outdate_each_other(site, world):
    round_id = world.open_round(markers=("ER", "PR"))
    lab, staff = site.client(world.labs["002"]), site.client(world.coordinator)
    grid_url = f"/lab/slides/{world.slide_id(round_id, '002')}/results"
    details_url = f"/staff/labs/{world.lab_ids['002']}/edit"
    review = lab.post(grid_url, data=fields_of(lab.get(grid_url)) | {"1:core:A1": "P", "step": "review"})
    details, caseload = fields_of(staff.get(details_url)), fields_of(lab.get("/lab/profile"))
    world.submit(round_id, "002", marker="PR", protocol={"lot": "L1"})
    world.submit(round_id, "003")

    assert lab.post(grid_url, data=fields_of(review) | {"step": "send"}).status_code == 302
    assert lab.post("/lab/profile", data=caseload | {"marker_1": 300}).status_code == 302
    assert staff.post(details_url, data=details | {"name": "Renamed"}).status_code == 302


def test_two_people_book_slides_in_but_never_over_each_other(site, world):
    round_id = world.open_round()
    url, staff = f"/staff/rounds/{round_id}/returns", site.client(world.coordinator)
    theirs, ours = (world.slide_id(round_id, code) for code in ("002", "003"))
    yesterday = now().date() - dt.timedelta(days=1)
    left_open = fields_of(staff.get(url)) | {"day": now().date()}
    world.do(slides.record_returns, world.administrator, round_id, [theirs], yesterday)

    refused = staff.post(url, data=left_open | {"slide": [theirs, ours]})
    assert "Lab 002, ER, round 1: someone has booked it in already" in words(refused)
    assert staff.post(url, data=fields_of(refused)).status_code == 302
    assert [world.one(Slide, id=one).returned_on for one in (theirs, ours)] == [yesterday, now().date()]


def test_changes_are_named_and_scaled_as_their_forms_have_them(site, world):
    staff = site.client(world.coordinator)
    for url, typed, expected in [
        ("/staff/manage/settings", {"pass_mark": 92.5}, {"Pass mark": ("90%", "92.5%")}),
        ("/staff/markers/1", {"low_positive_to": 20}, {"Low positive up to": ("10%", "20%")}),
    ]:
        left_open = fields_of(staff.get(url))
        staff.post(url, data=fields_of(staff.get(url)) | typed)
        assert expected.items() <= changes_in(staff.post(url, data=left_open)).items()


def test_a_page_from_before_forms_had_versions_changes_nothing(site, world):
    url, staff = f"/staff/labs/{world.lab_ids['002']}/edit", site.client(world.coordinator)
    for version in ({}, {"version_shown": "garbled"}):
        refused = staff.post(url, data={"code": "002", "name": "Typed"} | version, headers=BROWSER)
        assert list(changes_in(refused)) == ["This page"]
    assert world.all(Lab, name="Typed") == []
    assert staff.post(url, data=fields_of(refused), headers=BROWSER).status_code == 302

    draft_url = f"/lab/slides/{world.slide_id(world.open_round(), '002')}/draft"
    saved = site.client(world.labs["002"]).post(draft_url, data={"1:core:A1": "P"}, headers=BROWSER)
    assert (saved.status_code, world.all(Draft)) == (409, [])


def test_a_refused_upload_does_not_use_up_its_form(site, world):
    staff, url = site.client(world.coordinator), "/staff/labs/list"
    form = fields_of(staff.get(url))
    site.app.config["MAX_CONTENT_LENGTH"] = 10_000
    for content, status in [(b"x" * 20_000, 413), (b"PK\x03\x04\xff", 422), (b"code\n050\n", 302)]:
        assert staff.post(url, data=form | {"file": (io.BytesIO(content), "labs.csv")}).status_code == status
    cut_short = staff.post(url, data=b"--b\r\nContent-Dis", content_type="multipart/form-data; boundary=b")
    assert cut_short.status_code in (400, 422)
    assert len(world.all(HandledRequest)) == 1


def test_a_new_token_can_be_reloaded_for_an_hour_and_is_stored_unreadably(site, world, caplog):
    caplog.set_level("INFO")
    with_password(world, world.coordinator)
    staff, url = site.client(world.coordinator), "/account/tokens"
    form = fields_of(staff.get(url)) | {"current": PASSWORD, "name": "LIS"}
    address = staff.post(url, data=form).location
    token = soup(staff.get(address)).select_one("input[readonly]")["value"]
    assert token in staff.send(url, **form).text
    assert len(world.all(ApiToken)) == 1

    kept = world.one(HandledRequest)
    written = repr([vars(kept), [vars(record) for record in caplog.records]])
    assert not any(secret in written for secret in (token, PASSWORD, address.rpartition("/")[2]))
    with world.write() as tx:
        tx.merge(kept).at -= dt.timedelta(minutes=61)
    assert staff.get(address).status_code == 404
