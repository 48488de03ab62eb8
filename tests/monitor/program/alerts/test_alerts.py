import pytest
from sqlalchemy.exc import IntegrityError

from monitor.analysis.rules.kinds import Urgency
from monitor.errors import Conflict, InputError, NotFound
from monitor.program.alerts import actions, inbox
from monitor.program.tables.alerts import Alert, AlertEvent, AlertState, Standing
from monitor.program.tables.operations import Mail
from tests.support.publishing import publish
from tests.support.world import CORES, OVER, UNDER


def flagged(world, code="002", name="1"):
    round_id = world.open_round(name)
    world.submit_all(round_id, {code: UNDER})
    world.settle()
    return round_id, under(world)


def under(world):
    return world.one(Alert, kind="under_staining", closed_at=None)


def titles(world, actor):
    with world.read() as session:
        return [alert.title for alert in session.scalars(inbox.search(actor, inbox.Filters()))]


def test_an_under_staining_lab_raises_one_urgent_alert_and_one_mail_each(any_world):
    round_id, alert = flagged(any_world)
    any_world.submit(round_id, "002", UNDER | {"A9": "N"})
    any_world.settle()
    assert (alert.title, alert.urgency) == ("Lab 002 is under-staining ER", Urgency.URGENT)
    assert under(any_world).id == alert.id
    mailed = any_world.all(Mail, subject="Urgent: Lab 002 is under-staining ER")
    assert sorted(one.recipient for one in mailed) == ["administrator@example.org", "coordinator@example.org"]


def test_the_schema_refuses_a_second_open_alert(any_world):
    _, alert = flagged(any_world)
    with pytest.raises(IntegrityError), any_world.write() as tx:
        tx.add(Alert(marker_id=alert.marker_id, subject=alert.subject, kind=alert.kind, title=""))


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
    world.submit(round_id, "002", UNDER | {"A9": "N"})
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
    assert order.index("Lab 003 is over-staining ER") < order.index("Lab 002 is under-staining ER")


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
