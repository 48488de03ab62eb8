"""Patients' rates in a lab's one alert. The spells are given, so that no method decides these tests."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from sqlalchemy import text

from monitor.analysis.rates.result import RateKind, RateSpell
from monitor.intake.rates.periods import ReportingPeriod
from monitor.program.accounts import labs
from monitor.program.alerts import actions, as_published, from_rates, inbox, joining
from monitor.program.tables.alerts import Alert, AlertEvent, AlertRates
from monitor.program.tables.operations import Mail
from monitor.program.tables.rounds import ProgramMarker
from tests.monitor.program.alerts.test_groups import ON_LOT, SOUND, enlarged, send
from tests.support.publishing import published_round, undrawn  # noqa: F401
from tests.support.rates import fill_with_counts, send_tally
from tests.support.servers import wait_until
from tests.support.site import soup, words
from tests.support.tokens import api
from tests.support.world import RIGHT, UNDER, World

pytestmark = pytest.mark.usefixtures("undrawn")

month = ReportingPeriod.from_label
SPELL = RateSpell(
    lab="002",
    kind=RateKind.TOO_FEW,
    onset=month("2025-03"),
    earliest_onset=month("2025-01"),
    first_flagged=month("2025-06"),
    last_flagged=month("2025-06"),
    last_period=month("2025-06"),
    is_over=False,
    patients=14.2,
    patients_low=6,
    patients_high=23,
    evidence=8,
    message="Only 71% were positive.",
)
OF_RATES = "Lab 002 reports too few ER-positive patients"
OF_ROUNDS = "Lab 002 may be under-staining ER"


def going_on(until, evidence, **changes):
    return replace(SPELL, last_flagged=month(until), last_period=month(until), evidence=evidence, **changes)


def analysis_of(world, spells, until="2025-12"):
    periods = pd.DataFrame({"lab": list(world.labs), "first_month": month(until).first_month, "months": 1})
    return SimpleNamespace(spells=spells, periods=periods)


def refit(world, *spells, until="2025-12"):
    analysis = analysis_of(world, spells, until)
    world.do(from_rates.update_alerts, world.one(ProgramMarker, name="ER").id, analysis)


def the_alert(world):
    return world.one(Alert, closed_at=None, subject="lab:002")


def urgent_mail(world):
    letters = world.all(Mail, recipient="coordinator@example.org")
    return [letter for letter in letters if letter.subject.startswith("Urgent")]


def seen_by_insider(world):
    with world.read() as session:
        found = session.scalars(inbox.search(world.insider, inbox.Filters())).all()
        return [
            (one.title, one.summary, one.kind, one.state, one.urgency, one.standing, one.rates)
            for one in as_published.seen_by(session, world.insider, found)
        ]


def test_rates_raise_an_alert_that_a_round_joins_and_leaves(any_world):
    world = any_world
    refit(world, SPELL)
    refit(world, going_on("2025-07", 9))
    raised = the_alert(world)
    assert (raised.title, raised.urgency, raised.summary) == (OF_RATES, "urgent", SPELL.message)
    assert len(urgent_mail(world)) == 1

    round_id = world.open_round()
    world.submit_all(round_id, {"002": UNDER})
    world.settle()
    assert (the_alert(world).id, the_alert(world).title) == (raised.id, OF_ROUNDS)
    assert len(urgent_mail(world)) == 2
    with world.read() as session:
        for kind, count in {"too_few": 1, "under_staining": 1, "too_many": 0}.items():
            assert (
                len(session.scalars(inbox.search(world.coordinator, inbox.Filters(kind=kind))).all()) == count
            )

    world.submit(round_id, "002", RIGHT)
    world.settle()
    assert (the_alert(world).id, the_alert(world).title) == (raised.id, OF_RATES)

    refit(world)
    assert world.one(Alert).state == "cleared"


def test_a_flag_that_comes_and_goes_keeps_its_address_and_mails_once(world):
    for _ in range(2):
        refit(world, SPELL)
        assert world.one(Alert).state == "new"
        refit(world)
        assert world.one(Alert).state == "cleared"
    assert len(urgent_mail(world)) == 1


def test_a_spell_that_ended_stays_for_its_patients_unless_it_is_history(world):
    ended = replace(SPELL, is_over=True)
    refit(world, ended, until="2026-06")
    assert world.all(Alert) == []

    refit(world, ended, until="2026-05")
    refit(world, ended, until="2026-06")
    assert (the_alert(world).standing, urgent_mail(world)) == ("recovered", [])

    later = dict.fromkeys(["onset", "earliest_onset", "first_flagged"], month("2026-07"))
    refit(world, ended, going_on("2026-07", 6, patients=5, **later), until="2026-07")
    assert the_alert(world).standing == "current"
    assert (
        "also had too few from March 2025 to June 2025, which affected about 14" in the_alert(world).summary
    )
    rates = world.one(AlertRates)
    assert (str(rates.review_from), rates.patients) == ("2025-01-01", 19.2)
    assert len(urgent_mail(world)) == 1


def test_closed_rates_raise_nothing_until_they_clearly_go_on(world):
    refit(world, SPELL)
    world.do(actions.resolve, world.coordinator, the_alert(world).id, "A bad lot, now replaced.")
    refit(world, going_on("2025-08", 10))
    refit(world, going_on("2025-08", 10, is_over=True))
    assert world.all(Alert, closed_at=None) == []

    refit(world, going_on("2025-09", 12))
    again = the_alert(world)
    refit(world, going_on("2025-10", 10))
    assert (the_alert(world).id, the_alert(world).standing) == (again.id, "current")


def test_only_further_counts_or_more_patients_undo_a_resolution(world):
    refit(world, SPELL)
    first = the_alert(world).id
    world.do(actions.resolve, world.coordinator, first, "A bad lot, now replaced.")
    refit(world, replace(SPELL, evidence=30))  # sound history came late
    refit(world, going_on("2025-07", 31))
    refit(world, going_on("2025-07", 5))  # a slip was corrected
    assert world.all(Alert, closed_at=None) == []

    refit(world, going_on("2025-08", 9))
    (note,) = world.all(AlertEvent, alert_id=the_alert(world).id)
    assert f"Alert {first} was closed on the counts up to June 2025" in note.text

    world.do(actions.resolve, world.coordinator, the_alert(world).id, "Replaced again.")
    refit(world, going_on("2025-09", 9, patients=24, patients_high=40))
    world.do(actions.resolve, world.coordinator, the_alert(world).id, "And again.")

    before = dict.fromkeys(["onset", "earliest_onset", "first_flagged"], month("2025-01"))
    refit(world, going_on("2025-01", 6, is_over=True, **before))  # staff never saw this one
    assert the_alert(world).standing == "recovered"


def test_a_dismissed_spell_that_goes_on_comes_back_ever_more_rarely(world):
    raised = []
    for months in range(1, 10):
        until = month("2025-05").later(months).label
        refit(world, going_on(until, 7 * months, patients=14 * months, patients_high=20 * months - 6))
        for alert in world.all(Alert, closed_at=None):
            raised.append(months)
            world.do(actions.dismiss, world.coordinator, alert.id, "It now serves a genetics clinic.")
    assert raised == [1, 2, 4, 8]


def test_a_round_is_mailed_on_an_alert_that_its_rates_have_left(world):
    refit(world, SPELL)
    world.do(actions.acknowledge, world.coordinator, the_alert(world).id)
    refit(world)
    world.submit_all(world.open_round(), {"002": UNDER})
    world.settle()
    assert [one.subject for one in urgent_mail(world)] == [f"Urgent: {OF_RATES}", f"Urgent: {OF_ROUNDS}"]


def test_for_staff_from_a_lab_an_alert_begins_with_its_round(site, world):
    refit(world, SPELL)
    alert = the_alert(world)
    world.do(actions.request_action, world.coordinator, alert.id, "Why 71%?")
    published_round(world, wrong={"002": UNDER})
    world.do(actions.record_answer, world.labs["002"], alert.id, "The 71% is right.")
    world.do(actions.comment, world.coordinator, alert.id, "Its slide is pale.")
    with world.read() as session:
        seen = actions.get(session, world.insider, alert.id)
        assert [event.text for event in seen.events] == ["Its slide is pale."]
        assert seen.raised_at > world.one(AlertEvent, kind="request").at

    published_round(world, "2")  # a sound one, so that the rates give the title
    assert the_alert(world).title == OF_RATES
    world.do(actions.assign, world.coordinator, alert.id, world.insider.id)
    assert world.all(Mail, recipient="insider@example.org")[-1].subject == f"Assigned to you: {OF_ROUNDS}"


def test_an_alert_shows_the_labs_run_chart_and_rounds_patients_as_its_message_does(site, world):
    fill_with_counts(world, months=8, patients=400)
    world.settle()
    staff, url = site.client(world.coordinator), f"/staff/alerts/{the_alert(world).id}"
    page = staff.get(url)
    patients, low, high = re.search(r"About (\d\d0) patients \((\d+) to (\d+)\)", words(page)).groups()
    assert f"Patients affected About {patients} ({low} to {high})" in words(page)
    assert f"/staff/labs/{world.lab_ids['002']}/rates" in page.text
    assert staff.get(url + soup(page).main.img["src"]).mimetype == "image/svg+xml"


def test_staff_ask_about_rates_at_once_and_see_onset_and_patients(site, world):
    refit(world, SPELL)
    alert_id = the_alert(world).id
    staff = api(site, world.coordinator)
    answer = staff.post(
        f"/api/v1/alerts/{alert_id}/actions", json={"action": "request_action", "text": "Why?"}
    )
    assert answer.json["state"] == "awaiting_lab"
    assert (answer.json["rates"]["onset"], answer.json["rates"]["patients"]) == ("2025-03-01", 14.2)
    page = words(site.client(world.coordinator).get(f"/staff/alerts/{alert_id}"))
    assert "Likely onset March 2025" in page
    assert "About 14 (6 to 23)" in page
    assert site.client(world.insider).get(f"/staff/alerts/{alert_id}").status_code == 404

    refit(world)
    assert (the_alert(world).standing, the_alert(world).title) == ("gone", OF_RATES)


def test_staff_from_a_lab_see_and_settle_only_the_rounds(site, world):
    round_id = published_round(world, wrong={"002": UNDER})
    before = seen_by_insider(world)
    joint = the_alert(world)
    refit(world, SPELL)
    world.do(
        actions.follow_up, world.coordinator, world.slide_id(round_id, "003"), "So that copies are retaken."
    )
    world.settle()
    assert the_alert(world).id == joint.id
    assert [one for one in seen_by_insider(world) if "002" in one[0]] == before
    assert "71%" not in site.client(world.insider).get(f"/staff/alerts/{joint.id}").text

    world.do(actions.dismiss, world.insider, joint.id, "A slip in typing.")
    assert world.one(Alert, id=joint.id).title == OF_ROUNDS
    assert the_alert(world).title == OF_RATES


def test_a_lab_with_low_rates_keeps_its_own_alert_beside_its_lot(world):
    enlarged(world)
    refit(world, SPELL)
    round_id = world.open_round()
    send(world, round_id, SOUND, lot="good")
    for code in ON_LOT:
        send(world, round_id, [code], UNDER, lot="bad")
    assert sorted(one.lab_id is None for one in world.all(Alert, closed_at=None)) == [False, True]
    assert the_alert(world).title == OF_RATES


def test_a_labs_code_can_change_while_a_refit_raises_its_alert(postgres_service):
    world = World(postgres_service)
    send_tally(world, "002", "2025-06")
    marker_id = world.one(ProgramMarker, name="ER").id

    def is_waiting():
        with world.read() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor() as pool, world.write() as tx:
        joining.keep_out_rates_refit(tx, marker_id)
        lab_id = world.lab_ids["002"]
        recoding = pool.submit(world.do, labs.change, world.coordinator, lab_id, "N2", "", active=True)
        wait_until(is_waiting, every=0.01)
        from_rates.update_alerts(tx, marker_id, analysis_of(world, [SPELL]))
    assert recoding.result().code == "N2"
    assert world.one(Alert).subject == "lab:N2"


@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_order_a_lab_in_trouble_has_one_alert_that_says_why(world, seed):
    draw = random.Random(seed)
    round_id = world.open_round()
    world.submit_all(round_id)
    wrong = low = False
    for _ in range(12):
        if draw.random() < 0.5:
            wrong = not wrong
            world.submit(round_id, "002", UNDER if wrong else RIGHT)
            world.settle()
        else:
            low = not low
            refit(world, *[SPELL] * low)
        titles = [one.title for one in world.all(Alert, closed_at=None)]
        assert titles == ([OF_ROUNDS] if wrong else [OF_RATES] if low else [])


def test_a_spell_that_is_traced_back_over_an_earlier_one_counts_its_patients_once(world):
    dates = {"onset": month("2025-02"), "earliest_onset": month("2024-10"), "first_flagged": month("2025-11")}
    again = going_on("2025-12", 9, **dates, patients=40, patients_low=25, patients_high=60)
    refit(world, replace(SPELL, is_over=True), again)
    rates = world.one(AlertRates)
    assert (rates.patients_low, rates.patients, rates.patients_high) == (25, 40, 60)
    assert (str(rates.onset), str(rates.review_from)) == ("2025-02-01", "2024-10-01")
    assert "also had" not in the_alert(world).summary


@pytest.mark.parametrize("first_flagged", ["2025-02", "2025-08"])
def test_months_that_two_spells_share_count_once(world, first_flagged):
    flagged = {"first_flagged": month(first_flagged), "last_flagged": month("2025-08"), "is_over": True}
    earlier = replace(SPELL, onset=month("2025-01"), last_period=month("2025-08"), patients=16, **flagged)
    again = going_on("2025-12", 9, onset=month("2025-07"), first_flagged=month("2025-11"), patients=40)
    refit(world, earlier, again)
    assert world.one(AlertRates).patients == 6 * 2 + 40  # two a month, from January to June
    assert "which affected about 12 more patients." in the_alert(world).summary
