import datetime as dt
import time

import pyotp
import pytest

from monitor.program.accounts import credentials, people
from monitor.program.tables.people import User
from tests.support.accounts import (
    PASSWORD,
    is_signed_in,
    quick_hashing,  # noqa: F401
    sign_in,
    user_of,
    with_password,
)
from tests.support.fixtures import quiet_service
from tests.support.site import Site, soup, words

SECRET = pyotp.random_base32()
NOON = dt.datetime(2027, 1, 4, 12, tzinfo=dt.UTC)


@pytest.fixture
def email(world):
    return with_password(world, world.labs["001"])


@pytest.fixture
def code_at(world, email, monkeypatch):
    """Turns two-step sign-in on, stops the clock, and gives the code of so many steps from now."""
    monkeypatch.setattr(credentials, "now", lambda: NOON)
    with world.write() as tx:
        tx.get_one(User, world.labs["001"].id).totp_secret = SECRET
    return lambda steps=0: {"code": pyotp.TOTP(SECRET).at(NOON + dt.timedelta(seconds=30 * steps))}


def test_the_right_password_signs_in_however_the_address_is_typed(site, email):
    client = site.client()
    assert not is_signed_in(client)
    assert sign_in(client, f" {email.upper()} ").location == "/"
    assert is_signed_in(client)
    client.post("/sign-out")
    assert not is_signed_in(client)


def test_a_refusal_does_not_say_who_has_an_account(site, world, email):
    gone = with_password(world, world.labs["002"])
    world.do(people.set_active, world.coordinator, world.labs["002"].id, False)
    tries = [
        (email, "wrong"),
        ("nobody@example.org", PASSWORD),
        (gone, PASSWORD),
        ("lab003@example.org", "x"),
    ]
    answers = [sign_in(site.client(), *one) for one in [*tries, ("\0@\ud7ff", "x")]]
    assert len({(answer.status_code, words(answer)) for answer in answers}) == 1
    assert "do not match an account" in words(answers[0])


def test_signing_in_returns_only_to_a_page_of_this_site(site, email):
    asked = site.client().get("/account?tab=1").location
    assert sign_in(site.client(), email, url=asked).location == "/account?tab=1"
    for away in ("//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "javascript:1", "/x\n"):
        assert sign_in(site.client(), email, query_string={"next": away}).location == "/"


def test_ten_failures_stop_guessing_at_one_account_from_anywhere(site, world, email):
    for number in range(10):
        spelling, address = email.upper() if number % 2 else email, {"REMOTE_ADDR": f"192.0.2.{number}"}
        assert sign_in(site.client(), spelling, "wrong", environ_base=address).status_code == 422
    refused = sign_in(site.client(), email)
    assert refused.status_code == 429
    assert "too many attempts" in words(refused)
    assert site.client().get("/sign-in").status_code == 200
    assert sign_in(site.client(), with_password(world, world.labs["002"])).status_code == 302


def test_an_address_is_limited_by_its_failures_and_not_by_its_successes(site, email):
    client = site.client()
    assert {sign_in(client, f"{n}@example.org").status_code for n in range(99)} == {422}
    assert {sign_in(client, email).status_code for _ in range(12)} == {302}
    assert sign_in(client, "last@example.org").status_code == 422
    assert sign_in(client, email).status_code == 429
    assert sign_in(client, email, environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 302


def test_counts_are_shared_through_redis_and_kept_in_memory_without_it(world, email, redis_server):
    world.service = quiet_service(data_dir=world.service.settings.data_dir, broker_url=redis_server.url)
    first = Site(world).client()
    for _ in range(10):
        sign_in(first, "a@example.org")
    second = Site(world).client()
    assert sign_in(second, "a@example.org").status_code == 429
    redis_server.stop()
    assert sign_in(second, email).status_code == 302
    assert [sign_in(second, "b@example.org").status_code for _ in range(11)] == [422] * 10 + [429]
    world.service.writer.dispose()


def test_a_password_alone_does_not_pass_two_steps(site, email, code_at):
    client = site.client()
    assert client.post("/sign-in/code", data=code_at()).location == "/sign-in"
    second_step = sign_in(client, email, query_string={"next": "/account"}).location
    assert not is_signed_in(client)
    assert client.post(second_step, data=code_at(-2)).status_code == 422
    assert client.post(second_step, data=code_at(-1)).location == "/account"
    assert is_signed_in(client)


def test_neither_a_used_code_nor_an_earlier_one_works(site, email, code_at):
    outcomes = []
    for steps in (0, 0, -1, 1):
        client = site.client()
        client.post(sign_in(client, email).location, data=code_at(steps))
        outcomes.append(is_signed_in(client))
    assert outcomes == [True, False, False, True]


def test_guessing_codes_is_limited_across_sessions(site, email, code_at):
    for _ in range(10):
        client = site.client()
        assert client.post(sign_in(client, email).location, data={"code": "١٢٣"}).status_code == 422
    assert client.post("/sign-in/code", data=code_at()).status_code == 429


def test_the_first_step_expires(site, email, code_at, monkeypatch):
    client, later = site.client(), time.time() + 601
    sign_in(client, email)
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.post("/sign-in/code", data=code_at()).location == "/sign-in"


def test_every_form_of_the_site_needs_its_csrf_token(site, world, email):
    site.app.config["WTF_CSRF_ENABLED"] = True
    client = site.client()
    assert sign_in(client, email).status_code == 400
    token = soup(client.get("/sign-in")).select_one("[name=csrf_token]")["value"]
    assert client.post("/sign-in", data={"email": email, "password": PASSWORD, "csrf_token": token}).location
    for url in ("/sign-out", "/account", "/lab/profile"):  # the token from before signing in is void too
        assert client.post(url, data={"name": "Forged", "csrf_token": token}).status_code == 400
    assert is_signed_in(client)
    assert user_of(world, world.labs["001"]).name == "lab001"
    assert site.client(world.administrator).post("/staff/people/2/deactivate").status_code == 400


def test_the_session_cookie_is_out_of_reach_of_scripts_and_other_sites(site, email):
    cookie = sign_in(site.client(), email).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
