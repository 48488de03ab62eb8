"""Pages that keep themselves current: what a poll costs and tells, and what survives one in Chromium."""

import logging
import random
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from monitor.program.alerts import actions
from monitor.program.core import work
from monitor.program.rounds import arrays
from monitor.program.tables.alerts import Alert, AlertState
from monitor.program.tables.operations import AuditEntry
from monitor.program.versions import pulse
from tests.support.publishing import publish, rule, undrawn  # noqa: F401
from tests.support.site import Site, soup, words
from tests.support.world import OVER, RIGHT, UNDER, read

BACKGROUND = {"X-Background": "1"}
POLL = 2000  # milliseconds
TEMPLATES = Path(__file__).parents[2] / "web/templates"


def pulse_of(world, actor):
    with world.read() as session:
        return pulse.take(session, actor)


def alert_on(world, code):
    return world.one(Alert, lab_id=world.lab_ids[code])


def test_a_poll_gets_a_page_only_after_a_change_and_leaves_no_trace(site, world, caplog):
    round_id = world.open_round()
    client = site.client(world.coordinator)
    shown = soup(client.get("/staff/alerts")).select_one("#page")["data-pulse"]
    headers = BACKGROUND | {"If-None-Match": f'"{shown}"'}
    with client.session_transaction() as session:
        session["_flashes"] = [("message", "Saved in another tab.")]

    with caplog.at_level(logging.INFO, "web.telemetry"):
        unchanged = client.get("/staff/alerts", headers=headers)
        world.submit(round_id, "002", UNDER)
        world.settle()
        changed = client.get("/staff/alerts", headers=headers)
        signed_out = site.client().get("/staff/alerts", headers=headers)
        as_a_lab = site.client(world.labs["002"]).get("/staff/alerts", headers=headers)
    assert [one.status_code for one in (unchanged, changed, signed_out, as_a_lab)] == [304, 200, 401, 403]
    assert "Lab 002" in words(changed)
    assert [record for record in caplog.records if record.name == "web.telemetry"] == []
    assert "Set-Cookie" not in unchanged.headers
    assert "Saved in another tab." not in words(changed)
    assert "Saved in another tab." in words(client.get("/staff/alerts"))


@pytest.mark.usefixtures("undrawn")
def test_a_pulse_moves_only_with_what_its_reader_may_see(any_world):
    world = any_world
    first = world.closed_round("1", {"002": UNDER})
    publish(world, first)
    second = world.open_round("2")
    world.submit_all(second, {"006": None})
    world.settle()
    readers = {"staff": world.coordinator, "insider": world.insider, "lab": world.labs["003"]}

    def moved_by(change, *arguments):
        before = {name: pulse_of(world, actor) for name, actor in readers.items()}
        change(*arguments)
        return {name for name, actor in readers.items() if pulse_of(world, actor) != before[name]}

    challenge = world.challenge(second)
    staff = world.coordinator
    assert moved_by(world.settle) == set()
    assert moved_by(world.submit, second, "004", UNDER) == {"staff"}  # a correction
    assert moved_by(world.settle) == {"staff"}
    assert moved_by(world.do, actions.warn_lab, staff, alert_on(world, "004").id, "Urgent") == {"staff"}
    assert moved_by(world.do, arrays.set_reference, staff, challenge.id, read(challenge, OVER)) == {"staff"}
    assert moved_by(rule, world, first, "A1") == {"staff"}  # it awaits an amendment
    assert moved_by(world.settle) == {"staff"}
    assert moved_by(world.do, actions.comment, staff, alert_on(world, "002").id, "Rang them") == {"staff"}
    assert moved_by(world.submit, second, "006", RIGHT) == {"staff", "insider"}
    assert moved_by(publish, world, first, "A1 was folded") == set(readers)


def test_a_pulse_notices_progress_and_an_entry_that_commits_late(world):
    def add_entry(number):
        with world.write() as tx:
            tx.add(AuditEntry(id=number, actor="Someone", action="did", subject="something"))

    def set_progress():
        with world.write() as tx:
            work.pending(tx, "claim_audit", 1).progress = 0.5

    seen = [pulse_of(world, world.coordinator)]
    steps = lambda: add_entry(50), lambda: add_entry(49), lambda: world.do(work.request, "claim_audit", 1)
    for step in (*steps, set_progress):
        step()
        seen.append(pulse_of(world, world.coordinator))
    assert len(set(seen)) == 5


def test_every_page_that_waits_on_work_is_live():
    waiting = re.compile(r"ui\.working\(|ui\.being_updated\(|data-working")
    pages = [path.read_text() for path in TEMPLATES.rglob("*.html") if "macros" not in path.name]
    waits = [page for page in pages if waiting.search(page)]
    assert len(waits) >= 10
    assert [page[:200] for page in waits if "{% set live = " not in page] == []


@contextmanager
def opened(world, chromium, address, **options):
    """Its timers run only in `let_poll`."""
    with Site(world).browser_page(chromium, world.coordinator, **options) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.goto(address)
        page.evaluate("window.wasNotReloaded = true")
        yield page
        assert errors == []


def let_poll(page, after=POLL):
    """Until the page has dealt with the answer, which is when it sets its next timer."""
    page.evaluate(
        """() => {
            const original = window.setTimeout;
            window.polled = new Promise((done) => {
                window.setTimeout = (job, wait) => {
                    if (job.name === "poll") done((window.setTimeout = original) && null);
                    return original(job, wait);
                };
            });
        }"""
    )
    page.clock.fast_forward(after)
    page.evaluate("polled")


def test_a_new_alert_arrives_and_nothing_of_the_readers_is_lost(world, chromium):
    round_id = world.open_round()
    world.submit(round_id, "003", OVER)
    world.settle()
    with opened(world, chromium, "/staff/alerts", viewport={"width": 375, "height": 400}) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.headers.get("x-background")))
        page.fill("#words", "half typ")
        page.evaluate("getSelection().selectAllChildren(document.querySelector('tbody strong'))")
        page.locator(".scroll").evaluate(
            "box => { box.firstElementChild.style.width = '30rem'; box.scrollLeft = 9 }"
        )
        page.focus("tbody a")
        row = page.locator("tbody tr").element_handle()
        row.evaluate(
            "row => { document.body.style.paddingBottom = '50rem'; row.scrollIntoView(); scrollBy(0, 5) }"
        )
        where = row.bounding_box()["y"]
        selected = page.evaluate("getSelection().toString()")
        scrolled = page.evaluate("document.querySelector('.scroll').scrollLeft")

        world.submit(round_id, "002", UNDER)
        world.settle()
        let_poll(page)
        expect(page.locator("tbody tr")).to_have_count(2)
        expect(page.locator("#live [role=status]").last).to_contain_text("Alert: Lab 002")
        assert page.input_value("#words") == "half typ"
        assert "Lab 003" in selected
        assert page.evaluate("getSelection().toString()") == selected
        assert row.evaluate("row => row.contains(document.activeElement)")
        assert page.evaluate("document.querySelector('.scroll').scrollLeft") == scrolled > 0
        assert row.bounding_box()["y"] == pytest.approx(where, abs=1)

        # A hidden tab asks nothing, and catches up when it is shown.
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
        world.submit(round_id, "004", OVER)
        world.settle()
        page.clock.fast_forward(10 * POLL)
        assert asked == ["1"]
        page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.locator("tbody")).to_contain_text("004")

        trouble = page.locator("#live [role=alert]")
        page.route("**/alerts", lambda route: route.abort())
        let_poll(page)
        let_poll(page)
        expect(trouble).to_contain_text("not answering")
        page.unroute("**/alerts")
        cookies = page.context.cookies()
        page.context.clear_cookies()
        let_poll(page)
        expect(trouble).to_contain_text("no longer signed in")
        page.context.add_cookies(cookies)
        let_poll(page, after=5 * POLL)
        expect(trouble).to_be_empty()
        assert page.input_value("#words") == "half typ"
        assert page.evaluate("wasNotReloaded")


def guard_of(form):
    return [form.locator(f"[name={name}]").input_value() for name in ("version_shown", "request_key")]


def test_forms_charts_and_folds_on_an_alert_that_changes(world, chromium):
    world.closed_round("1")
    round_id = world.open_round("2")
    world.submit_all(round_id, {"002": UNDER})
    world.settle()
    alert = alert_on(world, "002")
    with opened(world, chromium, f"/staff/alerts/{alert.id}") as page:
        assign = page.locator("form[action$=assign]")
        acknowledge = page.locator("form[action$=acknowledge]")
        page.get_by_text("Accuracy, models and charts").click()
        page.locator("#assignee").press("End")
        page.fill("#words", "Rang the lab")
        chosen = page.input_value("#assignee")
        chosen_on = guard_of(assign)
        first_shown = guard_of(acknowledge)[0]

        world.submit(round_id, "002", OVER)
        world.do(actions.assign, world.coordinator, alert.id, world.administrator.id)
        world.settle()
        let_poll(page)
        expect(page.locator("#live")).to_contain_text("This page has changed")
        expect(page).to_have_title(re.compile("over-staining"))
        expect(page.get_by_role("row", name="C10")).to_be_visible()
        expect(page.locator("figure img").first).to_have_attribute(
            "src", re.compile("^data:image/svg"), timeout=30_000
        )
        expect(page.locator("figure img").first).to_be_visible()
        page.keyboard.type(" twice")
        assert page.input_value("#words") == "Rang the lab twice"

        # A click just after the change would still be refused. A later one rests on what is now shown.
        assert guard_of(acknowledge)[0] == first_shown
        page.clock.fast_forward(2 * POLL)
        assert guard_of(acknowledge)[0] != first_shown
        with page.expect_popup() as popup:
            acknowledge.evaluate("form => { form.target = '_blank'; form.requestSubmit() }")
        expect(popup.value.locator("main")).to_contain_text("Alert acknowledged.")
        assert alert_on(world, "002").state == AlertState.ACKNOWLEDGED

        assert guard_of(assign) == chosen_on
        assert page.input_value("#assignee") == chosen != ""
        page.get_by_role("button", name="Assign").click()
        expect(page.locator("#stale")).to_contain_text("nothing was saved")
        assert alert_on(world, "002").assignee_id == world.administrator.id


@pytest.mark.usefixtures("undrawn")
def test_a_begun_form_outlasts_a_refit_that_hides_it(world, chromium):
    round_id = world.closed_round()
    publish(world, round_id)
    with opened(world, chromium, f"/staff/rounds/{round_id}/publication") as page:
        page.get_by_text("Amend the reports").click()
        page.fill("#reason", "A core was")
        typed_on = guard_of(page.locator("main form"))
        world.submit(round_id, "002", UNDER, by=world.coordinator, reason="Sent by mail")
        let_poll(page)
        expect(page.locator("main")).to_contain_text("does not offer this form now")
        page.keyboard.type(" mis")

        world.settle()
        let_poll(page)
        page.keyboard.type("read")
        expect(page.locator("details")).to_contain_text("Verdicts that will change")
        expect(page.locator("main")).not_to_contain_text("does not offer this form now")
        assert page.input_value("details #reason") == "A core was misread"
        assert guard_of(page.locator("main form")) == typed_on

        # The answer to a form shows what the page's own address does not.
        page.fill("#reason", "Lab 002 misread a core")
        page.get_by_role("button", name="Authorise the amendment").click()
        page.wait_for_load_state()
        let_poll(page, after=40 * POLL)
        expect(page.locator("#stale")).to_be_visible()
        expect(page.locator("main")).to_contain_text("Every lab will read")
        assert page.input_value("#reason") == "Lab 002 misread a core"


def random_markup(rng, depth=0):
    parts = []
    for _ in range(rng.randrange(5 - depth)):
        tag = rng.choice(["div", "section", "span", "text"])
        attribute = rng.choice(["", "", ' class="a"', ' class="b"', f' id="n{rng.randrange(4)}"'])
        inside = random_markup(rng, depth + 1)
        text = "".join(rng.choices("ab ", k=rng.randrange(1, 5)))
        parts.append(text if tag == "text" else f"<{tag}{attribute}>{inside}</{tag}>")
    return "".join(parts)


def test_any_page_becomes_exactly_the_next(site, chromium):
    rng = random.Random(14)
    pages = [random_markup(rng) for _ in range(400)]
    with site.browser_page(chromium) as page:
        page.goto("/sign-in")
        wrong = page.evaluate(
            """async (pages) => {
                const { morph, remember } = await import("/static/morph.js");
                const part = document.body.appendChild(document.createElement("div"));
                remember(part);
                return pages.filter((innerHTML) => {
                    const fresh = Object.assign(document.createElement("div"), { innerHTML });
                    morph(part, fresh.cloneNode(true), () => false);
                    return !part.isEqualNode(fresh);
                });
            }""",
            pages,
        )
    assert wrong == []
