"""Two programs differ only in what is unpublished. Nobody but impartial staff can tell them apart.

ER has round 1 published and round 2 open. PR has round 3 published, and round 4 is published last, so staff
from a lab see its alerts. The onlookers belong to labs 001 and 003.

To cover something new, write a function under `@difference`. Routes come from the URL map.
"""

import datetime as dt
import difflib
import re
from dataclasses import dataclass

import pytest

from monitor.analysis.grading.marks import Mark
from monitor.program.accounts import colleagues
from monitor.program.alerts import actions
from monitor.program.corrective import attachments, requests, signing, writing
from monitor.program.operations import status
from monitor.program.panels import marking, reconciliation, repeats
from monitor.program.panels.reconciliation import Agreement
from monitor.program.publishing import appeals, commentary
from monitor.program.rounds import arrays, protocol_lists, slides
from monitor.program.submissions import central_reads, drafts, submissions
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.panels import RepeatSlide
from monitor.program.tables.people import Role
from monitor.program.tables.protocols import ProtocolName
from monitor.program.tables.publications import Appeal
from monitor.program.tables.rounds import Challenge, ProgramMarker, Slide
from monitor.program.tables.scans import CorePicture, Scan
from monitor.program.tables.submissions import Source, Submission
from monitor.reports.corrective.statement import Statement
from monitor.sheets.source import Upload
from tests.support import panels
from tests.support.corrective import COMPLETE
from tests.support.onlookers import Onlooker
from tests.support.publishing import publish, report_of, rule, skip_drawing
from tests.support.rates import period_ago, send_tally, total
from tests.support.scans import add_scan, choose_example, publish_previewed, remove_scan
from tests.support.site import words
from tests.support.world import CODES, CORES, OVER, RIGHT, UNDER, read

PUBLISHED_ER, OPEN, PUBLISHED, LATER = 1, 2, 5, 7  # the rounds' ids
OPEN_PANEL, PUBLISHED_PANEL = 4, 6
MARKERS = {PUBLISHED_ER: "ER", OPEN: "ER", PUBLISHED: "PR", PUBLISHED_PANEL: "CK7"}
DIFFERENCES = []


def difference(function):
    """It is done to the second program alone."""
    DIFFERENCES.append(function)
    return function


@difference
def other_calls_and_more_versions(world):
    world.submit(OPEN, "002", RIGHT)
    world.submit(OPEN, "004", OVER, protocol={"lot": "4471"})
    world.submit(OPEN, "004", UNDER)


@difference
def unlisted_protocol_values_and_a_merge(world):
    world.submit(OPEN, "004", UNDER, protocol={"platform": "Home-made", "detection": "Our own kit"})
    world.do(protocol_lists.merge, world.coordinator, "Our own kit", world.one(ProtocolName).id)


@difference
def another_reference_and_a_ruling(world):
    challenge = world.challenge(OPEN)
    world.do(arrays.set_reference, world.coordinator, challenge.id, read(challenge, RIGHT | {"C1": "P"}))
    rule(world, OPEN, "B1")


@difference
def an_early_warning_and_its_answer(world):
    alert = alert_on(world, OPEN, "004")
    world.do(actions.warn_lab, world.coordinator, alert.id, "Patients are at risk")
    world.do(actions.record_answer, world.labs["004"], alert.id, "A bad lot")


@difference
def corrective_actions_after_a_warning_and_about_rates(world):
    """One is for PR, on which staff from a lab can then ask that lab for another."""
    lab = world.labs["004"]
    for round_id, origin in ((OPEN, "round"), (PUBLISHED, "rates")):
        marker_id = world.challenge(round_id, MARKERS[round_id]).marker_id
        world.do(writing.open_own, lab, marker_id, Statement(problem="Too pale", origin=origin, **COMPLETE))
    world.do(attachments.add, lab, 1, Upload("controls.txt", b"Pale"))
    world.do(signing.sign, lab, 1, signing.PaperSignature("The director", now().date()))


@difference
def a_withdrawal_in_the_open_round(world):
    withdraw(world, OPEN, "005")


@difference
def another_labs_invitation(world):
    world.do(colleagues.invite, world.labs["004"], "lab003@example.org")


@difference
def an_alert_raised_by_staff(world):
    world.do(actions.follow_up, world.coordinator, slide_of(world, OPEN, "005").id, "Looks odd")


@difference
def a_ruling_after_publication(world):
    rule(world, PUBLISHED_ER, "A1")
    rule(world, PUBLISHED, "A1", marker="PR")


@difference
def withdrawals_after_publication(world):
    withdraw(world, PUBLISHED_ER, "003")  # not even the lab itself hears before the amendment
    withdraw(world, PUBLISHED, "005")


@difference
def an_excusal_after_publication(world):
    world.do(slides.excuse, world.coordinator, slide_of(world, PUBLISHED_ER, "003").id, "Lost in the post")


@difference
def late_results_that_clear_one_alert_and_raise_another(world):
    for code, entries in {"004": RIGHT, "006": OVER}.items():
        world.submit(PUBLISHED, code, entries, "PR", by=world.coordinator, reason="Mixed up")


@difference
def a_correction_that_waits_while_a_later_round_is_published(world):
    """Lab 002 fails round 4 too. With this, that would be its first bad round."""
    world.submit(PUBLISHED, "002", RIGHT, "PR", by=world.coordinator, reason="Mixed up")


@difference
def central_reads_before_and_after_publication(world):
    for round_id, code in ((OPEN, "002"), (PUBLISHED, "002"), (PUBLISHED, "003")):
        read_centrally(world, round_id, code, RIGHT)


@difference
def a_colleagues_draft_of_a_read(world):
    owner = central_reads.owner(colleague_of_assessors(world))
    world.do(drafts.save, slide_of(world, OPEN, "002"), owner, {"A1": "N"}, None)


@difference
def a_colleagues_marks_and_an_agreed_grade(world):
    colleague = colleague_of_assessors(world)
    for code in ("002", "004"):
        slide = before_panel(world, OPEN_PANEL, code)
        mark = Mark(1, panels.WEAK, "Hardly stained")
        world.do(marking.record, colleague, slide.challenge_id, slide.blind_code, mark)
    world.do(marking.make_final, colleague, slide.challenge_id)
    disputed = before_panel(world, OPEN_PANEL, "003")
    world.do(reconciliation.agree, colleague, disputed.challenge_id, disputed.blind_code, Agreement(3))


@difference
def an_appeal_upheld_and_not_yet_amended(world):
    decide(world, appeals.AppealDecision(True, "The section was folded", "satisfactory"))


@difference
def commentary_before_and_after_publication(world):
    for round_id in (OPEN, PUBLISHED):
        world.do(commentary.write_for_round, world.coordinator, round_id, "A hard round", "Even sections")
        for code in ("001", "003"):
            world.do(commentary.write_for_lab, world.coordinator, round_id, world.lab_ids[code], "Too pale")


@difference
def grades_and_comments_corrected_after_publication(world):
    poor = reconciliation.Agreement(1, panels.WEAK, "Barely stained")
    for code in ("003", "004"):
        slide_id = slide_of(world, PUBLISHED_PANEL, code).id
        world.do(reconciliation.regrade, world.coordinator, slide_id, poor, "Slides were swapped")


@difference
def other_protocols_that_move_the_exact_counts(world):
    """Before publication, and after it. Staff's counts by clone and platform change with each."""
    rare = {"clone": "Rare-9", "platform": "Rare stainer", "dilution": "1:7777"}
    for round_id in (OPEN_PANEL, PUBLISHED_PANEL):
        corrected = submissions.NewSubmission([], rare, reason="Corrected by telephone")
        world.do(submissions.submit, world.coordinator, before_panel(world, round_id, "006").id, corrected)


@difference
def a_slide_booked_out_after_publication(world):
    world.do(
        slides.record_shipping,
        world.coordinator,
        slide_of(world, PUBLISHED_PANEL, "001").id,
        slides.Shipping(),
    )


@difference
def one_repeat_asked_for_and_another_graded(world):
    world.do(repeats.ask, world.labs["005"], slide_of(world, PUBLISHED_PANEL, "005").id)
    slide = slide_of(world, PUBLISHED_PANEL, "002")
    world.do(repeats.give_protocol, world.labs["002"], slide.id, {"dilution": "1:50"})
    code = world.one(RepeatSlide, slide_id=slide.id).blind_code
    world.do(marking.record, panels.assessors(world, 2)[1], slide.challenge_id, code, Mark(4))


@difference
def scans_and_examples_before_publication(world):
    """Of another lab and of the onlookers' own. No slide of theirs is before an assessor."""
    for code in ("001", "003", "004"):
        add_scan(world, OPEN, code, 0.5)
    remove_scan(world, OPEN, None)
    choose_example(world, add_scan(world, OPEN, None, 0.9))
    choose_example(world, scan_of(world, OPEN, "002"), "A1")


@difference
def scans_replaced_deleted_and_added_before_their_amendment(world):
    remove_scan(world, PUBLISHED_ER, "003")
    choose_example(world, add_scan(world, PUBLISHED_ER, None, 0.5))
    remove_scan(world, PUBLISHED_ER, "002")
    add_scan(world, PUBLISHED_ER, "002", 0.9)
    add_scan(world, PUBLISHED, "003", marker="PR")
    choose_example(world, add_scan(world, PUBLISHED, None, marker="PR"))


@difference
def other_labs_counts_while_fewer_than_five_report(world):
    """Lab 002's join a published alert, and lab 005's raise a new one."""
    for code in ("002", "005"):
        send_failing_pr_counts(world, code)
    send_tally(world, "004", period_ago(1), total(900, 880), "PR")
    send_tally(world, "005", period_ago(1), total(100, 10), "HER2")


@difference
def many_labs_counts_for_a_month_that_the_onlookers_have_not_sent(world):
    for code in ("002", "004", "005", "006"):
        send_tally(world, code, period_ago(1), total(300, 150))


def send_failing_pr_counts(world, code):
    for ago, positive in {4: 220, 3: 215, 2: 120, 1: 110}.items():
        send_tally(world, code, period_ago(ago), total(300, positive), "PR")


def amend_with_an_example(world, code):
    """Each program takes another lab's slide, of two that look alike."""
    choose_example(world, scan_of(world, PUBLISHED_ER, code))
    with pytest.MonkeyPatch.context() as patch:
        skip_drawing(patch)
        publish_previewed(world, PUBLISHED_ER, "The scans have come")


def publish_a_panel_round(world):
    round_id = panels.open_panel_round(world, "P3", markers=["CK7"], reference=None)
    assert round_id == PUBLISHED_PANEL
    for code in CODES:
        panels.send_protocol(world, round_id, code, marker="CK7")
    panels.book_in(world, round_id)
    panels.give_marks(world, round_id, dict.fromkeys(CODES, (4, 4)) | {"002": (1, 1), "005": (2, 2)}, "CK7")
    world.close(round_id)
    publish(world, round_id)
    repeated = slide_of(world, round_id, "002").id
    world.do(repeats.record_shipping, world.coordinator, repeated, panels.BACK_ON, panels.BACK_ON)
    panels.give_marks(world, round_id, {"002": (4,)}, "CK7", on_repeat=True)


def in_both_beforehand(world):
    world.submit_all(world.open_round("3", markers=("PR",)), {"002": UNDER, "003": UNDER, "004": OVER}, "PR")
    world.close(PUBLISHED)
    for round_id, code in ((OPEN, "002"), (PUBLISHED, "002"), (PUBLISHED, "003")):
        shipping = slides.Shipping(1, None, now().date() - dt.timedelta(days=1))
        world.do(slides.record_shipping, world.coordinator, slide_of(world, round_id, code).id, shipping)
    publish(world, PUBLISHED)
    world.do(requests.ask, world.coordinator, alert_on(world, PUBLISHED, "003").id, "Why?")
    # The onlooker's next result is round 1, whose withdrawal and excusal await their amendment.
    world.do(
        writing.open_own, world.labs["003"], 1, Statement(problem="Too dark", origin="round", **COMPLETE)
    )
    world.do(appeals.file, world.labs["002"], slide_of(world, PUBLISHED, "002").id, "Folded")
    sent = submissions.NewSubmission([], panels.PROTOCOL, reason="Sent by post")
    world.do(submissions.submit, world.coordinator, before_panel(world, OPEN_PANEL, "006").id, sent)
    publish_a_panel_round(world)
    send_failing_pr_counts(world, "003")
    scanned = {"002": 0.5, "003": 0.9, "004": 1.0, "005": 1.0}
    panels.book_in(world, PUBLISHED_ER, scanned)
    for code, strength in scanned.items():
        add_scan(world, PUBLISHED_ER, code, strength)
    assert world.open_round("4", markers=("PR",)) == LATER
    world.submit_all(LATER, {"002": UNDER, "006": None}, "PR")
    world.close(LATER)
    world.colleague = world.add_user("colleague", Role.COORDINATOR, "005")  # whose decisions amend nothing


def in_the_first_alone(world):
    """That an appeal is decided has to show, since staff from a lab could otherwise decide it again."""
    decide(world, appeals.AppealDecision(False, "The section was sound"))


def in_both_afterwards(world):
    """What is numbered later must not tell how much came before it."""
    world.submit(OPEN, "003", RIGHT | dict.fromkeys(CORES[10:18], "N"))
    with pytest.MonkeyPatch.context() as patch:
        skip_drawing(patch)
        publish(world, LATER)
    world.settle()


def slide_of(world, round_id, code):
    return world.one(Slide, id=world.slide_id(round_id, code, MARKERS[round_id]))


def scan_of(world, round_id, code):
    return world.one(Scan, slide_id=slide_of(world, round_id, code).id)


def alert_on(world, round_id, code):
    world.settle()
    marker_id = world.challenge(round_id, MARKERS[round_id]).marker_id
    return world.one(Alert, marker_id=marker_id, lab_id=world.lab_ids[code], closed_at=None)


def withdraw(world, round_id, code):
    sent = world.one(Submission, slide_id=slide_of(world, round_id, code).id, source=Source.OWN)
    world.do(submissions.withdraw, world.coordinator, sent.id, "Another lab's slide")


def before_panel(world, round_id, code):
    return world.one(Slide, id=world.slide_id(round_id, code, "CK7"))


def colleague_of_assessors(world):
    return panels.assessors(world, 2)[1]


def read_centrally(world, round_id, code, entries):
    slide = slide_of(world, round_id, code)
    calls = submissions.NewSubmission(read(world.challenge(round_id, MARKERS[round_id]), entries))
    world.do(central_reads.record, colleague_of_assessors(world), slide.challenge_id, slide.blind_code, calls)


def decide(world, decision):
    appeal = world.one(Appeal, slide_id=slide_of(world, PUBLISHED, "002").id)
    world.do(appeals.decide, world.colleague, appeal.id, decision)


def addresses_in(site):
    """A route's addresses for the rows that a difference bears on, and for those that it added."""
    world = site.world
    touched = [(OPEN, "003"), (OPEN, "004"), (OPEN, "005"), (PUBLISHED_ER, "003"), (PUBLISHED, "002")]
    found = [slide_of(world, *one) for one in (*touched, *((PUBLISHED_PANEL, code) for code in CODES[:3]))]
    alerted = [world.lab_ids[code] for code in ("003", "004", "006")]
    # An onlooker's own before publication, and the slides that each program took as its example.
    scans = [scan_of(world, *one) for one in ((OPEN, "003"), (PUBLISHED_ER, "004"), (PUBLISHED_ER, "005"))]
    values = {
        "scan_id": [scan.id for scan in scans],
        "picture_key": [world.one(CorePicture, scan_id=scan.id, core="A1").key for scan in scans],
        "round_id": list(MARKERS),
        "year": [now().year - 1, now().year],  # in January, all counts are of the year before
        "challenge_id": [one.id for one in world.all(Challenge)],
        "blind_code": [site.arguments["blind_code"], site.panels["open"]["blind_code"]],
        "slide_id": [one.id for one in found],
        "submission_id": [one.id for slide in found for one in world.all(Submission, slide_id=slide.id)],
        "alert_id": [one.id for one in world.all(Alert) if one.lab_id in alerted],
        "appeal_id": [one.id for one in world.all(Appeal)],
        "report_id": [report_of(world, PUBLISHED, "002").id, report_of(world, PUBLISHED_ER, "003").id],
        "number": [1, 2],
        "lab_id": [world.lab_ids["003"], world.lab_ids["004"]],
        "marker_id": [one.id for one in world.all(ProgramMarker) if one.name in MARKERS.values()],
    }
    return lambda route: site.addresses(route, values)


@dataclass
class Sight:
    """By request, what one person got from each program."""

    first: dict
    second: dict
    refused_links: list

    def leaks(self):
        found = []
        for request in self.first | self.second:
            texts = [seen.get(request, "").splitlines() for seen in (self.first, self.second)]
            if texts[0] != texts[1]:
                changed = [line[:200] for line in difflib.unified_diff(*texts, n=0) if line[:2] != "@@"]
                found.append("\n    ".join([request, *changed[2:8]]))
        return found


def look(onlooker, first, second):
    visits = [onlooker.at(first), onlooker.at(second)]
    addresses = addresses_in(second)
    pages = [visit.read_everything(addresses) for visit in visits]
    refused_links = visits[0].refused_links(pages[0])
    for visit, seen in zip(visits, pages, strict=True):
        seen |= visit.try_everything(addresses) | visit.mail()
    return Sight(*pages, refused_links)


@pytest.fixture(scope="module")
def programs(furnished_once, tmp_path_factory):
    first = furnished_once.copy_in(tmp_path_factory.mktemp("first"))
    world = first.world
    with pytest.MonkeyPatch.context() as patch:
        skip_drawing(patch)
        in_both_beforehand(world)
    people = {
        "assessor": world.assessor,
        "assessor from a lab": world.add_user("reader", Role.ASSESSOR, "001"),
        "lab": world.labs["003"],
        "coordinator from a lab": world.insider,
    }
    onlookers = {name: Onlooker(first, actor) for name, actor in people.items()}
    second = first.copy_in(tmp_path_factory.mktemp("second"))

    amend_with_an_example(first.world, "004")
    amend_with_an_example(second.world, "005")
    in_the_first_alone(first.world)
    for make in DIFFERENCES:
        make(second.world)
    for site in (first, second):
        in_both_afterwards(site.world)
    secrets = [one.secret for one in second.world.all(Challenge)]
    inboxes = [words(site.client(world.coordinator).get("/staff/alerts")) for site in (first, second)]
    with pytest.MonkeyPatch.context() as patch:
        # No scheduler runs here, and the health check would notice that between a look at each program.
        patch.setattr(status, "PATIENCE", dt.timedelta(days=1))
        sights = {name: look(one, first, second) for name, one in onlookers.items()}
    return sights, inboxes, secrets


def test_nobody_but_impartial_staff_can_tell_the_programs_apart(programs):
    sights, inboxes, _ = programs
    assert ["Lab 006 may be over-staining PR" in inbox for inbox in inboxes] == [False, True]
    assert ["Lab 004 may be over-staining PR" in inbox for inbox in inboxes] == [True, False]
    assert ["Lab 005 reports too few PR-positive" in inbox for inbox in inboxes] == [False, True]
    leaks = [f"{name}: {leak}" for name, sight in sights.items() for leak in sight.leaks()]
    assert not leaks, "\n".join(leaks)


def test_the_onlookers_were_shown_what_they_may_see(programs):
    sights, *_ = programs
    assert any("?chart=" in address for address in sights["lab"].second)
    assert "Lab 004 may be over-staining PR" in sights["coordinator from a lab"].second["/staff/alerts"]
    for name in ("lab", "coordinator from a lab"):
        pictures = [answer for address, answer in sights[name].second.items() if "/reports/" in address]
        assert len({answer for answer in pictures if "image/jpeg" in answer}) > 2
    assert "Not borne out" in sights["lab"].second["/lab/corrective-actions/2"]
    assert "Too few PR-positive results" in sights["lab"].second["/lab/rates"]
    assert "ETag: " in sights["lab"].second[f"/api/v1/rounds/{OPEN}"]
    assert any("You have marked this slide" in page for page in sights["assessor"].second.values())
    # The PR slides of labs 002 and 003, and the four scanned ER slides of round 1.
    assert len(re.findall(r'href="/reads/\d', sights["assessor from a lab"].second["/reads"])) == 6


def test_the_pack_the_review_and_today_were_read_in_full(programs):
    sights, *_ = programs
    year = now().year
    packs = "".join(sights["lab"].second[f"/lab/packs/{one}.zip"] for one in (year - 1, year))
    for part in ("round-1-report.pdf\n", "003,1,", "As last published", "Too dark", "rates: PR"):
        assert part in packs
    seen = sights["coordinator from a lab"].second
    assert "Round 2 is waiting for 3 labs" in seen["/staff/today"]
    assert "Decided, outcome not published" in seen[f"/staff/reviews/{year}"]
    assert "Pass rates" in seen[f"/staff/reviews/{year}.pdf"]


def test_no_page_links_to_what_would_be_refused(programs):
    sights, *_ = programs
    assert [(name, link) for name, sight in sights.items() for link in sight.refused_links] == []


def test_a_lab_sees_no_other_lab_and_nobody_sees_the_open_rounds_cases(programs):
    sights, *_ = programs
    for request, content in sights["lab"].second.items():
        assert not re.search(r"case-\d-|Synthetic hospital 00[^3]|Lab 00[^3]", content), request
    for sight in sights.values():
        assert [request for request, content in sight.second.items() if "case-2-" in content] == []


def test_nobody_sees_what_seeds_the_noise(programs):
    sights, _, secrets = programs
    seen = "".join(content for sight in sights.values() for content in sight.second.values())
    assert [secret for secret in secrets if secret in seen] == []


def test_among_many_labs_anothers_counts_move_only_a_labs_rounded_band(furnished):
    world = furnished.world
    visit = Onlooker(furnished, world.labs["003"]).at(furnished)
    address = f"/api/v1/labs/{world.lab_ids['003']}/rates"

    def band_and_the_rest():
        answer = visit.client.get(address).json
        periods = answer["markers"][0]["periods"]
        band = [one.pop(name) for one in periods for name in ("low", "expected", "high")]
        page = re.sub(r"\d+% to \d+%|of=\w+|data-pulse=\S+", "", visit.ask("GET", "/lab/rates"))
        return band, (answer, page)

    band, rest = band_and_the_rest()
    whole_page = visit.ask("GET", "/lab/rates")
    for ago in range(2, 14):
        send_tally(world, "004", period_ago(ago), total(900, 700))
    assert visit.ask("GET", "/lab/rates") == whole_page  # while the refit is pending
    world.settle()
    moved_band, rest_afterwards = band_and_the_rest()
    assert moved_band != band
    assert [round(share, 2) for share in moved_band] == moved_band
    assert rest_afterwards == rest
