"""What pages say of rounds, limits, times and changes, and what they must not leave out."""

import re

import pytest

from monitor.analysis.thresholds import Thresholds
from monitor.intake.import_choices import redefined
from monitor.program.alerts import actions
from monitor.program.publishing import appeals
from monitor.program.rounds import defaults
from monitor.program.submissions import submissions
from monitor.program.tables.alerts import Alert
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import ProgramMarker, Round, RulingKind
from tests.support.publishing import publish, report_of, rule, undrawn  # noqa: F401
from tests.support.site import Site, soup, words
from tests.support.world import OVER, RIGHT, UNDER

pytestmark = pytest.mark.usefixtures("undrawn")


def test_a_rounds_pages_give_its_name_limits_times_and_rulings_as_they_are(site, world):
    round_id = world.open_round("Round 5", pass_mark=0.925)
    with world.write() as tx:
        tx.get_one(Round, round_id).time_zone = "Asia/Tokyo"
    world.submit_all(round_id, {"002": UNDER, "006": None})
    world.close(round_id)
    first = publish(world, round_id)
    world.do(appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "A1 was folded")
    rule(world, round_id, "C10", RulingKind.OVERRIDE, level=1)
    second = publish(world, round_id, "A reference was wrong")
    staff = site.client(world.coordinator)
    lab = site.client(world.labs["002"])

    overview = staff.get(f"/staff/rounds/{round_id}")
    results = staff.get(f"/staff/results/{world.challenge(round_id).id}")
    report = lab.get(f"/reports/{report_of(world, round_id, '002').id}")
    others = [staff.get(f"/staff/{page}") for page in ("rounds", "alerts/1", "labs/2", "appeals", "audit")]
    others += [lab.get(f"/lab/{page}") for page in ("rounds", "results", f"rounds/{round_id}")]
    letters = "".join(letter.subject + letter.body for letter in world.all(Mail))
    for text in [letters, *(page.text for page in (overview, results, report, *others))]:
        assert "Round 5" in text
        assert re.findall(r".{0,40}[Rr]ounds? Round", text) == []
    assert "Pass mark 92.5%" in words(overview)
    assert "– to –" not in words(results)
    assert re.findall(r"\d\d:\d\d (\w+)", words(report)).count("JST") >= 3
    assert "UTC" not in words(report)
    marked = [row.th.text for row in soup(results).select(".matrix tbody tr") if "overridden" in row.text]
    assert marked == ["C10"]

    downloads = [staff.get(f"/staff/publications/{one.id}/results.csv") for one in (first, second)]
    assert ["superseded" in one.headers["Content-Disposition"] for one in downloads] == [True, False]


def test_alerts_are_found_by_a_labs_name_by_lab_and_marker_and_by_kind(any_world):
    world = any_world
    round_id = world.open_round(markers=("ER", "PR"))
    with world.write() as tx:
        tx.get_one(Lab, world.lab_ids["002"]).name = "Synthetic Northside"
    world.submit(round_id, "002", UNDER)
    world.submit(round_id, "002", OVER, "PR")
    world.submit(round_id, "003", OVER)
    world.settle()
    client = Site(world).client(world.coordinator)

    def found(**query):
        titles = soup(client.get("/staff/alerts", query_string=query)).select("tbody strong")
        return sorted(" ".join(re.findall(r"\d{3}|[EP]R", title.text)) for title in titles)

    assert found(words="northside") == ["002 ER", "002 PR"]
    assert found(words="002 ER") == found(words="er Northside") == ["002 ER"]
    assert found(kind="over_staining") == ["002 PR", "003 ER"]
    assert found(words="003 PR") == found(words="%") == []
    assert found(kind="nonsense", words="\0") == ["002 ER", "002 PR", "003 ER"]


def test_a_history_keeps_closed_alerts_calls_and_old_cut_offs_and_fits_a_phone(site, world, chromium):
    markers = ("ER", "PR", "HER2")
    round_id = world.open_round(markers=markers, reference=None)
    for marker in markers[:2]:
        world.submit_all(round_id, {"002": UNDER} if marker == "ER" else {}, marker)
    world.close(round_id)
    publish(world, round_id)
    alert = world.one(Alert, lab_id=world.lab_ids["002"])
    world.do(actions.resolve, world.coordinator, alert.id, "New lot")
    er = world.one(ProgramMarker, name="ER")
    world.do(defaults.change_marker, world.coordinator, er.id, redefined(er.definition, "10%"))

    history = site.client(world.coordinator).get(f"/staff/labs/{world.lab_ids['002']}")
    assert alert.title in soup(history).select_one("#closed-alerts").text
    assert soup(history).select_one(f"a[href='/staff/slides/{world.slide_id(round_id, '002')}']")
    assert re.findall(r"Cut-off then: \S+", words(history)) == ["Cut-off then: 1%"]

    with site.browser_page(chromium, world.labs["002"], viewport={"width": 320, "height": 700}) as page:
        page.route("**/*chart=*", lambda route: route.abort())
        page.goto("/lab/results")
        table = page.get_by_role("group", name="Verdicts by round")
        assert table.evaluate("table => table.scrollWidth <= table.clientWidth")
        assert all(marker in table.inner_text() for marker in (*markers, "Cut-off then: 1%"))


def test_a_lab_is_shown_its_unsent_work_and_the_request_that_it_answers(site, world):
    published = world.closed_round("1", {"002": UNDER})
    publish(world, published)
    alert = world.one(Alert, lab_id=world.lab_ids["002"])
    world.do(actions.request_action, world.coordinator, alert.id, "Check the retrieval step")
    lab = site.client(world.labs["002"])
    assert "Check the retrieval step" in words(lab.get("/lab/actions/1"))
    assert "Check the retrieval step" in words(lab.send("/lab/actions/1", answer=""))

    round_id = world.open_round("2", markers=("ER", "PR", "HER2"), reference=None)
    assert "ER, PR and HER2 results" in words(lab.get(f"/lab/rounds/{round_id}/upload"))
    world.submit(round_id, "002", RIGHT)
    for marker in ("ER", "PR"):
        world.do(submissions.save_draft, world.labs["002"], world.slide_id(round_id, "002", marker), UNDER)
    unsent = re.compile(r"\w+ (?:correction|draft) not sent")
    assert unsent.findall(words(lab.get("/lab/rounds"))) == ["ER correction not sent", "PR draft not sent"]
    assert not unsent.search(words(site.client(world.labs["003"]).get("/lab/rounds")))


def test_the_audit_trail_gives_each_changed_value_in_words(site, world):
    world.do(defaults.change, world.coordinator, thresholds=Thresholds(pass_mark=0.925, voting="every_lab"))
    er = world.one(ProgramMarker, name="ER")
    world.do(defaults.change_marker, world.coordinator, er.id, redefined(er.definition, "10%"))
    round_id = world.open_round()
    alert = world.do(actions.follow_up, world.coordinator, world.slide_id(round_id, "002"), "Odd_looking")
    world.do(actions.assign, world.coordinator, alert.id, world.administrator.id)
    page = words(site.client(world.coordinator).get("/staff/audit"))
    assert "thresholds, pass mark: from 90% → to 92.5%" in page
    assert "→ to every lab" in page
    assert "cut-off, threshold: from 1 → to 10" in page
    assert "assigned to: administrator" in page
    assert "consensus" not in page  # it did not change
    assert re.findall(r"\w+_\w+", page) == ["Odd_looking"]


def test_the_planner_speaks_in_percent_and_of_no_saving(site, world):
    client = site.client(world.coordinator)
    blank = client.get("/staff/planning")
    usual = {field["name"]: field["value"] for field in soup(blank).select("main input")}
    assert "share" not in words(blank)
    for typed, message in ({"weak": 90}, "more than 100%"), ({"lower_limit": 100}, "must be below 100%"):
        page = words(client.get("/staff/planning", query_string=usual | typed))
        assert message in page
        assert "This plan cannot be worked out." in page
        assert "saved" not in page
