"""The site says that someone was mailed only if they were."""

import re
from pathlib import Path

import pytest
from sqlalchemy import update

import web
from monitor.program.alerts import actions
from monitor.program.core import delivery, mail
from monitor.program.publishing import appeals
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.operations import Queue, Work
from monitor.program.tables.people import Role, User
from tests.support.publishing import published_round, undrawn  # noqa: F401
from tests.support.servers import MailServer
from tests.support.site import fields_of, soup, words
from tests.support.tokens import api
from tests.support.world import UNDER
from workers import jobs


@pytest.fixture
def server():
    with MailServer() as server:
        yield server


def use(world, server):
    world.service.settings = world.service.settings.model_copy(update=server.settings)


def deactivate(world, code):
    with world.write() as tx:
        tx.get_one(User, world.labs[code].id).active = False


def send_mail(world):
    with world.write() as tx:
        tx.execute(update(Work).values(due_at=now()))
    jobs.drain(world.service, Queue.BACKGROUND)


def flagged(world):
    world.submit_all(world.open_round(), {"002": UNDER})
    world.settle()
    return world.one(Alert, lab_id=world.lab_ids["002"])


def flashes(response):
    return [(one["class"][-1], one.text) for one in soup(response).select("main > p[role=status]")]


def test_a_warning_says_at_each_step_what_became_of_its_mail(site, world, server):
    alert = flagged(world)
    use(world, server)
    staff, system = site.client(world.coordinator), api(site, world.coordinator)
    page = f"/staff/alerts/{alert.id}"

    def told():
        """By the timeline, the outbox and the API."""
        timeline = soup(staff.get(page)).select(".timeline li")[-1].text
        badge = soup(staff.get("/staff/outbox")).select_one("tbody td:last-child").text.strip()
        return timeline, badge, system.get(f"/api/v1/alerts/{alert.id}").json["events"][-1]["mail"]

    def check(sentence, *rest):
        timeline, *found = told()
        assert sentence in timeline
        assert found == list(rest)

    warned = staff.send(f"{page}/warn", words="Patients are at risk")
    assert flashes(warned)[1:] == [("info", "Mail to lab 002 is waiting to be sent.")]
    check("is waiting to be sent", "Mail waiting", "waiting")
    with server.refusing():
        send_mail(world)
    check("will be tried again. If it cannot wait, contact them", "Mail delayed", "delayed")
    send_mail(world)
    check("Mail was sent to lab 002.", "Mailed", "sent")

    server.unknown.add("lab002@example.org")
    staff.send(f"{page}/warn", words="Still at risk")
    send_mail(world)
    check("could not be sent. Check the address, and contact them", "Mail failed", "failed")

    deactivate(world, "002")
    warned = staff.send(f"{page}/warn", words="Once more")
    assert flashes(warned)[1][0] == "warning"
    assert "nobody there has an active account. Contact them yourself" in flashes(warned)[1][1]
    check("No mail went to lab 002", "Nobody to mail", "no_recipient")


def test_with_no_mail_server_every_change_that_wrote_mail_says_so_and_so_does_its_repeat(site, world):
    round_id = world.draft_round()
    deactivate(world, "003")
    staff = site.client(world.coordinator)
    address = f"/staff/rounds/{round_id}/open"
    form = fields_of(staff.get(address))
    for _ in range(2):
        assert flashes(staff.send(address, **form)) == [
            ("good", "The round is open."),
            (
                "warning",
                "No mail went to lab 003, because nobody there has an active account. Contact them yourself.",
            ),
            (
                "warning",
                "No mail went to labs 001, 002, 004, 005, 006, because no mail server was set. "
                "Contact them yourself.",
            ),
        ]
    slide_id = world.slide_id(round_id, "002")
    asked = site.client(world.labs["002"]).send(f"/lab/slides/{slide_id}/replacement", reason="It broke")
    assert "No mail went to the staff concerned" in flashes(asked)[1][1]


@pytest.mark.usefixtures("undrawn")
def test_a_publication_and_an_appeal_name_the_labs_that_were_not_told(site, world, server):
    deactivate(world, "003")
    use(world, server)
    round_id = published_round(world, wrong={"002": UNDER})
    page = words(site.client(world.coordinator).get(f"/staff/rounds/{round_id}/publication"))
    assert "Mail was sent to labs 001, 002, 004, 005, 006." in page
    assert "No mail went to lab 003" in page

    appeal = world.do(appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "The slide was poor")
    deactivate(world, "002")
    world.do(appeals.decide, world.administrator, appeal.id, appeals.AppealDecision(False, "It was sound"))
    page = words(site.client(world.administrator).get(f"/staff/appeals/{appeal.id}"))
    assert "No mail went to lab 002" in page


def test_an_invitation_that_bounces_shows_on_the_persons_page(site, world, server):
    use(world, server)
    server.unknown.add("lab001@example.org")
    staff, page = site.client(world.coordinator), f"/staff/people/{world.labs['001'].id}"
    staff.send(f"{page}/link")
    send_mail(world)
    assert "Mail to lab001@example.org could not be sent" in words(staff.get(page))
    server.unknown.clear()
    staff.send(f"{page}/link")
    send_mail(world)
    assert "Mail was sent to lab001@example.org" in words(staff.get(page))
    assert "could not be sent" not in words(staff.get(page))


def test_a_lab_is_told_once_one_of_its_people_is(world, server):
    alert = flagged(world)
    use(world, server)
    world.add_user("colleague", Role.LAB, "002")
    server.unknown.add("lab002@example.org")
    world.do(actions.warn_lab, world.coordinator, alert.id, "Patients are at risk")
    send_mail(world)
    with world.read() as session:
        warning = session.get_one(Alert, alert.id).events[-1]
        (outcome,) = delivery.about(session, [mail.topic_of(warning)])
    assert outcome.sentence == "Mail was sent to lab 002."


def test_no_view_or_template_claims_by_itself_that_someone_was_told():
    claim = re.compile(
        r"\b(is|are|was|were|been|then) (told|warned|mailed|notified)\b"
        r"|has been (sent|asked|invited)|on its way"
    )
    folder = Path(web.__file__).parent
    found = []
    for path in [*folder.rglob("*.html"), *folder.glob("staff/**/*.py"), *folder.glob("lab/*.py")]:
        lines = re.sub(r"\{#.*?#\}", "", path.read_text(encoding="utf-8")).splitlines()  # without comments
        found += [
            (path.name, line) for line in lines if claim.search(line) and "Nobody is mailed" not in line
        ]
    assert found == []
