import datetime as dt

import pytest

from monitor.analysis.thresholds import Thresholds
from monitor.program.tables.alerts import Alert
from monitor.program.tables.operations import Mail
from monitor.program.tables.rounds import Core, Round, Ruling, Slide
from tests.support.publishing import publish, undrawn  # noqa: F401
from tests.support.site import fields_of, soup, words
from tests.support.world import OVER, RIGHT, UNDER


def new_round(staff, **changes):
    typed = {"name": "7", "markers": "1", "deadline": "2090-07-01T17:00", "time_zone": "America/Toronto"}
    return staff.send("/staff/rounds/new", **fields_of(staff.get("/staff/rounds/new")) | typed | changes)


def test_a_deadline_is_read_in_its_time_zone_and_percentages_become_shares(site, world):
    page = new_round(site.client(world.coordinator), pass_mark="85")
    assert "1 Jul 2090, 17:00 EDT" in words(page)
    assert world.one(Round).deadline == dt.datetime(2090, 7, 1, 21, tzinfo=dt.UTC)
    assert world.one(Round).thresholds.pass_mark == 0.85


def test_an_hour_that_the_clocks_repeat_is_refused(site, world):
    assert "The clocks change" in words(
        new_round(site.client(world.coordinator), deadline="2030-11-03T01:30")
    )
    assert world.all(Round) == []


def test_saving_an_unchanged_draft_changes_nothing(site, world):
    staff = site.client(world.coordinator)
    new_round(staff, opens_at="2090-06-01T09:00", educational="y")
    before = world.one(Round)
    assert "Saved" in words(
        staff.send("/staff/rounds/1/edit", **fields_of(staff.get("/staff/rounds/1/edit")))
    )
    after = world.one(Round)
    assert (after.thresholds, after.deadline, after.opens_at) == (
        before.thresholds,
        before.deadline,
        before.opens_at,
    )
    assert after.thresholds.educational


def test_a_map_shows_cases_with_several_cores_and_reused_cases(site, world):
    world.closed_round("1")
    round_id = world.draft_round("2")
    pasted = "Core\tCase\nA1\tT1\nA2\tT1\nB2\tcase-1-0"
    page = site.client(world.coordinator).send(f"/staff/rounds/{round_id}/array", pasted=pasted)
    assert "3 cores from 2 cases, 1 of them also used in other rounds" in words(page)


def test_the_grid_puts_the_outlying_lab_first(site, world):
    round_id = world.closed_round(wrong={"004": UNDER, "002": RIGHT | {"C10": "P"}})
    table = soup(
        site.client(world.coordinator).get(f"/staff/results/{world.challenge(round_id).id}")
    ).select_one(".matrix")
    assert [link.text for link in table.thead.select("a")][:2] == ["004", "002"]
    assert (len(table.select(".under")), len(table.select(".over"))) == (8, 1)


def test_a_ruling_is_saved_only_after_its_effect_was_shown(site, world):
    world.closed_round(wrong={"002": RIGHT | dict.fromkeys(["A1", "A2", "A3", "A4"], "N")})
    staff, url = site.client(world.coordinator), f"/staff/cores/{world.one(Core, label='A1').id}"
    preview = staff.send(url, ruling="override:0", reason="Re-read")
    assert "002 Unsatisfactory Satisfactory" in words(preview)
    assert "No verdict would change" in words(staff.send(url, **fields_of(preview) | {"ruling": "void"}))
    assert world.all(Ruling) == []
    staff.send(url, **fields_of(preview))
    assert world.one(Ruling).level == 0


def test_a_replacement_is_asked_for_and_cleared_by_sending_one(site, world):
    round_id, staff = world.open_round(), site.client(world.coordinator)
    staff.send(f"/staff/rounds/{round_id}/dispatch", day="2030-01-02")
    assert sorted(slide.section for slide in world.all(Slide)) == [1, 2, 3, 4, 5, 6]
    slide_id = world.slide_id(round_id, "002")
    site.client(world.labs["002"]).send(f"/lab/slides/{slide_id}/replacement", reason="It arrived broken")
    assert "It arrived broken" in words(staff.get(f"/staff/slides/{slide_id}"))
    assert world.all(Mail, subject="Replacement slide wanted: Lab 002, ER, round 1")
    staff.send(f"/staff/slides/{slide_id}", section="7", dispatched_on="2030-01-09")
    assert world.one(Slide, id=slide_id).replacement_request is None


def test_the_inbox_filters_and_an_alert_shows_its_evidence_and_chart(site, world):
    world.closed_round(wrong={"002": UNDER, "003": OVER})
    staff = site.client(world.coordinator)
    urgent = words(staff.get("/staff/alerts?urgency=urgent&marker=1&words=002&state=nonsense"))
    assert "Lab 002 may be under-staining ER" in urgent
    assert "Lab 003" not in urgent
    url = f"/staff/alerts/{world.one(Alert, kind='under_staining').id}"
    page = staff.get(url)
    assert "A8 negative positive positive Error" in words(page)
    assert staff.get(url + soup(page).figure.img["src"]).mimetype == "image/svg+xml"


def test_a_labs_history_shows_each_marker_and_pooled_accuracy(site, world):
    round_id = world.open_round(markers=("ER", "PR"))
    world.submit_all(round_id, {"002": UNDER})
    world.submit_all(round_id, marker="PR")
    staff, url = site.client(world.coordinator), f"/staff/labs/{world.lab_ids['002']}/statistics"
    waiting = words(staff.get(url))
    assert "Updating with the latest results" in waiting
    assert "No statistics yet" not in waiting
    assert "Updating" not in words(site.client(world.insider).get(url))
    world.settle()
    page = staff.get(url)
    assert [fold.text.partition(":")[0] for fold in soup(page).select("main summary")] == ["ER", "PR"]
    assert "All rounds added up 12 of 20 (60.0%) 10 of 10 (100.0%)" in words(page)
    assert "All rounds added up 20 of 20 (100.0%) 10 of 10 (100.0%)" in words(page)
    assert all(staff.get(url + image["src"]).status_code == 200 for image in soup(page).select("figure img"))


def test_the_planning_page_gives_a_plan_or_names_the_field(site, world):
    staff = site.client(world.coordinator)
    asked = fields_of(staff.get("/staff/planning")) | {"labs": "8", "cores": "20"}
    assert "Cores needed for a lower limit of 90" in words(staff.get("/staff/planning", query_string=asked))
    assert "Cores:" in words(staff.get("/staff/planning", query_string=asked | {"cores": "1"}))
    assert asked["accuracy"] == "95"
    assert staff.get("/staff/planning", query_string=asked | {"cores": ""}).status_code == 422


@pytest.mark.usefixtures("undrawn")
def test_staff_raise_an_alert_that_no_rule_did_and_refits_leave_it_standing(site, world):
    round_id, staff = world.closed_round(wrong={"002": None}), site.client(world.coordinator)
    url = f"/staff/alerts/new/{world.slide_id(round_id, '002')}"
    assert site.client(world.insider).send(url, reason="A rival").status_code == 403
    for reason in ("Sent nothing", "And does not answer the phone"):
        assert "Raised by staff. Sent nothing" in words(staff.send(url, reason=reason))
    publish(world, round_id)
    world.closed_round("2")
    alert = world.one(Alert)
    assert (alert.title, alert.standing) == ("Lab 002 needs a follow-up on ER", "current")
    staff.send(f"/staff/alerts/{alert.id}/request", words="Why did you send nothing?")
    seen = words(site.client(world.labs["002"]).get("/lab/actions"))
    assert "Why did you send nothing?" in seen
    assert "phone" not in seen


def test_reopening_a_round_lets_absent_labs_send_on_time(site, world):
    round_id, staff = world.closed_round(wrong={"002": None}), site.client(world.coordinator)
    url = f"/staff/rounds/{round_id}/reopen"
    typed = fields_of(staff.get(url))
    assert "in the future" in words(staff.send(url, **typed))
    typed["deadline"] = "2090-07-01T17:00"
    assert site.client(world.insider).send(url, **typed).status_code == 403
    assert "open again" in words(staff.send(url, **typed))
    assert world.all(Slide, absent=True) == []
    assert world.all(Mail, recipient="lab002@example.org", subject="Round 1 has a new deadline")
    assert not world.submit(round_id, "002").late
    assert "Only a closed round" in words(staff.send(url, **fields_of(staff.get(url))))


def test_ticked_slides_are_booked_back_in_and_reach_the_assessors(site, world):
    round_id, staff = world.closed_round(), site.client(world.coordinator)
    url, back = (
        f"/staff/rounds/{round_id}/returns",
        [world.slide_id(round_id, code) for code in ("002", "005")],
    )
    assert "Tick the slides" in words(staff.send(url, day="2020-01-02"))
    assert "yet to come" in words(staff.send(url, day="2090-01-02", slide=back))
    assert "yet to come" in words(staff.send(f"/staff/slides/{back[0]}", returned_on="2090-01-02"))
    page = staff.send(url, day="2020-01-02", slide=back)
    codes = {world.one(Slide, id=slide_id).blind_code for slide_id in back}
    assert all(f"{code} back 2 Jan 2020" in words(page) for code in codes)
    assert {one.text for one in soup(site.client(world.assessor).get("/reads")).select("code")} == codes


def test_a_consensus_round_warns_once_for_all_cut_offs_and_says_that_staff_calls_go_unused(site, world):
    round_id, staff = world.open_round(markers=("HER2",), reference=None), site.client(world.coordinator)
    with world.write() as tx:
        tx.get_one(Round, round_id).thresholds = Thresholds(reference="participants")
    world.submit(round_id, "002", {"A1": "2+"}, "HER2")
    world.settle()
    page = staff.get(f"/staff/results/{world.challenge(round_id, 'HER2').id}")
    assert sum("needs 5 submissions" in one.text for one in soup(page).select(".callout")) == 1
    assert "calls entered here grade nothing" in words(staff.get(f"/staff/rounds/{round_id}/array"))
