"""The first release's alerts, several to a lab, after the upgrade has merged them."""

from collections import Counter

from monitor.program.alerts import actions
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag, AlertState
from monitor.program.tables.operations import Mail
from tests.support.site import Site, words
from tests.support.tokens import api

OF_LAB_002 = (1, 2, 14, 23)
RESOLVED = 4
DISMISSED = 5
FOLLOW_UP = 9


def test_a_labs_alerts_become_one_to_which_every_address_leads(any_released):
    world = any_released
    whole = world.one(Alert, lab_id=world.lab_ids["002"], closed_at=None)
    assert (whole.state, whole.assignee_id) == (AlertState.ANSWERED, 16)
    assert len(world.all(AlertFlag, alert_id=whole.id)) == 14
    notes = [event for one in OF_LAB_002 for event in world.all(AlertEvent, alert_id=one)]
    world.settle()

    site = Site(world)
    staff = site.client(world.coordinator)
    script = api(site, world.coordinator)
    lab = site.client(world.labs["002"])
    for address in OF_LAB_002:
        staff.send(f"/staff/alerts/{address}/comment", words=f"Comment at {address}.")
        lab.send("/lab/actions/1", answer=f"Answer at {address}.")
        assert script.get(f"/api/v1/alerts/{address}").json["id"] == whole.id
    shown = words(staff.get(f"/staff/alerts/{OF_LAB_002[-1]}", follow_redirects=True))
    assert all(" ".join(note.text.split()) in shown for note in notes)
    assert all(f"Comment at {one}." in shown and f"Answer at {one}." in shown for one in OF_LAB_002)
    assert "Comment at" not in words(lab.get("/lab/actions"))


def test_the_first_refit_keeps_staffs_work_and_decisions_and_mails_nothing_old(any_released):
    world = any_released
    letters = {letter.id for letter in world.all(Mail)}
    world.settle()
    assert world.one(Alert, id=RESOLVED).state == AlertState.RESOLVED
    assert world.one(Alert, id=DISMISSED).state == AlertState.DISMISSED
    dismissed_round = world.round_id("1")
    for alert in world.all(Alert, lab_id=world.lab_ids["004"], closed_at=None):
        assert world.all(AlertFlag, alert_id=alert.id, round_id=dismissed_round) == []

    still_open = world.all(Alert, closed_at=None)
    assert max(Counter((one.marker_id, one.subject) for one in still_open).values()) == 1
    assert {"lab:002", "lab:010", "group:lot SYN-2"} <= {one.subject for one in still_open}
    assert world.one(AlertFlag, rule="follow_up", gone_at=None).alert_id == FOLLOW_UP
    with world.read() as session:
        for alert in still_open:
            events = actions.get(session, world.coordinator, alert.id).events
            assert alert.standing in ("current", "recovered") or any(event.author_id for event in events)
    new_letters = [letter for letter in world.all(Mail) if letter.id not in letters]
    assert all(letter.body.startswith(("Round 3", "Round 4")) for letter in new_letters)
