"""What must hold on every page."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
from sqlalchemy import event

from monitor.program.rounds import enrolment
from monitor.program.tables.people import Lab, Role
from tests.support.fixtures import require
from tests.support.furnished import FORMULA, MARKUP
from tests.support.publishing import pdf_text, report_of
from tests.support.site import soup
from tests.support.world import UNDER

AXE = Path(__file__).parents[1] / "browser/node_modules/axe-core/axe.min.js"
# Preloading fetches each style sheet again, for rules that do not count here.
SERIOUS = """async () => (await axe.run({resultTypes: ["violations"], preload: false})).violations
    .filter(one => ["serious", "critical"].includes(one.impact))
    .map(one => `${one.id}: ${one.nodes[0].html}`)"""


def answers(site, actors):
    """Each address once, with the first of these people who is shown it."""
    for endpoint, method, address in site.routes():
        for actor in actors if method == "GET" else ():
            if (answer := site.ask(actor, "GET", address)).status_code == 200:
                yield endpoint, address, actor, answer
                break


def cast(world):
    return None, world.administrator, world.labs["002"], world.assessor


@pytest.fixture(scope="module")
def crawled(furnished_once, tmp_path_factory):
    """A site and all its answers, for the tests that change nothing."""
    site = furnished_once.copy_in(tmp_path_factory.mktemp("crawled"))
    site.app.config["WTF_CSRF_ENABLED"] = True
    return site, list(answers(site, cast(site.world)))


@pytest.fixture
def visited(crawled):
    """That site and its pages."""
    site, found = crawled
    return site, [one for one in found if one[3].mimetype == "text/html"]


def with_new_markup(found):
    """A route is shown for several rounds. Those that add no kind of element are not worth axe's time."""
    seen = set()
    for endpoint, address, actor, answer in found:
        elements = soup(answer).select("*")
        kinds = {(endpoint, one.parent.name, one.name, *one.attrs, *one.get("class", ())) for one in elements}
        if not kinds <= seen:
            seen |= kinds
            yield address, actor


def test_every_page_is_accessible_fits_a_phone_and_asks_no_other_host(visited, chromium):
    require(AXE.exists(), "axe-core (npm ci --prefix tests/browser)")
    furnished, shown = visited
    found = list(with_new_markup(shown))
    faults = []
    for actor in cast(furnished.world):
        with furnished.browser_page(chromium, actor, viewport={"width": 375, "height": 800}) as page:
            page.add_init_script(path=AXE)
            page.on(
                "request",
                lambda sent: sent.url.startswith(("http://127.0.0.1", "data:")) or faults.append(sent.url),
            )
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.on("pageerror", faults.append)
            for address in [address for address, viewer in found if viewer == actor]:
                page.goto(address)
                page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
                faults.extend(f"{address} {violation}" for violation in page.evaluate(SERIOUS))
                if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                    faults.append(f"{address} scrolls sideways")
    assert len(found) > 80
    assert faults == []


def test_every_page_has_a_content_security_policy_and_every_form_a_csrf_token(visited):
    _, shown = visited
    for _, address, _, answer in shown:
        assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
        for form in soup(answer).select("form[method=post]"):
            assert form.select_one("[name=csrf_token]"), address


def test_no_change_is_taken_without_a_csrf_token(furnished):
    furnished.app.config["WTF_CSRF_ENABLED"] = True
    for _, method, address in furnished.routes():
        if method != "GET" and not address.startswith("/api/"):
            statuses = {
                furnished.ask(actor, method, address).status_code for actor in cast(furnished.world)[1:]
            }
            assert statuses <= {400, 403}, address


def spreadsheets(name, content):
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return [cell for part in archive.namelist() for cell in spreadsheets(part, archive.read(part))]
    if name.endswith(".csv"):
        return [
            (cell, cell.startswith("=")) for row in csv.reader(io.StringIO(content.decode())) for cell in row
        ]
    if name.endswith(".xlsx"):
        sheets = openpyxl.load_workbook(io.BytesIO(content))
        return [(str(cell.value), cell.data_type == "f") for sheet in sheets for row in sheet for cell in row]
    return []


def test_a_lab_named_like_markup_or_a_formula_stays_text(furnished, crawled):
    world, shown, cells = furnished.world, 0, []
    as_those_labs = [answers(furnished, [world.labs[code]]) for code in (MARKUP, FORMULA)]
    for found in (crawled[1], *as_those_labs):
        for _, address, _, answer in found:
            cells += spreadsheets(address, answer.data)
            if answer.mimetype == "text/html":
                assert MARKUP not in answer.text, address
                shown += "&lt;b&gt;" in answer.text
    assert shown > 10
    assert sum(FORMULA in text for text, _ in cells) > 10
    assert [text for text, is_formula in cells if is_formula] == []
    for code in (MARKUP, FORMULA):
        assert code in pdf_text(report_of(world, furnished.published_id, code).pdf)


def query_counts(site, requests):
    counts, statements = {}, []
    event.listen(site.world.service.reader, "before_cursor_execute", lambda *_: statements.append(1))
    for actor, address in requests:
        statements.clear()
        assert site.ask(actor, "GET", address).status_code == 200, address
        counts[actor, address] = len(statements)
    return counts


def test_no_page_makes_more_queries_when_there_are_more_labs(furnished, visited):
    world, round_id = furnished.world, furnished.arguments["round_id"]
    as_it_was, shown = visited
    before = query_counts(as_it_was, [(actor, address) for _, address, actor, _ in shown])
    codes = [f"1{number:02}" for number in range(12)]
    with world.write() as tx:
        tx.add_all(labs := [Lab(code=code) for code in codes])
    world.lab_ids = world.lab_ids | {lab.code: lab.id for lab in labs}
    world.do(
        enrolment.enrol,
        world.coordinator,
        round_id,
        {world.challenge(round_id).id: world.lab_ids.values()},
        (),
    )
    for code in codes:
        world.submit(round_id, code, UNDER, by=world.add_user(f"lab{code}", Role.LAB, code))
    world.settle()
    first_views = query_counts(furnished, before)  # which also fill caches, as the crawl did before
    again = query_counts(furnished, [page for page, count in first_views.items() if count > before[page]])
    assert {page: (before[page], count) for page, count in again.items() if count > before[page]} == {}
