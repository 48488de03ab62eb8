"""Alerts on a bad lot, on many labs and on a split, as results arrive one at a time."""

import pytest
from sqlalchemy import event

from monitor.errors import Conflict, InputError, NotFound
from monitor.program.alerts import actions, inbox, threads
from monitor.program.rounds import splits
from monitor.program.rounds.changes import touch_marker
from monitor.program.tables.alerts import Alert, AlertState, Standing
from monitor.program.tables.operations import Mail, Queue
from monitor.program.tables.people import Lab, Role
from monitor.program.tables.rounds import Challenge, SplitChoice
from tests.support.publishing import mark_imported, publish, undrawn  # noqa: F401
from tests.support.site import Site, words
from tests.support.world import CORES, OVER, RIGHT, UNDER
from workers import jobs

CODES = [f"{number:03d}" for number in range(1, 15)]
ON_LOT = ["002", "003", "004", "005"]
SOUND = [code for code in CODES if code not in ON_LOT]


def enlarged(world):
    for code in CODES[6:]:
        with world.write() as tx:
            lab = Lab(code=code, name=f"Synthetic hospital {code}")
            tx.add(lab)
        world.lab_ids[code] = lab.id
        world.labs[code] = world.add_user(f"lab{code}", Role.LAB, code)
    return world


@pytest.fixture
def big(world):
    return enlarged(world)


def send(world, round_id, codes, entries=RIGHT, **protocol):
    for code in codes:
        world.submit(round_id, code, entries, protocol=protocol)
    world.settle()


def open_alerts(world):
    return {alert.subject: alert for alert in world.all(Alert, closed_at=None)}


def bad_lot(world, name="1", **options):
    round_id = world.open_round(name, **options)
    send(world, round_id, SOUND, lot="GOOD")
    send(world, round_id, ON_LOT, UNDER, lot="BAD")
    return round_id, open_alerts(world).get("group:lot BAD")


def own_alert_first(world):
    round_id = world.open_round()
    send(world, round_id, SOUND, lot="GOOD")
    send(world, round_id, ["002"], UNDER, lot="BAD")
    return round_id, open_alerts(world)["lab:002"]


def page(world, address, actor=None):
    return words(Site(world).client(actor or world.coordinator).get(address, follow_redirects=True))


def test_a_labs_alert_joins_its_lots_with_its_notes_and_leaves_with_them(any_world):
    world = enlarged(any_world)
    round_id, own = own_alert_first(world)
    world.do(actions.comment, world.coordinator, own.id, "Rang the lab")
    world.do(actions.assign, world.coordinator, own.id, world.administrator.id)
    send(world, round_id, ON_LOT[1:], UNDER, lot="BAD")

    (lot,) = open_alerts(world).values()
    assert (lot.title, lot.assignee_id) == (
        "Labs using lot BAD may be under-staining ER",
        world.administrator.id,
    )
    shown = page(world, f"/staff/alerts/{own.id}")
    assert all(part in shown for part in (lot.title, "Rang the lab", "Lock and warn 4 labs", *ON_LOT))
    with world.read() as session:
        for filters in (inbox.Filters(lab_id=world.lab_ids["004"]), inbox.Filters(words="004", state="all")):
            assert [one.id for one in session.scalars(inbox.search(world.coordinator, filters))] == [lot.id]

    send(world, round_id, ON_LOT[1:], lot="GOOD")  # they correct their results
    assert [one.id for one in open_alerts(world).values()] == [own.id]
    assert "Rang the lab" in page(world, f"/staff/alerts/{own.id}")
    assert world.one(Alert, id=lot.id).state == AlertState.CLEARED


def test_a_lab_with_a_separate_problem_keeps_its_own_alert(big):
    earlier = big.open_round("1")
    send(big, earlier, ["002"], OVER)
    send(big, earlier, [code for code in CODES if code != "002"])
    big.close(earlier)
    bad_lot(big, "2")
    alerts = open_alerts(big)
    assert set(alerts) == {"lab:002", "group:lot BAD"}
    assert (alerts["lab:002"].kind, alerts["lab:002"].standing) == ("over_staining", Standing.CURRENT)


def test_a_worked_lab_alert_comes_back_when_its_lab_leaves_the_group(big):
    round_id, own = own_alert_first(big)
    big.do(actions.acknowledge, big.coordinator, own.id)
    send(big, round_id, ON_LOT[1:], UNDER, lot="BAD")
    send(big, round_id, ["002"], lot="GOOD")
    alerts = open_alerts(big)
    assert (alerts["lab:002"].id, alerts["lab:002"].standing) == (own.id, Standing.GONE)
    assert (alerts["lab:002"].state, alerts["group:lot BAD"].state) == (
        AlertState.ACKNOWLEDGED,
        AlertState.NEW,
    )


def test_a_group_keeps_its_alert_when_its_name_changes(big):
    round_id = big.open_round()
    troubled = CODES[1:6]
    send(big, round_id, [code for code in CODES if code not in troubled], lot="GOOD")
    send(big, round_id, troubled, UNDER)
    (many,) = open_alerts(big).values()
    assert many.title == "Many labs may be under-staining ER"
    send(big, round_id, troubled, UNDER, lot="BAD")
    assert {subject: one.id for subject, one in open_alerts(big).items()} == {"group:lot BAD": many.id}

    big.close(round_id)
    later = big.open_round("2")
    send(big, later, [code for code in CODES if code not in troubled], clone="A")
    send(big, later, troubled, UNDER, clone="B")
    assert {subject: one.id for subject, one in open_alerts(big).items()} == {"group:clone B": many.id}


@pytest.mark.usefixtures("undrawn")
def test_a_lot_is_warned_and_asked_lab_by_lab_and_no_lab_learns_of_another(big):
    round_id, lot = bad_lot(big)
    big.do(actions.warn_lab, big.coordinator, lot.id, "Patients at risk")
    letters = big.all(Mail, subject="Early warning about your ER results")
    assert sorted(one.recipient for one in letters) == [f"lab{code}@example.org" for code in ON_LOT]
    (body,) = {one.body for one in letters}
    assert "your lot BAD" in body
    assert not any(word in body.split("Answer here")[0] for word in (*CODES, *CORES, "labs", "Labs", "4"))
    for code in ON_LOT:
        with pytest.raises(Conflict, match="locked"):
            big.submit(round_id, code)

    big.close(round_id)
    publish(big, round_id)
    big.do(actions.request_action, big.coordinator, lot.id, "Please explain")
    big.do(actions.record_answer, big.labs["002"], lot.id, "We changed the lot")
    assert big.one(Alert, id=lot.id).state == AlertState.AWAITING_LAB
    shown = page(big, "/lab/actions", big.labs["003"])
    assert shown.count("Please explain") == 1
    assert not any(word in shown for word in ("We changed", "002", "Labs using"))
    with pytest.raises(NotFound):
        big.do(actions.record_answer, big.labs["006"], lot.id, "Not ours")
    with pytest.raises(InputError, match="which lab"):
        big.do(actions.record_answer, big.coordinator, lot.id, "By phone")

    staff = Site(big).client(big.coordinator)
    for code in ON_LOT[1:]:
        staff.send(f"/staff/alerts/{lot.id}/answer", words="By phone", lab=big.lab_ids[code])
    assert big.one(Alert, id=lot.id).state == AlertState.ANSWERED
    with big.read() as session:
        assert [one.id for one in session.scalars(inbox.search(big.insider, inbox.Filters()))] == [lot.id]


@pytest.mark.usefixtures("undrawn")
def test_staff_from_a_lab_see_a_published_group_unless_it_lists_their_lab(big):
    round_id, lot = bad_lot(big)
    big.close(round_id)
    publish(big, round_id)
    address = f"/staff/alerts/{lot.id}"
    assert lot.title in page(big, "/staff/alerts", big.insider)
    assert lot.title in page(big, address, big.insider)
    on_the_lot = big.add_user("colleague", Role.COORDINATOR, ON_LOT[0])
    assert lot.title not in page(big, "/staff/alerts", on_the_lot) + page(big, address, on_the_lot)


def test_a_warned_labs_form_works_inside_the_group_and_for_no_other_lab(big):
    round_id, own = own_alert_first(big)
    big.do(actions.warn_lab, big.coordinator, own.id, "Patients at risk")
    send(big, round_id, ON_LOT[1:], UNDER, lot="BAD")
    big.do(actions.warn_lab, big.coordinator, own.id, "The same lot", big.lab_ids["003"])
    assert len(big.all(Mail, subject="Early warning about your ER results")) == 2
    big.do(actions.record_answer, big.labs["002"], own.id, "Found it")
    with pytest.raises(NotFound):
        big.do(actions.record_answer, big.labs["003"], own.id, "Guessing")
    with big.read() as session:
        (thread,) = threads.of_lab(session, big.labs["002"])
        assert (thread.number, [one.kind for one in thread.events]) == (1, ["warning", "answer"])


def test_a_dismissed_lot_stays_dismissed_until_another_lab_goes_wrong_on_it(big):
    round_id, lot = bad_lot(big)
    big.do(actions.dismiss, big.coordinator, lot.id, "Known, and recalled")
    send(big, round_id, ON_LOT, UNDER)  # the same calls, so no alerts of their own either
    assert open_alerts(big) == {}
    send(big, round_id, ON_LOT, UNDER, lot="BAD")
    assert open_alerts(big) == {}
    send(big, round_id, ["006"], UNDER, lot="BAD")
    assert set(open_alerts(big)) == {"group:lot BAD"}


def test_a_split_is_one_alert_that_shows_the_camps_and_closes_with_the_ruling(big):
    round_id = big.open_round(reference=None)
    send(big, round_id, CODES[:8], clone="A")
    for code in CODES[8:]:
        send(big, round_id, [code], UNDER, clone="B")
    (split,) = open_alerts(big).values()
    big.do(actions.comment, big.coordinator, split.id, "Asked for slides")
    shown = page(big, f"/staff/alerts/{split.id}")
    assert all(part in shown for part in ("6 labs report less", "6 of them use clone B", "Rule on the split"))
    with pytest.raises(Conflict):
        big.do(actions.warn_lab, big.coordinator, split.id, "Somebody is wrong")

    with big.write() as tx:
        challenge = tx.get_one(Challenge, big.challenge(round_id).id)
        reviewed = splits.camps(tx, big.coordinator, challenge).version
        decision = splits.SplitDecision(SplitChoice.MORE, "Slides were read", reviewed)
        splits.rule(tx, big.coordinator, challenge.id, decision)
    big.settle()
    assert big.one(Alert, id=split.id).state == AlertState.CLEARED
    assert set(open_alerts(big)) == {"group:clone B"}


def test_a_split_in_imported_history_leads_to_its_ruling(big):
    round_id = big.open_round(reference=None)
    send(big, round_id, CODES[:8])
    send(big, round_id, CODES[8:], UNDER)
    big.close(round_id)
    mark_imported(big, round_id)
    (split,) = open_alerts(big).values()
    shown = page(big, f"/staff/alerts/{split.id}")
    assert "Rule on the split" in shown
    assert "give a reference" not in shown


def test_a_lots_alert_says_from_when_each_lab_should_review_its_patients(big):
    earlier = big.open_round("1")
    send(big, earlier, [code for code in CODES if code != "002"])
    big.close(earlier)
    _, lot = bad_lot(big, "2")
    shown = page(big, f"/staff/alerts/{lot.id}")
    assert (shown.count("Its last validation"), shown.count("(round 1)")) == (1, 3)


def test_an_alert_lists_the_cores_that_were_withheld(big):
    round_id = big.open_round()
    send(big, round_id, CODES[1:])
    send(big, round_id, ["001"], RIGHT | dict.fromkeys(CORES[:8], "U"))
    shown = page(big, f"/staff/alerts/{open_alerts(big)['lab:001'].id}")
    assert "Blank or uninterpretable: A1, A2, A3, A4, A5, A6, A7, A8." in shown


def test_a_refit_that_changes_nothing_costs_the_same_queries_however_many_alerts_there_are(big):
    def queries():
        big.do(touch_marker, big.challenge(round_id).marker_id)
        statements = []

        def count(_connection, _cursor, statement, *_):
            statements.append(statement)

        event.listen(big.service.writer, "before_cursor_execute", count)
        jobs.drain(big.service, Queue.REFITS)
        event.remove(big.service.writer, "before_cursor_execute", count)
        return len([one for one in statements if "alert" in one])

    round_id, _ = own_alert_first(big)
    with_one = queries()
    send(big, round_id, ON_LOT[1:], UNDER, lot="BAD")
    send(big, round_id, ["008", "009"], OVER, lot="GOOD")
    assert len(open_alerts(big)) == 3
    assert queries() == with_one
