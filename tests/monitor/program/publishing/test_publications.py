import datetime as dt

import pytest

from monitor.errors import Conflict, Forbidden, InputError, NotFound
from monitor.program.core import work
from monitor.program.publishing import build, printing, publications, published_reports
from monitor.program.rounds import changes, rounds, slides
from monitor.program.submissions import submissions
from monitor.program.tables.base import now
from monitor.program.tables.operations import AuditEntry, Mail, Queue
from monitor.program.tables.publications import Publication, Report
from monitor.program.tables.rounds import Round, RoundState, RulingKind
from tests.support.publishing import (
    BORDERLINE,
    mark_imported,
    page_text,
    publish,
    published_round,
    report_of,
    rule,
    seen_verdicts,
    undrawn,  # noqa: F401
)
from tests.support.world import CODES, UNDER
from workers import jobs

pytestmark = pytest.mark.usefixtures("undrawn")


def request(world, round_id, reason="", **options):
    return world.do(publications.request_publication, world.coordinator, round_id, reason, **options)


def due(world, round_id):
    with world.read() as session:
        return publications.amendment_due(session, session.get_one(Round, round_id))


def while_building(monkeypatch, interfere, at=1):
    """Run `interfere` once, as the worker is about to draw its `at`th document."""
    draw, drawn = printing.render_pdf, []

    def interrupted(document, *template):
        drawn.append(document)
        if len(drawn) == at:
            interfere()
        return draw(document, *template)

    monkeypatch.setattr(printing, "render_pdf", interrupted)


def test_publishing_gives_each_lab_its_verdict_and_a_mail_without_it(world):
    round_id = published_round(world, wrong={"002": UNDER, "003": None})
    assert world.one(Round, id=round_id).state == RoundState.PUBLISHED
    verdicts = {code: report_of(world, round_id, code).verdicts["ER"] for code in CODES[:3]}
    assert verdicts == {"001": "satisfactory", "002": "unsatisfactory", "003": "not submitted"}
    letters = world.all(Mail, subject="Your report for round 1 is ready")
    assert sorted(one.recipient for one in letters) == [f"lab{code}@example.org" for code in CODES]
    assert len({one.body for one in letters}) == 1
    assert world.one(AuditEntry, action="published round").actor == "coordinator"


def test_only_impartial_staff_publish_and_only_a_closed_analysed_round(world):
    round_id = world.open_round()
    world.submit_all(round_id)
    with pytest.raises(Conflict, match="only after it has closed"):
        publish(world, round_id)
    world.do(rounds.close_round, world.coordinator, round_id)
    with pytest.raises(Conflict, match="catching up"):
        request(world, round_id)
    for actor in (world.insider, world.assessor, world.labs["001"]):
        with pytest.raises(Forbidden):
            publish(world, round_id, by=actor)
    assert world.all(Publication) == []


def test_results_for_the_next_round_do_not_hold_up_authorising_and_a_ruling_on_this_one_does(any_world):
    world = any_world
    first = world.closed_round("1", markers=("ER", "PR"))
    second = world.open_round("2")
    world.settle()
    rule(world, first, "A1")
    with pytest.raises(Conflict, match="catching up"):
        request(world, first)
    world.settle()
    world.submit(second, "002", UNDER)
    request(world, first)
    jobs.drain(world.service, Queue.BACKGROUND)
    assert seen_verdicts(world, "002") == {"1": "satisfactory"}


def test_labs_that_the_scheduler_has_not_yet_marked_are_published_as_absent(world):
    round_id = world.open_round()
    world.submit_all(round_id, {"003": None})
    world.do(rounds.close_round, world.coordinator, round_id)
    publish(world, round_id)
    assert seen_verdicts(world, "003") == {"1": "not submitted"}
    assert not due(world, round_id)


def test_an_extension_holds_publication_even_when_granted_during_the_build(world, monkeypatch):
    round_id = world.closed_round(wrong={"003": None})
    extension = world.coordinator, world.slide_id(round_id, "003"), now() + dt.timedelta(days=1), "Flood"
    while_building(monkeypatch, lambda: world.do(slides.extend, *extension))
    publication = publish(world, round_id)
    assert publication.published_at is None
    assert publication.halted.startswith("Lab 003 has until")
    assert world.all(Report) == []
    with pytest.raises(Conflict, match="Lab 003 has until"):
        publish(world, round_id)
    world.do(slides.excuse, *extension[:2], "Flood")
    assert publish(world, round_id).id == publication.id
    assert report_of(world, round_id, "003").verdicts == {"ER": "no verdict"}


def test_a_hard_slide_and_an_earlier_unpublished_round_are_warned_of(world):
    world.closed_round("1")
    round_id = world.closed_round("2", dict.fromkeys(CODES[:3], UNDER))
    with world.read() as session:
        hard, earlier = publications.warnings(session, session.get_one(Round, round_id))
    assert hard.startswith("ER: 3 of 6 labs are unsatisfactory.")
    assert earlier.startswith("Round 1 is earlier and unpublished")


def test_reports_stay_out_of_sight_until_the_last_is_built(world, monkeypatch):
    round_id = world.closed_round()
    monkeypatch.setattr(build, "BATCH", 2)
    seen = []

    def look():
        built = world.one(Report, lab_id=world.lab_ids["005"])
        with world.read() as session, pytest.raises(NotFound):
            published_reports.visible(session, world.labs["005"], built.id)
        seen.append((world.one(Round, id=round_id).state, seen_verdicts(world, "001")))

    while_building(monkeypatch, look, at=9)
    publish(world, round_id)
    assert seen == [(RoundState.CLOSED, {})]


def test_a_change_during_the_build_starts_it_again(world, monkeypatch):
    round_id = world.closed_round(wrong={"002": BORDERLINE})
    monkeypatch.setattr(build, "BATCH", 2)
    while_building(monkeypatch, lambda: [rule(world, round_id, core) for core in ("A1", "A2")], at=9)
    publish(world, round_id)
    assert report_of(world, round_id, "002").verdicts == {"ER": "satisfactory"}
    assert len(world.all(Report)) == len(CODES) + 1
    assert not due(world, round_id)


def test_two_rounds_published_at_once_both_reach_the_history(any_world, monkeypatch):
    monkeypatch.setattr(build, "BATCH", 2)
    first, second = any_world.closed_round("1"), any_world.closed_round("2")
    for round_id in (first, second):
        request(any_world, round_id)
    while_building(monkeypatch, lambda: jobs.drain(any_world.service, Queue.BACKGROUND))
    any_world.settle()
    assert seen_verdicts(any_world, "001") == {"1": "satisfactory", "2": "satisfactory"}


def test_a_repeated_request_or_a_second_worker_publishes_once(world, monkeypatch):
    round_id = world.closed_round()
    publication = request(world, round_id)
    assert request(world, round_id).id == publication.id

    def again():
        build.publish(world.service, work.Lease(0, "publish", publication.id, 1, 1, ""))

    while_building(monkeypatch, again)
    world.settle()
    again()
    assert len(world.all(Report)) == len(CODES) + 1
    assert len(world.all(Mail, subject="Your report for round 1 is ready")) == len(CODES)


def test_a_worker_that_dies_halfway_leaves_nothing_in_the_way(world, monkeypatch):
    round_id = world.closed_round()
    publication = request(world, round_id)
    monkeypatch.setattr(build, "BATCH", 2)
    while_building(monkeypatch, lambda: 1 / 0, at=9)
    with pytest.raises(ZeroDivisionError):
        build.publish(world.service, work.Lease(0, "publish", publication.id, 1, 1, ""))
    world.settle()
    assert len(world.all(Report)) == len(CODES) + 1


def test_an_amendment_cites_the_old_report_says_why_and_lists_who_moved(world):
    round_id = published_round(world, wrong={"002": BORDERLINE, "005": BORDERLINE})
    original = report_of(world, round_id, "002")
    for core in ("A1", "A2"):
        rule(world, round_id, core)
    assert due(world, round_id)
    with pytest.raises(InputError, match="say why"):
        publish(world, round_id, " ")
    amendment = publish(world, round_id, "Two cores were folded")
    with world.read() as session:
        moves = session.get_one(Publication, amendment.id).facts.amendment.model_dump()["moves"]
        assert session.get_one(Report, original.id).page == original.page
        assert published_reports.replacement(session, session.get_one(Report, original.id)).id == amendment.id
    assert [(one["lab"], one["before"], one["after"]) for one in moves] == [
        (code, "unsatisfactory", "satisfactory") for code in ("002", "005")
    ]
    assert (
        "It replaces SW-0001/002. Reason: Two cores were folded. Your ER verdict changed from unsatisfactory "
        "to satisfactory. In all, a verdict changed for at most 2 labs."
    ) in page_text(report_of(world, round_id, "002"))
    assert "Your verdicts did not change." in page_text(report_of(world, round_id, "001"))
    assert seen_verdicts(world, "002") == {"1": "satisfactory"}
    assert not due(world, round_id)


def test_a_ruling_that_is_lifted_again_calls_for_no_amendment(world):
    round_id = published_round(world)
    rule(world, round_id, "A1")
    rule(world, round_id, "A1", RulingKind.RESTORE)
    assert not due(world, round_id)


def test_a_report_says_that_results_were_withdrawn_and_not_that_none_came(world):
    round_id = world.open_round()
    world.submit_all(round_id, {"002": None, "003": None})
    world.do(submissions.withdraw, world.coordinator, world.submit(round_id, "002").id, "Another lab's sheet")
    world.close(round_id)
    publish(world, round_id)
    assert "staff withdrew your results" in page_text(report_of(world, round_id, "002"))
    assert "No results arrived" in page_text(report_of(world, round_id, "003"))


def test_amending_imported_history_shows_labs_no_case_id(world):
    round_id = world.closed_round(wrong={"002": UNDER})
    with world.write() as tx:
        challenge = tx.get_one(Round, round_id).challenges[0]
        for core in challenge.cores:
            core.label, core.row, core.column = core.case, None, None
        changes.touch(tx, [challenge])
    mark_imported(world, round_id)
    rule(world, round_id, "case-1-0", reason="case-1-0 is folded")
    publish(world, round_id, "One core was folded")
    for code in ("002", None):
        report = report_of(world, round_id, code)
        assert "No. 2" in page_text(report)
        assert "case-1-" not in page_text(report) + str(report.findings)
