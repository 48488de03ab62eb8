import datetime as dt

from monitor.program.accounts import labs
from monitor.program.core import mail
from monitor.program.rounds import defaults, rounds
from monitor.program.tables.operations import AuditEntry
from tests.support.site import Site, soup, words


def rows(client, url="/staff/audit", **query):
    page = client.get(url, query_string=query)
    assert page.status_code == 200
    return [" ".join(row.get_text(" ").split()) for row in soup(page).select("tbody tr")]


def test_the_audit_trail_is_searched_by_words_values_lab_and_round(any_world):
    world, client = any_world, Site(any_world).client(any_world.coordinator)
    round_id = world.open_round()
    world.submit(round_id, "003")
    world.do(labs.change, world.administrator, world.lab_ids["002"], "002", "<b>Łódź", active=True)
    (found,) = rows(client, q="Łódź ADMINISTRATOR")
    assert "Changed lab Lab 002 name: from Synthetic hospital 002 → to <b>Łódź" in found
    (found,) = rows(client, lab=world.lab_ids["003"], round=round_id)
    assert "lab003 lab003@example.org Submitted results" in found
    assert rows(client, q="%") == []
    assert rows(client, q="\0", lab="9" * 30, first="0001-01-01", last="soon") == rows(client)


def test_days_are_those_of_the_program_s_time_zone(site, world):
    world.do(defaults.change, world.coordinator, time_zone="Asia/Tokyo")
    with world.write() as tx:
        tx.query(AuditEntry).one().at = dt.datetime(2026, 3, 1, 16, tzinfo=dt.UTC)
    client = site.client(world.coordinator)
    assert [len(rows(client, first=day, last=day)) for day in ("2026-03-01", "2026-03-02")] == [0, 1]


def test_the_outbox_offers_mail_to_copy_but_never_private_mail(site, world):
    world.do(mail.send, ["a@example.org"], "Round open", "</textarea> Send results")
    world.do(mail.send, ["b@example.org"], "Your link", "secret", private=True)
    client = site.client(world.coordinator)
    page = client.get("/staff/outbox")
    assert "No mail server is set" in words(page)
    assert [one.text for one in soup(page).select("textarea")] == ["</textarea> Send results"]
    assert rows(client, "/staff/outbox", q="b@example.org") == []


def test_staff_of_a_lab_see_neither(site, world):
    client = site.client(world.insider)
    for url in ("/staff/audit", "/staff/outbox"):
        assert client.get(url).status_code == 403
        assert url not in client.get("/staff/manage").text


def test_a_changed_time_is_shown_on_the_programs_clock(site, world):
    round_id = world.draft_round()
    world.do(defaults.change, world.coordinator, time_zone="America/Toronto")
    later = rounds.Schedule(dt.datetime(2090, 7, 1, 21, tzinfo=dt.UTC), instructions="2090-13-45T00:00:00Z")
    world.do(rounds.reschedule, world.coordinator, round_id, later)
    page = words(site.client(world.coordinator).get("/staff/audit?q=rescheduled"))
    assert "to 1 Jul 2090, 17:00 EDT" in page
    assert "2090-13-45T00:00:00Z" in page
