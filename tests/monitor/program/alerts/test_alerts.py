import pytest
from sqlalchemy.exc import IntegrityError

from monitor.analysis.rules.kinds import Urgency
from monitor.errors import Conflict, Forbidden, InputError, NotFound
from monitor.program.alerts import actions, inbox, watching
from monitor.program.rounds import slides
from monitor.program.submissions import central_reads
from monitor.program.submissions.submissions import NewSubmission
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag, AlertState, Standing
from monitor.program.tables.base import now
from monitor.program.tables.operations import Mail
from monitor.program.tables.rounds import Slide
from tests.support.publishing import publish
from tests.support.site import words
from tests.support.world import CODES, CORES, OVER, RIGHT, UNDER, read


def flagged(world, code="002", name="1"):
    round_id = world.open_round(name)
    world.submit_all(round_id, {code: UNDER})
    world.settle()
    return round_id, under(world)


def under(world):
    return world.one(Alert, kind="under_staining", closed_at=None)


def settled_alert(world, code):
    world.settle()
    return world.one(Alert, lab_id=world.lab_ids[code], closed_at=None)


def titles(world, actor):
    with world.read() as session:
        return [alert.title for alert in session.scalars(inbox.search(actor, inbox.Filters()))]


def test_an_under_staining_lab_raises_one_urgent_alert_and_one_mail_each(any_world):
    round_id, alert = flagged(any_world)
    any_world.submit(round_id, "002", UNDER | {"A9": "N"})
    any_world.settle()
    assert (alert.title, alert.urgency) == ("Lab 002 may be under-staining ER", Urgency.URGENT)
    assert under(any_world).id == alert.id
    mailed = any_world.all(Mail, subject="Urgent: Lab 002 may be under-staining ER")
    assert sorted(one.recipient for one in mailed) == ["administrator@example.org", "coordinator@example.org"]


def test_the_schema_refuses_a_second_open_alert(any_world):
    _, alert = flagged(any_world)
    with pytest.raises(IntegrityError), any_world.write() as tx:
        tx.add(Alert(marker_id=alert.marker_id, subject=alert.subject, kind="another", title=""))


def test_a_refit_keeps_staffs_work_and_says_when_the_evidence_went_away(any_world):
    round_id, alert = flagged(any_world)
    any_world.do(actions.acknowledge, any_world.coordinator, alert.id)
    any_world.do(actions.assign, any_world.coordinator, alert.id, any_world.administrator.id)
    any_world.do(actions.comment, any_world.coordinator, alert.id, "Rang the lab")
    any_world.submit(round_id, "002")
    any_world.settle()
    after = under(any_world)
    assert (after.id, after.standing, after.state) == (alert.id, Standing.GONE, AlertState.ACKNOWLEDGED)
    assert after.assignee_id == any_world.administrator.id
    assert any_world.one(AlertEvent, kind="comment").text == "Rang the lab"


def test_a_dismissed_flag_never_returns_but_a_later_round_raises_a_new_alert(world):
    round_id, alert = flagged(world)
    world.do(actions.dismiss, world.coordinator, alert.id, "Slide was damaged")
    world.submit(round_id, "002", UNDER)
    world.settle()
    world.submit(round_id, "002", UNDER | {"A8": "P"})
    world.close(round_id)
    assert world.all(Alert, kind="under_staining", closed_at=None) == []
    assert flagged(world, name="2")[1].id != alert.id


def test_an_alert_closed_after_a_correction_returns_if_the_fault_does(world):
    round_id, alert = flagged(world)
    world.submit(round_id, "002")
    world.settle()
    world.do(actions.resolve, world.coordinator, alert.id, "A typing error")
    world.submit(round_id, "002", UNDER)
    world.settle()
    assert under(world).id != alert.id


def test_a_lab_that_recovers_sinks_in_the_inbox(world):
    world.closed_round("1", {"002": UNDER})
    world.closed_round("2")
    world.closed_round("3", {"003": OVER})
    assert under(world).standing == Standing.RECOVERED
    order = titles(world, world.coordinator)
    assert order.index("Lab 003 may be over-staining ER") < order.index("Lab 002 may be under-staining ER")


def test_an_educational_round_raises_nothing(world):
    world.closed_round(wrong={"002": UNDER}, educational=True)
    assert world.all(Alert) == []


def test_a_warning_locks_the_results_and_names_no_core(world):
    round_id, alert = flagged(world)
    world.do(actions.warn_lab, world.coordinator, alert.id, "Patients at risk")
    letter = world.one(Mail, subject="Early warning about your ER results")
    assert letter.recipient == "lab002@example.org"
    assert not any(core in letter.body for core in CORES)
    with pytest.raises(Conflict, match="locked"):
        world.submit(round_id, "002")


def test_corrective_action_waits_for_publication_and_only_that_lab_answers(world):
    round_id, alert = flagged(world)
    with pytest.raises(Conflict, match="wait for publication"):
        world.do(actions.request_action, world.coordinator, alert.id, "Please explain")
    with pytest.raises(NotFound):
        world.do(actions.record_answer, world.labs["002"], alert.id, "Guessing")
    world.close(round_id)
    publish(world, round_id)
    world.do(actions.request_action, world.coordinator, alert.id, "Please explain")
    with pytest.raises(NotFound):
        world.do(actions.record_answer, world.labs["003"], alert.id, "Not ours")
    world.do(actions.record_answer, world.labs["002"], alert.id, "A bad lot, now replaced")
    assert under(world).state == AlertState.ANSWERED


def test_staff_from_a_lab_see_other_labs_alerts_once_published_and_never_their_own(world):
    round_id = world.closed_round(wrong={"001": UNDER, "002": OVER})
    assert titles(world, world.insider) == []
    publish(world, round_id)
    assert {title[:7] for title in titles(world, world.insider)} == {"Lab 002"}
    with pytest.raises(NotFound):
        world.do(actions.dismiss, world.insider, under(world).id, "Nothing to see")


def test_an_alert_goes_only_to_someone_who_can_see_it_and_they_are_told(world):
    world.closed_round(wrong={"002": UNDER})
    alert = under(world)
    with pytest.raises(InputError, match="cannot see this alert"):
        world.do(actions.assign, world.coordinator, alert.id, world.insider.id)
    for assignee in (world.coordinator, world.administrator):
        world.do(actions.assign, world.coordinator, alert.id, assignee.id)
    assert world.one(Mail, subject=f"Assigned to you: {alert.title}").recipient == "administrator@example.org"


@pytest.mark.parametrize("later", [UNDER | {"A9": "N"}, OVER], ids=["more errors", "another fault"])
def test_a_dismissal_does_not_hide_worse_results_for_the_same_round(world, later):
    round_id, alert = flagged(world)
    world.do(actions.dismiss, world.coordinator, alert.id, "Slide was damaged")
    world.submit(round_id, "002", later)
    world.settle()
    assert world.one(Alert, closed_at=None).id != alert.id


def test_an_untouched_alert_leaves_with_its_evidence_and_returns_without_a_second_mail(any_world):
    round_id, alert = flagged(any_world)
    any_world.submit(round_id, "002")
    any_world.settle()
    assert titles(any_world, any_world.coordinator) == []
    any_world.submit(round_id, "002", UNDER)
    any_world.settle()
    assert (under(any_world).id, under(any_world).state) == (alert.id, AlertState.NEW)
    assert (
        len(any_world.all(Mail, subject=f"Urgent: {alert.title}", recipient="coordinator@example.org")) == 1
    )


def test_one_alert_follows_the_latest_trouble_and_takes_a_follow_up(world):
    world.closed_round("1", {"002": UNDER})
    round_id = world.closed_round("2", {"002": OVER})
    world.do(actions.follow_up, world.coordinator, world.slide_id(round_id, "002"), "Rang the lab")
    alert = world.one(Alert)
    assert (alert.title, alert.urgency) == ("Lab 002 may be over-staining ER", Urgency.URGENT)
    assert {"harm", "follow_up"} <= {flag.rule for flag in world.all(AlertFlag, gone_at=None)}


@pytest.mark.parametrize(
    "later",
    [
        {"wrong": {"002": None}},
        {"educational": True},
        {"reference": None, "wrong": dict.fromkeys(CODES[2:])},
        {"reference": None, "wrong": dict.fromkeys(CODES[3:], UNDER)},
    ],
    ids=["skipped", "educational", "not evaluable", "split"],
)
def test_a_round_that_was_not_judged_recovers_nothing(world, later):
    world.closed_round("1", {"002": UNDER})
    world.closed_round("2", **later)
    world.closed_round("3", **later)
    assert world.one(Alert, subject="lab:002").standing == Standing.CURRENT


def test_a_relapse_is_mailed_again(world):
    for name, entries in enumerate([UNDER, UNDER, RIGHT, UNDER], 1):
        world.closed_round(str(name), {"002": entries})
    letters = world.all(Mail, subject=f"Urgent: {under(world).title}", recipient="coordinator@example.org")
    assert [letter.body[:7] for letter in letters] == ["Round 1", "Round 4"]


def test_a_watched_concern_is_listed_and_raises_nothing(site, world):
    """Every lab misses the same four cores, so it is a question for the reference."""
    world.closed_round(
        wrong=dict.fromkeys(CODES, RIGHT | dict.fromkeys(CORES[:2], "N") | dict.fromkeys(CORES[-2:], "P"))
    )
    assert world.all(Alert) == []
    assert not [letter for letter in world.all(Mail) if letter.subject.startswith("Urgent")]
    assert "other labs missed the same cases" in words(site.client(world.coordinator).get("/staff/alerts"))
    with world.read() as session:
        assert [one.lab for one in watching.in_latest_rounds(session, world.coordinator)] == list(CODES)
        assert watching.in_latest_rounds(session, world.insider) == []


def test_a_worked_alert_that_is_now_only_watched_stays_open_and_says_so(site, world):
    round_id = world.open_round()
    hard = RIGHT | dict.fromkeys(CORES[:2], "N") | dict.fromkeys(CORES[-2:], "P")
    world.submit_all(round_id, {"002": hard, "003": hard | {"A3": "N", "A4": "N", "C8": "P"}})
    world.do(actions.acknowledge, world.coordinator, settled_alert(world, "003").id)
    world.submit_all(round_id, dict.fromkeys(CODES, hard))
    alert = settled_alert(world, "003")
    assert world.all(Alert, closed_at=None, standing=Standing.CURRENT) == []
    assert (alert.standing, alert.urgency) == (Standing.WATCHED, Urgency.ROUTINE)
    assert "(only watched)" in words(site.client(world.coordinator).get(f"/staff/alerts/{alert.id}"))


def test_staining_is_stated_as_fact_only_once_the_slide_was_seen(world):
    round_id, alert = flagged(world)
    slide = world.one(Slide, id=world.slide_id(round_id, "002"))
    shipping = slides.Shipping(slide.section, now().date(), now().date())
    world.do(slides.record_shipping, world.coordinator, slide.id, shipping)
    as_stained = NewSubmission(read(world.challenge(round_id), UNDER))
    blind_code = world.one(Slide, id=slide.id).blind_code
    world.do(central_reads.record, world.assessor, slide.challenge_id, blind_code, as_stained)
    seen = settled_alert(world, "002")
    assert (seen.id, seen.title) == (alert.id, "Lab 002 is under-staining ER")


def test_staff_of_a_lab_cannot_tell_which_other_lab_was_warned(site, world):
    round_id, alert = flagged(world)
    slide_id = world.slide_id(round_id, "002")
    pages = (f"/staff/rounds/{round_id}/labs", f"/staff/slides/{slide_id}")
    insider = site.client(world.insider)
    before = [words(insider.get(page)) for page in pages]
    world.do(actions.warn_lab, world.coordinator, alert.id, "Patients are at risk")

    assert [words(insider.get(page)) for page in pages] == before
    assert all("Locked" in words(site.client(world.coordinator).get(page)) for page in pages)
    for code in ("002", "003"):  # the refusal must not tell them apart either
        with pytest.raises(Forbidden):
            world.do(slides.reinstate, world.insider, world.slide_id(round_id, code), "Let them correct it")


def test_a_lab_cannot_calm_its_urgent_alert_by_withholding_cores_in_the_next_round(world):
    round_id, alert = flagged(world)
    world.close(round_id)
    world.submit_all(world.open_round("2"), {"002": RIGHT | dict.fromkeys(CORES[:20], "")})
    later = settled_alert(world, "002")
    assert (later.id, later.kind, later.urgency) == (alert.id, "cores_withheld", Urgency.URGENT)
