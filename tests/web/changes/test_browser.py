"""Double clicks, reloads and refused drafts, as a browser has them."""

import json
import time

from monitor.program.accounts import credentials
from monitor.program.rounds import slides
from monitor.program.tables.people import User
from monitor.program.tables.rounds import Slide
from monitor.program.tables.submissions import Draft
from tests.support.accounts import OTHER_PASSWORD, PASSWORD, quick_hashing, with_password  # noqa: F401


def test_a_double_click_keeps_one_signed_in_and_a_reload_keeps_the_links(site, world, chromium, monkeypatch):
    with_password(world, world.administrator)
    check = credentials.is_password
    # The second click has to come before the answer, which carries the new session's cookie.
    monkeypatch.setattr(credentials, "is_password", lambda *given: time.sleep(0.5) or check(*given))
    with site.browser_page(chromium, world.administrator) as page:
        page.goto("/account/password")
        for name, typed in {
            "current": PASSWORD,
            "password": OTHER_PASSWORD,
            "repeat": OTHER_PASSWORD,
        }.items():
            page.fill(f"[name={name}]", typed)
        page.eval_on_selector(
            "main form button", "one => { one.click(); setTimeout(() => one.click(), 200) }"
        )
        page.get_by_text("Your password is changed").wait_for()
        time.sleep(0.3)
        assert page.goto("/staff/people/new").url.endswith("/staff/people/new")

        page.fill("[name=name]", "New")
        page.fill("[name=email]", "new@example.org")
        page.check("[value=assessor]")
        page.get_by_role("button", name="Invite").dblclick()
        link = page.input_value("#link-1")
        page.reload()
        assert page.input_value("#link-1") == link
    assert len(world.all(User, name="New")) == 1


def test_typing_kept_before_an_upgrade_comes_back_and_a_lock_is_named(site, world, chromium):
    slide_id = world.slide_id(world.open_round(), "002")
    url = f"/lab/slides/{slide_id}"
    site.client(world.labs["002"]).post(f"{url}/draft", data={"1:core:A2": "70"})
    with site.browser_page(chromium, world.labs["002"]) as page:
        page.goto("/lab/rounds")
        kept = json.dumps([["1:core:A1", "90"], ["1:core:A2", ""]])
        page.evaluate("([key, kept]) => localStorage.setItem(key, kept)", [f"{url}/draft", kept])
        page.goto(f"{url}/results")
        page.get_by_text("Draft saved").wait_for()
        assert {core: text for core, text in world.one(Draft).entries.items() if text} == {
            "A1": "90",
            "A2": "70",
        }

        world.do(slides.freeze_results, world.coordinator, world.one(Slide, id=slide_id), "Warned")
        page.fill("[name='1:core:A3']", "5")
        assert "locked" in page.get_by_text("Not saved.").inner_text()
