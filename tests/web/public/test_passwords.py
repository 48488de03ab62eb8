import datetime as dt
import re

import pytest

from monitor.program.accounts import credentials, first_run, password_links, people
from monitor.program.tables.base import now
from monitor.program.tables.operations import AuditEntry, Mail
from monitor.program.tables.people import PasswordLink, Role, User
from monitor.program.tables.rounds import Program
from tests.support.accounts import (
    OTHER_PASSWORD,
    PASSWORD,
    choose_password,
    is_signed_in,
    quick_hashing,  # noqa: F401
    sign_in,
    with_password,
)
from tests.support.site import words
from web.app import create_app

SETUP = {
    "program": "Northern EQA",
    "time_zone": "Europe/Oslo",
    "name": "First",
    "email": "First@example.org",
    "password": PASSWORD,
    "repeat": PASSWORD,
}


@pytest.fixture
def settings_overrides():
    return {"smtp_host": "127.0.0.1", "base_url": "http://localhost"}  # no worker runs, so nothing is sent


@pytest.fixture
def empty_site(service):
    app = create_app(service)
    app.config.update(TESTING=True, WTF_CSRF_ENABLED=False)
    return app


def setup_link(service):
    with service.write() as tx:
        return first_run.setup_link(tx)


def ask(site, email, **options):
    return site.client().post("/forgotten-password", data={"email": email}, buffered=True, **options)


def mailed_links(world):
    return [re.search(r"http\S+", letter.body)[0] for letter in world.all(Mail)]


def test_a_new_installation_has_no_account_and_no_way_in_without_the_link(empty_site, service):
    link, stranger = setup_link(service), empty_site.test_client()
    page = stranger.get("/", follow_redirects=True)
    assert "no administrator yet" in words(page)
    assert link.rpartition("/")[2] not in page.text
    assert stranger.post("/setup/guess", data=SETUP).status_code == 404
    assert choose_password(stranger, link.replace("/setup/", "/password/")).status_code == 404
    with service.read() as session:
        assert session.query(User).count() == 0


def test_any_process_s_link_creates_the_administrator_and_then_none_works(empty_site, service):
    links, client = [setup_link(service), setup_link(service)], empty_site.test_client()
    assert client.post(links[0], data=SETUP | {"password": "short", "repeat": "short"}).status_code == 422
    assert client.post(links[0], data=SETUP).location == "/staff/manage"
    assert is_signed_in(client)
    for link in links:
        assert empty_site.test_client().post(link, data=SETUP | {"email": "b@example.org"}).status_code == 404
    assert setup_link(service) is None
    with service.read() as session:
        assert [(one.email, one.role) for one in session.query(User)] == [
            ("first@example.org", Role.ADMINISTRATOR)
        ]
        assert session.get(Program, 1).time_zone == "Europe/Oslo"


def test_a_reset_link_works_once_and_ends_other_sessions(site, world):
    email = with_password(world, world.labs["001"])
    elsewhere, client = site.client(world.labs["001"]), site.client()
    ask(site, email)
    ask(site, email)
    link, other_link = mailed_links(world)
    assert client.get(link).status_code == 200
    assert is_signed_in(elsewhere)
    assert choose_password(client, link, OTHER_PASSWORD).status_code == 302
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert [choose_password(site.client(), one).status_code for one in (link, other_link)] == [404, 404]
    assert [sign_in(site.client(), email, one).status_code for one in (PASSWORD, OTHER_PASSWORD)] == [
        422,
        302,
    ]


def test_asking_for_a_reset_looks_the_same_for_any_address(site, world):
    seen = []
    for email in ("lab001@example.org", "nobody@example.org"):
        answers = [ask(site, email, follow_redirects=True) for _ in range(11)]
        seen.append([(answer.status_code, words(answer)) for answer in answers])
    assert seen[0] == seen[1]
    assert [status for status, _ in seen[0]] == [200] * 10 + [429]
    assert {(letter.recipient, letter.private) for letter in world.all(Mail)} == {
        ("lab001@example.org", True)
    }


def test_a_link_names_the_configured_site_and_is_kept_only_as_a_digest(site, world):
    ask(site, "lab001@example.org", headers={"Host": "elsewhere.example"})
    (link,) = mailed_links(world)
    token = link.removeprefix("http://localhost/password/")
    choose = site.client().get(link)
    assert (choose.status_code, choose.headers["Referrer-Policy"]) == (200, "same-origin")
    assert token not in repr([vars(row) for row in world.all(PasswordLink) + world.all(AuditEntry)])


def test_a_link_expires(site, world, monkeypatch):
    ask(site, "lab001@example.org")
    monkeypatch.setattr(password_links, "now", lambda: now() + dt.timedelta(hours=2, seconds=1))
    assert "expired" in words(choose_password(site.client(), mailed_links(world)[0]))


def test_a_reset_does_not_get_round_the_second_step(site, world):
    with world.write() as tx:
        tx.get_one(User, world.labs["001"].id).totp_secret = "A" * 32
    ask(site, "lab001@example.org")
    client = site.client()
    assert choose_password(client, mailed_links(world)[0]).location == "/sign-in/code"
    assert not is_signed_in(client)


def test_with_a_mail_server_staff_never_see_a_link(site, world):
    client = site.client(world.administrator)
    page = client.send(f"/staff/people/{world.labs['001'].id}/link")
    assert "Mail to lab001@example.org is waiting to be sent" in words(page)
    assert "/password/" not in page.text + client.get("/staff/outbox").text + client.get("/staff/audit").text
    assert choose_password(site.client(), mailed_links(world)[0]).status_code == 302


def test_someone_deactivated_gets_no_link_and_loses_theirs(site, world):
    ask(site, "lab001@example.org")
    world.do(people.set_active, world.coordinator, world.labs["001"].id, False)
    ask(site, "lab001@example.org")
    (link,) = mailed_links(world)
    assert choose_password(site.client(), link).status_code == 404


@pytest.mark.parametrize("weak", ["elevenchars", "aaaabbbbaaaa", "LAB001@example.org"])
def test_a_weak_password_is_refused_and_the_link_still_works(site, world, weak):
    ask(site, "lab001@example.org")
    (link,) = mailed_links(world)
    assert [choose_password(site.client(), link, one).status_code for one in (weak, PASSWORD)] == [422, 302]


def test_an_accent_matches_however_the_keyboard_composes_it(world):
    user = world.do(credentials.set_password, world.assessor, world.assessor.id, "caf\u00e9 walnut river")
    assert credentials.is_password(user, "cafe\u0301 walnut river")
    assert "walnut" not in user.password_hash
