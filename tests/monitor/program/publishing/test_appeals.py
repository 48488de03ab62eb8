import pytest

from monitor.errors import Conflict, Forbidden, InputError, NotFound
from monitor.program.publishing import appeals, publications
from monitor.program.publishing.appeals import AppealDecision
from monitor.program.rounds import slides
from monitor.program.rounds.counting import current_submission
from monitor.program.submissions import submissions
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Role
from monitor.program.tables.publications import Appeal, Publication
from monitor.program.tables.rounds import Core, Round, Ruling, Slide
from monitor.program.tables.submissions import Source
from tests.support.publishing import (
    BORDERLINE,
    page_text,
    publish,
    published_round,
    report_of,
    rule,
    seen_verdicts,
    undrawn,  # noqa: F401
)
from tests.support.site import fields_of, words
from tests.support.tokens import api
from tests.support.world import OVER, RIGHT, UNDER, read

pytestmark = pytest.mark.usefixtures("undrawn")

PASS = AppealDecision(True, "The section was damaged in the post.", "satisfactory")


def appeal(world, round_id, code="002"):
    return world.do(
        appeals.file, world.labs[code], world.slide_id(round_id, code), "Our slide was cracked"
    ).id


def decide(world, appeal_id, decision=PASS, by=None):
    world.do(appeals.decide, by or world.administrator, appeal_id, decision)
    world.settle()


def test_an_upheld_appeal_corrects_the_history_through_an_amendment(any_world):
    round_id = published_round(any_world, wrong={"002": BORDERLINE})
    decide(any_world, appeal(any_world, round_id))
    assert seen_verdicts(any_world, "002") == {"1": "satisfactory"}
    assert any_world.one(Publication, number=2).authoriser == "administrator"
    assert "ER: Satisfactory. This was decided on appeal." in page_text(report_of(any_world, round_id, "002"))
    assert "cracked" not in page_text(report_of(any_world, round_id, "003"))


def test_the_decider_may_void_cores_first_and_let_the_results_decide(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal_id = appeal(world, round_id)
    with pytest.raises(InputError, match="would change nothing"):
        decide(world, appeal_id, AppealDecision(True, "Agreed"))
    with world.write() as tx:  # as imported history can have it
        tx.get_one(Slide, world.slide_id(round_id, "002")).issued_verdict = "unsatisfactory"
    for core in ("A1", "A2"):
        rule(world, round_id, core, by=world.administrator)
    decide(world, appeal_id, AppealDecision(True, "Agreed"))
    assert seen_verdicts(world, "002") == {"1": "satisfactory"}
    assert world.one(Slide, id=world.slide_id(round_id, "002")).issued_verdict is None


def test_a_rejected_appeal_changes_nothing_and_is_final(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal_id = appeal(world, round_id)
    with pytest.raises(Conflict, match="waiting for a decision"):
        appeal(world, round_id)
    with pytest.raises(InputError, match="Only an upheld appeal"):
        decide(world, appeal_id, AppealDecision(False, "No", "satisfactory"))
    decide(world, appeal_id, AppealDecision(False, "The slide was whole."))
    assert (seen_verdicts(world, "002"), len(world.all(Publication))) == ({"1": "unsatisfactory"}, 1)
    with pytest.raises(Conflict, match="has been decided"):
        appeal(world, round_id)
    with pytest.raises(Conflict, match="already been decided"):
        decide(world, appeal_id)


def test_a_lab_appeals_only_its_own_published_verdict(world):
    round_id = world.closed_round(educational=True)
    with pytest.raises(Conflict, match="no report"):
        appeal(world, round_id)
    publish(world, round_id)
    with pytest.raises(Conflict, match="no verdict"):
        appeal(world, round_id)
    for actor, refusal in ((world.labs["003"], NotFound), (world.coordinator, Forbidden)):
        with pytest.raises(refusal):
            world.do(appeals.file, actor, world.slide_id(round_id, "002"), "On their behalf")


def test_nobody_with_a_hand_in_the_verdict_decides_and_the_lack_of_anyone_is_said(world):
    round_id = world.closed_round(wrong={"001": BORDERLINE})
    reader = world.add_user("reader", Role.COORDINATOR)
    rule(world, round_id, "C10", by=world.administrator)
    with world.write() as tx:
        slide = tx.get_one(Slide, world.slide_id(round_id, "001"))
        submissions.store(
            tx, reader, slide, Source.CENTRAL, submissions.NewSubmission(read(slide.challenge, RIGHT))
        )
    publish(world, round_id)
    appeal_id = appeal(world, round_id, "001")
    for actor, why in (
        (world.coordinator, "authorised"),
        (world.administrator, "ruled on a core"),
        (reader, "read this slide"),
        (world.insider, "member of this lab"),
    ):
        with pytest.raises(Forbidden, match=f"{why}.*Nobody on the staff"):
            decide(world, appeal_id, by=actor)
    assert world.all(Mail, subject="Appeal: Lab 001, ER, round 1")[0].body.startswith(appeals.NOBODY)
    decide(world, appeal_id, by=world.add_user("newcomer", Role.COORDINATOR))
    assert world.one(Appeal).state == "upheld"


def test_upholding_one_appeal_does_not_bar_the_decider_from_another_labs(world):
    round_id = published_round(world, wrong={"002": BORDERLINE, "003": BORDERLINE})
    for code in ("002", "003"):
        decide(world, appeal(world, round_id, code))
        assert seen_verdicts(world, code) == {"1": "satisfactory"}
    with pytest.raises(Forbidden, match="authorised"):
        decide(world, appeal(world, round_id, "002"), AppealDecision(False, "No"))


def test_staff_of_another_lab_can_uphold_but_not_publish(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    decide(world, appeal(world, round_id), by=world.insider)
    assert seen_verdicts(world, "002") == {"1": "unsatisfactory"}
    assert world.all(Mail, subject="Round 1 needs an amendment")
    with world.read() as session:
        assert publications.amendment_due(session, session.get_one(Round, round_id))


def test_a_verdict_set_on_appeal_lapses_with_its_results_and_staff_can_lift_it(site, world):
    appellants = ("002", "003", "004", "005")
    scattered = {
        code: RIGHT | dict.fromkeys(list(RIGHT)[4 * n : 4 * n + 4], "N") for n, code in enumerate(appellants)
    }
    round_id = published_round(world, wrong=scattered)
    slide_ids = {code: world.slide_id(round_id, code) for code in appellants}
    for code in appellants:
        world.do(appeals.decide, world.administrator, appeal(world, round_id, code), PASS)
    world.settle()
    assert {seen_verdicts(world, code)["1"] for code in appellants} == {"satisfactory"}

    counting = world.do(current_submission, slide_ids["002"])
    world.do(submissions.withdraw, world.coordinator, counting.id, "Another lab's slide")
    world.submit(round_id, "003", BORDERLINE, by=world.coordinator, reason="The right sheet")
    staff = site.client(world.coordinator)
    assert "Lift the verdict" in words(staff.get(f"/staff/slides/{slide_ids['004']}"))
    staff.send(f"/staff/slides/{slide_ids['004']}/lift-verdict", reason="Decided in error")
    lifting = f"/api/v1/slides/{slide_ids['005']}/lift-verdict"
    attempts = (world.insider, world.coordinator, world.coordinator)
    assert [api(site, one).post(lifting, json={"reason": "Ditto"}).status_code for one in attempts] == [
        403,
        204,
        409,
    ]
    card = f"/lab/results/{round_id}"
    assert "has replaced that verdict" not in words(
        site.client(world.labs["002"]).get(card, follow_redirects=True)
    )

    publish(world, round_id, "Results were corrected")
    verdicts = [report_of(world, round_id, code).verdicts["ER"] for code in appellants]
    assert verdicts == ["not submitted", "unsatisfactory", "unsatisfactory", "unsatisfactory"]
    page = words(site.client(world.labs["002"]).get(card, follow_redirects=True))
    assert "A later amendment has replaced that verdict" in page
    assert "Nothing needs doing" not in page
    with pytest.raises(Conflict, match="No results count"):
        decide(world, appeal(world, round_id), by=world.add_user("newcomer", Role.COORDINATOR))


def test_only_a_correction_that_bears_on_the_lab_lets_its_appeal_be_upheld(site, world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal_id = appeal(world, round_id)
    with world.write() as tx:
        slide = slides.lock(tx, world.slide_id(round_id, "003"))
        central = submissions.NewSubmission(read(slide.challenge, RIGHT))
        submissions.store(tx, world.assessor, slide, Source.CENTRAL, central)
    rule(world, round_id, "C10")
    with pytest.raises(InputError, match="would change nothing for this lab"):
        decide(world, appeal_id, AppealDecision(True, "Agreed"))
    page = words(site.client(world.administrator).get(f"/staff/appeals/{appeal_id}"))
    assert "No correction has changed its verdict" in page
    rule(world, round_id, "A1")
    world.do(appeals.decide, world.administrator, appeal_id, AppealDecision(True, "A1 was folded"))
    assert world.one(Appeal).state == "upheld"


def test_staff_see_their_reasons_as_labs_will_before_anything_is_saved(site, world):
    round_id = published_round(world)
    staff = site.client(world.coordinator)
    core = f"/staff/cores/{world.one(Core, label='A1').id}"
    shown = staff.send(core, ruling="void", reason="Folded")
    reworded = staff.send(core, **fields_of(shown) | {"reason": "Folded, says lab 4"})
    assert "Every lab will read: Folded, says [withheld]" in words(reworded)
    assert world.all(Ruling) == []
    staff.send(core, **fields_of(reworded))
    world.settle()

    tab = f"/staff/rounds/{round_id}/publication"
    asked = staff.send(tab, reason="Lab 2 rang")
    assert "ER core A1 Folded, says [withheld] Every lab will read: [withheld] rang" in words(asked)
    assert len(world.all(Publication)) == 1
    script = api(site, world.coordinator)
    listed = script.get(f"/api/v1/rounds/{round_id}/publications").json["staffs_words"]
    assert listed == [{"subject": "ER core A1", "labs_read": "Folded, says [withheld]"}]
    preview = f"/api/v1/rounds/{round_id}/reason-preview"
    assert script.post(preview, json={"reason": "Lab 2 rang"}).json == {"labs_read": "[withheld] rang"}
    assert api(site, world.insider).post(preview, json={"reason": "case-1-0"}).status_code == 403

    staff.send(tab, **fields_of(asked))
    world.settle()
    printed = page_text(report_of(world, round_id, "003"))
    assert "Reason: [withheld] rang." in printed
    assert "Folded, says [withheld]" in printed


def test_a_verdict_from_someone_who_cannot_see_corrections_never_covers_other_results(world):
    round_id = published_round(world, wrong={"002": BORDERLINE, "003": OVER})
    appeal_ids = [appeal(world, round_id, code) for code in ("002", "003")]
    counting = world.do(current_submission, world.slide_id(round_id, "002"))
    world.do(submissions.withdraw, world.coordinator, counting.id, "Another lab's slide")
    world.submit(round_id, "003", UNDER, by=world.coordinator, reason="The right sheet")
    for appeal_id in appeal_ids:
        decide(world, appeal_id, by=world.insider)  # a refusal would tell her of the withdrawal
    publish(world, round_id, "Results were corrected")
    verdicts = [report_of(world, round_id, code).verdicts["ER"] for code in ("002", "003")]
    assert verdicts == ["not submitted", "unsatisfactory"]


def test_the_amendment_that_a_lab_was_promised_stays_due_when_its_verdict_is_lifted(site, world):
    def is_due():
        return world.do(lambda tx: publications.amendment_due(tx, tx.get_one(Round, round_id)))

    def labs_page():
        return words(site.client(world.labs["002"]).get(f"/lab/results/{round_id}", follow_redirects=True))

    round_id = published_round(world, wrong={"002": BORDERLINE})
    decide(world, appeal(world, round_id), by=world.insider)
    world.do(slides.lift_verdict, world.coordinator, world.slide_id(round_id, "002"), "Decided in error")
    assert "An amended report will follow" in labs_page()
    assert is_due()
    publish(world, round_id, "An appeal was looked at again")
    assert "A later amendment has replaced that verdict" in labs_page()
    assert not is_due()
