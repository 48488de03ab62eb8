"""Sessions end on the server, and a recovery code stands in for a lost phone."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest

from monitor.program.accounts import credentials, recovery_codes
from monitor.program.tables.people import BrowserSession, RecoveryCode, User
from tests.support.accounts import PASSWORD, is_signed_in, quick_hashing, sign_in, with_password  # noqa: F401
from tests.support.site import soup, words


def copy_of(site, browser):
    thief = site.client()
    thief.set_cookie("session", browser.get_cookie("session").value)
    return thief


def let_pass(world, **time):
    with world.write() as tx:
        for row in tx.query(BrowserSession):
            row.started_at -= dt.timedelta(**time)
            row.used_at -= dt.timedelta(**time)


def test_a_cookie_copied_before_signing_out_is_dead_and_other_browsers_live(world, site):
    email = with_password(world, world.coordinator)
    office = site.client()
    home = site.client()
    for browser in (office, home):
        sign_in(browser, email)
    thief = copy_of(site, office)
    assert is_signed_in(thief)
    office.post("/sign-out")
    assert [is_signed_in(one) for one in (office, thief, home)] == [False, False, True]

    thief = copy_of(site, home)
    sign_in(home, email)  # over the old session
    assert [is_signed_in(one) for one in (thief, home)] == [False, True]


def test_the_account_page_ends_a_persons_other_sessions_and_nobody_elses(world, site):
    here = site.client(world.coordinator)
    there = site.client(world.coordinator)
    colleague = site.client(world.administrator)
    assert "Sign out everywhere else" in words(here.get("/account"))
    assert "Sign out everywhere else" not in words(here.send("/account/sign-out-others"))
    assert [is_signed_in(one) for one in (here, there, colleague)] == [True, False, True]


@pytest.mark.parametrize(("headers", "lives"), [({}, True), ({"X-Background": "1"}, False)])
def test_only_a_persons_own_requests_keep_a_session_from_idling_out(world, site, headers, lives):
    browser = site.client(world.coordinator)
    let_pass(world, hours=11)
    assert browser.get("/account", headers=headers).status_code == 200
    let_pass(world, hours=2)
    assert is_signed_in(browser) == lives


def test_a_session_in_daily_use_ends_after_a_week(world, site):
    browser = site.client(world.coordinator)
    for _ in range(15):  # 165 hours
        let_pass(world, hours=11)
        assert is_signed_in(browser)
    let_pass(world, hours=4)
    assert not is_signed_in(browser)


def test_each_recovery_code_signs_its_owner_in_once(world, site):
    def codes_on(page):
        return soup(page).select_one("#codes").text.split()

    def gets_in(address, code):
        browser = site.client()
        sign_in(browser, address)
        browser.post("/sign-in/code", data={"code": code})
        return is_signed_in(browser)

    email = with_password(world, world.coordinator)
    owner = site.client(world.coordinator)
    key = soup(owner.get("/account/two-step")).select_one("#key").text.replace(" ", "")
    codes = codes_on(owner.send("/account/two-step", current=PASSWORD, code=pyotp.TOTP(key).now()))
    assert len(set(codes)) == 10
    assert not {row.digest for row in world.all(RecoveryCode)} & set(codes)

    colleague = with_password(world, world.administrator)
    world.do(credentials.start_totp, world.administrator, key, pyotp.TOTP(key).now())
    assert not gets_in(colleague, codes[0])
    assert gets_in(email, codes[0].upper().replace("-", " "))
    assert not gets_in(email, codes[0])
    assert "You have 9 recovery codes" in words(owner.get("/account"))

    assert owner.send("/account/recovery-codes", current="not the password").status_code == 422
    new_codes = codes_on(owner.send("/account/recovery-codes", current=PASSWORD))
    assert not gets_in(email, codes[1])
    assert gets_in(email, new_codes[1])

    owner.send("/account/two-step", current=PASSWORD)
    assert world.one(User, id=world.coordinator.id).totp_secret is None
    assert world.all(RecoveryCode) == []


def test_a_form_sent_after_its_session_ended_says_so_and_keeps_what_was_typed(world, site):
    browser = site.client(world.labs["002"])
    let_pass(world, hours=13)
    address = "/lab/results/appeal/1"
    typed = {"grounds": "Our slide was cracked", "current": "a secret phrase"}
    refused = browser.post(address, data=typed, headers={"Referer": f"http://localhost{address}"})
    assert refused.status_code == 401
    assert "nothing was saved" in words(refused)
    assert "Our slide was cracked" in refused.text
    assert "a secret phrase" not in refused.text
    assert browser.post(address, data=typed, headers={"Referer": "http://example.org/"}).status_code == 302


def test_a_recovery_code_sent_several_times_at_once_is_spent_once(any_world):
    world = any_world
    key = pyotp.random_base32()
    world.do(credentials.start_totp, world.coordinator, key, pyotp.TOTP(key).now())
    code = world.do(recovery_codes.replace, world.coordinator)[0]
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(world.do, recovery_codes.spend, world.coordinator.id, code) for _ in range(4)]
    assert sorted(one.result() for one in tries) == [False, False, False, True]
