"""What the policy refuses and allows. That nothing leaks is shown in tests/whole_site/test_leaks.py."""

import datetime as dt

import pytest

from monitor.errors import Conflict, Forbidden, NotFound
from monitor.program.accounts import people
from monitor.program.alerts import actions, threads
from monitor.program.core.arrival import Arrival, handling
from monitor.program.publishing import appeals
from monitor.program.rounds import progress, rounds, slides
from monitor.program.submissions import submissions
from monitor.program.tables.alerts import Alert, AlertState
from monitor.program.tables.base import now
from monitor.program.tables.people import Role
from monitor.program.tables.rounds import Round, Slide
from monitor.program.tables.submissions import Submission
from tests.support.publishing import publish, published_round, undrawn  # noqa: F401
from tests.support.tokens import api
from tests.support.world import OVER, RIGHT, UNDER

pytestmark = pytest.mark.usefixtures("undrawn")


def alert_on(world, code):
    world.settle()
    return world.one(Alert, lab_id=world.lab_ids[code])


def test_staff_from_a_lab_set_a_drafts_deadline_but_not_an_open_rounds(world):
    round_id = world.draft_round()
    later = rounds.Schedule(now() + dt.timedelta(days=60))
    world.do(rounds.reschedule, world.insider, round_id, later)
    world.do(rounds.open_round, world.insider, round_id)
    with pytest.raises(Forbidden):
        world.do(rounds.reschedule, world.insider, round_id, later)
    with pytest.raises(Forbidden):
        world.do(rounds.close_round, world.insider, round_id)


def test_lifting_an_excusal_neither_shows_nor_lifts_a_lock(world):
    slide_id = world.slide_id(world.open_round(), "002")
    world.do(slides.freeze_results, world.coordinator, world.one(Slide, id=slide_id), "Warned")
    world.do(slides.excuse, world.insider, slide_id, "Flooded")
    world.do(slides.reinstate, world.insider, slide_id, "Dry again")
    slide = world.one(Slide, id=slide_id)
    assert slide.excused is None
    assert slide.locked_at is not None


def test_an_old_flag_does_not_let_staff_write_to_a_lab_about_an_open_round(world):
    published_round(world, wrong={"002": UNDER})
    world.submit_all(world.open_round("2"), {"002": UNDER, "003": OVER})
    alert = alert_on(world, "002")
    with pytest.raises(Conflict, match="wait for publication"):
        world.do(actions.request_action, world.coordinator, alert.id, "A1 to A8 are wrong again")

    # The lab's address for a warning counts its own messages, and not the program's alerts.
    world.do(actions.warn_lab, world.coordinator, alert_on(world, "003").id, "Patients are at risk")
    with world.read() as session:
        assert [thread.number for thread in threads.of_lab(session, world.labs["003"])] == [1]


def test_a_lab_learns_of_a_withdrawal_from_the_amendment(world):
    def has_results():
        with world.read() as session:
            return bool(progress.of_slide(session, world.labs["002"], session.get(Slide, slide_id)).sent)

    round_id = published_round(world)
    slide_id = world.slide_id(round_id, "002")
    world.do(
        submissions.withdraw, world.coordinator, world.one(Submission, slide_id=slide_id).id, "Not its own"
    )
    assert has_results()
    publish(world, round_id, "One lab's results were withdrawn")
    assert not has_results()


def test_whoever_entered_the_reference_does_not_decide_an_appeal(world):
    round_id = world.closed_round(wrong={"002": UNDER})
    publish(world, round_id, by=world.administrator)
    appeal = world.do(
        appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "The reference is wrong"
    )
    with pytest.raises(Forbidden, match="entered the reference"):
        world.do(appeals.decide, world.coordinator, appeal.id, appeals.AppealDecision(False, "It is right"))


def test_staff_from_a_lab_work_on_an_alert_as_published_until_it_is_amended(world):
    def seen(alert_id):
        with world.read() as session:
            alert = actions.get(session, world.insider, alert_id)
            return alert.title, alert.state, alert.standing

    round_id = published_round(world, wrong={"002": UNDER})
    for code, entries in {"002": RIGHT, "003": OVER}.items():
        world.submit(round_id, code, entries, by=world.coordinator, reason="Mixed up")
    cleared = alert_on(world, "002")
    raised = alert_on(world, "003")
    assert cleared.state == AlertState.CLEARED
    with pytest.raises(NotFound):
        seen(raised.id)
    world.do(actions.request_action, world.insider, cleared.id, "Please explain")
    world.do(actions.record_answer, world.labs["002"], cleared.id, "We sent the right calls")
    assert seen(cleared.id) == ("Lab 002 may be under-staining ER", "answered", "current")

    publish(world, round_id, "Two labs' results were mixed up")
    assert seen(cleared.id)[1:] == ("answered", "gone")
    assert seen(raised.id) == ("Lab 003 may be over-staining ER", "new", "current")


def test_an_alert_is_offered_to_and_stays_with_only_those_who_can_see_it(world):
    def offered():
        with world.read() as session:
            return [user.name for user in actions.assignable(session, alert)]

    world.add_user("colleague", Role.COORDINATOR, "002")
    round_id = world.closed_round(wrong={"002": UNDER})
    alert = alert_on(world, "002")
    assert offered() == ["administrator", "coordinator"]
    publish(world, round_id)
    assert offered() == ["administrator", "coordinator", "insider"]

    world.do(actions.assign, world.administrator, alert.id, world.coordinator.id)
    world.do(people.set_active, world.administrator, world.coordinator.id, False)
    assert offered() == ["administrator", "insider"]
    assert alert_on(world, "002").assignee_id is None


def test_the_api_reopens_a_round_and_raises_an_alert_for_impartial_staff(site, world):
    round_id = world.closed_round()
    staff = api(site, world.coordinator)
    insider = api(site, world.insider)
    reopen = f"/api/v1/rounds/{round_id}/reopen"
    deadline = {"deadline": f"{now().year + 1}-03-01T12:00:00Z"}
    assert insider.post(reopen, json=deadline).status_code == 403
    assert staff.post(reopen, json={"deadline": "2020-03-01T12:00:00Z"}).status_code == 422
    reopened = staff.post(reopen, json=deadline).json
    assert (reopened["state"], reopened["deadline"]) == ("open", deadline["deadline"])
    assert staff.post(reopen, json=deadline).status_code == 409

    url = f"/api/v1/slides/{world.slide_id(round_id, '002')}/alerts"
    assert insider.post(url, json={"reason": "Faint"}).status_code == 403
    assert staff.post(url, json={"reason": " "}).status_code == 422
    raised = staff.post(url, json={"reason": "Faint"})
    assert (raised.status_code, raised.json["lab_id"]) == (201, world.lab_ids["002"])
    assert staff.post(url, json={"reason": "Still faint"}).json["id"] == raised.json["id"]


def test_results_that_waited_behind_a_publication_are_not_shown_as_part_of_it(world):
    round_id = world.closed_round(wrong={"002": None})
    before_publication = Arrival()
    publish(world, round_id)
    with handling(before_publication):
        world.submit(round_id, "002", by=world.coordinator, reason="Came by post")
    with world.read() as session:
        slide = session.get_one(Slide, world.slide_id(round_id, "002"))
        assert progress.of_slide(session, world.labs["002"], slide).sent is None


def test_a_token_left_with_one_lab_does_not_follow_its_maker_to_another(site, world):
    def change(name, code):
        person = people.Person("lab002@example.org", name, Role.LAB, world.lab_ids[code])
        world.do(people.change, world.coordinator, world.labs["002"].id, person)

    script = api(site, world.labs["002"])
    change("Renamed", "002")
    assert script.get("/api/v1/me").status_code == 200
    change("Renamed", "003")
    assert script.get("/api/v1/me").status_code == 401


def test_a_cancelled_round_hides_its_markers_alerts_for_as_long_as_it_can_be_reopened(world):
    def publish_on(day, name, marker):
        round_id = world.open_round(name, markers=(marker,))
        world.submit_all(round_id, {"002": UNDER}, marker)
        world.close(round_id)
        with world.write() as tx:
            tx.get_one(Round, round_id).held_on = day
        publish(world, round_id)

    publish_on(dt.date(2020, 1, 1), "1", "ER")
    alert_id = alert_on(world, "002").id
    cancelled = world.open_round("2")
    world.do(rounds.cancel, world.coordinator, cancelled, "The block ran out")
    world.do(actions.comment, world.coordinator, alert_id, "In round 2 it missed A1, which is positive")
    publish_on(dt.date(2090, 1, 1), "3", "PR")
    with pytest.raises(NotFound):
        world.do(actions.get, world.insider, alert_id)

    publish_on(dt.date(2090, 2, 1), "4", "ER")
    assert world.do(actions.get, world.insider, alert_id).id == alert_id
    with pytest.raises(Conflict, match="later round of ER"):
        world.do(rounds.reopen, world.coordinator, cancelled, rounds.Schedule(now() + dt.timedelta(days=9)))


def test_staff_from_a_lab_do_not_dismiss_worse_results_that_they_cannot_see(world):
    round_id = published_round(world, wrong={"002": UNDER, "003": OVER})
    unchanged = alert_on(world, "003")
    world.do(actions.dismiss, world.insider, unchanged.id, "Known")
    worse = RIGHT | dict.fromkeys(list(RIGHT)[:15], "N")
    world.submit(round_id, "002", worse, by=world.coordinator, reason="The right sheet")
    alert_id = alert_on(world, "002").id
    world.do(actions.dismiss, world.insider, alert_id, "Only a few cores")
    assert [alert_on(world, code).state for code in ("002", "003")] == ["new", "dismissed"]
    seen = world.do(actions.get, world.insider, alert_id)
    assert (seen.state, [event.kind for event in seen.events]) == ("dismissed", ["dismissed"])
    publish(world, round_id, "The wrong sheet was entered")
    assert world.do(actions.get, world.insider, alert_id).state == "new"
